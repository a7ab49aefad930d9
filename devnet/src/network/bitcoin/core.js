// Bitcoin Core's JSON-RPC, as far as headers go.
import { json, text } from "../http/reply.js";
import { NO_HASH, difficulty, encode, target, work } from "./header.js";

/**
 * @typedef {import("./header.js").Block} Block
 * @typedef {import("./source.js").Source} Source
 * @typedef {import("./source.js").View} View
 */

class RpcError extends Error {
  /**
   * @param {number} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @type {Record<number, number>} Before JSON-RPC 2.0, an error also sets the HTTP status. */
const LEGACY_STATUS = { [-32600]: 400, [-32601]: 404 };

/** @type {(view: View, block: Block) => string} Counts only the stretch that is held. */
const chainwork = (view, block) =>
  view
    .upTo(block.height, Infinity)
    .reduce((sum, { bits }) => sum + work(bits), 0n)
    .toString(16)
    .padStart(64, "0");

/** @type {(source: Source, hash: string) => Block | undefined} */
function findStale({ chain, settings }, hash) {
  /** @param {Block[]} blocks */
  const within = (blocks) => blocks.find((block) => block.hash === hash);
  if (within(chain.branch(settings.branch))) return undefined;
  return Object.values(chain.branches).map(within).find(Boolean);
}

/** @type {Record<string, (view: View, params: any[], source: Source) => unknown>} */
const METHODS = {
  getblockcount: (view) => view.claimedHeight,
  getbestblockhash: (view) => view.tip.hash,

  getblockchaininfo: (view, _, { chain }) => ({
    chain: chain.network === "mainnet" ? "main" : "regtest",
    blocks: view.claimedHeight,
    headers: view.claimedHeight + (view.settings.syncing ? 1000 : 0),
    bestblockhash: view.tip.hash,
    bits: view.tip.bits.toString(16).padStart(8, "0"),
    target: target(view.tip.bits).toString(16).padStart(64, "0"),
    difficulty: difficulty(view.tip.bits),
    time: view.tip.time,
    mediantime: view.medianTime(view.tip),
    verificationprogress: view.settings.syncing ? 0.5 : 1,
    initialblockdownload: view.settings.syncing ?? false,
    chainwork: chainwork(view, view.tip),
    size_on_disk: 300 * view.blocks.length,
    pruned: false,
    warnings: [],
  }),

  getblockhash(view, [height]) {
    if (!Number.isInteger(height)) throw new RpcError(-3, "Wrong type passed");
    const block = view.at(height);
    if (!block) throw new RpcError(-8, "Block height out of range");
    return block.hash;
  },

  getblockheader(view, [hash, verbose = true], source) {
    if (!/^[0-9a-f]{64}$/i.test(hash)) throw new RpcError(-8, "hash must be of length 64");
    const best = view.find(hash.toLowerCase());
    const block = best ?? findStale(source, hash.toLowerCase());
    if (!block) throw new RpcError(-5, "Block not found");
    if (!verbose) return encode(block).toString("hex");
    return {
      hash: block.hash,
      confirmations: best ? view.tip.height - block.height + 1 : -1,
      height: block.height,
      version: block.version,
      merkleroot: block.merkleRoot,
      time: block.time,
      mediantime: view.medianTime(block),
      nonce: block.nonce,
      bits: block.bits.toString(16).padStart(8, "0"),
      difficulty: difficulty(block.bits),
      chainwork: chainwork(view, block),
      previousblockhash: block.previous === NO_HASH ? undefined : block.previous,
      nextblockhash: best && view.at(block.height + 1)?.hash,
    };
  },
};

/** @type {(source: Source, view: View, call: any) => { status: number, body: object }} */
function answer(source, view, call) {
  const { id = null, jsonrpc, method, params } = call ?? {};
  const envelope = jsonrpc === "2.0" ? { jsonrpc, id } : { result: null, error: null, id };
  try {
    if (typeof method !== "string") throw new RpcError(-32600, "Method must be a string");
    if (view.settings.warming_up) throw new RpcError(-28, "Loading block index…");
    if (!Object.hasOwn(METHODS, method)) throw new RpcError(-32601, "Method not found");
    const result = METHODS[method](view, Array.isArray(params) ? params : [], source);
    return { status: 200, body: { ...envelope, result } };
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    const { code, message } = error;
    const status = jsonrpc === "2.0" ? 200 : (LEGACY_STATUS[code] ?? 500);
    return { status, body: { ...envelope, error: { code, message } } };
  }
}

/**
 * Core refuses with a status alone, and calls the empty body HTML.
 * @type {(status: number, headers?: Record<string, string>) => import("../http/reply.js").Reply}
 */
const refusal = (status, headers) => ({ status, body: "", headers: { ...headers, "content-type": "text/html; charset=ISO-8859-1" } });

/**
 * @param {Source} source
 * @param {import("./credentials.js").Credentials} credentials
 * @returns {import("../http/reply.js").Handler}
 */
export const coreApi = (source, credentials) => (request) => {
  if (source.settings.forbidden) return refusal(403);
  if (request.path !== "/" && !request.path.startsWith("/wallet/")) return refusal(404);
  if (request.method !== "POST") return text("JSONRPC server handles only POST requests", 405);
  if (!credentials.accept(request.headers.authorization)) {
    return refusal(401, { "www-authenticate": 'Basic realm="jsonrpc"' });
  }
  let calls;
  try {
    calls = JSON.parse(request.body.toString());
  } catch {
    return json({ result: null, error: { code: -32700, message: "Parse error" }, id: null }, 500);
  }
  const view = source.view();
  if (Array.isArray(calls)) return json(calls.map((call) => answer(source, view, call).body));
  const { status, body } = answer(source, view, calls);
  return json(body, status);
};
