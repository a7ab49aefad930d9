// GET /v3/transaction/{txid}, which a node answers only if it keeps an index of transactions.
import { json, text } from "../http/reply.js";
import { sha512_256 } from "./transaction.js";

/** @type {import("./api.js").Route} */
export function indexedTransaction({ chain, ledger, txindex }, _, txid) {
  if (!txindex) return text("Transaction indexing is not enabled", 501);
  const canonical = ledger.mined.find(({ transaction }) => transaction.txid === txid);
  // The index keeps what a fork has undone, so a result alone does not prove that a call took effect.
  const found = canonical ?? chain.undone.get(txid);
  if (!found) return text(`No such transaction ${txid}\n`, 404);
  return json({
    index_block_hash: sha512_256(txid),
    tx: found.transaction.hex,
    result: found.receipt.result.repr,
    block_height: found.receipt.block_height,
    is_canonical: canonical !== undefined,
  });
}
