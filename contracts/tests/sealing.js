import assert from "node:assert/strict";
import { test } from "node:test";
import { ANCHOR, MANIFEST, OK, ROOT, blockTime, deploy, hex, simnet, source } from "./board.js";
import { pathOf, rootOf, sha256 } from "./tree.js";

const DAY = 20261024;
const EMPTY = { root: sha256(), entries: 0, top: 0 };
const EVENT = `{ entries: u3, event: "seal-week", root: ${hex(ROOT)}, top-score: u50, week: u${DAY} }`;
const SHORT = ROOT.subarray(1);

function bestOf(run) {
  const leaves = [sha256(run), sha256("a"), sha256("b")].sort(Buffer.compare);
  const index = leaves.findIndex((leaf) => leaf.equals(sha256(run)));
  return { root: rootOf(leaves), best: { run, index, path: pathOf(leaves, index) } };
}

test("the source holds only what a deployment may carry", () => {
  assert.match(source, /^[\t\n -~]+$/);
});

for (const [name, seal, details] of [
  ["seal-week", (board) => board.call("seal-week", DAY, ROOT, 3, 50), "none"],
  [
    "seal-day",
    (board) => board.sealDay(DAY),
    `(some { anchor-hash: ${hex(ANCHOR)}, anchor-height: u900000, manifest: ${hex(MANIFEST)} })`,
  ],
]) {
  test(`${name} writes the record and prints the event, once`, () => {
    const board = deploy();
    for (const getter of ["get-week", "get-day", "get-best-run"]) assert.equal(board.read(getter, DAY), "none");
    assert.equal(board.read("check-week", DAY, ROOT), "false");

    assert.equal(seal(board), OK);
    assert.deepEqual(board.events(), [EVENT]);
    const shared = `entries: u3, root: ${hex(ROOT)}, sealed-at: u${simnet.stacksBlockHeight}`;
    const record = `(some { details: ${details}, ${shared}, sealed-time: u${blockTime()}, top-score: u50 })`;

    assert.equal(board.call("seal-week", DAY, ANCHOR, 9, 9), "(err u101)");
    assert.equal(board.sealDay(DAY, bestOf(Buffer.from("late"))), "(err u101)");
    assert.equal(board.read("get-week", DAY), `(some { ${shared}, top-score: u50 })`);
    assert.equal(board.read("get-day", DAY), record);
    assert.equal(board.read("get-best-run", DAY), "none");
    assert.equal(board.read("check-week", DAY, ROOT), "true");
    assert.equal(board.read("check-week", DAY, ANCHOR), "false");
  });
}

test("only seal-day takes an empty day, and only a consistent one", () => {
  const board = deploy();
  assert.equal(board.call("seal-week", DAY, EMPTY.root, 0, 0), "(err u102)");
  for (const change of [{ root: ROOT }, { top: 1 }, { entries: 1 }]) {
    assert.equal(board.sealDay(DAY, { ...EMPTY, ...change }), "(err u106)");
  }
  assert.equal(board.sealDay(DAY, { ...EMPTY, best: { run: ROOT, index: 0, path: [] } }), "(err u105)");
  assert.equal(board.sealDay(DAY, EMPTY), OK);
  assert.equal(board.read("check-week", DAY, EMPTY.root), "true");
});

test("a hash must have 32 bytes", () => {
  const board = deploy();
  assert.equal(board.call("seal-week", DAY, SHORT, 3, 50), "(err u106)");
  for (const field of ["root", "anchor", "manifest"]) {
    assert.equal(board.sealDay(DAY, { [field]: SHORT }), "(err u106)");
  }
});

test("the best run is kept whole, up to 32 KiB, if it is under the root", () => {
  const board = deploy();
  const run = Buffer.alloc(32_768, "L");
  const { root, best } = bestOf(run);
  for (const change of [{ run: run.subarray(1) }, { index: (best.index + 1) % 3 }, { path: [] }]) {
    assert.equal(board.sealDay(DAY, { root, best: { ...best, ...change } }), "(err u105)");
  }
  assert.equal(board.sealDay(DAY, { root, best, entries: 9 }), "(err u105)");
  assert.equal(board.sealDay(DAY, { root, best }), OK);
  assert.equal(board.read("get-best-run", DAY), `(some ${hex(run)})`);
});

test("bitcoin-block-hash gives the burn chain's hash, or none for the future", () => {
  const board = deploy();
  simnet.mineEmptyBurnBlocks(2);
  const height = simnet.burnBlockHeight - 1;
  const { result } = simnet.execute(`(unwrap-panic (get-burn-block-info? header-hash u${height}))`);
  assert.equal(board.read("bitcoin-block-hash", height), `(some 0x${result.value})`);
  assert.equal(board.read("bitcoin-block-hash", height + 100), "none");
});
