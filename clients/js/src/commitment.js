import { cleanHash, concat, fromHex, toHex, utf8 } from "./bytes.js";
import { countField, holds, textField } from "./fields.js";
import { readManifest } from "./manifest.js";
import { isSigned, signedText } from "./receipt.js";
import { sha256 } from "./sha2.js";
import { verifyProof } from "./tree.js";

/** @import { Signed } from "./receipt.js" */
/** @import { Proof } from "./tree.js" */

/**
 * @typedef {object} Terms
 * @property {number} [height] A block that does not exist yet, at least two above the tip.
 * @property {string} [group] A name that is used once, for good.
 * @property {number} [group_size]
 * @property {number} [deadline] Unix seconds. The default is 24 hours from now.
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
 * @property {string} [secret]
 * @property {number} [revealed_at]
 * @property {number} [dice_seed]
 * @property {boolean} [late]
 * @property {string} [manifest]
 * @property {Proof} [proof]
 */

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

/**
 * The seed of a duel's dice, for `mulberry32`.
 * @param {Uint8Array | string} secret
 * @param {string} [blockHash] The block that the commitment named by `height`, if it named one.
 */
export function duelSeed(secret, blockHash) {
  const block = blockHash === undefined ? new Uint8Array(32) : fromHex(blockHash, "block_hash", 32);
  return new DataView(sha256(concat(block, secretBytes(secret))).buffer).getUint32(0);
}

/**
 * Unity cannot leave a field out, and writes 0 or "" for one that is not set. Others write null.
 * @template T
 * @param {T | undefined} value A field that cannot be 0 or "".
 */
const unlessBlank = (value) => (value === 0 || value === "" || value === null ? undefined : value);

/** @param {CommitmentReceipt} receipt */
function commitmentText(receipt) {
  const [height, size] = [receipt.height, receipt.group_size].map(unlessBlank);
  return signedText("fairplay-commitment/v1", receipt, [
    cleanHash(receipt.digest, "digest"),
    countField(receipt.tip_height, "tip_height"),
    cleanHash(receipt.tip_hash, "tip_hash"),
    height === undefined ? "" : countField(height, "height"),
    textField(receipt.group ?? "", "group"),
    size === undefined ? "" : countField(size, "group_size"),
    countField(receipt.deadline, "deadline"),
  ]);
}

/**
 * What stands for a commitment in its day's tree.
 * @param {CommitmentReceipt} receipt
 */
export const commitmentLeaf = (receipt) => toHex(sha256(utf8(commitmentText(receipt))));

/**
 * Each check on a commitment's record. One that does not apply, or not yet, is `undefined`.
 * @param {Commitment} record
 * @param {string} key
 */
export function commitmentChecks(record, key) {
  const { receipt, members = [], proof, manifest = "" } = record;
  const [height, group_size] = [receipt.height, receipt.group_size].map(unlessBlank);
  const secret = unlessBlank(record.secret);
  const digest = () => cleanHash(receipt.digest, "digest");
  return {
    signed: holds(
      () =>
        isSigned(receipt, commitmentText(receipt), key) &&
        cleanHash(record.digest, "digest") === digest() &&
        record.day === receipt.day,
    ),
    future: height === undefined ? undefined : height >= receipt.tip_height + 2,
    secret: secret === undefined ? undefined : holds(() => commitmentDigest(secret) === digest()),
    dice:
      secret === undefined
        ? undefined
        : holds(() => record.dice_seed === duelSeed(secret, height === undefined ? undefined : (record.block_hash ?? ""))),
    group:
      secret === undefined || group_size === undefined
        ? undefined
        : holds(() => new Set(members).size === group_size && members.includes(digest())),
    included:
      proof &&
      holds(() => {
        const facts = readManifest(manifest);
        const tree = { root: facts.get("commitments_root") ?? "", entries: Number(facts.get("commitments")) };
        return facts.get("day") === receipt.day && verifyProof(commitmentLeaf(receipt), proof, tree);
      }),
  };
}

/**
 * Whether a commitment's record holds as far as it goes: its signature and terms; once revealed, its
 * secret and dice; once its day is frozen, its place under the manifest. Malformed input is false.
 * It is for the caller to compare `block_hash` with Bitcoin, and the manifest's hash with the contract.
 * @param {Commitment} record
 * @param {string} key A key that the contract lists.
 */
export function verifyCommitment(record, key) {
  return holds(() => {
    const claimsReveal = record.status === "revealed" || unlessBlank(record.dice_seed) !== undefined;
    if (claimsReveal && unlessBlank(record.secret) === undefined) return false;
    return !Object.values(commitmentChecks(record, key)).includes(false);
  });
}
