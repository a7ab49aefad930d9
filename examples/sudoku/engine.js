// A daily sudoku, as an engine module: it imports nothing, and exports `replay`.
// A day's manifest holds the hash of this one file, so everything that decides a verdict is in it.

/** @typedef {{clues: number, base: number, par: number}} Level `par` is in seconds. */
/** @typedef {{clues: number[], solution: number[]}} Puzzle 81 cells each, row by row. An empty cell is 0. */

/**
 * A run's `path` names its level.
 * @type {ReadonlyMap<string, Level>}
 */
export const LEVELS = new Map([
  ["easy", { clues: 40, base: 5000, par: 300 }],
  ["medium", { clues: 33, base: 10000, par: 600 }],
  ["hard", { clues: 27, base: 20000, par: 1200 }],
]);

const MOST_TAPS = 1000;
const TAP = /^(0|[1-9]\d{0,5}):([1-9])([1-9])([1-9?])$/;
const DIGITS = [1, 2, 3, 4, 5, 6, 7, 8, 9];
const CELLS = Array.from({ length: 81 }, (_, cell) => cell);

/** @param {number} cell */
const unitsOf = (cell) => [Math.floor(cell / 9), cell % 9, 3 * Math.floor(cell / 27) + Math.floor((cell % 9) / 3)];

/** For each cell, those that share its row, column or box. */
const PEERS = CELLS.map((cell) => CELLS.filter((other) => unitsOf(other).some((unit, i) => unit === unitsOf(cell)[i])));

/**
 * Fisher-Yates shuffles, drawn from the protocol's map generator (mulberry32).
 * @param {number} seed
 * @returns {(items: number[]) => number[]}
 */
function shuffler(seed) {
  /** @param {number} bound */
  const below = (bound) => {
    seed = (seed + 0x6d2b79f5) | 0;
    let bits = Math.imul(seed ^ (seed >>> 15), seed | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return Number((BigInt((bits ^ (bits >>> 14)) >>> 0) * BigInt(bound)) >> 32n);
  };
  return (items) => {
    const shuffled = [...items];
    for (let i = shuffled.length - 1; i > 0; i--) {
      const j = below(i + 1);
      [shuffled[i], shuffled[j]] = [shuffled[j], shuffled[i]];
    }
    return shuffled;
  };
}

/**
 * Every way to complete a grid, always branching on the cell with the fewest choices.
 * @param {number[]} start
 * @param {(digits: number[]) => number[]} order In which to try a cell's digits.
 * @returns {Generator<number[]>}
 */
function* completions(start, order = (digits) => digits) {
  let tightest = -1;
  let choices = DIGITS;
  for (const cell of CELLS) {
    if (start[cell]) continue;
    const taken = PEERS[cell].reduce((mask, peer) => mask | (1 << start[peer]), 0);
    const free = DIGITS.filter((digit) => !(taken & (1 << digit)));
    if (tightest < 0 || free.length < choices.length) [tightest, choices] = [cell, free];
    if (choices.length <= 1) break;
  }
  if (tightest < 0) yield start;
  else for (const digit of order(choices)) yield* completions(start.with(tightest, digit), order);
}

/**
 * The day's puzzle: a full grid, from which cells are taken for as long as it keeps one solution.
 * @param {number} seed
 * @param {Level} level
 * @returns {Puzzle}
 */
export function makePuzzle(seed, level) {
  const shuffle = shuffler(seed);
  const [solution] = completions(Array(81).fill(0), shuffle);
  let clues = solution;
  for (const cell of shuffle(CELLS)) {
    if (clues.filter(Boolean).length === level.clues) break;
    const fewer = clues.with(cell, 0);
    const [, second] = completions(fewer);
    if (!second) clues = fewer;
  }
  return { clues, solution };
}

/**
 * floor(base × clamp(1.5·par / (elapsed + par), 0.3, 1) × 0.95^mistakes × 0.9^hints), as one exact
 * fraction. Floating point would round some scores down by one, and `**` differs between machines.
 * @param {Level} level
 * @param {{elapsed: number, mistakes: number, hints: number}} play
 */
export function score({ base, par }, { elapsed, mistakes, hints }) {
  let [top, bottom] = [3n * BigInt(par), 2n * BigInt(elapsed + par)];
  if (top > bottom) [top, bottom] = [1n, 1n];
  if (10n * top < 3n * bottom) [top, bottom] = [3n, 10n];
  top *= BigInt(base) * 19n ** BigInt(mistakes) * 9n ** BigInt(hints);
  bottom *= 20n ** BigInt(mistakes) * 10n ** BigInt(hints);
  return Number(top / bottom);
}

/** @type {Map<string, Puzzle>} */
const recentPuzzles = new Map();

/**
 * @param {number} seed
 * @param {Level} level
 */
function cachedPuzzle(seed, level) {
  const key = `${seed}/${level.clues}`;
  if (recentPuzzles.size > 30) recentPuzzles.clear();
  const puzzle = recentPuzzles.get(key) ?? makePuzzle(seed, level);
  recentPuzzles.set(key, puzzle);
  return puzzle;
}

/**
 * @param {{seed: number, path: string, taps: string}} request
 * @returns {{steps: number, end: string, score: number, state: string} | {refused: string}}
 */
export function replay({ seed, path, taps }) {
  // A broken request is the caller's fault, and must not become a verdict on the run.
  if (seed !== seed >>> 0 || typeof path !== "string" || typeof taps !== "string") {
    throw new TypeError("a request needs a 32-bit seed, and path and taps as text");
  }
  const level = LEVELS.get(path);
  if (!level) return { refused: `path must be one of ${[...LEVELS.keys()].join(", ")}` };
  const moves = taps ? taps.split(",", MOST_TAPS + 1) : [];
  if (moves.length > MOST_TAPS) return { refused: `there are more than ${MOST_TAPS} taps` };

  const { clues, solution } = cachedPuzzle(seed, level);
  const grid = [...clues];
  const play = { elapsed: 0, mistakes: 0, hints: 0 };
  for (const [i, move] of moves.entries()) {
    const [, second, row, column, entry] = TAP.exec(move) ?? [];
    if (!entry) return { refused: `tap ${i + 1} is not <second>:<row><column><digit or ?>` };
    if (Number(second) < play.elapsed) return { refused: `tap ${i + 1} goes back in time` };
    const cell = 9 * (Number(row) - 1) + Number(column) - 1;
    if (grid[cell]) return { refused: `tap ${i + 1} is on a cell that is already filled` };
    play.elapsed = Number(second);
    if (entry === "?") play.hints++;
    if (entry === "?" || Number(entry) === solution[cell]) grid[cell] = solution[cell];
    else play.mistakes++;
  }
  if (grid.includes(0)) return { refused: "the grid is not the solution: some cells are empty or wrong" };
  return { steps: moves.length, end: "solved", score: score(level, play), state: `mistakes=${play.mistakes},hints=${play.hints}` };
}
