// A board, read straight from what it has stored. This takes only GET requests, which a plain node allows a browser.
import { toHex, utf8 } from "../client/bytes.js";
import { sha256 } from "../client/sha2.js";
import { midnight } from "../format.js";
import { buffer, dayKey, decode, uint } from "./clarity.js";
import { NotForBrowsers, readJson, request, unknownContract, unlikeNode } from "./node.js";
import { sha512_256 } from "./sha512-256.js";

/**
 * The SHA-256 of each contract source whose maps mean what this file takes them to mean. Any other contract
 * could keep a decoy under the same names, and give an auditor who calls its functions another root.
 */
const KNOWN_SOURCES = ["af86c91aa63a029e2060c4931904350df34b4922cec6f90f69743286eeb108ba"];

// The contract's constants of the same names.
const DAY_SECONDS = 86_400n;
const CLOCK_LAG = 7200n;

/** @param {URL} node */
const refusal = (node) => `${node.host} is running, but like any plain Stacks node it does not take a web page’s questions for a contract`;

/** @type {(node: URL, contract: string) => Promise<void>} */
async function requireKnownSource(node, contract) {
  const response = await request(node, `/v2/contracts/source/${contract.replace(".", "/")}?proof=0`);
  if (response.status === 404 && (await response.text()).includes("No contract source")) throw unknownContract(node);
  const reply = await readJson(node, response);
  if (typeof reply?.source !== "string") throw unlikeNode(node);
  if (!KNOWN_SOURCES.includes(toHex(sha256(utf8(reply.source))))) {
    throw new NotForBrowsers(`${refusal(node)}, and this contract is not of a kind that the page can read without them`);
  }
}

/** @type {(node: URL, contract: string, day: string) => Promise<import("./stacks.js").Board>} */
export async function storedBoard(node, contract, day) {
  await requireKnownSource(node, contract);

  /** @type {(map: string, key: string) => Promise<any>} What `map-get?` gives for this serialized key. */
  async function entry(map, key) {
    // A node files a value under the hash of this text, in which 0 stands for a map.
    const hash = sha512_256(`vm::${contract}::0::${map}::${key.slice("0x".length)}`);
    const response = await request(node, `/v2/clarity/marf/${hash}?proof=0`);
    if (response.status === 404) {
      // Only these words mean that nothing is stored. An old node, or a proxy, gives 404 for the route itself.
      if ((await response.text()).includes("Marf key hash not found")) return null;
      throw new NotForBrowsers(`${refusal(node)}, nor did it show what the contract has stored`);
    }
    const reply = await readJson(node, response);
    if (typeof reply?.data !== "string") throw unlikeNode(node);
    return decode(reply.data);
  }

  return {
    seal: () => entry("seals", dayKey(day)),
    details: async () => (await entry("seals", dayKey(day)))?.details ?? undefined,
    /** The rule of the contract's `receipt-key-covers`. */
    async covers(key) {
      const index = await entry("receipt-key-indexes", buffer(key));
      if (index === null) return false;
      const record = await entry("receipt-keys", uint(index));
      // The contract writes both maps at once, so half an answer is the node's fault and no verdict on the key.
      if (typeof record?.["added-at"] !== "bigint") throw unlikeNode(node);
      const { "added-at": added, "retired-at": retired } = record;
      const start = BigInt(midnight(day));
      return (index === 0n || added < start + DAY_SECONDS) && (retired === null || start <= retired + CLOCK_LAG);
    },
  };
}
