import { LEVELS, makePuzzle, replay } from "./engine.js";

/**
 * Plays a day's sudoku to the end, and returns a run that the engine accepts.
 * @param {{day: string, height: number, hash: string, seed: number}} day The day's record.
 * @param {{path?: string, pace?: number, mistakes?: number, hints?: number}} [style] `pace` is seconds for each tap.
 */
export function play({ day, height, hash, seed }, { path = "easy", pace = 5, mistakes = 0, hints = 0 } = {}) {
  const level = LEVELS.get(path);
  if (!level) throw new RangeError(`there is no level called ${path}`);
  const { clues, solution } = makePuzzle(seed, level);
  const empty = [...clues.keys()].filter((cell) => !clues[cell]);
  /** @type {(cell: number, entry: number | string) => string} */
  const move = (cell, entry) => `${Math.floor(cell / 9) + 1}${(cell % 9) + 1}${entry}`;
  const moves = [
    ...Array(mistakes).fill(move(empty[0], (solution[empty[0]] % 9) + 1)),
    ...empty.map((cell, i) => move(cell, i < hints ? "?" : solution[cell])),
  ];
  const taps = moves.map((each, i) => `${Math.round((i + 1) * pace)}:${each}`).join(",");
  const result = replay({ seed, path, taps });
  if ("refused" in result) throw new RangeError(result.refused);
  return { day, block: height, hash, path, ...result, taps };
}
