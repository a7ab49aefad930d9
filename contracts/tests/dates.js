import assert from "node:assert/strict";
import { test } from "node:test";
import { OK, ROOT, dayOf, deploy, deployer, nextBlockAt, nextMidnight } from "./board.js";

test("dates and their midnights agree with JavaScript's", () => {
  const board = deploy();
  const check = (year, month, date) => {
    const day = year * 10_000 + month * 100 + date;
    const time = Date.UTC(year, month - 1, date) / 1000;
    const expected = dayOf(time) === day ? `(some u${time})` : "none";
    assert.equal(board.run("callPrivateFn", deployer, "day-start", [day]), expected, `${day}`);
  };
  for (const year of [1970, 2000, 2027, 2028, 2100]) {
    for (let month = 0; month <= 13; month++) {
      for (const date of [0, 1, 28, 29, 30, 31, 32]) check(year, month, date);
    }
  }
  for (let year = 1970; year <= 2404; year++) check(year, 2, 29);
  check(9999, 12, 31);
});

test("both seal functions refuse what is no date, and the future", () => {
  const board = deploy();
  const refuses = (days, error) => {
    for (const day of days) {
      assert.equal(board.sealDay(day), error, `${day}`);
      assert.equal(board.call("seal-week", day, ROOT, 1, 1), error, `${day}`);
    }
  };
  refuses([0, 42, 19691231, 20260229, 20260230, 20261301, 20261000, 100000101, 2n ** 128n - 1n], "(err u103)");
  refuses([20960229, 99991231], "(err u104)");
});

test("a day can be sealed from the very second that it ends", () => {
  const board = deploy();
  const midnight = nextMidnight() + 86_400;
  nextBlockAt(midnight - 10);
  assert.equal(board.sealDay(dayOf(midnight - 1)), "(err u104)");
  assert.equal(board.sealDay(dayOf(midnight - 1)), OK);
  assert.equal(board.sealDay(dayOf(midnight)), "(err u104)");
});
