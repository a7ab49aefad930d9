import { cleanHash, concat, fromHex, toHex } from "./bytes.js";
import { namesBoard } from "./contract.js";
import { countField, holds, labelField, listField, uint32Field } from "./fields.js";
import { readManifest } from "./manifest.js";
import { isSigned, signedText } from "./receipt.js";
import { hashOf, sha256 } from "./sha2.js";
import { verifyProof } from "./tree.js";

/** @import { Signed } from "./receipt.js" */
/** @import { Proof } from "./tree.js" */

/**
 * @typedef {object} Terms
 * @property {number} [height] A block that does not exist yet, at least two above the tip.
 * @property {string} [group] A name that is used once, for good.
 * @property {number} [group_size]
 * @property {number} [deadline] Unix seconds. The default is 24 hours from now.
 * @property {string[]} [player_digests] 1 to 16, each from `playerDigest`. Their seeds go into the dice in this order.
 */

/** @typedef {Signed & Terms & {digest: string, tip_height: number, tip_hash: string, deadline: number}} CommitmentReceipt */

/**
 * @typedef {object} Commitment
 * @property {string} digest
 * @property {string} day
 * @property {"committed" | "revealed" | "unopened"} status
 * @property {CommitmentReceipt} receipt
 * @property {string[]} [members]
 * @property {string} [block_hash]
 * @property {{first_height: number, headers: string[]}} [evidence] The last few headers up to that block.
 * @property {{header: string, replacement_hash: string, replacement_header: string}} [orphaned] If that block went stale.
 * @property {string} [secret]
 * @property {string[]} [player_seeds]
 * @property {number} [revealed_at]
 * @property {number} [dice_seed]
 * @property {boolean} [late]
 * @property {string} [manifest]
 * @property {Proof} [proof]
 */

const MOST_PLAYERS = 16;
const LARGEST_GROUP = 1000;

/** @param {Uint8Array | string} secret Bytes, or hex. */
export function secretBytes(secret) {
  const bytes = secret instanceof Uint8Array ? secret : fromHex(secret, "secret");
  if (bytes.length < 16 || bytes.length > 1024) throw new TypeError("secret must be 16 to 1,024 bytes");
  return bytes;
}

/**
 * The digest that commits to a secret.
 * @param {Uint8Array | string} secret 16 to 1,024 bytes, or their hex.
 */
export function commitmentDigest(secret) {
  return toHex(sha256(secretBytes(secret)));
}

/** @param {Uint8Array | string} seed Bytes, or hex. */
function seedBytes(seed) {
  const bytes = seed instanceof Uint8Array ? seed : fromHex(seed, "a player seed", 32);
  if (bytes.length !== 32) throw new TypeError("a player seed must be 32 bytes");
  return bytes;
}

/** @type {(list: unknown, name: string) => any[]} */
function perPlayer(list, name) {
  const items = listField(list, name);
  if (items.length > MOST_PLAYERS) throw new TypeError(`${name} must have at most ${MOST_PLAYERS} items`);
  return items;
}

/** @param {(Uint8Array | string)[]} [seeds] */
export const playerSeedBytes = (seeds) => perPlayer(seeds, "player_seeds").map(seedBytes);

/**
 * The digests that a receipt's signature covers. It is of version 2 if there are any.
 * @param {CommitmentReceipt} receipt
 */
export const signedDigests = (receipt) => perPlayer(receipt.player_digests, "player_digests").map((each) => cleanHash(each, "a player digest"));

/**
 * What a player sends before the game commits. She keeps the seed until she sees this in the receipt.
 * @param {Uint8Array | string} seed 32 random bytes that are used once, or their hex.
 */
export function playerDigest(seed) {
  return toHex(sha256(seedBytes(seed)));
}

/**
 * The seed of a duel's dice, for `mulberry32`.
 * @param {Uint8Array | string} secret
 * @param {string} [blockHash] The block that the commitment named by `height`, if it named one.
 * @param {(Uint8Array | string)[]} [playerSeeds] In the order of the commitment's `player_digests`, if it has any.
 */
export function duelSeed(secret, blockHash, playerSeeds) {
  const block = blockHash === undefined ? new Uint8Array(32) : fromHex(blockHash, "block_hash", 32);
  return new DataView(sha256(concat(block, secretBytes(secret), ...playerSeedBytes(playerSeeds))).buffer).getUint32(0);
}

/**
 * Unity cannot leave a field out, and writes 0 or "" for one that is not set. Others write null.
 * @template T
 * @param {T | undefined} value A field that cannot be `blank`.
 * @param {0 | ""} blank
 */
const unless = (value, blank) => (value === blank || value === null ? undefined : value);

/** @param {CommitmentReceipt} receipt */
const optionalTerms = ({ height, group, group_size }) => ({ height: unless(height, 0), group: unless(group, ""), size: unless(group_size, 0) });

/** @param {CommitmentReceipt} receipt */
export function commitmentText(receipt) {
  const { height, group, size } = optionalTerms(receipt);
  const fields = [
    cleanHash(receipt.digest, "digest"),
    uint32Field(receipt.tip_height, "tip_height"),
    cleanHash(receipt.tip_hash, "tip_hash"),
    height === undefined ? "" : uint32Field(height, "height"),
    labelField(group ?? "", "group"),
    size === undefined ? "" : uint32Field(size, "group_size"),
    countField(receipt.deadline, "deadline"),
  ];
  const digests = signedDigests(receipt);
  if (digests.length === 0) return signedText("fairplay-commitment/v1", receipt, fields);
  return `${signedText("fairplay-commitment/v2", receipt, fields)}|${digests.join(",")}`;
}

/**
 * The block just above the tip may already exist, unseen by the daemon.
 * @param {CommitmentReceipt} receipt
 */
function namesFutureBlock(receipt) {
  const { height } = optionalTerms(receipt);
  return height === undefined ? undefined : height >= receipt.tip_height + 2;
}

/**
 * Whether a commitment's terms agree with each other. A daemon signs no others.
 * @param {CommitmentReceipt} receipt
 */
export function hasSoundTerms(receipt) {
  const { group, size } = optionalTerms(receipt);
  const intoDay = receipt.received_at - Date.parse(receipt.day) / 1000;
  return (
    namesFutureBlock(receipt) !== false &&
    (group === undefined ? size === undefined : size !== undefined && size >= 2 && size <= LARGEST_GROUP) &&
    receipt.deadline > receipt.received_at &&
    intoDay >= 0 &&
    intoDay < 86_400
  );
}

/**
 * What stands for a commitment in its day's tree.
 * @param {CommitmentReceipt} receipt
 */
export const commitmentLeaf = (receipt) => hashOf(commitmentText(receipt));

/**
 * Each check on a commitment's record. One that does not apply, or not yet, is `undefined`.
 * @param {Commitment} record
 * @param {string} key
 */
export function commitmentChecks(record, key) {
  const { receipt, members = [], proof, manifest = "" } = record;
  const { height, size } = optionalTerms(receipt);
  const secret = unless(record.secret, "");
  const hasNone = (/** @type {unknown} */ list) => holds(() => listField(list, "a list").length === 0);
  const noSeedsDue = hasNone(record.player_seeds) && (secret === undefined || hasNone(receipt.player_digests));
  const digest = () => cleanHash(receipt.digest, "digest");
  return {
    signed: holds(
      () =>
        isSigned(receipt, commitmentText(receipt), key) &&
        cleanHash(record.digest, "digest") === digest() &&
        record.day === receipt.day,
    ),
    terms: holds(() => hasSoundTerms(receipt)),
    future: namesFutureBlock(receipt),
    secret: secret === undefined ? undefined : holds(() => commitmentDigest(secret) === digest()),
    seeds: noSeedsDue ? undefined : holds(() => playerSeedBytes(record.player_seeds).map(playerDigest).join() === signedDigests(receipt).join()),
    dice:
      secret === undefined
        ? undefined
        : holds(() => record.dice_seed === duelSeed(secret, height === undefined ? undefined : (record.block_hash ?? ""), record.player_seeds)),
    group:
      secret === undefined || size === undefined
        ? undefined
        : holds(() => new Set(members).size === size && members.includes(digest())),
    included:
      proof &&
      holds(() => {
        const { day, commitments } = readManifest(manifest);
        return day === receipt.day && verifyProof(commitmentLeaf(receipt), proof, commitments);
      }),
  };
}

/**
 * Whether a commitment's record holds as far as it goes: its signature and terms; once revealed, its
 * secret, player seeds and dice; once its day is frozen, its place under the manifest. Malformed input is false.
 * It is for the caller to compare `block_hash` with Bitcoin, and the manifest's hash with the contract.
 * @param {Commitment} record
 * @param {string} key A key that the contract lists.
 * @param {{contract?: string}} [board] With `contract`, a record for another board is false, though that board may list the same key.
 */
export function verifyCommitment(record, key, board) {
  return holds(() => {
    if (!namesBoard(record.receipt, board?.contract)) return false;
    const claimsReveal = record.status === "revealed" || unless(record.dice_seed, 0) !== undefined;
    if (claimsReveal && unless(record.secret, "") === undefined) return false;
    return !Object.values(commitmentChecks(record, key)).includes(false);
  });
}
