// What step 4 says of a run that has two players or is withheld. These need no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { overall } from "../../anchor/assets/page/checks/finding.js";
import { checkRun } from "../../anchor/assets/page/checks/run.js";
import { findSubject } from "../../anchor/assets/page/checks/subject.js";
import { mirrorSource } from "../../anchor/assets/page/sources/mirror.js";
import { vectors } from "../../clients/js/test/fixtures.js";
import { treeRoot } from "fairplay-client";

const { receipt } = vectors.receipts[0];
const { day: date, fingerprint, score, player } = receipt;
const [withoutResults, , , withResults] = vectors.manifests.map(({ text }) => text);
const frozen = (manifest) => ({ day: date, status: "frozen", root: treeRoot([fingerprint]), entries: 1, manifest });
const run = { day: date, fingerprint, score, player };

test("a receipt that names another player than its run fails only on a day that has no results", () => {
  const judge = (day, change) => {
    const proof = { index: 0, entries: 1, path: [] };
    return overall(checkRun({ hash: fingerprint, day, listed: true, run: { ...run, ...change }, receipt, proof }).findings);
  };
  assert.equal(judge(frozen(withResults), {}), "pass");
  assert.equal(judge(frozen(withResults), { player: "the-first" }), "unknown");
  assert.equal(judge(frozen(withResults), { player: undefined }), "unknown");
  assert.equal(judge({ day: date, status: "open" }, { player: "the-first" }), "unknown");
  assert.equal(judge(frozen(withResults), { player: "the-first", score: 1 }), "fail");
  assert.equal(judge(frozen(withoutResults), { player: "the-first" }), "fail");
});

test("a mirror's withheld run is found with the notice in its bundle's first line", async (t) => {
  const day = frozen(withResults);
  const notices = [{ fingerprint, reason: "an insult", flagged_at: 1, withheld: true }];
  const bundle = [{ ...day, format: "fairplay-bundle/v1", notices }, run].map((line) => `${JSON.stringify(line)}\n`).join("");
  t.mock.method(globalThis, "fetch", async (url) => (String(url).endsWith(".jsonl") ? new Response(bundle) : Response.json({ days: [day] })));
  const { findings } = checkRun(await findSubject(await mirrorSource(), { hash: fingerprint, receipt }, date));
  assert.equal(overall(findings), "unknown");
  assert.match(findings.map(({ text }) => text).join("\n"), /has withheld[^]*ends at the root[^]*an insult/);
});
