import { commitmentChecks, signedDigests } from "../client/commitment.js";
import { failure, finding, note, unknown } from "./finding.js";

/** @import { Commitment } from "fairplay-client" */
/** @import { Finding } from "./finding.js" */

const WORDS = {
  signed: ["The receipt’s signature is sound. Step 5 checks that its key is the game’s.", "The receipt’s signature does not fit this commitment."],
  terms: ["Its terms agree with each other.", "Its terms contradict each other: its block, group, deadline or day is not one that a game may sign."],
  future: ["By its receipt, the block that it names was not mined yet.", "The block that it names was not two or more ahead."],
  secret: ["The revealed secret is the one that was promised.", "The revealed secret is not the one that was promised."],
  seeds: ["Each player’s seed is the one whose digest the game signed. If you played, look for your own digest above.", "The players’ seeds are not the ones whose digests the game signed."],
  dice: ["The dice follow from that secret, and from any block and player seeds that the receipt names.", "The dice do not follow from what was revealed."],
  group: ["The game lists it in a complete group.", "It was opened although its group is not complete."],
  included: ["Its path ends at the root of the day’s commitments.", "Its path does not end at the root of the day’s commitments."],
};

/**
 * @param {Commitment} commitment
 * @param {import("./subject.js").Subject} subject
 */
export function checkDuel(commitment, { day, listed }) {
  // The day's manifest is the one that step 5 compares with the contract.
  const checks = commitmentChecks({ ...commitment, manifest: day.manifest, proof: day.manifest ? commitment.proof : undefined }, commitment.receipt.key);
  /** @type {Finding[]} */
  const findings = [];
  for (const name of /** @type {(keyof typeof WORDS)[]} */ (Object.keys(WORDS))) {
    const holds = checks[name];
    if (holds !== undefined) findings.push(finding(holds, WORDS[name][0], WORDS[name][1]));
  }
  // A group holds sealed scores, for which no dice are rolled.
  if (checks.signed && !commitment.receipt.group && signedDigests(commitment.receipt).length === 0) {
    const how = commitment.receipt.height ? "Only its word says that the block was not mined yet." : "It could have tried secrets until it liked the dice.";
    findings.push(note(`No player added a seed, so the game alone chose what the dice came from. ${how}`));
  }
  if (commitment.secret === undefined) {
    findings.push(unknown(commitment.status === "unopened" ? "The game let the deadline pass without revealing the secret. Ask it why." : "The secret is not revealed yet."));
  }
  if (commitment.late) findings.push(note("The secret was revealed after its deadline."));
  if (checks.included === undefined) {
    findings.push(
      day.manifest && !listed
        ? failure("It is not among the day’s commitments. Keep the receipt: if step 5 confirms its key, the game dropped it.")
        : unknown("It has no path to a root yet. Check again once its day is frozen, after midnight UTC."),
    );
  }
  return findings;
}
