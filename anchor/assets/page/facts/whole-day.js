// The facts of all of a day's runs, results and duels.
import { difference } from "../checks/replay.js";
import { attempt } from "../checks/report.js";
import { commitmentChecks } from "../client/commitment.js";
import { readBundle, readDuels, readResults } from "./lists.js";

/** @import { Result } from "fairplay-client" */
/** @import { Job } from "./lists.js" */
/** @import { Answer, AnyRun, Duels, Runs, Sum, WholeDay } from "./types.js" */
/** @typedef {(run: AnyRun) => Promise<Answer>} Replay */

/** @type {(job: Job, replay?: Replay) => Promise<WholeDay>} */
export async function gatherWholeDay(job, replay) {
  const { manifest } = job.ground;
  /** @type {Result[]} */
  const results = [];
  return {
    runs: await attempt(gatherRuns(job, replay)),
    results: manifest?.results && (await attempt(readResults(job, manifest.results, (result) => results.push(result)).then(() => results))),
    duels: manifest?.commitments.entries ? await attempt(gatherDuels(job, manifest.commitments)) : undefined,
  };
}

/** @type {(job: Job, replay?: Replay) => Promise<Runs>} */
async function gatherRuns(job, replay) {
  /** @type {Omit<Runs, "head" | "sum" | "notices">} */
  const runs = { byFingerprint: new Map(), bare: 0, withheld: 0, replays: { same: 0 } };
  const { replays } = runs;
  const { head, notices, sum } = await readBundle(job, async (run) => {
    const { fingerprint, score, player } = run;
    runs.byFingerprint.set(fingerprint, { score, player });
    // Of equal scores the lowest fingerprint is the best, and that comes first.
    if (!runs.best || score > runs.best.score) runs.best = { fingerprint, score };
    if (run.taps === undefined) runs[run.notice?.withheld ? "withheld" : "bare"]++;
    else if (replay && !replays.different && !replays.failure) {
      const answer = await attempt(replay(run));
      const wrong = answer instanceof Error ? undefined : difference(run, answer);
      if (answer instanceof Error) replays.failure = answer;
      else if (wrong) replays.different = wrong;
      else replays.same++;
    }
  });
  return { ...runs, head, notices, sum };
}

/** @type {(job: Job, due: Sum) => Promise<Duels>} */
async function gatherDuels(job, due) {
  const { board, date } = job.ground;
  /** @type {Omit<Duels, "sum">} */
  const duels = { records: [], unsound: 0, forged: 0, misstated: 0 };
  const { sum } = await readDuels(job, due, (record) => {
    const { receipt, secret, status, dice_seed } = record;
    const checks = commitmentChecks({ ...record, proof: undefined }, receipt.key);
    if (!checks.terms || receipt.day !== date || receipt.contract !== board.contract || receipt.chain_id !== board.chain_id) duels.unsound++;
    if (!checks.signed) duels.forged++;
    const claimsReveal = status === "revealed" || dice_seed !== undefined;
    if (secret ? !checks.secret || checks.seeds === false || (dice_seed !== undefined && !checks.dice) : claimsReveal) duels.misstated++;
    duels.records.push({ ...record, manifest: undefined, proof: undefined, members: undefined });
  });
  return { ...duels, sum };
}
