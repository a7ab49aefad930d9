// POST /v2/transactions, and the ways in which it can mislead.
import { Refusal, json, jsonBody, text } from "../http/reply.js";
import { contentType } from "./request.js";
import { decodeTransaction } from "./transaction.js";

/**
 * @typedef {import("../http/reply.js").Request} Request
 * @typedef {import("../http/reply.js").Reply} Reply
 */

/** @type {Record<string, { admits: boolean, reply?: Reply | null }>} */
export const BROADCAST_FAULTS = {
  accept_then_error: { admits: true, reply: text("Bad Gateway", 502) },
  accept_then_hang: { admits: true, reply: null },
  discard: { admits: false },
  reject: { admits: false },
};

/** @param {Request} request */
function postedBytes(request) {
  if (!request.headers["content-length"]) throw new Refusal("Missing Content-Length");
  const type = contentType(request);
  if (type === "application/octet-stream") return request.body;
  if (type === "application/json") return Buffer.from(String(jsonBody(request)?.tx), "hex");
  throw new Refusal("Wrong Content-Type for transaction");
}

/** @param {import("./chain.js").Chain} chain */
function takeFault(chain) {
  const fault = chain.broadcastFault;
  return fault && fault.count-- > 0 ? fault : undefined;
}

/** @type {(node: import("./node.js").StacksNode, request: Request) => Reply | null} */
export function broadcast(node, request) {
  const { chain } = node;
  const decoded = decodeTransaction(postedBytes(request));
  const { transaction } = decoded;
  const { txid } = transaction;
  const fault = takeFault(chain);
  const rejection = fault?.reason
    ? { reason: fault.reason, reason_data: fault.reason_data }
    : chain.judge(decoded, node.ledger);

  const outcome = rejection?.reason ?? fault?.mode ?? "accepted";
  chain.broadcasts.push({ transaction, node: node.name, outcome });
  if (rejection) return json({ error: "transaction rejected", ...rejection, txid }, 400);

  const { admits = true, reply = json(txid) } = fault ? BROADCAST_FAULTS[fault.mode] : {};
  if (admits) {
    chain.admit(transaction);
    chain.settle();
  }
  return reply;
}
