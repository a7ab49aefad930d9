// What one source believes: a branch of the chain, seen through that source's faults.
import { tipOf } from "./chain.js";
import { REGTEST_BITS, sha256, solve } from "./header.js";

/**
 * @typedef {import("./header.js").Block} Block
 * @typedef {{ branch?: string, omit?: number[], omit_in_lists?: number[], frozen_at?: number,
 *   lag?: number, tip_ahead?: number, height_offset?: number, alter_time?: Record<string, number>,
 *   wrong_id?: number[], easy_bits_from?: number, v1?: boolean, syncing?: boolean,
 *   warming_up?: boolean, forbidden?: boolean }} Settings
 */

/** Regtest's own bits are already the easiest allowed. */
const BEYOND_REGTEST_BITS = 0x2100ffff;

export class Source {
  /** @type {Settings} Heights here are true ones, before `height_offset`. */
  settings = {};

  /** @param {import("./chain.js").Chain} chain */
  constructor(chain) {
    this.chain = chain;
  }

  view() {
    const { branch, frozen_at = Infinity, lag = 0, easy_bits_from } = this.settings;
    const all = this.chain.branch(branch);
    const top = Math.min(frozen_at, tipOf(all).height - lag);
    const blocks = all.slice(0, Math.max(1, top - all[0].height + 1));
    if (easy_bits_from !== undefined) this.#remine(blocks, easy_bits_from);
    const shown = blocks.map((block) => this.#distort(block));
    return new View(shown.filter((block) => block.height >= 0), this.settings);
  }

  /** @type {(blocks: Block[], from: number) => void} */
  #remine(blocks, from) {
    const bits = this.chain.network === "regtest" ? BEYOND_REGTEST_BITS : REGTEST_BITS;
    for (const [i, block] of blocks.entries()) {
      if (block.height < from) continue;
      blocks[i] = solve({ ...block, bits, previous: blocks[i - 1]?.hash ?? block.previous });
    }
  }

  /** @param {Block} block */
  #distort(block) {
    const { alter_time, wrong_id, height_offset } = this.settings;
    if (!alter_time && !wrong_id && !height_offset) return block;
    return {
      ...block,
      height: block.height + (height_offset ?? 0),
      time: alter_time?.[block.height] ?? block.time,
      hash: wrong_id?.includes(block.height)
        ? block.hash.slice(0, 56) + sha256(block.hash).toString("hex", 0, 4)
        : block.hash,
    };
  }
}

/** A source's best chain at one moment, by the heights that it reports. */
export class View {
  /**
   * @param {Block[]} blocks
   * @param {Settings} settings
   */
  constructor(blocks, settings) {
    this.blocks = blocks;
    this.settings = settings;
    this.tip = tipOf(blocks);
    this.claimedHeight = this.tip.height + (settings.tip_ahead ?? 0);
  }

  /** @type {(heights: number[] | undefined, block: Block) => boolean} */
  #among(heights, block) {
    return heights?.includes(block.height - (this.settings.height_offset ?? 0)) ?? false;
  }

  /** @param {Block | undefined} block */
  #unlessOmitted(block) {
    return block && !this.#among(this.settings.omit, block) ? block : undefined;
  }

  /** @param {number} height */
  at(height) {
    return this.#unlessOmitted(this.blocks[height - this.blocks[0].height]);
  }

  /** @param {string} hash */
  find(hash) {
    return this.#unlessOmitted(this.blocks.find((block) => block.hash === hash));
  }

  /** @type {(top: number, size: number) => Block[]} Descending. */
  page(top, size) {
    const { omit, omit_in_lists } = this.settings;
    return this.upTo(top, size)
      .filter((block) => !this.#among(omit, block) && !this.#among(omit_in_lists, block))
      .reverse();
  }

  /** @type {(top: number, size: number) => Block[]} */
  upTo(top, size) {
    const end = Math.max(0, top - this.blocks[0].height + 1);
    return this.blocks.slice(Math.max(0, end - size), end);
  }

  /** @param {Block} block */
  medianTime(block) {
    const times = [...this.upTo(block.height - 1, 10), block].map(({ time }) => time);
    return times.sort((a, b) => a - b)[times.length >> 1];
  }
}
