// The facts of one duel.
import { newerOf, provenOf } from "../checks/duel.js";
import { isAbsent } from "../checks/proofs.js";
import { Unknown, attempt, known } from "../checks/report.js";
import { commitmentLeaf } from "../client/commitment.js";
import { readDuels } from "./lists.js";

/** @import { Commitment } from "fairplay-client" */
/** @import { Job } from "./lists.js" */
/** @import { DuelFacts, Query } from "./types.js" */

/** Each costs a request, and a group may have a thousand. */
const MOST_OPPONENTS = 15;

/** @type {(digest: string, query: Query, job: Job) => Promise<DuelFacts | undefined>} It gives nothing for a mere digest that the day does not have. */
export async function gatherDuel(digest, query, job) {
  const found = await attempt(findRecords([digest], job));
  const served = known(found)?.[0];
  const held = query.commitment ?? served;
  if (!held) return found instanceof Error ? Promise.reject(found) : undefined;
  const facts = { held, served, others: [] };
  const opponents = (newerOf(facts) ?? held).members?.filter((member) => member !== digest).slice(0, MOST_OPPONENTS) ?? [];
  return { ...facts, others: known(await attempt(findRecords(opponents, job))) ?? [], position: await attempt(findPosition(facts, query, job)) };
}

/** @type {(digests: string[], job: Job) => Promise<Commitment[]>} */
async function findRecords(digests, job) {
  const due = job.ground.manifest?.commitments;
  /** @type {Commitment[]} */
  const records = [];
  /** @type {string[] | undefined} In a list, only a large group's first line has its members. */
  let members;
  /** @param {Commitment | undefined} record */
  function keep(record) {
    if (record?.members?.includes(digests[0])) members ??= record.members;
    if (record && digests.includes(record.receipt.digest) && !records.some(({ digest }) => digest === record.digest)) records.push({ ...record, members: record.members ?? members });
  }
  for (const digest of digests) keep(await job.source.commitment(digest));
  if (!job.source.isMirror || !due?.entries || !digests.length) return records;
  return job.once(`duels ${digests} ${due.root}`, () => readDuels(job, due, keep).then(() => records));
}

/** @type {(facts: DuelFacts, query: Query, job: Job) => Promise<import("./types.js").Position | undefined>} */
async function findPosition(facts, { absence = {} }, job) {
  const due = job.ground.manifest?.commitments;
  if (!due) return undefined;
  const proven = provenOf(facts, job.ground);
  if (proven) return { proof: proven.proof };
  const leaf = commitmentLeaf(facts.held.receipt);
  if (isAbsent(leaf, absence, due)) return { absence };
  const { sum, position } = await readDuels(job, due, () => {}, leaf);
  if (sum.root === due.root && sum.entries === due.entries) return position;
  throw sum.entries < due.entries ? new Unknown("The day’s list of duels stops early.") : new Unknown("The day’s list of duels does not add up to its root.", true);
}
