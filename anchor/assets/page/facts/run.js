// The facts of one run: by the game's proofs, or where those show nothing, by its whole day.
import { compareResults, isAbsent, isSamePlay, missingPlace, placeOf, problemWithSum } from "../checks/proofs.js";
import { Flaw, attempt, known } from "../checks/report.js";
import { verifyProof } from "../client/tree.js";
import { readBundle, readResults } from "./lists.js";
import { positionIn } from "./tree.js";

/** @import { Job } from "./lists.js" */
/** @import { AnyRun, Position, Query, RunFacts, Sum } from "./types.js" */

/** @type {(hash: string, query: Query, job: Job) => Promise<RunFacts | undefined>} It gives nothing for a mere hash that the day does not have. */
export async function gatherRun(hash, query, job) {
  const { source, ground } = job;
  const { receipt, run: own } = query;
  const isHeld = Boolean(receipt ?? own);
  const served = isHeld ? known(await attempt(source.run(hash))) : await source.run(hash);
  let listed = served?.day === ground.date ? served : undefined;
  if (!isHeld && !listed && !source.isMirror) return undefined;

  const { runs } = ground;
  const proof = runs && listed && known(await attempt(source.proof(hash)));
  /** @type {RunFacts["position"]} */
  let position;
  if (runs && proof && verifyProof(hash, proof, runs)) position = { proof };
  else if (runs && isAbsent(hash, query.absence ?? {}, runs)) position = { absence: query.absence ?? {} };
  else if (runs) {
    const found = await attempt(job.once(`run ${hash} ${runs.root} ${runs.entries}`, () => searchBundle(hash, runs, job)));
    position = found instanceof Error ? found : found.position;
    listed = known(found)?.run ?? listed;
  }
  if (!isHeld && !listed) return position instanceof Error ? Promise.reject(position) : undefined;

  const player = receipt ? receipt.player : (query.player ?? own?.player ?? listed?.player);
  const facts = { fingerprint: hash, receipt, own, listed, stated: query.stated, player: player ?? "", position };
  return known(position)?.absence ? facts : { ...facts, placing: await attempt(findPlace({ fingerprint: hash, player }, query, job)) };
}

/** @type {(hash: string, due: Sum, job: Job) => Promise<{position: Position, run?: AnyRun}>} */
async function searchBundle(hash, due, job) {
  /** @type {AnyRun | undefined} */
  let run;
  const { best } = job.ground.record ?? {};
  /** @type {string | undefined} The run that stands where the best one belongs. */
  let atBest;
  /** @param {AnyRun & {fingerprint: string}} each */
  function take(each) {
    if (each.fingerprint === hash) run = each;
    if (best && each.fingerprint >= best) atBest ??= each.fingerprint;
  }
  const { tree, sum } = await readBundle(job, take, hash);
  // A copy that was merely cut short has no hole before its end.
  if (sum.root !== due.root && atBest && atBest !== best) throw new Flaw("The day’s list of runs lacks its best run.");
  const problem = problemWithSum(sum, due, "runs");
  if (problem) throw problem;
  return { position: positionIn(tree, hash), run };
}

/** @type {(play: {fingerprint: string, player?: string}, query: Query, job: Job) => Promise<Exclude<RunFacts["placing"], Error>>} */
async function findPlace(play, { receipt, resultAbsence }, job) {
  const { source, ground } = job;
  const due = ground.manifest?.results;
  const served = known(await attempt(source.standing(play.fingerprint, play.player)));
  const found = served && isSamePlay(served, play) ? served : undefined;
  if (!due) return { found: found && { ...found, proof: undefined } };
  if (found && placeOf(found, ground) && (!receipt || compareResults(found, receipt) === 0)) return { found };

  const absence = receipt && known(await attempt(source.absence(receipt)));
  if (absence && missingPlace(receipt, absence, ground)) return { absence };
  try {
    const tree = await job.once(`results ${JSON.stringify(receipt ?? play)} ${due.root}`, () => readResults(job, due, () => {}, receipt ?? play));
    const [ahead, behind, instead] = ["below", "next", "same"].map((role) => tree.proven(role)).map((each) => each && { ...each.entry, proof: each.proof });
    if (!receipt) return { found: instead };
    return behind && compareResults(behind, receipt) === 0 ? { found: behind } : { absence: { ahead, behind, instead } };
  } catch (error) {
    // Evidence stands unless the game can answer it, with the result that it has instead.
    if (receipt && resultAbsence && missingPlace(receipt, resultAbsence, ground)) return { absence: resultAbsence };
    throw error;
  }
}
