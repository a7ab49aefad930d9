// One duel: its receipt, its block, its group, its secret, its dice and its seal.
import { commitmentChecks, commitmentDigest, commitmentLeaf, duelSeed } from "../client/commitment.js";
import { verifyProof } from "../client/tree.js";
import { grouped } from "../format.js";
import { judgeDuelBlock } from "./block.js";
import { checkBinding } from "./board.js";
import { known } from "./report.js";

/** @import { Commitment, CommitmentReceipt } from "fairplay-client" */
/** @import { DuelFacts, Facts } from "../facts/types.js" */
/** @import { Ground } from "./ground.js" */
/** @import { Report } from "./report.js" */

export const UNSEEDED = "the game could have tried secrets until it liked the dice";

/** @type {(receipt: CommitmentReceipt) => boolean} One that only belongs to a group is a sealed score, and rolls no dice. */
export const isUnseeded = ({ player_digests, height, group }) => !player_digests && (height !== undefined || group === undefined);

/** @type {(record: Commitment) => ReturnType<typeof commitmentChecks>} */
const checksOf = (record) => commitmentChecks(record, record.receipt.key);

/** @type {(receipt: CommitmentReceipt) => string} After a restore, one duel may have two receipts that differ in all else. */
const duelKey = ({ contract, chain_id, digest, height, group, group_size, player_digests }) => JSON.stringify([contract, chain_id, digest, height, group, group_size, player_digests]);

/** @type {(facts: DuelFacts) => Commitment | undefined} The game's record, if it is of the same duel. */
export const newerOf = ({ held, served }) => (served && duelKey(served.receipt) === duelKey(held.receipt) ? served : undefined);

/** @type {(facts: DuelFacts) => Commitment} The game's record, except where the player was shown a value earlier: the round was played with that one. */
export function recordOf(facts) {
  const { held } = facts;
  const merged = { ...(newerOf(facts) ?? held), receipt: held.receipt, digest: held.digest, day: held.day };
  if (held.block_hash && held.block_hash !== merged.block_hash) Object.assign(merged, { block_hash: held.block_hash, evidence: held.evidence, dice_seed: undefined });
  if (held.secret) Object.assign(merged, { secret: held.secret, player_seeds: held.player_seeds });
  merged.members &&= [...new Set([...merged.members, ...(held.members ?? [])])];
  return { ...merged, dice_seed: held.dice_seed ?? merged.dice_seed, revealed_at: held.revealed_at ?? merged.revealed_at };
}

/** @type {(record: Commitment, ground: Ground) => boolean} */
const isProven = ({ receipt, proof }, { manifest }) => Boolean(proof && manifest && verifyProof(commitmentLeaf(receipt), proof, manifest.commitments));

/** @type {(facts: DuelFacts, ground: Ground) => Commitment | undefined} The first of its records whose proof leads to the day's root. */
export const provenOf = (facts, ground) => [facts.held, newerOf(facts)].find((record) => record && isProven(record, ground));

/** @type {(record: Commitment, other: Commitment) => boolean} Whether `other` names its group, and shows the secret that it promised. */
export const hasOpened = ({ receipt }, other) => other.secret !== undefined && commitmentDigest(other.secret) === other.digest && other.digest === other.receipt.digest && other.receipt.group === receipt.group;

/** @type {(other: Commitment, ground: Ground) => boolean} A signature is not enough, as the game could sign for a new opponent at any time. */
export const isLocked = (other, ground) => ground.seal !== undefined && isProven(other, ground);

/** @type {(duel: DuelFacts, facts: Facts, ground: Ground, report: Report) => void} */
export function checkDuel(duel, facts, ground, report) {
  const { served } = duel;
  const record = recordOf(duel);
  const { receipt } = record;
  const checks = checksOf(record);
  const binding = checkBinding(receipt, checks.signed, ground, report);
  if (binding === "no") return;
  const binds = binding === "yes";
  if (served && !newerOf(duel)) report.fail("server", "The game now shows other terms for this duel than the receipt does.", binds && served.receipt.key === receipt.key && served.receipt.contract === receipt.contract && checksOf(served).signed);
  if (!checks.terms) report.fail("terms", "Its block, group, deadline or day is not one that a game may sign.", binds);
  const block = receipt.height === undefined ? undefined : checkDuelBlock(record, facts, report);
  if (receipt.group !== undefined) checkGroup(record, duel.others, ground, report);
  checkReveal(record, checks, block, report);
  if (isUnseeded(receipt)) report.note("player-seeds", `No player added a seed, so ${UNSEEDED}.`);
  checkInclusion(duel, binds, ground, report.part(4, binds));
}

/** @type {(record: Commitment, facts: Facts, report: Report) => string | undefined} Gives the hash that the dice should come from. */
function checkDuelBlock(record, { blocks, isMainnet }, report) {
  const { height = 0, tip_height, tip_hash, player_digests } = record.receipt;
  const best = known(blocks);
  if (!blocks) return void report.add("block", "not-checked", "Bitcoin has not been asked about the duel’s block yet.");
  if (!best) return void report.cannotTell("block", "Without the Bitcoin source, the duel’s block cannot be checked.");
  // With a player's seed, nobody knew the dice even if the block was out.
  if (!player_digests && best.get(tip_height)?.hash !== tip_hash) report.cannotTell("tip", "The newest block that its receipt names is not in Bitcoin’s chain.");
  const [verdict, text] = judgeDuelBlock(record, best, isMainnet);
  report.add("block", verdict, text);
  // Like a day's seed, the dice stay when their block is replaced.
  return (verdict !== "fail" && best.has(height) && record.block_hash) || best.get(height)?.hash;
}

/** @type {(record: Commitment, others: Commitment[], ground: Ground, report: Report) => void} No signature or seal covers the list of members. */
function checkGroup(record, others, ground, report) {
  const { members, digest, secret, receipt } = record;
  const size = receipt.group_size ?? 0;
  if (!members) return report.cannotTell("group", "The game has not said who else is in its group.");
  const standing = `By the game’s list, its group has ${grouped(members.length)} of ${grouped(size)} members.`;
  if (!members.includes(digest)) return report.fail("group", "Its own group does not list it.");
  if (members.length < size && !secret) return report.cannotTell("group", standing);
  if (!report.judge("group", members.length === size, standing, members.length < size ? `${standing} It was opened all the same.` : standing)) return;
  const closed = others.filter((other) => !hasOpened(record, other)).length;
  const unproved = size - 1 - others.filter((other) => isLocked(other, ground)).length;
  if (closed) report.note("opponents", `${grouped(closed)} of the others ${closed === 1 ? "has" : "have"} not revealed what was sealed, so this duel has no full result.`);
  if (unproved && ground.seal) report.note("opponents", `${grouped(unproved)} of the others ${unproved === 1 ? "is" : "are"} not shown to be among this day’s locked duels.`);
}

/** @type {(record: Commitment, checks: ReturnType<typeof commitmentChecks>, block: string | undefined, report: Report) => void} */
function checkReveal({ receipt, secret, status, dice_seed, player_seeds, revealed_at = 0 }, checks, block, report) {
  if (!secret) {
    if (status === "revealed" || dice_seed !== undefined) return report.fail("secret", "It is called revealed, but has no secret.");
    return report.cannotTell("secret", status === "unopened" ? "The game let the deadline pass without revealing the secret. Ask it why." : "The secret is not revealed yet.");
  }
  if (!report.judge("secret", checks.secret === true, "The revealed secret is the one that was promised.", "The revealed secret is not the one that was promised.")) return;
  const [own, changed] = ["Each player’s seed is the one whose digest the game signed. If you played, look for yours above.", "The players’ seeds are not the ones whose digests the game signed."];
  if (checks.seeds !== undefined && !report.judge("player-seeds", checks.seeds, own, changed)) return;
  if (revealed_at > receipt.deadline) report.note("deadline", "Its record says that the secret came after the deadline. No signature covers that time.");
  if (receipt.height !== undefined && !block) return;
  const due = duelSeed(secret, block, player_seeds);
  report.judge("dice", (dice_seed ?? due) === due, `What was revealed gives the dice seed ${due}.`, `The round used other dice than were promised, whose seed is ${due}.`);
}

/** @type {(duel: DuelFacts, binds: boolean, ground: Ground, report: Report) => void} */
function checkInclusion(duel, binds, { chain, seal, runs, manifestText }, report) {
  const { position, held } = duel;
  const { receipt } = held;
  const missing = "It is missing from the day’s duels.";
  if (seal && !seal.details && binds && chain?.hasDetails) {
    report.found.dropped = receipt;
    return report.fail("inclusion", "The game signed for this duel, and locked the day in a way that holds no duels.", true);
  }
  if (position instanceof Error) return report.problem("inclusion", position);
  if (!position) return report.cannotTell("inclusion", runs ? "Nothing that is locked here can show this duel." : "Its day is not closed. Check again after the day has ended.");
  if (position.proof) return report.pass("inclusion", `Its path ends at ${seal ? "the locked" : "the game’s"} root of the day’s duels.`);
  if (!binds || !seal) return report.cannotTell("inclusion", `${missing} Keep the receipt: once the blockchain backs it, it proves that the game dropped the duel.`);
  // A restore can leave one duel with receipts of two days, of which only one is sealed.
  const newer = newerOf(duel);
  if (newer && newer.day !== held.day && newer.receipt.key === receipt.key && checksOf(newer).signed) return report.cannotTell("inclusion", `${missing} It has a second receipt for another day, so check its digest.`);
  report.fail("inclusion", "The game signed a receipt for this duel, and locked the day without it.", true);
  report.found.dropped = { format: "fairplay-dropped/v3", receipt, manifest: manifestText, ...position.absence };
}
