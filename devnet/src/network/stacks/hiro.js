// The two routes by which Hiro's indexer reports on a transaction.
import { json } from "../http/reply.js";
import { sha512_256 } from "./transaction.js";

/** @typedef {import("./node.js").StacksNode} StacksNode */

const notFound = () => json({ statusCode: 404, error: "Not Found", message: "Transaction not found" }, 404);

/** @type {(node: StacksNode, txid: string) => { status: string, receipt?: import("./ledger.js").Receipt } | undefined} */
function lookUp({ chain, ledger }, txid) {
  const mined = ledger.mined.find(({ transaction }) => transaction.txid === txid);
  if (mined) return { status: mined.receipt.status, receipt: mined.receipt };
  const known = chain.admitted.get(txid);
  if (!known) return undefined;
  const holder = [...chain.mempool.values(), ...chain.ledger.mined.map((it) => it.transaction)].find(
    ({ sender, nonce }) => sender === known.sender && nonce === known.nonce,
  );
  if (holder?.txid === txid) return { status: "pending" };
  return { status: holder ? "dropped_replace_by_fee" : "dropped_stale_garbage_collect" };
}

/** @type {(node: StacksNode, txid: string, query: URLSearchParams) => import("../http/reply.js").Reply} */
export function transactionV3(node, txid, query) {
  const found = lookUp(node, txid);
  if (!found || found.status.startsWith("dropped")) return notFound();
  const { status, receipt } = found;
  const mined = receipt && {
    block: { height: receipt.block_height, index_hash: `0x${sha512_256(txid)}` },
    bitcoin_block: { height: receipt.burn_block_height, time: receipt.block_time },
    result: query.get("include")?.includes("result") ? receipt.result : undefined,
    vm_error: receipt.vm_error ?? null,
  };
  return json({ tx_id: `0x${txid}`, status, ...mined });
}

/** @type {(node: StacksNode, txid: string) => import("../http/reply.js").Reply} */
export function transactionV1(node, txid) {
  const found = lookUp(node, txid);
  if (!found) return notFound();
  const { status, receipt } = found;
  const mined = receipt && { tx_result: receipt.result, block_height: receipt.block_height, canonical: true };
  const reply = json({ tx_id: `0x${txid}`, tx_status: status, ...mined });
  reply.headers.warning = '299 - "Deprecated"';
  return reply;
}
