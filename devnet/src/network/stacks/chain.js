// The Stacks chain that all nodes share: its clock, mempool and miner.
import { unixNow } from "../clock.js";
import { Refusal } from "../http/reply.js";
import { findRejection } from "./admission.js";
import { Ledger } from "./ledger.js";
import { NETWORKS, feePaid } from "./transaction.js";

/**
 * @typedef {import("./transaction.js").Transaction} Transaction
 * @typedef {import("./admission.js").Rejection} Rejection
 * @typedef {{ mode: string, count: number, reason?: string, reason_data?: object }} BroadcastFault
 */

/** Long enough for a client to act while its transaction is pending, as it must on a real chain. */
export const PENDING_MS = 300;

/** @type {(transaction: Transaction) => string} */
const slot = ({ sender, nonce }) => `${sender}/${nonce}`;

export class Chain {
  /** @type {Map<string, Transaction>} By sender and nonce. */
  mempool = new Map();
  /** @type {Map<string, Transaction>} All that ever entered the mempool, by txid. */
  admitted = new Map();
  /** @type {{ transaction: Transaction, node: string, outcome: string }[]} */
  broadcasts = [];
  /** @type {BroadcastFault | null} */
  broadcastFault = null;
  /** @type {Map<string, Ledger["mined"][number]>} All that a fork has undone, by txid. */
  undone = new Map();
  /** @type {number | string | null} A fee, or a reason to give none, in place of the nodes' own estimate. */
  forcedEstimate = null;
  /** The least fee that is mined without being asked for. */
  minedFrom = 0;
  /** How long a transaction waits in the mempool before it is mined without being asked for. */
  pendingMs = PENDING_MS;
  callsToAbort = 0;
  /** @type {WeakSet<Transaction>} Those that have not yet waited that long. */
  #fresh = new WeakSet();
  #clockOffset;
  /** @type {Ledger | undefined} */
  #ledger;
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve();

  /**
   * @param {"mainnet" | "testnet"} network
   * @param {number} [time]
   */
  constructor(network, time) {
    this.network = NETWORKS[network];
    this.#clockOffset = time === undefined ? 0 : time - unixNow();
  }

  get now() {
    return unixNow() + this.#clockOffset;
  }

  get ledger() {
    if (!this.#ledger) throw new Error("the ledger was used outside a turn");
    return this.#ledger;
  }

  /**
   * Runs one job at a time, with block time caught up to the clock. The first turn boots the VM,
   * so a test of Bitcoin alone never pays for it.
   * @template T
   * @param {() => T | Promise<T>} job
   */
  turn(job) {
    const result = this.#queue.then(async () => {
      this.#ledger ??= await Ledger.replay(this.now);
      this.#catchUp();
      return job();
    });
    this.#queue = result.catch(() => {});
    return result;
  }

  #catchUp() {
    if (this.ledger.vm.time < this.now) this.ledger.apply({ kind: "time", time: this.now });
  }

  /** @param {number} seconds */
  skip(seconds) {
    this.#clockOffset += Math.max(0, seconds);
    this.#catchUp();
  }

  /**
   * @param {import("./admission.js").Decoded} decoded
   * @param {Ledger} view The state of the node that was asked.
   * @returns {Rejection | undefined}
   */
  judge(decoded, view) {
    const { transaction } = decoded;
    const rival = this.mempool.get(slot(transaction));
    if (rival?.txid === transaction.txid) return undefined;
    // A node answers bytes that it has already mined like any other duplicate, and not with BadNonce.
    if (view.mined.some((it) => it.transaction.txid === transaction.txid)) return undefined;
    const outbid = rival && rival.fee >= transaction.fee;
    return (
      findRejection(decoded, view, this.network) ??
      (outbid ? { reason: "ConflictingNonceInMempool" } : undefined)
    );
  }

  /** @param {Transaction} transaction */
  admit(transaction) {
    this.admitted.set(transaction.txid, transaction);
    // A lagging node may pass on a transaction whose nonce is spent.
    if (transaction.nonce < this.ledger.account(transaction.sender).nonce) return;
    // A client that keeps resending the same bytes must not keep them from being mined.
    if (this.mempool.get(slot(transaction))?.txid === transaction.txid) return;
    this.mempool.set(slot(transaction), transaction);
    if (this.pendingMs > 0) this.#holdBack(transaction);
  }

  /** @param {Transaction} transaction */
  #holdBack(transaction) {
    this.#fresh.add(transaction);
    const release = () => {
      this.#fresh.delete(transaction);
      this.settle();
    };
    setTimeout(() => this.turn(release), this.pendingMs);
  }

  /** @param {Transaction} transaction */
  #isMinable(transaction) {
    const { nonce, balance } = this.ledger.account(transaction.sender);
    return transaction.nonce === nonce && feePaid(transaction) <= balance;
  }

  /** @param {Transaction} transaction */
  mine(transaction) {
    if (!this.#isMinable(transaction)) {
      throw new Refusal(`${transaction.txid} does not have the next nonce, or cannot pay its fee`);
    }
    const { origin, payload } = transaction;
    const abort = this.callsToAbort > 0 && origin === "broadcast" && payload.kind === "call";
    if (abort) this.callsToAbort -= 1;
    this.mempool.delete(slot(transaction));
    this.ledger.apply({ kind: "transaction", transaction, abort });
    return this.ledger.mined[this.ledger.mined.length - 1];
  }

  /** @param {(transaction: Transaction) => boolean} wanted */
  mineAll(wanted) {
    const mined = [];
    for (;;) {
      const next = [...this.mempool.values()].find((it) => wanted(it) && this.#isMinable(it));
      if (!next) return mined;
      mined.push(this.mine(next));
    }
  }

  /** Mines what the mining mode allows. A made-up pending transaction waits to be asked for. */
  settle() {
    /** @param {Transaction} transaction */
    const isDue = (transaction) => this.pendingMs === 0 || !this.#fresh.has(transaction);
    this.mineAll((it) => it.origin === "broadcast" && it.fee >= this.minedFrom && isDue(it));
  }

  /** @param {number} count Where in the journal the last `count` transactions begin. */
  #startOfLast(count) {
    const { journal, mined } = this.ledger;
    if (count === 0) return journal.length;
    const first = mined[mined.length - count];
    if (!first) throw new Refusal(`${mined.length} transactions are mined, not ${count}`);
    return journal.findIndex((it) => it.kind === "transaction" && it.transaction === first.transaction);
  }

  /** @param {number} count A copy of the chain as it was before the last `count` transactions. */
  before(count) {
    const { startTime, journal } = this.ledger;
    return Ledger.replay(startTime, journal.slice(0, this.#startOfLast(count)));
  }

  /** @param {number} count Puts empty blocks in place of the last transactions, and gives those. */
  async fork(count) {
    const { startTime, journal, mined } = this.ledger;
    const start = this.#startOfLast(count);
    this.#ledger = await Ledger.replay(
      startTime,
      journal.map((it, i) => (i >= start && it.kind === "transaction" ? { kind: "empty-block" } : it)),
    );
    const removed = mined.slice(mined.length - count);
    for (const it of removed) this.undone.set(it.transaction.txid, it);
    return removed.map(({ transaction }) => transaction);
  }

  async reset() {
    this.#ledger = await Ledger.replay(this.now);
    this.mempool.clear();
    this.admitted.clear();
    this.undone.clear();
    this.#catchUp();
  }
}
