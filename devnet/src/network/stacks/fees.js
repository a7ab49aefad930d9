// POST /v2/fees/transaction. A node turns a cost and a length into units, and prices the units.
import { deserializePayload } from "@stacks/transactions";
import { Refusal, json } from "../http/reply.js";
import { postedJson } from "./request.js";
import { decodePayload, undecodable } from "./transaction.js";

// These figures are a real node's for `seal-day`. Here they stand for every transaction.
const COST = { write_length: 16_710, write_count: 1, read_length: 8884, read_count: 9, runtime: 315_045 };
const UNITS_OF_COST = 16;
const UNITS_PER_BYTE = 10_000 / 2 ** 21;
const RATES = [238.93, 272.14, 272.14];

/** @param {unknown} hex */
function readPayload(hex) {
  const digits = String(hex).replace(/^0x/, "");
  if (!/^([0-9a-f]{2})+$/i.test(digits)) {
    throw new Refusal("Failed to decode: Bad hex string supplied for transaction payload");
  }
  try {
    return { payload: decodePayload(deserializePayload(digits)), size: digits.length / 2 };
  } catch (error) {
    throw undecodable(error);
  }
}

/**
 * A node learns what a function costs by seeing it mined, for each contract anew.
 * @type {(ledger: import("./ledger.js").Ledger, asked: import("./transaction.js").Transaction["payload"]) => boolean}
 */
const knowsCost = ({ mined }, asked) =>
  asked.kind !== "call" ||
  mined.some(({ transaction: { payload } }) => payload.kind === "call" && payload.contract === asked.contract && payload.name === asked.name);

/** @param {string} reason */
function unavailable(reason) {
  if (reason === "disabled") return json("Fee estimation not supported on this node", 400);
  const message = reason === "NoEstimateAvailable" ? "No estimate available for the provided payload." : reason;
  return json({ error: "Estimation could not be performed", reason, reason_data: { message } }, 400);
}

/** @type {import("./api.js").Route} */
export function fees({ chain: { forcedEstimate }, ledger }, request) {
  const { transaction_payload: hex, estimated_len: claimed } = postedJson(request) ?? {};
  const { payload, size } = readPayload(hex);
  if (typeof forcedEstimate === "string") return unavailable(forcedEstimate);
  if (forcedEstimate === null && !knowsCost(ledger, payload)) return unavailable("NoEstimateAvailable");

  const length = Math.max(Number(claimed) || 0, size);
  const units = UNITS_OF_COST + Math.floor(length * UNITS_PER_BYTE);
  const estimations =
    forcedEstimate === null
      ? RATES.map((rate) => ({ fee_rate: rate, fee: Math.floor(rate * units) }))
      : [Math.floor(forcedEstimate / 2), forcedEstimate, forcedEstimate * 2].map((fee) => ({ fee_rate: fee / units, fee }));
  return json({ estimated_cost: COST, estimated_cost_scalar: units, estimations, cost_scalar_change_by_byte: UNITS_PER_BYTE });
}
