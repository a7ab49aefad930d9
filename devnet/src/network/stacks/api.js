// The routes of a Stacks node and of Hiro's API, and those among them that read accounts and contracts.
import { cvToHex, validateStacksAddress } from "@stacks/transactions";
import { Refusal, json, text } from "../http/reply.js";
import { hexAmount } from "./admission.js";
import { broadcast } from "./broadcast.js";
import { fees } from "./fees.js";
import { transactionV1, transactionV3 } from "./hiro.js";
import { health, info } from "./info.js";
import { postedJson } from "./request.js";
import { storedValue } from "./storage.js";
import { parseValue } from "./transaction.js";
import { indexedTransaction } from "./txindex.js";

/**
 * @typedef {import("./node.js").StacksNode} StacksNode
 * @typedef {(node: StacksNode, request: import("../http/reply.js").Request, ...parts: string[])
 *   => import("../http/reply.js").Reply | null} Route
 */

/** What a node says when a read goes over the limit that its operator has set. */
const OVER_LIMIT =
  "RuntimeCheck(CostBalanceExceeded(" +
  "ExecutionCost { write_length: 0, write_count: 0, read_length: 8837, read_count: 3, runtime: 8916 }, " +
  "ExecutionCost { write_length: 0, write_count: 0, read_length: 5000, read_count: 100, runtime: 1000000000 }))";

/** @type {Route} */
function account({ ledger }, _, address) {
  if (!validateStacksAddress(address.split(".")[0])) throw new Refusal("Failed to parse principal");
  const { nonce, balance } = ledger.account(address);
  return json({ balance: hexAmount(balance), locked: hexAmount(0), unlock_height: 0, nonce });
}

/** @type {Route} */
function callRead(node, request, address, contract, name) {
  const { sender, arguments: args } = postedJson(request) ?? {};
  if (!validateStacksAddress(sender)) throw new Refusal("Failed to parse sender principal");
  if (!Array.isArray(args)) throw new Refusal("Failed to parse JSON body");
  if (node.readsToFail > 0) {
    node.readsToFail -= 1;
    return json({ okay: false, cause: OVER_LIMIT });
  }
  const read = node.ledger.read(sender, `${address}.${contract}`, name, args.map(parseValue));
  return json("value" in read ? { okay: true, result: cvToHex(read.value) } : { okay: false, ...read });
}

/** @type {Route} */
function mapEntry({ ledger }, request, address, contract, map) {
  const key = parseValue(postedJson(request));
  return json({ data: cvToHex(ledger.vm.mapEntry(`${address}.${contract}`, map, key)) });
}

/** @type {Route} */
function contractPart({ ledger }, _, part, address, name) {
  const contract = ledger.contracts.get(`${address}.${name}`);
  if (!contract) return text(`No contract ${part} data found`, 404);
  const { abi, source, height } = contract;
  return json(part === "interface" ? abi : { source, publish_height: height });
}

/** @type {[string, RegExp, Route][]} A path that fits no pattern gets 404, even if only its address is malformed. */
export const NODE_ROUTES = [
  ["GET", /^\/v2\/info$/, info],
  ["GET", /^\/v3\/health$/, health],
  ["GET", /^\/v2\/pox$/, () => json({ current_epoch: "Epoch40" })],
  ["GET", /^\/v2\/accounts\/([0-9A-Z]{28,41}(?:\.[\w-]+)?)$/, account],
  ["GET", /^\/v2\/contracts\/(interface|source)\/(\w+)\/([^/]+)$/, contractPart],
  ["GET", /^\/v2\/clarity\/marf\/([0-9a-f]{64})$/, storedValue],
  ["GET", /^\/v3\/transaction\/([0-9a-f]{64})$/, indexedTransaction],
  ["POST", /^\/v2\/fees\/transaction$/, fees],
  ["POST", /^\/v2\/transactions$/, broadcast],
  ["POST", /^\/v2\/contracts\/call-read\/(\w+)\/([^/]+)\/([^/]+)$/, callRead],
  ["POST", /^\/v2\/map_entry\/(\w+)\/([^/]+)\/([^/]+)$/, mapEntry],
];

/** @type {[string, RegExp, Route][]} */
export const HIRO_ROUTES = [
  ["GET", /^\/extended\/v3\/transactions\/(?:0x)?(\w+)$/, (node, { query }, id) => transactionV3(node, id, query)],
  ["GET", /^\/extended\/v1\/tx\/(?:0x)?(\w+)$/, (node, _, id) => transactionV1(node, id)],
];
