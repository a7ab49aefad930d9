import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { OK, ROOT, dayOf, deploy } from "./board.js";
import { leafHash, nodeHash, pathOf, rootOf, sampleLeaves, sha256, syntheticProof } from "./tree.js";

const vectors = JSON.parse(readFileSync(new URL("../../protocol/vectors.json", import.meta.url)));
const bytes = (hex) => Buffer.from(hex, "hex");

const board = deploy();
let sealed = 0;

/** Seals a new day, and gives its `verify-run`. */
function verifier(root, entries) {
  const day = dayOf(86_400 * sealed++);
  assert.equal(board.sealDay(day, { root, entries, top: 0 }), OK);
  return (...proof) => JSON.parse(board.read("verify-run", day, ...proof));
}

test("the protocol's vectors verify", () => {
  for (const { root, entries, proofs } of vectors.trees.cases) {
    assert.deepEqual(rootOf(sampleLeaves(entries)), bytes(root));
    const verify = verifier(bytes(root), entries);
    for (const { fingerprint, index, path } of proofs) {
      assert.ok(verify(bytes(fingerprint), index, path.map(bytes)), `${index} of ${entries}`);
    }
  }
});

test("every leaf of sizes 1 to 33 verifies, and no near miss does", () => {
  for (let entries = 1; entries <= 33; entries++) {
    const leaves = sampleLeaves(entries);
    const verify = verifier(rootOf(leaves), entries);
    for (const [index, leaf] of leaves.entries()) {
      const path = pathOf(leaves, index);
      const where = `${index} of ${entries}`;
      assert.ok(verify(leaf, index, path), where);
      assert.ok(!verify(ROOT, index, path), where);
      assert.ok(!verify(leaf, index + 1, path), where);
      assert.ok(!verify(leaf, index, [...path, ROOT]), where);
      if (entries > 1) assert.ok(!verify(leaf, index, path.slice(0, -1)), where);
    }
  }
});

test("trees of 2^26 and 2^32 verify", () => {
  for (const [depth, index] of [[26, 0], [26, 41_234_567], [26, 2 ** 26 - 1], [32, 2 ** 32 - 2]]) {
    const { root, entries, path } = syntheticProof(ROOT, index, depth);
    assert.ok(verifier(root, entries)(ROOT, index, path));
  }
});

test("a path that reaches the root still fails if its length does not fit the count", () => {
  const leaves = sampleLeaves(4);
  for (const entries of [2, 5]) assert.ok(!verifier(rootOf(leaves), entries)(leaves[0], 0, pathOf(leaves, 0)));
});

test("an inner node is no leaf", () => {
  const leaves = sampleLeaves(4);
  const [left, right] = [rootOf(leaves.slice(0, 2)), rootOf(leaves.slice(2))];
  for (const entries of [2, 4]) assert.ok(!verifier(rootOf(leaves), entries)(left, 0, [right]));
});

test("short hashes are false even where they add up to the root", () => {
  const short = ROOT.subarray(1);
  assert.ok(!verifier(leafHash(short), 1)(short, 0, []));
  assert.ok(!verifier(nodeHash(leafHash(ROOT), short), 2)(ROOT, 0, [short]));
});

test("nothing is in an empty or unsealed day, or at a huge index", () => {
  assert.ok(!verifier(sha256(), 0)(ROOT, 0, []));
  assert.ok(!verifier(leafHash(ROOT), 1)(ROOT, 2n ** 128n - 1n, []));
  assert.equal(board.read("verify-run", 20261024, ROOT, 0, []), "false");
});
