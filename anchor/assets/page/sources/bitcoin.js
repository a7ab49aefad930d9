// Bitcoin's best chain, by the word of a server with Esplora's routes, such as mempool.space.
import { Unknown } from "../checks/report.js";
import { readJson, request } from "../client/board/node.js";
import { cleanHash } from "../client/bytes.js";
import { countField, listField } from "../client/fields.js";

/** @import { Blocks } from "../facts/types.js" */

/** Each gives ten blocks or more, so these cover a day's duels. */
const MOST_REQUESTS = 24;

/** @type {(url: URL | undefined) => (heights: number[]) => Promise<Blocks>} A height that is not mined yet is left out. */
export function bitcoinAt(url) {
  /** @type {Blocks} */
  const blocks = new Map();
  return async (heights) => {
    if (!url) throw new Unknown("No Bitcoin source is set. Enter one in step 5.");
    let requests = 0;
    try {
      for (const height of new Set(heights)) {
        if (blocks.has(height) || requests++ >= MOST_REQUESTS) continue;
        const reply = await request({ url }, `/blocks/${height}`);
        const page = reply.status === 404 ? [] : listField(readJson({ url }, reply), "blocks");
        for (const block of page) if (!block.stale) blocks.set(countField(block.height, "height"), { hash: cleanHash(block.id, "id"), time: countField(block.timestamp, "time") });
      }
    } catch {
      throw new Unknown(`${url.host} gave no usable answer about Bitcoin. That says nothing about the game. Try again, or enter another source in step 5.`);
    }
    return blocks;
  };
}
