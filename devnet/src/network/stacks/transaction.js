// Transactions, decoded from the wire or made up by the control API.
import { createHash, randomBytes } from "node:crypto";
import * as stacks from "@stacks/transactions";
import { Refusal } from "../http/reply.js";

/**
 * @typedef {import("@stacks/transactions").ClarityValue} Value
 * @typedef {{ kind: "call", contract: string, name: string, args: Value[] }} Call
 * @typedef {{ kind: "deploy", name: string, source: string, version?: number }} Deploy
 * @typedef {{ kind: "transfer", recipient: string, amount: number }} Transfer
 * @typedef {{ txid: string, sender: string, nonce: number, fee: number,
 *   origin: "broadcast" | "control", payload: Call | Deploy | Transfer, hex: string }} Transaction
 *   `hex` is the signed bytes, which a made-up transaction does not have.
 */

export const NETWORKS = {
  mainnet: { version: 0x00, chainId: 0x00000001, addressVersions: [22, 20], peerVersion: 0x18000010, bitcoinMagic: 0xd9b4bef9 },
  testnet: { version: 0x80, chainId: 0x80000000, addressVersions: [26, 21], peerVersion: 0xfacade10, bitcoinMagic: 0xdab5bffa },
};

/** @param {Uint8Array | string} data */
export const sha512_256 = (data) => createHash("sha512-256").update(data).digest("hex");

/** @param {Value} value */
export const show = (value) => ({ hex: stacks.cvToHex(value), repr: stacks.Cl.prettyPrint(value) });

/** @param {string} hex */
export function parseValue(hex) {
  try {
    const value = stacks.Cl.deserialize(hex);
    if (stacks.Cl.serialize(value) === hex.replace(/^0x/, "").toLowerCase()) return value;
  } catch {
    // Refused below, like a value that does not encode back to the same bytes.
  }
  throw new Refusal("Failed to deserialize argument value");
}

/** @type {(payload: stacks.PayloadWire) => Transaction["payload"]} */
export function decodePayload(payload) {
  switch (payload.payloadType) {
    case stacks.PayloadType.ContractCall: {
      const address = stacks.addressToString(payload.contractAddress);
      const contract = `${address}.${payload.contractName.content}`;
      return { kind: "call", contract, name: payload.functionName.content, args: payload.functionArgs };
    }
    case stacks.PayloadType.SmartContract:
    case stacks.PayloadType.VersionedSmartContract: {
      const source = payload.codeBody.content;
      if (/[^\t\n -~]/.test(source)) throw new Error("the source has a character that is not allowed");
      const version = "clarityVersion" in payload ? payload.clarityVersion : undefined;
      return { kind: "deploy", name: payload.contractName.content, source, version };
    }
    case stacks.PayloadType.TokenTransfer:
      return { kind: "transfer", recipient: payload.recipient.value, amount: Number(payload.amount) };
    default:
      throw new Error("unsupported payload");
  }
}

/** @param {unknown} error Why bytes could not be decoded. */
export const undecodable = (error) =>
  new Refusal(`Failed to decode due to SIP-003 codec error: ${/** @type {Error} */ (error).message}`);

/** @param {Buffer} bytes */
export function decodeTransaction(bytes) {
  try {
    const wire = stacks.deserializeTransaction(bytes);
    if (!bytes.equals(wire.serializeBytes())) throw new Error("not in canonical form");
    const { hashMode, signer, nonce, fee } = wire.auth.spendingCondition;
    const network = wire.transactionVersion === NETWORKS.mainnet.version ? "mainnet" : "testnet";
    const version = stacks.addressHashModeToVersion(hashMode, network);
    /** @type {Transaction} */
    const transaction = {
      txid: sha512_256(bytes),
      sender: stacks.addressToString(stacks.addressFromVersionHash(version, signer)),
      nonce: Number(nonce),
      fee: Number(fee),
      origin: "broadcast",
      payload: decodePayload(wire.payload),
      hex: bytes.toString("hex"),
    };
    return { transaction, wire, size: bytes.length };
  } catch (error) {
    throw undecodable(error);
  }
}

/** @param {Transaction} transaction A made-up one bids its fee in the mempool, but pays nothing. */
export const feePaid = ({ origin, fee }) => (origin === "broadcast" ? fee : 0);

/** @type {(sender: string, nonce: number, payload: Transaction["payload"], fee?: number) => Transaction} */
export const madeUp = (sender, nonce, payload, fee = 0) => ({
  txid: randomBytes(32).toString("hex"),
  sender,
  nonce,
  fee,
  origin: "control",
  payload,
  hex: "",
});

/** @param {Transaction} transaction As the control API lists it. */
export function summary({ txid, sender, nonce, fee, origin, payload }) {
  const head = { txid, sender, nonce, fee, origin };
  const { kind } = payload;
  if (kind === "transfer") return { ...head, kind };
  if (kind === "deploy") return { ...head, kind, contract: `${head.sender}.${payload.name}` };
  const args = payload.args.map(show);
  return { ...head, kind, contract: payload.contract, function: payload.name, args };
}
