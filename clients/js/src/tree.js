import { cleanHash, concat, fromHex, toHex } from "./bytes.js";
import { countField, holds, isEmptyTable } from "./fields.js";
import { sha256 } from "./sha2.js";

/**
 * @typedef {object} Proof
 * @property {number} index
 * @property {number} entries
 * @property {string[]} path From leaf to root.
 */

/** @param {string} fingerprint */
export const leafHash = (fingerprint) => sha256(concat([0], fromHex(fingerprint, "fingerprint", 32)));

const node = new Uint8Array(65).fill(1);

/** @type {(left: Uint8Array, right: Uint8Array) => Uint8Array} Of the byte 1 and both hashes. */
export function nodeHash(left, right) {
  node.set(left, 1);
  node.set(right, 33);
  return sha256(node);
}

/** @param {Iterable<string>} fingerprints */
const sortedSet = (fingerprints) => [...new Set(Array.from(fingerprints, (each) => cleanHash(each, "fingerprint")))].sort();

/**
 * How many of `count` leaves lie to the left of their root: the largest power of two below it.
 * @param {number} count At least 2.
 */
function leftSize(count) {
  let size = 1;
  while (size * 2 < count) size *= 2;
  return size;
}

/** @type {(leaves: string[], start: number, end: number) => Uint8Array} */
function subtree(leaves, start, end) {
  if (end - start === 1) return leafHash(leaves[start]);
  const middle = start + leftSize(end - start);
  return nodeHash(subtree(leaves, start, middle), subtree(leaves, middle, end));
}

/**
 * The ranges of leaves that join a leaf on its way to the root.
 * @param {number} index
 * @param {number} entries
 */
function siblingRanges(index, entries) {
  const ranges = [];
  for (let start = 0, end = entries; end - start > 1; ) {
    const middle = start + leftSize(end - start);
    ranges.unshift(index < middle ? { start: middle, end } : { start, end: middle });
    if (index < middle) end = middle;
    else start = middle;
  }
  return ranges;
}

/**
 * The root of a set of fingerprints. Order and repeats make no difference.
 * @param {Iterable<string>} fingerprints
 */
export function treeRoot(fingerprints) {
  const leaves = sortedSet(fingerprints);
  return toHex(leaves.length ? subtree(leaves, 0, leaves.length) : sha256(new Uint8Array()));
}

/**
 * The proof for one fingerprint of a set, or `undefined` if it is not there.
 * @param {Iterable<string>} fingerprints
 * @param {string} fingerprint
 * @returns {Proof | undefined}
 */
export function treeProof(fingerprints, fingerprint) {
  const leaves = sortedSet(fingerprints);
  const index = leaves.indexOf(cleanHash(fingerprint, "fingerprint"));
  if (index < 0) return undefined;
  const path = siblingRanges(index, leaves.length).map(({ start, end }) => toHex(subtree(leaves, start, end)));
  return { index, entries: leaves.length, path };
}

/**
 * Follows a proof upwards, keeping every hash on the way. Throws a `TypeError` if it is malformed.
 * @param {string} fingerprint
 * @param {Proof} proof
 */
export function climb(fingerprint, { index, entries, path }) {
  if (countField(index, "index") >= countField(entries, "entries")) throw new TypeError("index must be below entries");
  const ranges = siblingRanges(index, entries);
  if (isEmptyTable(path)) path = [];
  if (!Array.isArray(path) || path.length !== ranges.length) throw new TypeError(`path must have ${ranges.length} hashes`);
  /** @type {Uint8Array} */
  let hash = leafHash(fingerprint);
  const leaf = toHex(hash);
  const steps = ranges.map(({ start, end }, i) => {
    const sibling = fromHex(path[i], "each hash of path", 32);
    const onLeft = start < index;
    hash = onLeft ? nodeHash(sibling, hash) : nodeHash(hash, sibling);
    return { sibling: toHex(sibling), onLeft, covers: end - start, hash: toHex(hash) };
  });
  return { leaf, steps, root: toHex(hash) };
}

/**
 * Whether a proof puts a fingerprint under a root. Malformed input is false.
 * @param {string} fingerprint
 * @param {Proof} proof
 * @param {{root: string, entries: number}} seal Take these from the chain, not from whoever made the proof.
 */
export function verifyProof(fingerprint, proof, seal) {
  return holds(() => proof.entries === seal.entries && climb(fingerprint, proof).root === cleanHash(seal.root, "root"));
}
