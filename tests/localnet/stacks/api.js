// A Stacks node's HTTP API.
import { cvToHex, validateStacksAddress } from "@stacks/transactions";
import { Refusal, json, jsonBody, text } from "../http/reply.js";
import { hexAmount } from "./admission.js";
import { broadcast } from "./broadcast.js";
import { transactionV1, transactionV3 } from "./hiro.js";
import { parseValue, sha512_256 } from "./transaction.js";

/**
 * @typedef {import("./node.js").StacksNode} StacksNode
 * @typedef {(node: StacksNode, request: import("../http/reply.js").Request, ...parts: string[])
 *   => import("../http/reply.js").Reply | null} Route
 */

/** @param {import("./ledger.js").Ledger} ledger */
function tipHashes({ vm, mined, tenureHeight }) {
  const block = sha512_256(`${vm.height}/${mined.at(-1)?.transaction.txid}`);
  const consensus = sha512_256(String(tenureHeight)).slice(0, 40);
  return { block, consensus, index: sha512_256(Buffer.from(block + consensus, "hex")) };
}

/** @type {Route} */
function info({ chain, ledger, synced }) {
  const { block, consensus } = tipHashes(ledger);
  return json({
    server_version: "stacks-node 4.0.2 (local network)",
    network_id: chain.network.chainId,
    burn_block_height: ledger.burnHeight,
    stable_burn_block_height: ledger.burnHeight - 1,
    stacks_tip_height: ledger.vm.height,
    stacks_tip: block,
    stacks_tip_consensus_hash: consensus,
    tenure_height: ledger.tenureHeight,
    is_fully_synced: synced,
  });
}

/** @type {Route} */
function account({ ledger }, _, address) {
  if (!validateStacksAddress(address.split(".")[0])) throw new Refusal("Failed to parse principal");
  const { nonce, balance } = ledger.account(address);
  return json({ balance: hexAmount(balance), locked: hexAmount(0), unlock_height: 0, nonce });
}

/** @type {Route} */
function fees({ chain: { feeEstimate } }, request) {
  const { transaction_payload: payload, estimated_len: length } = jsonBody(request) ?? {};
  if (!/^(0x)?0[0126]([0-9a-f]{2})+$/i.test(payload)) throw new Refusal("Failed to decode payload");
  if (feeEstimate === "disabled") return json("Fee estimation not supported on this node", 400);
  if (typeof feeEstimate === "string") {
    return json({ error: "Estimation could not be performed", reason: feeEstimate }, 400);
  }
  const size = length || payload.length / 2;
  const levels = [Math.floor(feeEstimate / 2), feeEstimate, feeEstimate * 2];
  return json({ estimations: levels.map((fee) => ({ fee, fee_rate: fee / size })) });
}

/** @type {Route} */
function callRead(node, request, address, contract, name) {
  const { sender, arguments: args } = jsonBody(request) ?? {};
  if (!validateStacksAddress(sender)) throw new Refusal("Failed to parse sender principal");
  if (!Array.isArray(args)) throw new Refusal("Failed to parse JSON body");
  if (node.readsToFail > 0) {
    node.readsToFail -= 1;
    return json({ okay: false, cause: "RuntimeCheck(CostBalanceExceeded)" });
  }
  const read = node.ledger.read(sender, `${address}.${contract}`, name, args.map(parseValue));
  return json("value" in read ? { okay: true, result: cvToHex(read.value) } : { okay: false, ...read });
}

/** @type {Route} */
function mapEntry({ ledger }, request, address, contract, map) {
  const key = parseValue(jsonBody(request));
  return json({ data: cvToHex(ledger.vm.mapEntry(`${address}.${contract}`, map, key)) });
}

/** @type {Route} */
function contractPart({ ledger }, _, part, address, name) {
  const contract = ledger.contracts.get(`${address}.${name}`);
  if (!contract) return text(`No contract ${part} data found`, 404);
  const { abi, source, height } = contract;
  return json(part === "interface" ? abi : { source, publish_height: height });
}

/** @type {[RegExp, Route][]} */
const NODE_ROUTES = [
  [/^GET \/v2\/info$/, info],
  [/^GET \/v2\/pox$/, () => json({ current_epoch: "Epoch40" })],
  [/^GET \/v2\/accounts\/([^/]+)$/, account],
  [/^GET \/v2\/contracts\/(interface|source)\/(\w+)\/([^/]+)$/, contractPart],
  [/^GET \/v3\/transaction\/\w+$/, () => text("Transaction indexing is not enabled", 501)],
  [/^POST \/v2\/fees\/transaction$/, fees],
  [/^POST \/v2\/transactions$/, broadcast],
  [/^POST \/v2\/contracts\/call-read\/(\w+)\/([^/]+)\/([^/]+)$/, callRead],
  [/^POST \/v2\/map_entry\/(\w+)\/([^/]+)\/([^/]+)$/, mapEntry],
];

/** @type {[RegExp, Route][]} */
const HIRO_ROUTES = [
  [/^GET \/extended\/v3\/transactions\/(?:0x)?(\w+)$/, (node, { query }, id) => transactionV3(node, id, query)],
  [/^GET \/extended\/v1\/tx\/(?:0x)?(\w+)$/, (node, _, id) => transactionV1(node, id)],
];

/**
 * @param {StacksNode} node
 * @param {{ hiro?: boolean, apiKey?: string }} options
 * @returns {import("../http/reply.js").Handler}
 */
export const nodeApi = (node, { hiro, apiKey }) => (request) => {
  if (apiKey && request.headers["x-api-key"] !== apiKey) return json({ message: "Unauthorized" }, 401);
  for (const [pattern, route] of hiro ? [...NODE_ROUTES, ...HIRO_ROUTES] : NODE_ROUTES) {
    const parts = pattern.exec(`${request.method} ${request.path}`)?.slice(1);
    if (!parts) continue;
    return node.chain.turn(() => {
      const tip = request.query.get("tip") ?? "";
      if (/^[0-9a-f]{64}$/.test(tip) && tip !== tipHashes(node.ledger).index) {
        return text("Chain tip not found", 404);
      }
      return route(node, request, ...parts.map(decodeURIComponent));
    });
  }
  return text("Not Found", 404);
};
