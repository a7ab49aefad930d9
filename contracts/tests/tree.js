// RFC 6962's tree, written as the RFC defines it, to check the contract against.
import { createHash } from "node:crypto";

export const sha256 = (...parts) =>
  parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest();
export const leafHash = (fingerprint) => sha256(Buffer.of(0), fingerprint);
export const nodeHash = (left, right) => sha256(Buffer.of(1), left, right);

/** The leaves that `protocol/vectors.json` uses for a tree of this size. */
export const sampleLeaves = (entries) =>
  Array.from({ length: entries }, (_, i) => sha256(`${i}`)).sort(Buffer.compare);

function halves(leaves) {
  const split = 2 ** (31 - Math.clz32(leaves.length - 1));
  return [leaves.slice(0, split), leaves.slice(split)];
}

export function rootOf(leaves) {
  if (leaves.length === 0) return sha256();
  return leaves.length === 1 ? leafHash(leaves[0]) : nodeHash(...halves(leaves).map(rootOf));
}

export function pathOf(leaves, index) {
  if (leaves.length === 1) return [];
  const [left, right] = halves(leaves);
  return index < left.length
    ? [...pathOf(left, index), rootOf(right)]
    : [...pathOf(right, index - left.length), rootOf(left)];
}

/** A proof in a full tree of 2^depth leaves, with made-up siblings. */
export function syntheticProof(fingerprint, index, depth) {
  const path = Array.from({ length: depth }, (_, level) => sha256(`sibling ${level}`));
  const climb = (node, sibling, level) =>
    Math.floor(index / 2 ** level) % 2 ? nodeHash(sibling, node) : nodeHash(node, sibling);
  return { root: path.reduce(climb, leafHash(fingerprint)), entries: 2 ** depth, index, path };
}
