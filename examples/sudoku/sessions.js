// Games in progress. The server keeps the solution and the clock, so a phone can say which cell it fills, and never when.
import { mkdirSync, readFileSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { LEVELS, makePuzzle, replay } from "./engine.js";

/** There is one leaderboard, so everyone plays one level. */
const PATH = "easy";
const LEVEL = /** @type {import("./engine.js").Level} */ (LEVELS.get(PATH));
/** The engine takes 1,000 taps, and six digits of seconds. What is left of the taps is enough for hints. */
const MOST_GUESSES = 900;
const MOST_SECONDS = 999_999;

/**
 * @typedef {object} Session
 * @property {string} id The day of a ranked game, or `practice`.
 * @property {string} player
 * @property {number} seed
 * @property {{day: string, block: number, hash: string}} [anchor] Only a ranked game has one, and no run can be made without it.
 * @property {number} startedAt Milliseconds.
 * @property {string[]} taps
 * @property {import("fairplay-client").Receipt} [receipt]
 * @property {string} [refusal] Why the daemon did not take it.
 */

/** A request that the player has to change. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** One file for each session. Every call is synchronous, so two requests for one session cannot overlap. */
export class Sessions {
  /** @param {string} folder */
  constructor(folder) {
    this.folder = folder;
    mkdirSync(folder, { recursive: true });
  }

  /** @type {(id: string, player: string) => Session | undefined} */
  find(id, player) {
    try {
      return JSON.parse(readFileSync(`${this.folder}/${id}/${player}.json`, "utf8"));
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code === "ENOENT") return undefined;
      throw error;
    }
  }

  /** @param {Session} session A crash leaves the old file or the new one, and the player has seen nothing of the new. */
  save(session) {
    const file = `${this.folder}/${session.id}/${session.player}.json`;
    mkdirSync(`${this.folder}/${session.id}`, { recursive: true });
    writeFileSync(`${file}.part`, JSON.stringify(session), { flush: true });
    renameSync(`${file}.part`, file);
    return session;
  }

  /** The ranked games that are solved, and that the daemon has not answered for. */
  *unsent() {
    for (const name of readdirSync(this.folder, { recursive: true, encoding: "utf8" }).filter((each) => each.endsWith(".json"))) {
      const session = JSON.parse(readFileSync(`${this.folder}/${name}`, "utf8"));
      const run = !session.receipt && !session.refusal && runOf(session);
      if (run) yield run;
    }
  }

  /** @param {string} day */
  forget(day) {
    rmSync(`${this.folder}/${day}`, { recursive: true, force: true });
  }
}

/** @type {(session: Session, now: number) => number} It never goes back, even if the clock is set back. */
const secondsOf = ({ startedAt, taps }, now) => Math.min(Math.max(Math.floor((now - startedAt) / 1000), parseInt(taps.at(-1) ?? "0")), MOST_SECONDS);

/** @param {Session} session The engine's outcome, once the grid is full. */
function outcomeOf({ seed, taps }) {
  const outcome = replay({ seed, path: PATH, taps: taps.join(",") });
  return "refused" in outcome ? undefined : outcome;
}

/** @type {(session: Session) => import("fairplay-client").Run | undefined} */
export function runOf(session) {
  const { anchor, player, taps } = session;
  const outcome = anchor && outcomeOf(session);
  return outcome && { ...anchor, player, path: PATH, ...outcome, taps: taps.join(",") };
}

/**
 * What the player may see.
 * @param {Session} session
 * @param {number} now
 */
export function viewOf(session, now) {
  const { id, seed, taps, receipt, refusal } = session;
  const { clues, solution } = makePuzzle(seed, LEVEL);
  const grid = [...clues];
  let mistakes = 0;
  for (const [row, column, entry] of taps.map((tap) => tap.slice(-3))) {
    const cell = 9 * (Number(row) - 1) + Number(column) - 1;
    if (entry === "?" || Number(entry) === solution[cell]) grid[cell] = solution[cell];
    else mistakes++;
  }
  const score = outcomeOf(session)?.score;
  return { id, clues, grid, mistakes, seconds: secondsOf(session, score === undefined ? now : 0), score, receipt, refusal };
}

/**
 * The session after one more tap. A full grid takes none, so a session gives one run.
 * @param {Session} session
 * @param {{cell?: any, entry?: any}} tap A cell from 0 to 80, and a digit or `?` as text.
 * @param {number} now
 * @returns {Session}
 */
export function withTap(session, { cell, entry }, now) {
  const isCell = Number.isInteger(cell) && cell >= 0 && cell <= 80;
  if (!isCell || typeof entry !== "string" || !/^[1-9?]$/.test(entry)) throw new Refusal(400, 'A tap is a cell from 0 to 80, and an entry from "1" to "9" or "?".');
  if (viewOf(session, now).grid[cell]) throw new Refusal(409, "That cell is filled already.");
  if (session.taps.length >= MOST_GUESSES && entry !== "?") throw new Refusal(409, "You are out of guesses. Finish with hints.");
  return { ...session, taps: [...session.taps, `${secondsOf(session, now)}:${Math.floor(cell / 9) + 1}${(cell % 9) + 1}${entry}`] };
}
