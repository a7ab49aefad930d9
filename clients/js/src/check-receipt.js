// Whether a receipt binds a game, asked of the chain at the moment of play.
import { NotForBrowsers, UnknownContract, ifOnBoard, readInfo } from "./board/node.js";
import { editionOf, readSource } from "./board/source.js";
import { boardAt } from "./board/stacks.js";
import { CLOCK_LAG } from "./board/storage.js";
import { cleanHash, fromHex } from "./bytes.js";
import { commitmentText, hasSoundTerms } from "./commitment.js";
import { chainIdOf, namesBoard } from "./contract.js";
import { isUsableKey } from "./ed25519.js";
import { FairplayError } from "./error.js";
import { holds, isEmptyTable } from "./fields.js";
import { isSigned, receiptText } from "./receipt.js";
import { hashOf } from "./sha2.js";
import { readTerms } from "./terms.js";

/** @import { Node } from "./board/node.js" */
/** @import { Board } from "./board/stacks.js" */
/** @import { CommitmentReceipt } from "./commitment.js" */
/** @import { Receipt } from "./receipt.js" */

/**
 * @typedef {object} ReceiptCheck
 * @property {boolean} binds Whether the game is answerable for this receipt. Decide by this.
 * @property {string} code A stable name for the outcome, which is `binds` if it does. More may be added.
 * @property {string} reason The same for a person, in English.
 */

/**
 * @typedef {object} ReceiptCheckOptions
 * @property {string} contract The game's board. Never take it from the receipt, or from whoever gave you that.
 * @property {string | URL} node A Stacks node that you trust, and that the game does not run.
 * @property {string} [trustSource] The SHA-256 of a deployed source that you have read, if it is not one of our editions.
 * @property {AbortSignal} [signal]
 * @property {typeof fetch} [fetch]
 */

const RUN_FIELDS = ["fingerprint", "score", "player"];
const COMMITMENT_FIELDS = ["digest", "tip_height", "tip_hash", "height", "group", "group_size", "deadline", "player_digests"];

/** How slow a player's clock may be. It is half of the contract's `CLOCK_LAG`, and leaves the rest to block time. */
const CLOCK_SLACK = 3600;

/** @type {(code: string, reason: string) => ReceiptCheck} */
const refused = (code, reason) => ({ binds: false, code, reason });

/**
 * Whether a run's or a commitment's receipt binds the game on this board, so that breaking it can be proved.
 * It is for the caller to see that the receipt says what she played: its day, fingerprint, score and player, or her digest.
 * A node that gives no answer is no verdict on the receipt, and throws a `FairplayError`. Bad options throw a `TypeError`.
 * @param {Receipt | CommitmentReceipt} receipt
 * @param {ReceiptCheckOptions} options
 * @returns {Promise<ReceiptCheck>}
 */
export async function checkReceipt(receipt, { contract, node: url, trustSource, signal, fetch }) {
  const chainId = chainIdOf(contract);
  if (!/^https?:\/\/[^/@]+(\/|$)/i.test(String(url))) throw new TypeError("node must start with http:// or https://, and hold no user name or password");
  const node = { url: new URL(url), fetch, signal };
  const trusted = trustSource === undefined ? undefined : cleanHash(trustSource, "trustSource");

  const fault = faultOnItsFace(receipt, contract);
  if (fault) return fault;
  const [day, key] = [receipt.day, cleanHash(receipt.key, "key")];
  try {
    await requireChain(node, chainId);
    const source = await readSource(node, contract);
    if (!editionOf(source) && hashOf(source) !== trusted) {
      return refused("unknown_source", `The contract is not one of fairplay's editions, so its seals might be rewritten. Its source has the SHA-256 ${hashOf(source)}.`);
    }
    return await checkDay(boardAt(node, contract, day), day, key);
  } catch (error) {
    signal?.throwIfAborted();
    throw asFairplayError(error);
  }
}

/**
 * All that can be told without a node.
 * @type {(receipt: any, contract: string) => ReceiptCheck | undefined}
 */
function faultOnItsFace(receipt, contract) {
  try {
    if (typeof receipt !== "object" || receipt === null) throw new TypeError("it must be an object");
    const [isRun, isCommitment] = [RUN_FIELDS, COMMITMENT_FIELDS].map((names) => names.some((name) => isSet(receipt[name])));
    // The signature would cover one kind's fields, while the player compares the other's with her own.
    if (isRun === isCommitment) throw new TypeError("it must have the fields of either a run or a commitment");
    if (!isSigned(receipt, isRun ? receiptText(receipt) : commitmentText(receipt), receipt.key)) {
      return isUsableKey(fromHex(receipt.key, "key", 32))
        ? refused("forged", "The signature does not fit the receipt.")
        : refused("unusable_key", "The receipt's key is of a kind under which no signature counts.");
    }
    if (!namesBoard(receipt, contract)) return refused("other_board", `The receipt is for another board: ${receipt.contract} on chain ${receipt.chain_id}.`);
    if (isCommitment && !hasSoundTerms(receipt)) return refused("bad_terms", "The commitment's block, group, deadline or day contradicts the rest of it.");
    return undefined;
  } catch (error) {
    if (error instanceof TypeError) return refused("malformed", `This is not a receipt: ${error.message}.`);
    throw error;
  }
}

/**
 * Unity and Lua cannot leave a field out, and write an empty value in its place.
 * @param {unknown} value
 */
const isSet = (value) => Boolean(value) && !isEmptyTable(value);

/** @type {(node: Node, chainId: number) => Promise<void>} */
async function requireChain(node, chainId) {
  const { network_id } = await readInfo(node);
  if (network_id !== chainId) throw lasting("wrong_chain", `${node.url.host} is on chain ${network_id}, and the contract is on chain ${chainId}`);
}

/**
 * The key in use covers every day to come, but only until its owner retires it. So an answer is final only
 * for a day that begins within `CLOCK_LAG` of the chain's time, which is therefore read before the key.
 * @type {(board: Board, day: string, key: string) => Promise<ReceiptCheck>}
 */
async function checkDay(board, day, key) {
  const start = Date.parse(day) / 1000;
  const hasBegun = start <= Date.now() / 1000 + CLOCK_SLACK;
  // A first-edition board does not tell the time, which leaves only this device's clock.
  const reading = await ifOnBoard(board.terms());
  const isFinal = reading ? start <= reading["as-of"] + CLOCK_LAG : hasBegun;
  if (!isFinal && hasBegun) throw new FairplayError({ code: "node_behind", detail: `the node has not reached ${day}, so it cannot say which keys count for it` });
  if (!isFinal) return refused("future_day", `The receipt is dated ${day}, which has not begun. The game could still retire its key before then.`);
  if (!(await ifOnBoard(board.covers(key)))) return refused("key_not_registered", `The contract does not list the receipt's key for ${day}.`);
  const announcement = reading?.announcement;
  if (announcement && !holds(() => !readTerms(announcement.terms).ended)) {
    return refused("day_not_played", `The terms for ${day} end the game or cannot be read, so no seal of that day is promised.`);
  }
  return { binds: true, code: "binds", reason: `The receipt is signed by a key that the contract lists for ${day}.` };
}

/** @type {(code: string, detail: string) => FairplayError} A failure that only another node can mend. */
const lasting = (code, detail) => Object.assign(new FairplayError({ code, detail }), { transient: false });

/** @param {unknown} cause */
function asFairplayError(cause) {
  if (cause instanceof FairplayError) return cause;
  if (cause instanceof NotForBrowsers) return lasting("not_for_browsers", cause.message);
  const code = cause instanceof UnknownContract ? "unknown_contract" : "node_failed";
  return new FairplayError({ code, detail: cause instanceof Error ? cause.message : String(cause) }, { cause });
}
