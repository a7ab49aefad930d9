// A day's lists, read a line at a time.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { treeProof, treeRoot } from "fairplay-client";
import { compareResults, isAbsent } from "../../anchor/assets/page/checks/proofs.js";
import { Flaw, Unknown } from "../../anchor/assets/page/checks/report.js";
import { readBundle } from "../../anchor/assets/page/facts/lists.js";
import { positionIn } from "../../anchor/assets/page/facts/tree.js";
import { getLines } from "../../anchor/assets/page/sources/http.js";
import { audit, inLines } from "./audit.js";
import { DAY, named, stage } from "./scene.js";

const BUNDLE = `days/${DAY}.jsonl`;
const { files } = named("an honest day").scene.site;
const head = JSON.parse(files[BUNDLE].split("\n")[0]);
const leaves = (count) => Array.from({ length: count }, (_, i) => createHash("sha256").update(`${i}`).digest("hex")).sort();

function search(lines, entries, sought, more) {
  const job = { source: { lines: () => lines }, ground: { date: DAY, runs: { entries } }, signal: new AbortController().signal, tell() {}, ...more };
  return readBundle(job, () => {}, sought);
}
const bundleOf = (fingerprints) => [head, ...fingerprints.map((fingerprint) => ({ day: DAY, fingerprint, score: 1 }))];

test("one pass gives the proof of each leaf, or of each gap, in trees of every small size", async () => {
  for (let count = 0; count <= 18; count++) {
    const all = leaves(count + 1);
    for (const [i, sought] of all.entries()) {
      assert.deepEqual(positionIn((await search(bundleOf(all), count + 1, sought)).tree, sought), { proof: treeProof(all, sought) });
      const rest = all.toSpliced(i, 1);
      const { tree, sum } = await search(bundleOf(rest), count, sought);
      assert.equal(sum.root, treeRoot(rest));
      const { absence } = positionIn(tree, sought);
      assert.ok(isAbsent(sought, absence, sum), `${i} of ${count}`);
      for (const present of rest) assert.ok(!isAbsent(present, absence, sum));
    }
  }
});

test("a long list gives way to the page, tells how far it has come, and stops when the visitor moves on", async (t) => {
  let now = 0;
  t.mock.method(performance, "now", () => now++);
  const ending = new AbortController();
  const told = [];
  const tell = (text) => told.push(text) === 3 && setTimeout(() => ending.abort());
  await assert.rejects(search(bundleOf(leaves(1000)), 1000, "", { tell, signal: ending.signal }), { name: "AbortError" });
  assert.deepEqual(told, [25, 50, 75].map((count) => `Reading the day’s runs: ${count} of 1,000`));
});

test("an endless list or line is given up", async (t) => {
  function* endless() {
    yield head;
    for (let i = 0; ; i++) yield { day: DAY, fingerprint: `${i}`.padStart(64, "0"), score: 1 };
  }
  await assert.rejects(search(endless(), 3), Flaw);
  t.mock.method(globalThis, "fetch", async () => new Response(new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(1 << 20).fill(0x7b)) })));
  await assert.rejects(getLines(new URL("http://mirror.test/")).next(), Unknown);
});

test("ids that differ beyond the first plane are in the order of their UTF-8", () => {
  const [emoji, fullWidth] = ["\u{1f600}", "\uff21"].map((player) => ({ score: 1, received_at: 1, fingerprint: "", player }));
  assert.ok(compareResults(fullWidth, emoji) < 0);
});

for (const [how, change, verdict] of [
  ["with a byte order mark, CRLF, blank lines and no last line feed", (text) => `\ufeff${text.trim().replaceAll("\n", " \r\n\r\n")}`, "pass"],
  ["cut inside a line", (text) => text.slice(0, -20), "cannot-tell"],
  ["replaced by a web page", () => "<!doctype html>\n<title>Moved</title>\n", "cannot-tell"],
  ["with a line that is null", (text) => `${text}null\n`, "fail"],
]) {
  test(`a mirror's list ${how}: ${verdict}`, async (t) => {
    const honest = stage({ changes: {}, audit: { day: DAY } });
    for (const [path, text] of Object.entries(files)) {
      const answer = (url, body) => (String(url).endsWith(path) ? { status: 200, body: change(text) } : honest.answer(url, body));
      const report = await audit(t, { ...honest, answer });
      assert.deepEqual([report.verdict, report.blames === "operator"], [verdict, false], `${path}\n${inLines(report)}`);
    }
  });
}
