// One run: its receipt, its text, its leaf, its place and its score.
import { verifyReceipt } from "../client/receipt.js";
import { fingerprint } from "../client/run.js";
import { counted, grouped } from "../format.js";
import { checkBinding } from "./board.js";
import { ifReadable } from "./ground.js";
import { checkPlace } from "./place.js";
import { checkReplay } from "./replay.js";
import { checkArrival } from "./terms.js";

/** @import { Result, Run } from "fairplay-client" */
/** @import { AnyRun, RunFacts } from "../facts/types.js" */
/** @import { Ground } from "./ground.js" */
/** @import { Report } from "./report.js" */

/** @type {(facts: RunFacts) => AnyRun | undefined} The copy that is checked: the visitor's if it has taps, or else the game's. */
export const runOf = ({ own, listed }) => (own?.taps === undefined ? (listed ?? own) : own);

/** @type {(run: AnyRun, ground: Ground) => string | undefined} The fingerprint that its fields give, unless one breaks the rules. */
export const recompute = (run, { record }) => ifReadable((id) => fingerprint(id, /** @type {Run} */ (run)), record?.game?.id);

/** @type {(facts: RunFacts, ground: Ground, report: Report) => void} */
export function checkRun(facts, ground, report) {
  const { receipt, own, listed } = facts;
  const { seal, record } = ground;
  const binding = receipt && checkBinding(receipt, verifyReceipt(receipt, receipt.key), ground, report);
  // Ticks beside a false receipt would seem to vouch for what it says.
  if (binding === "no") return;
  const binds = binding === "yes";
  if (receipt && binds) checkPromise(receipt, ground, report);

  const run = runOf(facts);
  const isTrue = !run || checkText(facts, run, ground, report.part(4, run !== own));
  // A changed copy has no leaf or place. But a false text from the game must not hide what its receipt proves.
  if (!isTrue && (run === own || !receipt)) return facts.replay && checkReplay(facts, run, false, ground, report);
  const ofSite = report.part(4, binds || listed !== undefined);
  const inclusion = checkInclusion(facts, binds, ground, ofSite);
  if (inclusion === "absent") return;
  const result = checkPlace(facts, binds, ground, ofSite);
  if (listed && !report.found.dropped) checkListing(facts, listed, result, !receipt || binds, ground, report);
  if (!report.found.dropped) checkStated(facts, { ...listed, ...result, ...receipt, ...report.found.place }, report);
  if (listed && facts.fingerprint === record?.best && listed.score !== record.top_score) {
    ofSite.fail("best-run", `The game names this as its best run, but gives a best score of ${grouped(record.top_score ?? 0)}.`);
  }
  // The engine, the block and the salts that went into the replay are the sealed ones unless a check has failed.
  if (isTrue) checkReplay(facts, run, inclusion === "present" && seal?.details !== undefined && report.verdict !== "fail", ground, report);
  if (listed?.notice) report.remark("notice", `The game has flagged this run, which changes no place. Its reason: “${listed.notice.reason}”`);
}

/** @type {(receipt: NonNullable<RunFacts["receipt"]>, ground: Ground, report: Report) => void} What the chain alone shows of a binding receipt. */
function checkPromise(receipt, ground, report) {
  checkArrival(receipt, ground, report);
  const top = ground.seal?.top_score ?? Infinity;
  if (receipt.score <= top) return;
  report.fail("score", `The receipt is for a score of ${grouped(receipt.score)}, but the locked best score is ${grouped(top)}.`, true);
  report.found.dropped = receipt;
}

/** @type {(facts: RunFacts, run: AnyRun, ground: Ground, report: Report) => boolean} False if it is not the run that has this fingerprint. */
function checkText(facts, run, ground, report) {
  const { record } = ground;
  if (run.taps === undefined) {
    if (run.notice?.withheld) report.note("runs", "The game has withheld this run’s text, so its fingerprint cannot be recomputed.");
    else if (run.taps_withheld) report.cannotTell("runs", "Its taps are hidden until the day is closed.");
    else if (record?.game?.engine && run === facts.listed) report.fail("bare-runs", "This day names a replay engine, but the game shows no taps for this run.");
    else report.note("bare-runs", "This run is only a fingerprint, with no taps that could vouch for its score.");
    return true;
  }
  if (!record?.game) {
    report.cannotTell("runs", "Its fields cannot be checked without the game’s record of the day.");
    return true;
  }
  const leaf = recompute(run, ground);
  const wrong = leaf ? "Its fields give another fingerprint. Something in the run was changed." : "No run can look like this: a field holds a “|”, or a character that cannot be printed.";
  if (!report.judge("runs", leaf === facts.fingerprint, "Its fields give exactly this fingerprint.", wrong)) return false;
  return report.judge("runs", run.day === ground.date && run.block === record.height && run.hash === record.hash, "It names this day’s block.", "It names a block that is not this day’s.");
}

/** @type {(facts: RunFacts, binds: boolean, ground: Ground, report: Report) => "present" | "absent" | undefined} */
function checkInclusion({ position, receipt, listed }, binds, { seal, runs }, report) {
  if (position instanceof Error) return void report.problem("runs", position, Boolean(seal));
  if (!runs || !position) {
    return void report.cannotTell("inclusion", `${listed ? "The game lists this run, but its" : "This run is not listed here so far, and its"} day is not closed. Check again after the day has ended.`);
  }
  if (position.proof) {
    report.pass("inclusion", `Its path ends at ${seal ? "the locked" : "the game’s"} root of ${counted(runs.entries, "run")}.`);
    return "present";
  }
  if (!receipt) report.part().fail("inclusion", "This run is not among the day’s runs. It was never accepted, or this copy of it was changed.");
  else if (!binds || !seal) report.cannotTell("inclusion", "This run is missing from the day’s runs. Keep the receipt: once the blockchain backs it, it proves that the game dropped the run.");
  else {
    report.fail("inclusion", "The game signed a receipt for this run, and locked the day without it.", true);
    report.found.dropped = { format: "fairplay-dropped/v1", receipt, ...position.absence };
  }
  return "absent";
}

/**
 * The root covers neither a run's player nor a bare run's score, so each copy is compared with how the run is listed.
 * @type {(facts: RunFacts, listed: AnyRun, result: Result | undefined, canFail: boolean, ground: Ground, report: Report) => void}
 */
function checkListing({ receipt, own, player = "" }, listed, result, canFail, { manifest }, report) {
  const other = [receipt, own, result].find((copy) => copy && copy.score !== listed.score);
  // Players who make the same moves share one run, which names only the first of them.
  const isUnshared = manifest !== undefined && !manifest.results;
  if (other) report[canFail ? "fail" : "cannotTell"]("score", `The game lists this run with a score of ${grouped(listed.score)}, and not ${grouped(other.score)}.`);
  else if (!result && player !== (listed.player ?? "")) report[canFail && isUnshared ? "fail" : "cannotTell"]("score", "The game lists this run under another player.");
}

/** @type {(facts: RunFacts, truth: Record<string, unknown>, report: Report) => void} A tick must not seem to vouch for whatever else was pasted with a true fingerprint. */
function checkStated({ stated = {}, player }, truth, report) {
  /** @param {string} name */
  const differs = (name) => stated[name] && (name === "player" ? stated.player !== player : truth[name] !== undefined && stated[name] !== truth[name]);
  const wrong = ["day", "score", "player", "block", "path", "steps", "end", "state", "taps"].filter(differs);
  if (wrong.length) report.fail("pasted", `What was pasted differs from the run that it names, in its ${wrong.join(", ")}.`);
  // An honest copy may have been made while places still moved, or before a restore.
  else if (differs("place") || differs("received_at")) report.note("pasted", "What was pasted gives another place or arrival than the leaderboard has now.");
}
