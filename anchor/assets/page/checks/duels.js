// All of a day's duels: whether they are the sealed ones, and how they stand.
import { counted, grouped } from "../format.js";
import { judgeDuelBlock } from "./block.js";
import { UNSEEDED, isUnseeded } from "./duel.js";
import { problemWithSum } from "./proofs.js";
import { known } from "./report.js";

/** @import { Commitment } from "fairplay-client" */
/** @import { Facts } from "../facts/types.js" */
/** @import { Ground } from "./ground.js" */
/** @import { Report } from "./report.js" */

/** @type {(facts: Facts, ground: Ground, report: Report) => void} */
export function checkDuels(facts, { manifest, chain }, report) {
  const duels = facts.whole?.duels;
  if (!duels || !manifest) return;
  if (duels instanceof Error) return report.problem("commitments", duels);
  const { sum, records, unsound, forged, misstated } = duels;
  const due = manifest.commitments;
  const isOfDay = records.every(({ receipt }) => chain?.keys.ofDay.some(({ key }) => key === receipt.key));
  const problem = problemWithSum(sum, due, "duels");
  if (problem) {
    const signed = new Set(records.map(({ digest }) => digest)).size;
    if (isOfDay && unsound + forged === 0 && signed > due.entries) return report.fail("commitments", `The game signed for ${counted(signed, "duel")}, and locked only ${grouped(due.entries)}.`, true);
    return report.problem("commitments", problem, true);
  }
  report.pass("commitments", `Its list of ${counted(sum.entries, "duel")} adds up too.`);
  if (unsound) report.fail("duel-receipts", "A duel has terms that no game may sign.", true);
  else if (forged) report.fail("duel-receipts", "A duel’s signature does not fit.");
  else if (!isOfDay) report.cannotTell("duel-receipts", "Not every duel is signed by a key that the contract lists.");
  checkGroups(records, report);
  if (misstated || records.some(({ secret }) => secret)) report.judge("dice", !misstated, "Each revealed secret and seed is the promised one, and gives its dice.", "A duel’s secret, seeds or dice are not the promised ones.");

  /** @type {(name: string, words: string, isSo: (record: Commitment) => boolean) => void} */
  const noteCount = (name, words, isSo) => {
    const count = records.filter(isSo).length;
    if (count) report.note(name, `In ${grouped(count)} of its ${counted(sum.entries, "duel")}, ${words}.`);
  };
  /** @param {Commitment} record */
  const isOverdue = ({ status, receipt }) => status === "unopened" || (chain?.now ?? 0) > receipt.deadline;
  noteCount("unopened", "the secret was never revealed", (record) => !record.secret && isOverdue(record));
  noteCount("waiting", "the secret is not revealed yet", (record) => !record.secret && !isOverdue(record));
  noteCount("deadline", "the secret was revealed late", ({ revealed_at = 0, receipt }) => revealed_at > receipt.deadline);
  noteCount("player-seeds", `no player added a seed, so ${UNSEEDED}`, ({ receipt }) => isUnseeded(receipt));
  checkBlocks(records.filter(({ receipt, block_hash }) => receipt.height && block_hash), facts, report);
}

/** @type {(records: Commitment[], report: Report) => void} */
function checkGroups(records, report) {
  /** @type {Map<string, Commitment[]>} */
  const byName = new Map();
  for (const record of records) {
    const { group } = record.receipt;
    if (group !== undefined) byName.set(group, byName.get(group) ?? []).get(group)?.push(record);
  }
  const groups = [...byName.values()].map((members) => ({ members, size: members[0].receipt.group_size ?? 0 }));
  if (!groups.length) return;
  const areSound = groups.every(({ members, size }) => members.length <= size && members.every(({ receipt }) => receipt.group_size === size));
  report.judge("groups", areSound, "No group of duels has more members than its size.", "A group of duels has more members than its size, or two sizes.", true);
  if (groups.some(({ members, size }) => members.length < size && members.some(({ secret }) => secret))) report.note("groups", "A group was opened with members that are not among this day’s duels.");
}

/** @type {(tied: Commitment[], facts: Facts, report: Report) => void} */
function checkBlocks(tied, { blocks, isMainnet }, report) {
  if (!tied.length) return;
  const best = known(blocks);
  if (!best) return report.cannotTell("duel-blocks", "Without the Bitcoin source, the duels’ blocks cannot be checked.");
  const findings = tied.map((record) => judgeDuelBlock(record, best, isMainnet));
  const [verdict, text] = findings.find(([each]) => each === "fail") ?? findings.find(([each]) => each === "cannot-tell") ?? ["pass", "Bitcoin has each block that the duels used."];
  report.add("duel-blocks", verdict, text);
}
