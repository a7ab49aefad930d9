// The page reaches the verdicts of audit/verdicts.json, as `fairplay audit` must.
import assert from "node:assert/strict";
import { test } from "node:test";
import { audit, inLines } from "./audit.js";
import { staged } from "./scene.js";

for (const each of staged) {
  test(each.note, async (t) => {
    const report = await audit(t, each);
    const why = inLines(report);
    assert.deepEqual([report.verdict, report.blames], [each.verdict, each.blames], why);
    for (const [name, verdict] of Object.entries(each.checks)) assert.ok(report.checks.some((check) => check.name === name && check.verdict === verdict), `${name} is not ${verdict}:\n${why}`);
    if (each.place) assert.equal(report.found.place.place, each.place);

    const before = await audit(t, each, { asks: false });
    assert.ok(before.checks.some(({ verdict }) => verdict === "not-checked" || verdict === "cannot-tell"), "nothing holds before the chain is asked");
    assert.notEqual(before.blames, "operator", inLines(before));
    if (each.verdict !== "fail") assert.notEqual(before.verdict, "fail", inLines(before));
  });
}
