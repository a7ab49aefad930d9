// Whether a day's terms were fixed before its block, and whether the day kept to them.
import { readTerms } from "../client/terms.js";
import { dayEnd, localMoment } from "../format.js";
import { ifReadable } from "./ground.js";

/** @import { Receipt, Result } from "fairplay-client" */
/** @import { Ground } from "./ground.js" */
/** @import { Report } from "./report.js" */
/** @typedef {ReturnType<typeof readTerms>} Terms */

/** @type {Record<string, string>} */
const WORDS = { id: "game id", seed_salt: "seed salt", dice_salt: "dice salt", engine: "engine", first_run_only: "rule on second runs", closes_after: "closing time", seal_within: "time for the lock" };

/** @type {(terms: Terms, date: string) => number | undefined} The last second in which a run may arrive. */
export const closingTime = ({ rules }, date) => (rules.closes_after === undefined ? undefined : dayEnd(date) + rules.closes_after);

/** @type {(due: Record<string, unknown>, used: Record<string, unknown>) => string} */
export const differences = (due, used) => Object.keys(due).flatMap((name) => (due[name] === used[name] ? [] : WORDS[name])).join(", ");

/** @type {(ground: Ground) => string | undefined} A breach that the seal backs. */
function sealedBreach({ chain, seal, terms, manifest, areTermsFixed }) {
  if (!seal || !chain?.announcement || !areTermsFixed) return undefined;
  if (!seal.details) return "locked it in a way that ties it to none";
  if (!terms) return undefined;
  if (terms.ended) return "locked it after it had announced its end";
  if (chain.bestRun?.startsWith(`${terms.game.id}|`) === false) return "locked a best run of another game";
  const changed = manifest && differences(terms.game, manifest.game);
  if (changed) return `locked it with another ${changed}`;
  return manifest && !manifest.results ? "locked it without its leaderboard" : undefined;
}

/** @type {(ground: Ground, report: Report) => void} */
export function checkTerms(ground, report) {
  const { chain, seal, terms, record, areTermsFixed } = ground;
  if (!chain) return;
  const breach = sealedBreach(ground);
  const unfixed = "so nothing shows that its rules were fixed before the block";
  if (breach) return report.fail("terms", `The game announced terms for this day, and ${breach}.`, true);
  if (chain.now === undefined) return report.note("terms", `This kind of contract cannot hold a day’s terms, ${unfixed}.`);
  if (!areTermsFixed && (seal || record?.hash)) return report.cannotTell("terms", "This node is too far behind to show the day’s terms. Try another.");
  if (!areTermsFixed) return report.remark("terms", "The terms of this day can still change.");
  if (!chain.announcement) return report.note("terms", `The game announced no terms for this day, ${unfixed}.`);
  if (!terms) return report.cannotTell("terms", "The terms that the game announced cannot be read.");
  if (record?.game) {
    if (terms.ended) return report.fail("terms", "The game announced that it would have ended by this day, and shows it as played.");
    // No hash covers the stated rules, so a game gains nothing by garbling them that it would not by leaving them out.
    const changed = differences({ ...terms.game, ...terms.rules }, { ...record.game, ...(ifReadable(readTerms, record.terms) ?? terms).rules });
    if (changed) return report.fail("terms", `The game shows another ${changed} than it announced.`);
  }
  report.pass("terms", `Its salts, engine and rules were fixed on ${localMoment(chain.announcement.time)}, before its block.`);
}

/** @type {(results: Result[], ground: Ground, report: Report) => void} Only the sealed results can vouch for the ranked rules. */
export function checkRankedRules(results, { terms, date }, report) {
  if (!terms) return;
  const closes = closingTime(terms, date);
  if (terms.rules.first_run_only) {
    const isKept = results.every(({ player }) => player) && new Set(results.map(({ player }) => player)).size === results.length;
    report.judge("terms", isKept, "No player has more than one result, as the terms demand.", "The terms allow each player one result, and the locked leaderboard breaks that.", true);
  }
  if (closes !== undefined) {
    report.judge("terms", results.every(({ received_at }) => received_at <= closes), "By the game’s clock, every result came before closing time.", "The locked leaderboard has a result that came after closing time.", true);
  }
}

/** @type {(receipt: Pick<Receipt, "received_at">, ground: Ground, report: Report) => void} For what the game has signed or sealed. */
export function checkArrival({ received_at }, { terms, date }, report) {
  const closes = terms && closingTime(terms, date);
  if (terms?.ended) report.fail("terms", "The game took this run after it had announced its end.", true);
  else if (closes !== undefined) report.judge("terms", received_at <= closes, "By the game’s clock, it came before closing time.", "The game took this run after closing time.", true);
}
