// All of a day's runs and results: whether they are the sealed ones, and agree with each other.
import { counted, grouped, midnight } from "../format.js";
import { checkDuels } from "./duels.js";
import { NO_LEADERBOARD } from "./place.js";
import { NO_ENGINE, addEngineProblem } from "./replay.js";
import { Unknown, known } from "./report.js";
import { checkRankedRules } from "./terms.js";

/** @import { Day, Result } from "fairplay-client" */
/** @import { Facts, Runs } from "../facts/types.js" */
/** @import { Ground } from "./ground.js" */
/** @import { Report } from "./report.js" */

/** A day is compared in memory, which takes a few hundred bytes a run. */
export const MOST_RUNS = 500_000;

/** @type {(day: Day | undefined) => string} All that a frozen day's record and its bundle's first line must share. */
export const essentials = (day) => JSON.stringify(day && [day.day, day.height, day.hash, day.time, day.map_number, day.seed, day.dice_seed, day.game, day.root, day.entries, day.top_score, day.best, day.manifest]);

/** @type {(facts: Facts, ground: Ground, report: Report) => void} */
export function checkWholeDay(facts, ground, report) {
  const { whole } = facts;
  const { record, seal, manifest } = ground;
  if (!record?.root) return;
  if (!whole && (record.entries ?? 0) > MOST_RUNS) return report.add("bundle", "not-checked", "This day has too many runs to read in a browser. Any one of them can still be checked.");
  if (!whole) return report.add("bundle", "not-checked", `The day’s ${counted(record.entries ?? 0, "run")} ${record.entries === 1 ? "has" : "have"} not been read${record.game?.engine ? " or replayed" : ""} yet.`);
  const results = known(whole.results);
  if (whole.runs instanceof Error) report.problem("runs", whole.runs);
  const runs = known(whole.runs);
  const areRunsTrue = runs !== undefined && checkRuns(runs, results, ground, report);
  if (runs && areRunsTrue) checkReplays(runs, seal?.details !== undefined && report.verdict !== "fail", ground, report);

  if (whole.results instanceof Error) report.problem("results", whole.results, true);
  else if (results) checkResults(results, areRunsTrue ? runs : undefined, ground, report);
  else if (manifest && !manifest.results) report.note("results", NO_LEADERBOARD);
  checkDuels(facts, ground, report);
}

/** @type {(runs: Runs, results: Result[] | undefined, ground: Ground, report: Report) => boolean} Whether they have the day's root. */
function checkRuns({ head, sum, byFingerprint, best, bare, withheld, notices }, results, { record, seal: due }, report) {
  if (essentials(head) !== essentials(record)) report.fail("bundle", "The day’s file of runs tells of another day than the game shows here.");
  if (sum.root !== due?.root) {
    // A copy may stop at the end of a line through nobody's fault, unless it lacks a run from before that line.
    const last = [...byFingerprint.keys()].at(-1) ?? "";
    const hasHole = [record?.best, ...(results ?? []).map((result) => result.fingerprint)].some((run) => run && run <= last && !byFingerprint.has(run));
    if (sum.entries < (due?.entries ?? 0) && !hasHole) report.problem("runs", new Unknown("The day’s file of runs stops early."));
    else report.fail("root", "The day’s runs do not add up to its root.");
    return false;
  }
  const isBacked = bare + withheld === 0;
  report.judge("entries", sum.entries === due.entries, `Your browser hashed all ${counted(sum.entries, "run")}, and got the same root.`, "The day’s root is that of another number of runs.", true);
  if ((best?.score ?? 0) !== due.top_score) report.fail("top-score", `The best of the day’s runs scores ${grouped(best?.score ?? 0)}, which is not the day’s best score.`, isBacked);
  if (record?.best !== undefined && record.best !== best?.fingerprint) report.fail("best-run", "The run that the game names as the best is not the best.");
  if (bare && record?.game?.engine) report.fail("bare-runs", `This day names a replay engine, but the game shows no taps for ${counted(bare, "run")}.`);
  else if (bare) report.note("bare-runs", `The game gives only a fingerprint for ${counted(bare, "run")}, with no taps that could vouch for a score.`);
  if (withheld) report.note("notice", `The game has withheld the text of ${counted(withheld, "run")}.`);
  else if (notices.size) report.remark("notice", `The game has flagged ${counted(notices.size, "run")}, which changes no place.`);
  return true;
}

/** @type {(runs: Runs, isSealed: boolean, ground: Ground, report: Report) => void} */
function checkReplays({ replays, sum }, isSealed, { record }, report) {
  if (!record?.game?.engine) report.remark("replay", NO_ENGINE);
  else if (replays.different) report.fail("replay", `One of the day’s runs does not replay. ${replays.different}.`, isSealed);
  else if (replays.failure) addEngineProblem(replays.failure, report);
  else if (replays.same === sum.entries) report.pass("replay", "Your browser played every run again with the day’s engine, and got the same outcome each time.");
  else report.cannotTell("replay", "Not every run has taps that could be replayed.");
}

/** @type {(results: Result[], runs: Runs | undefined, ground: Ground, report: Report) => void} */
function checkResults(results, runs, ground, report) {
  const { seal, date } = ground;
  report.pass("results", `Its leaderboard has ${counted(results.length, "place")}, in order of score and then of arrival.`);
  if ((results[0]?.score ?? 0) !== seal?.top_score) report.fail("top-score", "The winner’s score is not the day’s best score.", true);
  if (results.some(({ received_at }) => received_at < midnight(date))) report.note("arrivals", "A result is dated before the day began.");
  checkRankedRules(results, ground, report);
  if (!runs) return;
  const [wrong, isSealed] = disagreement(results, runs) ?? [];
  report.judge("agreement", !wrong, "Each run has a place, and each place a run with the same score.", `${wrong}.`, isSealed);
}

/** @type {(results: Result[], runs: Runs) => [how: string, isSealed: boolean] | undefined} */
function disagreement(results, { byFingerprint, bare, withheld }) {
  const plays = new Set();
  for (const { fingerprint, score, player = "" } of results) {
    const run = byFingerprint.get(fingerprint);
    if (!run) return ["The leaderboard has a place for a run that is not among the day’s", true];
    if (run.score !== score) return ["A run has another score on the leaderboard than its own", bare + withheld === 0];
    if (plays.has(fingerprint + player)) return ["One player has two places for the same run", true];
    plays.add(fingerprint + player);
  }
  for (const [fingerprint, { player = "" }] of byFingerprint) {
    if (plays.has(fingerprint + player)) continue;
    return results.some((result) => result.fingerprint === fingerprint) ? ["A run is given to a player who has no place for it", false] : ["A run has no place on the leaderboard", true];
  }
}
