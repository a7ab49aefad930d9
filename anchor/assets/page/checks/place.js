// Which place a result has on its day's leaderboard, or that it was dropped or changed.
import { grouped, ordinal } from "../format.js";
import { isSamePlay, missingPlace, placeOf } from "./proofs.js";
import { checkArrival } from "./terms.js";

/** @import { Receipt, Result } from "fairplay-client" */
/** @import { ResultAbsence, RunFacts } from "../facts/types.js" */
/** @import { Ground } from "./ground.js" */
/** @import { Report } from "./report.js" */

export const NO_LEADERBOARD = "This day was locked without its leaderboard, so its players and places are the game’s word.";

/** @type {(place: number, result: Result, ground: Ground, report: Report, remark?: string) => void} */
function pass(place, { score }, { seal, manifest }, report, remark = "") {
  const of = manifest?.results?.entries ?? 0;
  if (seal && (score > seal.top_score || (place === 1 && score !== seal.top_score))) {
    return report.fail("top-score", `The locked leaderboard has it ${ordinal(place)} with ${grouped(score)}, but the locked best score is ${grouped(seal.top_score)}.`, true);
  }
  report.found.place = { place, of, score };
  report.pass("place", `Its player, score and arrival put it ${ordinal(place)} of ${grouped(of)} on ${seal ? "the locked" : "the game’s"} leaderboard${remark}.`);
}

/** @type {(facts: RunFacts, binds: boolean, ground: Ground, report: Report) => Result | undefined} Gives the result that is listed for it. */
export function checkPlace({ placing, receipt }, binds, ground, report) {
  const { seal, manifest } = ground;
  if (placing instanceof Error) return void report.problem("results", placing, Boolean(seal));
  if (!manifest?.results) {
    if (manifest || (seal && !seal.details)) report.note("place", NO_LEADERBOARD);
    else if (ground.runs) report.cannotTell("place", "Its place cannot be proved without the game’s true summary of the day.");
    return placing?.found;
  }
  const place = placeOf(placing?.found, ground);
  if (place && placing?.found) {
    pass(place, placing.found, ground, report);
    if (seal && !receipt) checkArrival(placing.found, ground, report);
    return placing.found;
  }
  if (receipt && placing?.absence) return judgeAbsence(receipt, placing.absence, binds, ground, report);
  report.part().fail("place", "The leaderboard has no result of this player for this run.");
}

/**
 * A restore can give a result a new arrival time. That harms nobody who still has the place that her receipt would give her.
 * @type {(receipt: Receipt, absence: ResultAbsence, binds: boolean, ground: Ground, report: Report) => Result | undefined}
 */
function judgeAbsence(receipt, absence, binds, ground, report) {
  const due = missingPlace(receipt, absence, ground) ?? 0;
  const hers = [absence.ahead, absence.instead, absence.behind].find((each) => each && isSamePlay(each, receipt) && placeOf(each, ground));
  const place = placeOf(hers, ground) ?? 0;
  let broken;
  if (!hers) broken = `is missing from the leaderboard, where it would be ${ordinal(due)}`;
  else if (hers.score !== receipt.score) broken = `is on the leaderboard with ${grouped(hers.score)}, and its receipt says ${grouped(receipt.score)}`;
  else if (place > due) broken = `is listed with a later arrival, which moved it from ${ordinal(due)} to ${ordinal(place)}`;
  // `due` counts her listed result among those ahead, where that has the earlier arrival.
  else if (place + 1 < due) report.cannotTell("place", `It is listed with an earlier arrival, which moved it up from ${ordinal(due - 1)} to ${ordinal(place)}. If you have a second receipt, check that.`);
  else pass(place, hers, ground, report, ", though with another arrival time, which cost it no place");
  if (!broken) return hers;
  if (!binds || !ground.seal) return void report.cannotTell("place", `This result ${broken}.`);
  report.fail("place", `This result ${broken}.`, true);
  report.found.dropped = { format: "fairplay-dropped/v2", receipt, manifest: ground.manifestText, absence };
}
