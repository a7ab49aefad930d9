// A board, read straight from what it has stored. This takes only GET requests, which a plain node allows a browser.
import { toHex, utf8 } from "../bytes.js";
import { sha512_256 } from "../sha2.js";
import { buffer, dayKey, decode, uint } from "./clarity.js";
import { NotForBrowsers, NotOnBoard, readJson, request, unlikeNode } from "./node.js";
import { editionOf, readSource } from "./source.js";

/** @import { Node } from "./node.js" */

// The contract's constants of the same names.
const DAY_SECONDS = 86_400n;
export const CLOCK_LAG = 7200n;

/** @param {Node} node */
const refusal = (node) => `${node.url.host} is running, but like any plain Stacks node it does not take a web page’s questions for a contract`;

/** @type {(node: Node, contract: string, day: string) => Promise<import("./stacks.js").Board>} */
export async function storedBoard(node, contract, day) {
  // Any other contract could keep a decoy under the same names, and give an auditor who calls its functions another root.
  const edition = editionOf(await readSource(node, contract));
  if (!edition) throw new NotForBrowsers(`${refusal(node)}, and this contract is not of a kind that the page can read without them`);

  /** @type {(key: string) => Promise<string | null>} A node files each value under the hash of a key. */
  async function stored(key) {
    const response = await request(node, `/v2/clarity/marf/${toHex(sha512_256(utf8(key)))}?proof=0`);
    if (response.status === 404) {
      // Only these words mean that nothing is stored. An old node, or a proxy, gives 404 for the route itself.
      if (response.text.includes("Marf key hash not found")) return null;
      throw new NotForBrowsers(`${refusal(node)}, nor did it show what the contract has stored`);
    }
    const reply = readJson(node, response);
    if (typeof reply?.data !== "string") throw unlikeNode(node);
    return reply.data;
  }

  /** @type {(map: string, key: string) => Promise<any>} What `map-get?` gives for this serialized key. */
  async function entry(map, key) {
    // In a key, 0 stands for a map and 1 for a variable.
    const data = await stored(`vm::${contract}::0::${map}::${key.slice("0x".length)}`);
    return data === null ? null : decode(data);
  }

  /** @type {<T>(value: T | null) => T} For what the contract always has, so that its absence is the node's fault. */
  function required(value) {
    if (value === null) throw unlikeNode(node);
    return value;
  }

  /** @type {(name: string) => Promise<any>} */
  const variable = async (name) => decode(required(await stored(`vm::${contract}::1::${name}`)));

  /** The rule of the contract's `get-terms`. */
  async function terms() {
    if (edition === 1) throw new NotOnBoard("a first-edition board has no terms");
    // The time is read first. If the day's terms were fixed by then, no announcement can change what follows.
    // It is stored as decimal text, and the route puts `0x` before whatever it finds.
    const time = /^0x(\d+)$/.exec(required(await stored("_stx-data::clarity_storage::block_time")));
    // Entries beyond this length are superseded, but still stored.
    let [low, high] = [0, Number(await variable("timeline-length"))];
    let index = null;
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      const found = required(await entry("timeline", uint(middle)));
      if (found["first-day"] > decode(dayKey(day))) high = middle;
      else [low, index] = [middle + 1, found.index];
    }
    return { "as-of": BigInt(required(time)[1]), announcement: index === null ? null : required(await entry("announcements", uint(index))) };
  }

  return {
    seal: () => entry("seals", dayKey(day)),
    record: () => entry("seals", dayKey(day)),
    terms,
    bestRun: () => entry("best-runs", dayKey(day)),
    site: () => variable("site"),
    keyCount: () => variable("receipt-key-count"),
    key: async (index) => required(await entry("receipt-keys", uint(index))),
    /** The rule of the contract's `receipt-key-covers`. */
    async covers(key) {
      const index = await entry("receipt-key-indexes", buffer(key));
      if (index === null) return false;
      const record = await entry("receipt-keys", uint(index));
      // The contract writes both maps at once, so half an answer is the node's fault and no verdict on the key.
      if (typeof record?.["added-at"] !== "bigint") throw unlikeNode(node);
      const { "added-at": added, "retired-at": retired } = record;
      const start = BigInt(Date.parse(day) / 1000);
      return (index === 0n || added < start + DAY_SECONDS) && (retired === null || start <= retired + CLOCK_LAG);
    },
  };
}
