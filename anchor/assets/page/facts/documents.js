// Readers of what a server sends or a visitor pastes. Each gives the one clean form, or throws a `TypeError` that names the field.
import { cleanHash, fromHex, toHex } from "../client/bytes.js";
import { commitmentText, playerSeedBytes, secretBytes, signedDigests } from "../client/commitment.js";
import { countField, dayField, labelField, listField, textField, uint32Field } from "../client/fields.js";
import { receiptText } from "../client/receipt.js";
import { fingerprint } from "../client/run.js";

/** @import { Commitment, Day, Notice, Proof, Receipt, Result } from "fairplay-client" */
/** @import { Absence, AnyRun, Evidence, ResultAbsence } from "./types.js" */

const STATUSES = ["pending", "open", "frozen", "empty", "sealed", "final"];
const MOST_HEADERS = 6000;

/** @type {<T>(value: any, read: (value: any, name: string) => T, name?: string) => T | undefined} Game engines write null, 0 or "" for a field that is not set. */
const optional = (value, read, name = "") => (value ? read(value, name) : undefined);

/** @type {(value: any) => Day} */
export function readDay(value) {
  if (!STATUSES.includes(value.status)) throw new TypeError("status is not known");
  const day = { ...value, day: dayField(value.day), root: optional(value.root, cleanHash), manifest: optional(value.manifest, String), terms: optional(value.terms, String) };
  if (value.hash === undefined && !day.root) return { day: day.day, status: day.status, hold: day.hold, problem: day.problem };
  const { id, seed_salt, dice_salt, engine } = value.game;
  for (const name of ["height", "time", "map_number", "seed", "dice_seed", "published_at", "entries", "top_score"]) countField(value[name], name);
  const game = { id: textField(id, "id"), seed_salt: uint32Field(seed_salt, "salt"), dice_salt: uint32Field(dice_salt, "salt"), engine: optional(engine, cleanHash) };
  return { ...day, game, hash: cleanHash(value.hash, "hash"), best: optional(value.best, cleanHash), results: value.results === undefined ? undefined : countField(value.results, "results") };
}

/** @type {(value: any) => Evidence} */
export function readEvidence({ first_height, headers }) {
  if (listField(headers, "headers").length > MOST_HEADERS) throw new TypeError("there are too many headers");
  return { first_height: uint32Field(first_height, "first_height"), headers: listField(headers, "headers").map((hex) => toHex(fromHex(hex, "a header", 80))) };
}

/** @type {(value: any) => Notice} */
export const readNotice = (value) => ({ ...value, fingerprint: cleanHash(value.fingerprint, "fingerprint"), reason: String(value.reason), withheld: value.withheld === true });

/** @type {(value: any) => AnyRun} It does not hold the fingerprint to the fields, which is a check of its own. */
export function readRun(value) {
  const run = {
    day: dayField(value.day),
    fingerprint: optional(value.fingerprint, cleanHash, "fingerprint"),
    score: countField(value.score, "score"),
    player: optional(value.player, labelField, "player"),
    notice: optional(value.notice, readNotice),
    taps_withheld: value.taps_withheld === true,
  };
  if (!value.hash || run.taps_withheld) return run;
  const [path, end, state, taps] = ["path", "end", "state", "taps"].map((name) => textField(value[name], name));
  return Object.assign(run, { block: uint32Field(value.block, "block"), hash: cleanHash(value.hash, "hash"), path, steps: countField(value.steps, "steps"), end, state, taps });
}

/** @type {(run: AnyRun, gameId: string) => string | undefined} */
export const fingerprintOf = (run, gameId) => (run.taps === undefined ? run.fingerprint : fingerprint(gameId, /** @type {any} */ (run)));

/** @type {(value: any) => Proof} */
export const readProof = ({ index, entries, path }) => ({
  index: countField(index, "index"),
  entries: countField(entries, "entries"),
  path: listField(path, "path").map((hash) => cleanHash(hash, "each hash of path")),
});

/** @type {(value: any) => Result} */
export const readResult = (value) => ({
  place: value.place === undefined || value.place === null ? undefined : countField(value.place - 1, "place") + 1,
  fingerprint: cleanHash(value.fingerprint, "fingerprint"),
  score: countField(value.score, "score"),
  received_at: countField(value.received_at, "received_at"),
  player: optional(value.player, labelField, "player"),
  notice: optional(value.notice, readNotice),
});

/** @type {(value: any) => Absence} */
export function readAbsence({ below, above }) {
  const neighbour = (/** @type {any} */ leaf) => ({ fingerprint: cleanHash(leaf.fingerprint, "fingerprint"), ...readProof(leaf) });
  return { below: optional(below, neighbour), above: optional(above, neighbour) };
}

/** @type {(value: any) => ResultAbsence} */
export function readResultAbsence({ ahead, behind, instead }) {
  const proven = (/** @type {any} */ result) => ({ ...readResult(result), proof: readProof(result.proof) });
  return { ahead: optional(ahead, proven), behind: optional(behind, proven), instead: optional(instead, proven) };
}

/** @param {any} value */
const signed = ({ chain_id, contract, day, received_at, key, signature }) => ({ chain_id, contract, day, received_at, key: cleanHash(key, "key"), signature: toHex(fromHex(signature, "signature", 64)) });

/** @type {(value: any) => Receipt} Only the fields that its signature covers are kept. */
export function readReceipt(value) {
  receiptText(value);
  return { ...signed(value), fingerprint: cleanHash(value.fingerprint, "fingerprint"), score: value.score, player: value.player || undefined };
}

/** @type {(value: any) => Commitment} */
export function readCommitment(value) {
  const given = value.receipt;
  commitmentText(given);
  if (!["committed", "revealed", "unopened"].includes(value.status)) throw new TypeError("status must be committed, revealed or unopened");
  const digests = signedDigests(given);
  const receipt = {
    ...signed(given),
    digest: cleanHash(given.digest, "digest"),
    tip_height: given.tip_height,
    tip_hash: cleanHash(given.tip_hash, "tip_hash"),
    height: given.height || undefined,
    group: given.group || undefined,
    group_size: given.group_size || undefined,
    deadline: given.deadline,
    player_digests: digests.length ? digests : undefined,
  };
  const members = listField(value.members, "members").map((digest) => cleanHash(digest, "a member"));
  return {
    digest: cleanHash(value.digest, "digest"),
    day: dayField(value.day),
    status: value.status,
    receipt,
    members: members.length ? [...new Set(members)] : undefined,
    block_hash: optional(value.block_hash, cleanHash, "block_hash"),
    evidence: optional(value.evidence, readEvidence),
    orphaned: value.orphaned,
    secret: optional(value.secret, (hex) => toHex(secretBytes(hex))),
    player_seeds: playerSeedBytes(value.player_seeds).map(toHex),
    revealed_at: optional(value.revealed_at, countField, "revealed_at"),
    dice_seed: value.secret && value.dice_seed === 0 ? 0 : optional(value.dice_seed, uint32Field, "dice_seed"),
    manifest: optional(value.manifest, String),
    proof: optional(value.proof, readProof),
  };
}
