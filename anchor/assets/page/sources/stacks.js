import { buffer, decode, uint } from "./clarity.js";

const PATIENCE_MS = 15_000;

/** @typedef {{root: string, entries: bigint, "top-score": bigint, "sealed-at": bigint}} Seal */
/** @typedef {{"anchor-height": bigint, "anchor-hash": string, manifest: string}} Details */

/** The contract has no such function, as boards with only the four `week` functions do not. */
export class NotOnBoard extends Error {}

/**
 * A contract's read-only functions, asked of a node by this browser.
 * @param {URL} node
 * @param {string} contract
 * @param {string} day
 */
export function boardAt(node, contract, day) {
  const [address, name] = contract.split(".");
  const base = `${node.origin}${node.pathname.replace(/\/+$/, "")}/v2/contracts/call-read/${address}/${name}`;
  const dayKey = uint(Number(day.replaceAll("-", "")));

  /** @type {(func: string, ...args: string[]) => Promise<any>} */
  async function call(func, ...args) {
    const response = await fetch(`${base}/${func}`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ sender: address, arguments: args }),
      credentials: "omit",
      signal: AbortSignal.timeout(PATIENCE_MS),
    }).catch(() => {
      throw new Error(`${node.host} did not answer`);
    });
    if (!response.ok) throw new Error(`${node.host} answered with error ${response.status}`);
    const reply = await response.json().catch(() => undefined);
    if (reply?.okay === true) return decode(reply.result);
    if (reply?.okay !== false) throw new Error(`${node.host} did not answer like a Stacks node`);
    const cause = String(reply.cause).slice(0, 200);
    if (/UndefinedFunction|NoSuchPublicFunction/.test(cause)) throw new NotOnBoard(`the contract has no ${func} function`);
    throw new Error(/NoSuchContract/.test(cause) ? `${node.host} does not know this contract` : `${node.host} said “${cause}”`);
  }

  return {
    /** @returns {Promise<Seal | null>} */
    async seal() {
      const seal = await call("get-week", dayKey);
      if (seal === null || (typeof seal.root === "string" && typeof seal.entries === "bigint")) return seal;
      throw new Error("this contract did not answer like a fair-play board");
    },
    /** @returns {Promise<Details | undefined>} */
    details: async () => (await call("get-day", dayKey))?.details ?? undefined,
    /** @param {string} key */
    covers: async (key) => (await call("receipt-key-covers", buffer(key), dayKey)) === true,
  };
}

/** @typedef {ReturnType<typeof boardAt>} Board */
