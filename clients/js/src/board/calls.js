// A board, read by calling its read-only functions. This works for any board, but not from a browser on a plain node.
import { buffer, dayKey, decode, uint } from "./clarity.js";
import { NotOnBoard, UnknownContract, readJson, request, unlikeNode } from "./node.js";

/** @import { Node } from "./node.js" */

/** @type {(node: Node, contract: string, day: string) => import("./stacks.js").Board} */
export function calledBoard(node, contract, day) {
  const [address, name] = contract.split(".");

  /** @type {(func: string, ...args: string[]) => Promise<any>} */
  async function call(func, ...args) {
    const path = `/v2/contracts/call-read/${address}/${name}/${func}`;
    const reply = readJson(node, await request(node, path, { sender: address, arguments: args }));
    if (reply?.okay === true) return decode(reply.result);
    if (reply?.okay !== false) throw unlikeNode(node);
    const cause = String(reply.cause).slice(0, 200);
    if (/UndefinedFunction|NoSuchPublicFunction/.test(cause)) throw new NotOnBoard(`the contract has no ${func} function`);
    throw /NoSuchContract/.test(cause) ? new UnknownContract(node) : new Error(`${node.url.host} said “${cause}”`);
  }

  return {
    seal: () => call("get-week", dayKey(day)),
    record: () => call("get-day", dayKey(day)),
    terms: () => call("get-terms", dayKey(day)),
    bestRun: () => call("get-best-run", dayKey(day)),
    site: () => call("get-site"),
    keyCount: () => call("get-receipt-key-count"),
    key: (index) => call("get-receipt-key", uint(index)),
    covers: async (key) => (await call("receipt-key-covers", buffer(key), dayKey(day))) === true,
  };
}
