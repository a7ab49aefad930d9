import { cleanHash } from "../client/bytes.js";
import { countField, dayField } from "../client/fields.js";
import { fingerprint } from "../client/run.js";
import { readRoute } from "../route.js";

/** @import { Commitment, Receipt, StoredRun } from "fairplay-client" */

/**
 * What a visitor asks about. With only a hash, it may be a run's or a commitment's.
 * @typedef {object} Query
 * @property {string} hash
 * @property {string} [day]
 * @property {Omit<StoredRun, "fingerprint">} [run]
 * @property {Receipt} [receipt]
 * @property {Partial<Commitment>} [commitment]
 */

/**
 * Text without the spaces, line breaks and invisible marks that copying adds.
 * @param {string} text
 */
export const squeeze = (text) => text.replace(/[\s\p{Cf}]/gu, "");

/**
 * Throws a `TypeError` that says what is wrong with the text.
 * @param {string} pasted
 * @param {string} gameId
 * @returns {Query}
 */
export function readPasted(pasted, gameId) {
  // No field may hold a line break, so any that is there came from wrapping.
  const text = pasted.replace(/[\r\n]/g, "").trim();
  if (text.startsWith("{")) return fromJson(text, gameId);
  if (text.includes("|")) return fromFields(text.split("|"));

  const link = readRoute(text.includes("#") ? squeeze(text).split("#")[1] : "");
  const digits = squeeze(link.run ?? link.commitment ?? text).replace(/^0x/i, "");
  if (!digits) throw new TypeError("the box is empty");
  if (/[^0-9a-f]/i.test(digits)) throw new TypeError("a fingerprint has only the digits 0 to 9 and the letters a to f");
  if (digits.length !== 64) throw new TypeError(`a fingerprint has 64 characters, and this has ${digits.length}`);
  return { hash: digits.toLowerCase(), day: link.day && dayField(link.day) };
}

/** @type {(text: unknown, name: string) => string} */
const pastedHash = (text, name) => cleanHash(squeeze(String(text)), name);

/** @param {string[]} fields */
function fromFields(fields) {
  if (fields.length !== 10) throw new TypeError(`a run has ten fields joined by “|”, and this has ${fields.length}`);
  const [game, day, block, hash, path, steps, end, score, state, taps] = fields;
  /** @param {string} text */
  const whole = (text) => (/^\d+$/.test(text.trim()) ? Number(text) : NaN);
  const run = { day: day.trim(), block: whole(block), hash: pastedHash(hash, "hash"), path, steps: whole(steps), end, score: whole(score), state, taps };
  return { hash: fingerprint(game, run), day: run.day, run };
}

/**
 * @param {string} text
 * @param {string} gameId
 * @returns {Query}
 */
function fromJson(text, gameId) {
  let value;
  try {
    value = JSON.parse(text);
  } catch {
    throw new TypeError("it starts like a run or receipt, but is cut short or garbled");
  }
  const receipt = value.signature === undefined ? value.receipt : value;
  if (receipt) {
    const day = dayField(receipt.day);
    if (!receipt.digest) return { hash: pastedHash(receipt.fingerprint, "fingerprint"), day, receipt };
    return { hash: pastedHash(receipt.digest, "digest"), day, commitment: receipt === value ? { receipt } : value };
  }
  if (value.digest) return { hash: pastedHash(value.digest, "digest") };

  const day = dayField(value.day);
  const claimed = value.fingerprint === undefined ? undefined : pastedHash(value.fingerprint, "fingerprint");
  if (claimed && value.taps === undefined) return { hash: claimed, day };
  const run = { ...value, score: countField(value.score, "score"), hash: pastedHash(value.hash, "hash") };
  const computed = fingerprint(gameId, run);
  return { hash: claimed ?? computed, day, run };
}
