// Named branches of headers, mined here or replayed from a file.
import { pick } from "../control.js";
import { Refusal } from "../http/reply.js";
import { HEADER_BYTES, NO_HASH, REGTEST_BITS, decode, sha256, solve } from "./header.js";

/** @typedef {import("./header.js").Block} Block */

/** @param {Block[]} blocks */
export const tipOf = (blocks) => blocks[blocks.length - 1];

/** @type {(height: number, previous: string, time: number, branch: string) => Block} */
const regtestBlock = (height, previous, time, branch) =>
  solve({
    height,
    previous,
    time,
    version: 0x20000000,
    bits: REGTEST_BITS,
    // Two branches mined at the same times must still differ.
    merkleRoot: sha256(`${branch}/${height}`).toString("hex"),
  });

export class Chain {
  /** @type {Record<string, Block[]>} Each branch holds every block from the first height. */
  branches;
  #start;

  /** @param {Block[]} blocks */
  constructor(blocks) {
    this.#start = blocks;
    this.branches = { main: [...blocks] };
    this.network = blocks[0].bits === REGTEST_BITS ? "regtest" : "mainnet";
  }

  /** @param {number} time */
  static fromGenesis(time) {
    return new Chain([regtestBlock(0, NO_HASH, time, "main")]);
  }

  /** @type {(bytes: Buffer, firstHeight: number) => Chain} */
  static fromHeaders(bytes, firstHeight) {
    if (bytes.length === 0 || bytes.length % HEADER_BYTES !== 0) {
      throw new Refusal(`a header file is a multiple of 80 bytes long, not ${bytes.length}`);
    }
    const blocks = Array.from({ length: bytes.length / HEADER_BYTES }, (_, i) =>
      decode(bytes.subarray(i * HEADER_BYTES, (i + 1) * HEADER_BYTES), firstHeight + i),
    );
    return new Chain(blocks);
  }

  branch(name = "main") {
    return pick("branch", this.branches, name);
  }

  /**
   * Makes `main` the replayed headers up to the first that is above `height` or after `time`.
   * @param {{ height?: number, time?: number }} limit
   */
  reveal({ height = Infinity, time = Infinity }) {
    const end = this.#start.findIndex((block) => block.height > height || block.time > time);
    if (end === 0) throw new Refusal("that is before the first header");
    this.branches.main = this.#start.slice(0, end < 0 ? undefined : end);
  }

  /** @param {number[]} times */
  mine(times, name = "main") {
    if (this.network !== "regtest") throw new Refusal("cannot mine on mainnet headers");
    if (!times.every((time) => time === time >>> 0)) throw new Refusal("times are Unix seconds");
    const blocks = this.branch(name);
    return times.map((time) => {
      const tip = tipOf(blocks);
      blocks.push(regtestBlock(tip.height + 1, tip.hash, time, name));
      return tipOf(blocks);
    });
  }

  /** @type {(name: string, height: number, from?: string) => void} */
  fork(name, height, from) {
    const shared = this.branch(from).filter((block) => block.height <= height);
    if (tipOf(shared)?.height !== height) throw new Refusal(`no block at height ${height}`);
    this.branches[name] = shared;
  }

  /** @type {(headers: string[], name?: string) => Block[]} */
  append(headers, name) {
    const blocks = this.branch(name);
    const added = [];
    let tip = tipOf(blocks);
    for (const hex of headers) {
      if (!/^[0-9a-f]{160}$/i.test(hex)) throw new Refusal("a header is 160 hex digits");
      const block = decode(Buffer.from(hex, "hex"), tip.height + 1);
      if (block.previous !== tip.hash) throw new Refusal(`${block.hash} does not follow ${tip.hash}`);
      added.push((tip = block));
    }
    blocks.push(...added);
    return added;
  }
}
