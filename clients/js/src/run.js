import { cleanHash } from "./bytes.js";
import { countField, dayField, textField, uint32Field } from "./fields.js";
import { hashOf } from "./sha2.js";

/**
 * @typedef {object} Run
 * @property {string} day
 * @property {number} block The height of the day's anchor.
 * @property {string} hash The hash of the day's anchor.
 * @property {string} path
 * @property {number} steps
 * @property {string} end
 * @property {number} score
 * @property {string} state
 * @property {string} taps
 * @property {string} [player] An opaque id. It is public, so never a name.
 * @property {string} [fingerprint]
 */

/**
 * A run of a game that makes its own fingerprints.
 * @typedef {object} BareRun
 * @property {string} day
 * @property {string} fingerprint
 * @property {number} score
 * @property {string} [player]
 */

/**
 * A run's fingerprint. Throws a `TypeError` that names any field which breaks the protocol's rules.
 * @param {string} gameId
 * @param {Run} run
 */
export function fingerprint(gameId, run) {
  const fields = [
    textField(gameId, "game id"),
    dayField(run.day),
    uint32Field(run.block, "block"),
    cleanHash(run.hash, "hash"),
    textField(run.path, "path"),
    countField(run.steps, "steps"),
    textField(run.end, "end"),
    countField(run.score, "score"),
    textField(run.state, "state"),
    textField(run.taps, "taps"),
  ];
  return hashOf(fields.join("|"));
}
