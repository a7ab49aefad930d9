import assert from "node:assert/strict";
import { test } from "node:test";
import { play } from "./bot.js";
import { LEVELS, makePuzzle, replay, score } from "./engine.js";

const day = { day: "2026-10-24", height: 972849, hash: "00".repeat(32), seed: 2830589732 };
const easy = LEVELS.get("easy");

/** A solver that shares nothing with the engine's. */
function countSolutions(grid) {
  const fits = (cell, digit) => {
    const [row, column] = [Math.floor(cell / 9), cell % 9];
    const corner = 9 * (row - (row % 3)) + column - (column % 3);
    for (let i = 0; i < 9; i++) {
      if (grid[9 * row + i] === digit || grid[9 * i + column] === digit) return false;
      if (grid[corner + 9 * Math.floor(i / 3) + (i % 3)] === digit) return false;
    }
    return true;
  };
  const cell = grid.indexOf(0);
  if (cell < 0) return 1;
  let count = 0;
  for (let digit = 1; digit <= 9; digit++) {
    if (!fits(cell, digit)) continue;
    grid[cell] = digit;
    count += countSolutions(grid);
    grid[cell] = 0;
  }
  return count;
}

test("each seed gives its own puzzle, with exactly one solution", () => {
  const seen = new Set();
  for (const seed of [0, 1, day.seed, 2 ** 32 - 1]) {
    for (const level of LEVELS.values()) {
      const { clues, solution } = makePuzzle(seed, level);
      assert.equal(clues.filter(Boolean).length, level.clues);
      assert.equal(countSolutions([...clues]), 1);
      assert.ok(clues.every((clue, cell) => !clue || clue === solution[cell]));
      for (const cell of solution.keys()) assert.equal(countSolutions(solution.with(cell, 0)), 1);
      seen.add(clues.join(""));
    }
  }
  assert.equal(seen.size, 12);
});

test("a seed's puzzle never changes", () => {
  assert.equal(makePuzzle(day.seed, easy).clues.join(""), "000000703361450209890630014000009001620710840030800027040086000006320050018504390");
});

test("the score follows the formula exactly", () => {
  const cases = [
    [0, 0, 0, 5000],
    [150, 0, 0, 5000],
    [151, 0, 0, 4988],
    [300, 0, 0, 3750],
    [1200, 0, 0, 1500],
    [999_999, 0, 0, 1500],
    [300, 2, 1, 3045],
    [0, 1000, 0, 0],
  ];
  for (const [elapsed, mistakes, hints, expected] of cases) assert.equal(score(easy, { elapsed, mistakes, hints }), expected);
  // Doubles give 6859 × 0.99999…, which rounds down to 6858.
  assert.equal(score({ base: 8000, par: 300 }, { elapsed: 0, mistakes: 3, hints: 0 }), 6859);
});

test("replay counts mistakes and hints", () => {
  const run = play(day, { pace: 10, mistakes: 2, hints: 1 });
  assert.deepEqual([run.steps, run.end, run.state, run.score], [43, "solved", "mistakes=2,hints=1", 2503]);
});

test("anything but a finished game is refused, with the reason", () => {
  const { taps } = play(day);
  const cases = [
    [{ path: "constructor" }, /path must be/],
    [{ taps: "" }, /not the solution/],
    [{ taps: taps.slice(0, -1) + ((Number(taps.at(-1)) % 9) + 1) }, /not the solution/],
    [{ taps: `${taps},999:111` }, /tap 42 is on a cell that is already filled/],
    [{ taps: taps.replace(/^5:/, "11:") }, /tap 2 goes back in time/],
    [{ taps: `0${taps}` }, /tap 1 is not/],
    [{ taps: ",".repeat(1000) }, /more than 1000/],
    [{ seed: 1 }, /already filled/],
  ];
  for (const [change, reason] of cases) assert.match(replay({ seed: day.seed, path: "easy", taps, ...change }).refused, reason);
});

test("a broken request gets no verdict", () => {
  assert.throws(() => replay({ path: "easy", taps: "" }), /32-bit seed/);
});
