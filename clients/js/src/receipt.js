import { cleanHash, fromHex, utf8 } from "./bytes.js";
import { namesBoard } from "./contract.js";
import { verifySignature } from "./ed25519.js";
import { countField, dayField, holds, labelField, textField, uint32Field } from "./fields.js";

/**
 * What every receipt holds.
 * @typedef {object} Signed
 * @property {number} chain_id
 * @property {string} contract
 * @property {string} day
 * @property {number} received_at
 * @property {string} key
 * @property {string} signature
 */

/** @typedef {Signed & {fingerprint: string, score: number, player?: string}} Receipt */

/**
 * The text that a receipt's signature covers.
 * @param {string} format
 * @param {Signed} receipt
 * @param {(string | number)[]} terms The fields that belong to this format.
 */
export function signedText(format, receipt, terms) {
  const board = [uint32Field(receipt.chain_id, "chain_id"), textField(receipt.contract, "contract")];
  return [format, ...board, dayField(receipt.day), ...terms, countField(receipt.received_at, "received_at")].join("|");
}

/** @param {Receipt} receipt */
export function receiptText(receipt) {
  return signedText("fairplay-receipt/v1", receipt, [
    cleanHash(receipt.fingerprint, "fingerprint"),
    countField(receipt.score, "score"),
    labelField(receipt.player ?? "", "player"),
  ]);
}

/**
 * @param {Signed} receipt
 * @param {string} text
 * @param {string} key
 */
export function isSigned(receipt, text, key) {
  return (
    cleanHash(receipt.key, "key") === cleanHash(key, "key") &&
    verifySignature(fromHex(key, "key", 32), utf8(text), fromHex(receipt.signature, "signature", 64))
  );
}

/**
 * Whether a run's receipt was signed by `key`. Malformed input is false.
 * @param {Receipt} receipt
 * @param {string} key A key that the contract lists. Anyone can sign with a key of their own.
 * @param {{contract?: string}} [board] With `contract`, a receipt for another board is false, though that board may list the same key.
 */
export function verifyReceipt(receipt, key, board) {
  return holds(() => namesBoard(receipt, board?.contract) && isSigned(receipt, receiptText(receipt), key));
}
