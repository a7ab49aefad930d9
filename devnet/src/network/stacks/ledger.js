// The state of one chain. It is a function of its journal, so replaying part of the journal gives
// a fork, or the view of a node that lags.
import { Cl, ClarityType } from "@stacks/transactions";
import { feePaid, show } from "./transaction.js";
import { Vm } from "./vm.js";

/**
 * @typedef {import("./transaction.js").Transaction} Transaction
 * @typedef {import("./transaction.js").Value} Value
 * @typedef {{ kind: "time", time: number } | { kind: "empty-block" }
 *   | { kind: "burn", tenures: number, burnBlocks: number }
 *   | { kind: "fund", address: string, amount: number }
 *   | { kind: "transaction", transaction: Transaction, abort: boolean }} Entry
 * @typedef {{ status: string, result: { hex: string, repr: string }, vm_error?: string }} Outcome
 * @typedef {Outcome & { block_height: number, block_time: number, burn_block_height: number }} Receipt
 */

/** A new VM is some ten minutes past its genesis, and must not start ahead of the clock. */
const HEAD_START_SECONDS = 1200;
const FORCED_ABORT = Cl.error(Cl.uint(999));

/** @type {(result: Value) => Outcome} */
const outcome = (result) => ({
  status: result.type === ClarityType.ResponseOk ? "success" : "abort_by_response",
  result: show(result),
});

export class Ledger {
  /** @type {Entry[]} */
  journal = [];
  /** @type {{ transaction: Transaction, receipt: Receipt }[]} */
  mined = [];
  /** @type {Map<string, { source: string, height: number, abi: import("@stacks/transactions").ClarityAbi }>} */
  contracts = new Map();
  tenureHeight = 1;
  burnHeight = 100;
  /** @type {Map<string, { nonce: number, balance: number }>} */
  #accounts = new Map();

  /**
   * @param {Vm} vm
   * @param {number} startTime
   */
  constructor(vm, startTime) {
    this.vm = vm;
    this.startTime = startTime;
  }

  /** @type {(startTime: number, journal?: Entry[]) => Promise<Ledger>} */
  static async replay(startTime, journal = []) {
    const ledger = new Ledger(await Vm.boot(startTime - HEAD_START_SECONDS), startTime);
    for (const entry of journal) ledger.apply(entry);
    return ledger;
  }

  /** @param {string} address */
  account(address) {
    const account = this.#accounts.get(address) ?? { nonce: 0, balance: 0 };
    this.#accounts.set(address, account);
    return account;
  }

  /** @param {Entry} entry */
  apply(entry) {
    this.journal.push(entry);
    switch (entry.kind) {
      case "time":
        return this.vm.advanceTo(entry.time);
      case "empty-block":
        return this.vm.mineEmptyBlock();
      case "transaction":
        return this.#mine(entry.transaction, entry.abort);
      case "fund":
        this.account(entry.address).balance += entry.amount;
        return;
      case "burn":
        this.tenureHeight += entry.tenures;
        this.burnHeight += entry.burnBlocks;
    }
  }

  /** @type {(transaction: Transaction, abort: boolean) => void} */
  #mine(transaction, abort) {
    const account = this.account(transaction.sender);
    account.nonce += 1;
    account.balance -= feePaid(transaction);
    const parent = this.vm.height;
    const result = abort ? outcome(FORCED_ABORT) : this.#attempt(transaction);
    if (this.vm.height === parent) this.vm.mineEmptyBlock();
    const receipt = {
      ...result,
      block_height: this.vm.height,
      block_time: this.vm.time,
      burn_block_height: this.burnHeight,
    };
    this.mined.push({ transaction, receipt });
  }

  /** @type {(transaction: Transaction) => Outcome} */
  #attempt(transaction) {
    try {
      return outcome(this.#execute(transaction));
    } catch (error) {
      if (typeof error !== "string") throw error;
      return { ...outcome(Cl.error(Cl.none())), vm_error: error };
    }
  }

  /** @type {(transaction: Transaction) => Value} */
  #execute({ sender, payload }) {
    if (payload.kind === "call") {
      return this.vm.call(sender, payload.contract, payload.name, payload.args);
    }
    if (payload.kind === "deploy") {
      const id = `${sender}.${payload.name}`;
      if (this.contracts.has(id)) return Cl.error(Cl.none());
      const abi = this.vm.deploy(sender, payload);
      this.contracts.set(id, { source: payload.source, height: this.vm.height, abi });
    } else {
      if (this.account(sender).balance < payload.amount) return Cl.error(Cl.uint(1));
      this.account(sender).balance -= payload.amount;
      this.account(payload.recipient).balance += payload.amount;
    }
    return Cl.ok(Cl.bool(true));
  }

  /**
   * Evaluates a function as a node's call-read does.
   * @type {(sender: string, contract: string, name: string, args: Value[]) => { value: Value } | { cause: string }}
   */
  read(sender, contract, name, args) {
    const abi = this.contracts.get(contract)?.abi;
    if (!abi) return { cause: `RuntimeCheck(NoSuchContract("${contract}"))` };
    const access = abi.functions.find((definition) => definition.name === name)?.access;
    try {
      if (access === "read_only") return { value: this.vm.read(sender, contract, name, args) };
      if (access === "private") return { cause: `RuntimeCheck(NoSuchPublicFunction("${contract}", "${name}"))` };
      if (access !== "public") return { cause: `RuntimeCheck(UndefinedFunction("${name}"))` };
      const value = this.vm.dryRun(sender, contract, name, args);
      return value.type === ClarityType.ResponseOk ? { cause: "NotReadOnly" } : { value };
    } catch (error) {
      if (typeof error !== "string") throw error;
      return { cause: /RuntimeCheck\(.*/.exec(error)?.[0] ?? error };
    }
  }
}
