// Why a node would keep a transaction out of its mempool.
import { PayloadType, isSingleSig, validateContractCall } from "@stacks/transactions";

/**
 * @typedef {ReturnType<typeof import("./transaction.js").decodeTransaction>} Decoded
 * @typedef {import("./ledger.js").Ledger} Ledger
 * @typedef {typeof import("./transaction.js").NETWORKS.testnet} Network
 * @typedef {{ reason: string, reason_data?: object }} Rejection
 */

const MOST_NONCES_AHEAD = 26;
const HALF_CURVE_ORDER = 0x7fffffffffffffffffffffffffffffff5d576e7357a4501ddfe92f46681b20a0n;

/** @param {number} amount */
export const hexAmount = (amount) => `0x${amount.toString(16).padStart(32, "0")}`;

/** @type {(reason: string, check: () => unknown) => Rejection | undefined} */
function ifThrows(reason, check) {
  try {
    check();
  } catch (error) {
    return { reason, reason_data: { message: /** @type {Error} */ (error).message } };
  }
}

/** @type {(decoded: Decoded, network: Network) => Rejection | undefined} */
function checkSignature({ wire }, network) {
  if (wire.transactionVersion !== network.version) return { reason: "BadTransactionVersion" };
  return ifThrows("SignatureValidation", () => {
    if (wire.chainId !== network.chainId) throw new Error(`invalid chain ID ${wire.chainId}`);
    const condition = wire.auth.spendingCondition;
    if (isSingleSig(condition) && BigInt(`0x${condition.signature.data.slice(66)}`) > HALF_CURVE_ORDER) {
      throw new Error("Invalid signature: high-S");
    }
    wire.verifyOrigin();
  });
}

/** @type {(decoded: Decoded, ledger: Ledger) => Rejection | undefined} */
function checkAccount({ transaction, size }, ledger) {
  const { sender, nonce: actual, fee, payload } = transaction;
  const { nonce, balance } = ledger.account(sender);
  const whose = { actual, principal: sender, is_origin: true };
  const cost = fee + (payload.kind === "transfer" ? payload.amount : 0);

  if (fee < size) return { reason: "FeeTooLow", reason_data: { expected: size, actual: fee } };
  if (actual < nonce) return { reason: "BadNonce", reason_data: { ...whose, expected: nonce } };
  if (actual > nonce + MOST_NONCES_AHEAD) {
    const message = "Nonce would exceed chaining limit in mempool";
    const expected = nonce + MOST_NONCES_AHEAD;
    return { reason: "TooMuchChaining", reason_data: { ...whose, expected, message } };
  }
  if (cost > balance) {
    const reason_data = { expected: hexAmount(cost), actual: hexAmount(balance) };
    return { reason: "NotEnoughFunds", reason_data };
  }
}

/** @type {(decoded: Decoded, ledger: Ledger, network: Network) => Rejection | undefined} */
function checkPayload({ transaction: { sender, payload }, wire }, ledger, network) {
  if (payload.kind === "deploy" && ledger.contracts.has(`${sender}.${payload.name}`)) {
    const contract_identifier = `${sender}.${payload.name}`;
    return { reason: "ContractAlreadyExists", reason_data: { contract_identifier } };
  }
  const call = wire.payload;
  if (payload.kind !== "call" || call.payloadType !== PayloadType.ContractCall) return undefined;
  if (!network.addressVersions.includes(call.contractAddress.version)) {
    return { reason: "BadAddressVersionByte" };
  }
  const abi = ledger.contracts.get(payload.contract)?.abi;
  if (!abi) return { reason: "NoSuchContract" };
  if (!abi.functions.some(({ name, access }) => name === payload.name && access === "public")) {
    return { reason: "NoSuchPublicFunction" };
  }
  return ifThrows("BadFunctionArgument", () => validateContractCall(call, abi));
}

/** @type {(decoded: Decoded, ledger: Ledger, network: Network) => Rejection | undefined} */
export const findRejection = (decoded, ledger, network) =>
  checkSignature(decoded, network) ??
  checkAccount(decoded, ledger) ??
  checkPayload(decoded, ledger, network);
