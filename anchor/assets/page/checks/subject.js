import { dayField } from "../client/fields.js";

/** @import { Commitment, Day, Notice, Proof } from "fairplay-client" */
/** @import { Source } from "../sources/source.js" */
/** @import { Query } from "./pasted.js" */

/**
 * What step 4 is about: the visitor's own copy where they gave one, and the game's for the rest.
 * @typedef {object} Subject
 * @property {string} hash The run's fingerprint, or the commitment's digest.
 * @property {Day} day
 * @property {boolean} listed Whether the game has it.
 * @property {Query["run"]} [run]
 * @property {Query["receipt"]} [receipt]
 * @property {Notice} [notice]
 * @property {Commitment} [commitment]
 * @property {Proof} [proof]
 */

/**
 * @param {Source} source
 * @param {Query} query
 * @param {string} likelyDay Where a mirror looks, if the query names no day.
 * @returns {Promise<Subject | undefined>}
 */
export async function findSubject(source, query, likelyDay) {
  const { hash, run, receipt } = query;
  const where = query.day ?? likelyDay;
  const stored = query.commitment ? undefined : await source.run(hash, where);
  const duel = stored || run || receipt ? undefined : await source.commitment(hash, where);
  const commitment = /** @type {Commitment | undefined} */ (
    (duel || query.commitment) && { status: "committed", day: where, ...duel, ...query.commitment, digest: hash }
  );
  const date = (receipt ?? run ?? stored?.run ?? commitment?.receipt)?.day;
  if (!date) return undefined;
  const day = await source.day(dayField(date));
  if (!day) throw new Error(`this game has no record of ${date}`);
  const listed = Boolean(stored ?? duel);
  return { hash, day, listed, run: run ?? stored?.run, receipt, notice: stored?.run.notice, commitment, proof: stored?.proof ?? commitment?.proof };
}
