import { NotOnBoard } from "../client/board/node.js";
import { cleanHash, toHex, utf8 } from "../client/bytes.js";
import { commitmentChecks } from "../client/commitment.js";
import { holds } from "../client/fields.js";
import { readManifest } from "../client/manifest.js";
import { verifyReceipt } from "../client/receipt.js";
import { sha256 } from "../client/sha2.js";
import { verifyProof } from "../client/tree.js";
import { counted, grouped, messageOf } from "../format.js";
import { failure, finding, note, unknown } from "./finding.js";
import { runLeaf } from "./run.js";
import { checkTerms } from "./terms.js";

/** @import { Day } from "fairplay-client" */
/** @import { Board, Seal } from "../client/board/stacks.js" */
/** @import { Finding } from "./finding.js" */
/** @import { Subject } from "./subject.js" */

/**
 * Compares what the game says of a day, and of the subject of step 4, with the contract.
 * Throws if the node cannot say whether the day is sealed.
 * @param {Board} board
 * @param {{contract: string, chain_id: number}} identity What a receipt for this board names.
 * @param {Day} day
 * @param {Subject} [subject]
 * @returns {Promise<{seal: Seal | null, findings: Finding[]}>}
 */
export async function checkSeal(board, identity, day, subject) {
  const seal = await board.seal();
  const findings = [];
  if (!seal) findings.push(unknown(whyNoSeal(day)));
  else if (!day.root) findings.push(unknown("The contract holds a seal for this day, but this site shows no root to compare with it. Reload the page."));
  else {
    findings.push(...checkRecord(seal, day));
    // A commitment is locked only through the manifest, so for one that check is not optional.
    findings.push(...(await optional("the block and the game’s settings", Boolean(subject?.commitment), () => checkDetails(board, day))));
    if (subject) findings.push(checkSubject(seal, day, subject));
  }
  findings.push(...(await checkTerms(board, day, seal)));
  if (subject?.receipt ?? subject?.commitment) findings.push(...(await optional("the receipt’s key", true, () => checkKey(board, identity, subject))));
  return { seal, findings };
}

/** @param {Day} day */
function whyNoSeal({ status }) {
  if (status === "empty") return "The contract holds no seal for this day, which ended without runs.";
  if (status !== "sealed" && status !== "final") return "The contract holds no seal for this day yet. Days are sealed after they end: come back then, or pick an earlier one.";
  return "The game says that this day is sealed, but this node has no seal for it. It may be behind, so try another. If they agree, the game’s claim is false.";
}

/** @type {(seal: Seal, day: Day) => Finding[]} */
function checkRecord(seal, { root, entries = 0, top_score = 0 }) {
  return [
    finding(seal.root === root, "The contract holds the same root as the game shows.", `The game shows another root: ${root}.`),
    finding(
      seal.entries === BigInt(entries) && seal["top-score"] === BigInt(top_score),
      `It also holds the same ${counted(entries, "run")} and best score of ${grouped(top_score)}.`,
      `The game shows ${counted(entries, "run")} and a best score of ${grouped(top_score)}, and the contract does not.`,
    ),
  ];
}

/** @type {(board: Board, day: Day) => Promise<Finding[]>} */
async function checkDetails(board, day) {
  const details = (await board.record())?.details;
  if (!details) return [unknown("This day was sealed without its block and the game’s settings, so those cannot be compared.")];
  const manifest = day.manifest ?? "";
  const sameSettings = holds(() => {
    const sealed = readManifest(manifest);
    /** @type {Record<string, unknown>} */
    const shown = { ...day.game };
    return sealed.day === day.day && Object.entries(sealed.game).every(([name, value]) => (shown[name] ?? undefined) === value);
  });
  return [
    finding(
      details["anchor-hash"] === day.hash && details["anchor-height"] === BigInt(day.height ?? 0),
      "It names the block from step 1.",
      `It names another block: ${details["anchor-height"]}, with hash ${details["anchor-hash"]}.`,
    ),
    finding(
      sameSettings && details.manifest === toHex(sha256(utf8(manifest))),
      "It locks the salts from step 3, and the day’s duels.",
      "It locks other settings than the game shows.",
    ),
  ];
}

/** @type {(seal: Seal, day: Day, subject: Subject) => Finding} */
function checkSubject(seal, day, subject) {
  const { commitment, proof, listed } = subject;
  const name = `The ${commitment ? "commitment" : "run"} in step 4`;
  if (!proof) return listed ? unknown(`${name} has no path to compare. Check it again.`) : failure(`${name} has no path to this seal.`);
  const included = holds(() =>
    commitment
      ? commitmentChecks({ ...commitment, manifest: day.manifest }, commitment.receipt.key).included === true
      : verifyProof(runLeaf(subject), proof, { root: seal.root, entries: Number(seal.entries) }),
  );
  return finding(included, `${name} is ${commitment ? "among those duels" : "under the sealed root"}.`, `${name} is not under this seal.`);
}

/** @type {(board: Board, identity: {contract: string, chain_id: number}, subject: Subject) => Promise<Finding[]>} */
async function checkKey(board, { contract, chain_id }, { receipt, commitment }) {
  const signed = commitment ? commitment.receipt : receipt;
  const sound = commitment ? commitmentChecks(commitment, commitment.receipt.key).signed : receipt && verifyReceipt(receipt, receipt.key);
  if (!signed || !sound) return [failure("The receipt’s signature does not fit, so it proves nothing.")];
  if (signed.contract !== contract || signed.chain_id !== chain_id) return [failure(`The receipt is for another board: ${signed.contract} on chain ${signed.chain_id}.`)];
  return [
    finding(
      await board.covers(cleanHash(signed.key, "key")),
      "The contract lists the key that signed the receipt.",
      "The contract does not list the receipt’s key for this day, so anyone could have signed it.",
    ),
  ];
}

/**
 * Runs a check that needs more than the four functions which every board has.
 * @param {string} what
 * @param {boolean} needed Whether a pass would mislead without it.
 * @param {() => Promise<Finding[]>} check
 */
async function optional(what, needed, check) {
  try {
    return await check();
  } catch (error) {
    if (error instanceof NotOnBoard) return [(needed ? unknown : note)(`This kind of board does not record ${what}.`)];
    return [unknown(`Could not check ${what}: ${messageOf(error)}. Try again, or use another node.`)];
  }
}
