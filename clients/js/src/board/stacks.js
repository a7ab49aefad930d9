// A day on a board, asked of a node in whichever way that node allows.
import { calledBoard } from "./calls.js";
import { NoReply, readInfo } from "./node.js";
import { storedBoard } from "./storage.js";

/** @import { Node } from "./node.js" */

/** @typedef {{root: string, entries: bigint, "top-score": bigint, "sealed-at": bigint}} Seal */
/** @typedef {{"anchor-height": bigint, "anchor-hash": string, manifest: string}} Details */
/** @typedef {{announcement: {terms: string, "announced-time": bigint} | null, "as-of": bigint}} Reading */
/**
 * @typedef {object} Board
 * @property {() => Promise<Seal | null>} seal
 * @property {() => Promise<(Seal & {details: Details | null, "sealed-time": bigint}) | null>} record The seal, and what `get-day` adds to it.
 * @property {() => Promise<Reading>} terms
 * @property {() => Promise<string | null>} bestRun Its text, as hex.
 * @property {() => Promise<string>} site
 * @property {() => Promise<bigint>} keyCount
 * @property {(index: number) => Promise<{key: string, "added-at": bigint}>} key
 * @property {(key: string) => Promise<boolean>} covers Whether this key's receipts count for the day.
 */

/** @type {(node: Node, contract: string, day: string) => Board} */
export function boardAt(node, contract, day) {
  /** @type {Promise<Board> | undefined} */
  let stored;

  /** @type {<T>(question: (board: Board) => Promise<T>) => Promise<T>} */
  async function ask(question) {
    try {
      if (!stored) return await question(calledBoard(node, contract, day));
    } catch (error) {
      if (!(error instanceof NoReply)) throw error;
    }
    // A browser reports a refused preflight just as it does a server that is down. A GET tells the two apart.
    stored ??= readInfo(node).then(() => storedBoard(node, contract, day));
    return question(await stored);
  }

  return {
    async seal() {
      const seal = await ask((board) => board.seal());
      if (seal === null || (typeof seal.root === "string" && typeof seal.entries === "bigint")) return seal;
      throw new Error("this contract did not answer like a fair-play board");
    },
    record: () => ask((board) => board.record()),
    async terms() {
      const reading = await ask((board) => board.terms());
      if (typeof reading?.["as-of"] === "bigint") return reading;
      throw new Error("this contract did not answer like a fair-play board");
    },
    bestRun: () => ask((board) => board.bestRun()),
    site: () => ask((board) => board.site()),
    keyCount: () => ask((board) => board.keyCount()),
    key: (index) => ask((board) => board.key(index)),
    covers: (key) => ask((board) => board.covers(key)),
  };
}
