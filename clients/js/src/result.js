import { cleanHash } from "./bytes.js";
import { holds } from "./fields.js";
import { readManifest } from "./manifest.js";
import { receiptText } from "./receipt.js";
import { hashOf } from "./sha2.js";
import { verifyProof } from "./tree.js";

/** @import { Receipt } from "./receipt.js" */
/** @import { Proof } from "./tree.js" */

/**
 * The operator's remark on a run. No seal covers it.
 * @typedef {object} Notice
 * @property {string} fingerprint
 * @property {string} reason
 * @property {number} flagged_at
 * @property {boolean} withheld Whether the run's text was erased.
 */

/**
 * One line of a day's leaderboard.
 * @typedef {object} Result
 * @property {number} [place] From 1. On an open day it can move, and is left out below the first 10,000.
 * @property {string} fingerprint
 * @property {number} score
 * @property {number} received_at
 * @property {string} [player]
 * @property {Notice} [notice]
 */

/**
 * A receipt and where it stands. `manifest` and `proof` come once the day is frozen.
 * @typedef {{receipt: Receipt, place?: number, notice?: Notice, manifest?: string, proof?: Proof}} Standing
 */

/** @typedef {Omit<Result, "place" | "notice"> & {proof: Proof}} ProvenResult */

/**
 * Either `place` and `proof`, or `absence`: the results on both sides of where the receipt belongs, and
 * any that its fingerprint and player were sealed with instead.
 * @typedef {object} ResultProof
 * @property {string} manifest
 * @property {number} [place]
 * @property {Proof} [proof]
 * @property {{ahead?: ProvenResult, behind?: ProvenResult, instead?: ProvenResult}} [absence]
 */

/**
 * Whether a seal gives a receipt this place on its day's leaderboard. Malformed input is false.
 * It is for the caller to see that the receipt is the player's own, and for an audit that the whole board is in order.
 * @param {Standing} standing
 * @param {{manifest: string}} seal The manifest's hash. Take it from the contract's `get-day`, not from whoever made the proof.
 */
export function verifyPlace(standing, seal) {
  return holds(() => {
    const { receipt, place, manifest, proof } = standing;
    if (typeof manifest !== "string" || !proof || hashOf(manifest) !== cleanHash(seal.manifest, "manifest")) return false;
    const { day, results } = readManifest(manifest);
    if (day !== receipt.day || !results) return false;
    // One path can fit other positions in trees of other sizes, so the size must be the sealed one.
    return verifyProof(hashOf(receiptText(receipt)), proof, results) && place === proof.index + 1;
  });
}
