import { NotOnBoard } from "../client/board/node.js";
import { DEFAULT_SALTS } from "../client/seed.js";
import { readTerms } from "../client/terms.js";
import { messageOf, midnight } from "../format.js";
import { failure, finding, note, unknown } from "./finding.js";

/** @import { Day } from "fairplay-client" */
/** @import { Board, Seal } from "../client/board/stacks.js" */
/** @import { Finding } from "./finding.js" */

const DAY_SECONDS = 86_400;
/** A day's terms can be announced until this many seconds before it begins. */
const NOTICE = 14_400;

/**
 * Compares what the game says of a day with the terms that the contract held before that day's block.
 * @type {(board: Board, day: Day, seal: Seal | null) => Promise<Finding[]>}
 */
export async function checkTerms(board, day, seal) {
  if (!day.game) return [];
  try {
    const { announcement, "as-of": asOf } = await board.terms();
    if (asOf <= midnight(day.day) - NOTICE) return [unknown("This node is too far behind to show the day’s terms. Try another.")];
    if (!announcement) return [unannounced(day.game, "The game announced no terms for this day")];
    const record = seal && (await board.record());
    if (record && !record.details) return [failure("The game announced terms for this day, and sealed it in a way that ties it to none.")];
    return compare(readTerms(announcement.terms), day, record?.["sealed-time"]);
  } catch (error) {
    if (error instanceof NotOnBoard) return [unannounced(day.game, "This kind of board cannot hold a day’s terms")];
    return [unknown(`Could not check the day’s terms: ${messageOf(error)}.`)];
  }
}

/** @type {(salts: typeof DEFAULT_SALTS, why: string) => Finding} */
function unannounced({ seed_salt, dice_salt }, why) {
  return seed_salt === DEFAULT_SALTS.seed_salt && dice_salt === DEFAULT_SALTS.dice_salt
    ? note(`${why}. It used the standard salts, so it did not choose the seed, but nothing fixed its engine or its rules.`)
    : unknown(`${why}, and its salts are its own. Chosen after the block, they could give any seed. Compare them with what the game published before this day.`);
}

/**
 * No hash covers these, so a game gains nothing by garbling them that it would not by leaving them out.
 * @param {Day} day
 */
function statedRules({ terms = "" }) {
  try {
    return readTerms(terms).rules;
  } catch {
    return undefined;
  }
}

/** @type {(terms: ReturnType<typeof readTerms>, day: Day, sealedTime?: bigint) => Finding[]} */
function compare({ game, rules, ended }, day, sealedTime) {
  if (ended) return [failure("The game announced that it would have ended by this day, and played it all the same.")];
  /** @type {Record<string, unknown>} */
  const shown = { ...day.game, ...(statedRules(day) ?? rules) };
  const changed = Object.entries({ ...game, ...rules }).flatMap(([name, value]) => (shown[name] === value ? [] : [name]));
  const findings = [
    finding(
      changed.length === 0,
      `The contract has held this day’s salts, engine and rules since before its block, and the game shows no others. ${inWords(rules, day)}`,
      `The game shows other terms than it announced: ${changed.join(", ")}.`,
    ),
  ];
  if (sealedTime !== undefined && sealedTime > midnight(day.day) + DAY_SECONDS + rules.seal_within) {
    findings.push(failure("The day was sealed later than its terms allow."));
  }
  return findings;
}

/** @type {(rules: ReturnType<typeof readTerms>["rules"], day: Day) => string} */
function inWords({ first_run_only, closes_after }, { day }) {
  const runs = first_run_only ? "Only a player’s first run counts" : "A player may send any number of runs";
  if (closes_after === undefined) return `${runs}, and there is no closing time.`;
  const closing = new Date((midnight(day) + DAY_SECONDS + closes_after) * 1000).toISOString();
  return `${runs}, until ${closing.slice(0, 10)} ${closing.slice(11, 19)} UTC.`;
}
