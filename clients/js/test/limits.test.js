// What the client takes must be exactly what an auditor takes. The Rust tests read the same vectors.
import assert from "node:assert/strict";
import { test } from "node:test";
import { commitmentChecks } from "../src/commitment.js";
import { holds } from "../src/fields.js";
import { fingerprint, verifyCommitment, verifyReceipt } from "../src/index.js";
import { readManifest } from "../src/manifest.js";
import { vectors } from "./fixtures.js";

const recordOf = (receipt) => ({ digest: receipt.digest, day: receipt.day, status: "committed", receipt });

const TAKES = {
  receipt: (receipt) => verifyReceipt(receipt, receipt.key),
  commitment: (receipt) => commitmentChecks(recordOf(receipt), receipt.key).signed,
  run: (run) => holds(() => fingerprint("blockrun/v1", run).length === 64),
  manifest: (text) => holds(() => readManifest(text).commitments.root.length === 64),
};

for (const [kind, takes] of Object.entries(TAKES)) {
  test(`both sides of each limit on a ${kind}`, () => {
    const cases = vectors.limits.filter((each) => each.kind === kind);
    assert.equal(new Set(cases.map(({ valid }) => valid)).size, 2);
    for (const { note, value, valid } of cases) assert.equal(takes(value), valid, note);
  });
}

test("a truly signed commitment fails if its terms contradict each other", () => {
  for (const { note, value, coherent = false } of vectors.limits.filter(({ kind }) => kind === "commitment")) {
    assert.equal(verifyCommitment(recordOf(value), value.key), coherent, note);
  }
});

test("a manifest's values are read as they were written", () => {
  for (const { text, day, game, commitments, commitments_root, results, results_root } of vectors.manifests) {
    assert.deepEqual(readManifest(text), {
      day,
      game: { engine: undefined, ...game },
      commitments: { entries: commitments, root: commitments_root },
      results: results_root && { entries: results, root: results_root },
    });
  }
});

test("a field that is nested too deeply to print is false, like any other malformed one", () => {
  const deep = JSON.parse(`${'{"a":'.repeat(50_000)}1${"}".repeat(50_000)}`);
  const [{ receipt }] = vectors.duels;
  for (const name of Object.keys(receipt)) assert.equal(verifyCommitment(recordOf({ ...receipt, [name]: deep }), receipt.key), false, name);
});
