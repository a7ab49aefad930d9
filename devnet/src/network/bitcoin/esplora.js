// Esplora's block routes, and the variant of them that a self-hosted mempool serves.
import { Refusal, json, text } from "../http/reply.js";
import { NO_HASH, difficulty, encode } from "./header.js";

/**
 * @typedef {import("./header.js").Block} Block
 * @typedef {import("./source.js").View} View
 */

const notFound = () => text("Block not found", 404);

/** @param {string | undefined} digits */
const parseHeight = (digits) => (/^\d+$/.test(digits ?? "") ? Number(digits) : undefined);

/** @type {(view: View, block: Block) => object} */
const describe = (view, block) => ({
  id: block.hash,
  height: block.height,
  version: block.version,
  timestamp: block.time,
  tx_count: 1,
  size: 250,
  weight: 892,
  merkle_root: block.merkleRoot,
  previousblockhash: block.previous === NO_HASH ? null : block.previous,
  mediantime: view.medianTime(block),
  nonce: block.nonce,
  bits: block.bits,
  difficulty: difficulty(block.bits),
});

/** @param {View} view */
function list(view, top = view.tip.height) {
  if (top > view.tip.height || top < view.blocks[0].height) return notFound();
  return json(view.page(top, 10).map((block) => describe(view, block)));
}

/** @param {View} view */
function listV1(view, top = view.tip.height) {
  return json(
    view.page(top, 15).map((block) => ({
      ...describe(view, block),
      stale: false,
      extras: { header: encode(block).toString("hex") },
    })),
  );
}

/** @type {(view: View, digits: string) => import("../http/reply.js").Reply} */
function hashAt(view, digits) {
  const height = parseHeight(digits);
  if (height === undefined) throw new Refusal("Invalid number");
  const block = view.at(height);
  if (block) return text(block.hash);
  return view.settings.v1 ? json({ error: "Block height out of range" }, 500) : notFound();
}

/** @type {(view: View, hash: string, part?: string) => import("../http/reply.js").Reply} */
function byHash(view, hash, part) {
  if (!/^[0-9a-f]{64}$/i.test(hash)) throw new Refusal("Invalid hex string");
  const block = view.find(hash.toLowerCase());
  if (part === "status" && !view.settings.v1) {
    return json({
      in_best_chain: block !== undefined,
      height: block?.height ?? null,
      next_best: (block && view.at(block.height + 1)?.hash) ?? null,
    });
  }
  if (block && part === "header") return text(encode(block).toString("hex"));
  return block && part === undefined ? json(describe(view, block)) : notFound();
}

/** @type {(source: import("./source.js").Source) => import("../http/reply.js").Handler} */
export const esploraApi = (source) => (request) => {
  const view = source.view();
  const route = /^\/api\/(v1\/blocks|[a-z-]+)(?:\/([^/]+))?(?:\/([^/]+))?$/.exec(request.path);
  const [, name, first, second] = (request.method === "GET" && route) || [];

  if (name === "blocks" && first === "tip" && second === "height") return text(view.claimedHeight);
  if (name === "blocks" && first === "tip" && second === "hash") return text(view.tip.hash);
  if (name === "blocks" && !second) return (view.settings.v1 ? listV1 : list)(view, parseHeight(first));
  if (name === "v1/blocks" && !second) return listV1(view, parseHeight(first));
  if (name === "block-height" && first && !second) return hashAt(view, first);
  if (name === "block" && first) return byHash(view, first, second);
  // On a public server `/api` belongs to a proxy, so Esplora names the path without it.
  return text(`endpoint does not exist "${request.path.replace(/^\/api/, "")}"`, 404);
};

/** @type {(handler: import("../http/reply.js").Handler) => import("../http/reply.js").Handler} As electrs with `--cors '*'`, which answers no preflight. */
export const forAnyOrigin = (handler) => async (request) => {
  const reply = await handler(request);
  return reply && { ...reply, headers: { ...reply.headers, "access-control-allow-origin": "*" } };
};
