import assert from "node:assert/strict";
import { test } from "node:test";
import { OK, blockTime, dayOf, deploy, hex, nextBlockAt, nextMidnight } from "./board.js";
import { sha256 } from "./tree.js";

const DAY = 86_400;
const [FIRST, SECOND, THIRD] = ["1", "2", "3"].map((text) => sha256(text));

test("keys are listed in order, each retired by the next, and never twice", () => {
  const board = deploy();
  assert.equal(board.read("get-receipt-key-count"), "u0");
  assert.equal(board.call("add-receipt-key", FIRST.subarray(1)), "(err u106)");
  assert.equal(board.call("add-receipt-key", FIRST), OK);
  assert.deepEqual(board.events(), [`{ event: "add-receipt-key", index: u0, key: ${hex(FIRST)} }`]);
  const first = blockTime();
  assert.equal(board.call("add-receipt-key", SECOND), OK);
  const second = blockTime();
  for (const key of [FIRST, SECOND]) assert.equal(board.call("add-receipt-key", key), "(err u107)");

  assert.equal(board.read("get-receipt-key-count"), "u2");
  assert.deepEqual([0, 1, 2].map((index) => board.read("get-receipt-key", index)), [
    `(some { added-at: u${first}, key: ${hex(FIRST)}, retired-at: (some u${second}) })`,
    `(some { added-at: u${second}, key: ${hex(SECOND)}, retired-at: none })`,
    "none",
  ]);
});

test("the first key covers every real day, and an unknown key none", () => {
  const board = deploy();
  board.call("add-receipt-key", FIRST);
  for (const day of [19700101, 99991231]) assert.equal(board.read("receipt-key-covers", FIRST, day), "true");
  assert.equal(board.read("receipt-key-covers", FIRST, 20260230), "false");
  assert.equal(board.read("receipt-key-covers", SECOND, 20260101), "false");
});

// Coverage is shown for the two days before a midnight and the two after it.
for (const [clock, offset, old, current] of [
  ["21:59:50", -7210, "xx..", ".xxx"],
  ["22:00:00", -7200, "xxx.", ".xxx"],
  ["23:59:50", -10, "xxx.", ".xxx"],
  ["00:00:00", 0, "xxx.", "..xx"],
]) {
  test(`a rotation at ${clock} uncovers no day that may have begun`, () => {
    const board = deploy();
    const midnight = nextMidnight() + DAY;
    const covers = (key, days) => board.read("receipt-key-covers", key, dayOf(midnight + days * DAY)) === "true";
    const coverage = (key) => [-2, -1, 0, 1].map((days) => (covers(key, days) ? "x" : ".")).join("");
    board.call("add-receipt-key", FIRST);
    nextBlockAt(midnight + offset);
    board.call("add-receipt-key", SECOND);
    assert.deepEqual([coverage(FIRST), coverage(SECOND)], [old, current]);

    nextBlockAt(midnight + 3 * DAY);
    board.call("add-receipt-key", THIRD);
    assert.deepEqual([FIRST, SECOND, THIRD].map(coverage), [old, current, "...."]);
    assert.equal(covers(SECOND, 4), false);
  });
}
