import assert from "node:assert/strict";
import { test } from "node:test";
import { runOf, viewOf, withTap } from "./sessions.js";

const anchor = { day: "2026-10-24", block: 972849, hash: "00".repeat(32) };
const fresh = { id: anchor.day, player: "p-1", seed: 2830589732, anchor, startedAt: 1_000_000, taps: [] };

function hinted(session, now) {
  for (let cell; (cell = viewOf(session, now).grid.indexOf(0)) >= 0; ) session = withTap(session, { cell, entry: "?" }, now);
  return session;
}

test("a tap gets the server's time, whatever the phone says, and never an earlier one than the last", () => {
  const first = withTap(fresh, { cell: 0, entry: "7", second: 0 }, 1_012_900);
  const afterClockReset = withTap(first, { cell: 1, entry: "?" }, 0);
  assert.deepEqual(afterClockReset.taps, ["12:117", "12:12?"]);
  assert.deepEqual([viewOf(afterClockReset, 1_060_000).seconds, viewOf(afterClockReset, 0).mistakes], [60, 1]);
  assert.equal(viewOf(hinted(first, 1_020_000), 9_000_000).seconds, 20);
});

test("only a solved ranked game is a run, and the view holds no solution", () => {
  assert.deepEqual([runOf(fresh), runOf(hinted({ ...fresh, anchor: undefined }, 0))], [undefined, undefined]);
  assert.equal(runOf(hinted(fresh, 0)).state, "mistakes=0,hints=41");
  const { clues, grid, ...rest } = JSON.parse(JSON.stringify(viewOf(fresh, 0)));
  assert.deepEqual([grid, Object.keys(rest)], [clues, ["id", "mistakes", "seconds"]]);
});

test("a game of endless mistakes, left for weeks, can still be finished", () => {
  const stubborn = { ...fresh, taps: Array(900).fill("0:117") };
  assert.throws(() => withTap(stubborn, { cell: 0, entry: "7" }, 0), /out of guesses/);
  assert.equal(runOf(hinted(stubborn, 5e9)).steps, 941);
});
