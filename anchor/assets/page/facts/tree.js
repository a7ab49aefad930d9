// Adds a list up to its root as it arrives, and keeps only the proofs that are wanted. So memory does not grow with the day.
import { toHex } from "../client/bytes.js";
import { leafHash, nodeHash, treeRoot } from "../client/tree.js";

/** @import { Proof } from "fairplay-client" */
/** @import { Position, Sum } from "./types.js" */

/** @template Entry */
export class Tree {
  entries = 0;
  /** @type {{hash: Uint8Array, start: number}[]} The finished subtrees, largest first. Each starts at that leaf. */
  #peaks = [];
  /** @type {Map<string, {entry: Entry, index: number, path: Uint8Array[]}>} */
  #followed = new Map();

  /**
   * @param {string} item
   * @param {Entry} [entry]
   * @param {string[]} [roles] It is followed under these names, in place of any earlier leaf.
   */
  add(item, entry, roles = []) {
    for (const role of roles) this.#followed.set(role, { entry: /** @type {Entry} */ (entry), index: this.entries, path: [] });
    this.#peaks.push({ hash: leafHash(item), start: this.entries++ });
    for (let count = this.entries; count % 2 === 0; count /= 2) this.#join();
  }

  /** @param {string} role */
  follows = (role) => this.#followed.has(role);

  #join() {
    const [left, right] = this.#peaks.splice(-2);
    for (const { index, path } of this.#followed.values()) if (index >= left.start) path.push(index < right.start ? right.hash : left.hash);
    this.#peaks.push({ hash: nodeHash(left.hash, right.hash), start: left.start });
  }

  /** @returns {Sum} */
  finish() {
    while (this.#peaks.length > 1) this.#join();
    return { root: this.entries ? toHex(this.#peaks[0].hash) : treeRoot([]), entries: this.entries };
  }

  /** @type {(role: string) => {entry: Entry, proof: Proof} | undefined} Once it is finished. */
  proven(role) {
    const leaf = this.#followed.get(role);
    return leaf && { entry: leaf.entry, proof: { index: leaf.index, entries: this.entries, path: leaf.path.map(toHex) } };
  }
}

/** @type {(order: number, tree: Tree<any>) => string[]} The roles of a leaf that sorts below, at or above the one that is sought. */
export const rolesAt = (order, tree) => (order < 0 ? ["below"] : tree.follows("next") ? [] : ["next"]);

/** @type {(tree: Tree<string>, leaf: string) => Position} For a finished tree whose leaves were added with `rolesAt`. */
export function positionIn(tree, leaf) {
  const [below, next] = [tree.proven("below"), tree.proven("next")];
  if (next?.entry === leaf) return { proof: next.proof };
  const [before, after] = [below, next].map((each) => each && { fingerprint: each.entry, ...each.proof });
  return { absence: { below: before, above: after } };
}
