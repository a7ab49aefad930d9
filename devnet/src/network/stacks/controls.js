// Control actions for the Stacks side.
import { readFileSync } from "node:fs";
import { Cl, validateStacksAddress } from "@stacks/transactions";
import { action, pick } from "../control.js";
import { Refusal } from "../http/reply.js";
import { BROADCAST_FAULTS } from "./broadcast.js";
import { PENDING_MS } from "./chain.js";
import { madeUp, parseValue, show, summary } from "./transaction.js";

/**
 * @typedef {import("./chain.js").Chain} Chain
 * @typedef {import("./node.js").StacksNode} StacksNode
 * @typedef {import("../control.js").Actions} Actions
 * @typedef {Record<string, URL>} Boards Files of contracts that can be deployed by name.
 */

const THOUSAND_STX = 1_000_000_000;

/** @param {string} address */
function checked(address) {
  if (!validateStacksAddress(address)) throw new Refusal(`"${address}" is no Stacks address`);
  return address;
}

/** @param {string} argument Hex of a serialized value, or after `=` a Clarity literal. */
function parseArgument(argument) {
  if (!String(argument).startsWith("=")) return parseValue(argument);
  try {
    return Cl.parse(argument.slice(1));
  } catch {
    throw new Refusal(`"${argument}" is no Clarity literal`);
  }
}

/** @param {import("./ledger.js").Ledger["mined"][number]} mined */
const minedSummary = ({ transaction, receipt }) => ({ ...summary(transaction), ...receipt });

/** @param {Chain} chain */
const state = ({ ledger, mempool }) => ({
  time: ledger.vm.time,
  stacks_height: ledger.vm.height,
  tenure_height: ledger.tenureHeight,
  burn_height: ledger.burnHeight,
  pending: mempool.size,
});

/** @type {(chain: Chain, boards: Boards) => Actions} Accounts and contracts. */
function ledgerControls(chain, boards) {
  /** @type {(sender: string, payload: import("./transaction.js").Transaction["payload"]) => object} */
  const mineAs = (sender, payload) =>
    minedSummary(chain.mine(madeUp(sender, chain.ledger.account(checked(sender)).nonce, payload)));

  return {
    "/stacks/state": action("", () => state(chain)),
    "/stacks/account": action("address:string", ({ address }) => ({ ...chain.ledger.account(checked(address)) })),

    "/stacks/fund": action("address:string amount:number?", ({ address, amount = THOUSAND_STX }) => {
      const { balance } = chain.ledger.account(checked(address));
      chain.ledger.apply({ kind: "fund", address, amount: Math.max(Math.trunc(amount), -balance) });
      return { ...chain.ledger.account(address) };
    }),

    "/stacks/deploy": action("sender:string board:string? source:string? name:string?", (input) => {
      const { sender, board = "full", name = "fairplay-board" } = input;
      const source = input.source ?? readFileSync(pick("board", boards, board), "utf8");
      return mineAs(sender, { kind: "deploy", name, source });
    }),

    "/stacks/call": action("sender:string contract:string function:string args:array?", (input) => {
      const { sender, contract, function: name, args = [] } = input;
      return mineAs(sender, { kind: "call", contract, name, args: args.map(parseArgument) });
    }),

    "/stacks/read": action("contract:string calls:array sender:string?", (input) => {
      const { contract, calls, sender = contract.split(".")[0] } = input;
      checked(sender);
      /** @param {{ function: string, args?: string[] }} call */
      const evaluate = ({ function: name, args = [] }) => {
        const read = chain.ledger.read(sender, contract, name, args.map(parseArgument));
        return "value" in read ? show(read.value) : { error: read.cause };
      };
      return { results: calls.map(evaluate) };
    }),

    "/stacks/transactions": action("", () => ({
      broadcast: chain.broadcasts.map(({ transaction, ...rest }) => ({ ...summary(transaction), ...rest })),
      pending: [...chain.mempool.values()].map(summary),
      mined: chain.ledger.mined.map(minedSummary),
    })),
  };
}

/** @type {(chain: Chain) => Actions} Blocks and time. */
function miningControls(chain) {
  /** @param {{ tenures?: number, burn_blocks?: number }} input */
  const advance = ({ tenures = 1, burn_blocks: burnBlocks = tenures }) => {
    chain.ledger.apply({ kind: "burn", tenures, burnBlocks });
    return state(chain);
  };

  return {
    "/stacks/mining": action("mode:string min_fee:number? ms:number?", ({ mode, min_fee, ms }) => {
      const least = pick("mode", { delayed: 0, instant: 0, manual: Infinity, min_fee }, mode);
      if (least === undefined) throw new Refusal('this mode needs "min_fee"');
      if (ms !== undefined && mode !== "delayed") throw new Refusal('"ms" goes with the mode "delayed"');
      chain.minedFrom = least;
      chain.pendingMs = mode === "delayed" ? (ms ?? PENDING_MS) : 0;
    }),

    "/stacks/mine": action("txid:string?", ({ txid }) => {
      if (txid === undefined) return { mined: chain.mineAll(() => true).map(minedSummary) };
      const transaction = pick("txid", Object.fromEntries(chain.admitted), txid.replace(/^0x/, ""));
      return { mined: [minedSummary(chain.mine(transaction))] };
    }),

    "/stacks/advance": action("tenures:number? burn_blocks:number?", advance),

    "/stacks/time": action("time:number? forward:number?", ({ time, forward = 0 }) => {
      chain.skip(time === undefined ? forward : time - chain.now);
      return state(chain);
    }),
  };
}

/** @type {(chain: Chain, nodes: Record<string, StacksNode>) => Actions} */
function faultControls(chain, nodes) {
  return {
    "/stacks/drop-mempool": action("", () => chain.mempool.clear()),

    "/stacks/abort": action("count:number?", ({ count = 1 }) => {
      chain.callsToAbort = count;
    }),

    "/stacks/broadcast-fault": action("mode:string? count:number? reason:string? reason_data:object?", (fault) => {
      if (fault.mode) pick("mode", BROADCAST_FAULTS, fault.mode);
      if ((fault.mode === "reject") !== Boolean(fault.reason)) {
        throw new Refusal('"reason" goes with the mode "reject", which needs it');
      }
      chain.broadcastFault = fault.mode ? { count: 1, ...fault } : null;
    }),

    "/stacks/fee": action("estimate:number? unavailable:string?", ({ estimate, unavailable }) => {
      chain.forcedEstimate = unavailable ?? estimate ?? null;
    }),

    "/stacks/node": action("node:string lag:number? peers:boolean? fail_reads:number?", async (input) => {
      const { node: name, lag, peers: hasPeers = false, fail_reads: readsToFail = 0 } = input;
      const chosen = name === "all" ? Object.values(nodes) : [pick("node", nodes, name)];
      const stuckAt = lag === undefined ? null : await chain.before(lag);
      for (const node of chosen) Object.assign(node, { stuckAt, hasPeers, readsToFail });
    }),

    "/stacks/foreign": action("address:string mined:boolean? fee:number?", ({ address, mined, fee }) => {
      const { nonce } = chain.ledger.account(checked(address));
      const payload = /** @type {const} */ ({ kind: "transfer", recipient: address, amount: 0 });
      const transaction = madeUp(address, nonce, payload, fee ?? THOUSAND_STX);
      chain.admit(transaction);
      return mined ? minedSummary(chain.mine(transaction)) : summary(transaction);
    }),

    "/stacks/fork": action("count:number? to_mempool:boolean?", async ({ count = 1, to_mempool }) => {
      const removed = await chain.fork(count);
      if (to_mempool) for (const transaction of removed) chain.admit(transaction);
      return { removed: removed.map(summary) };
    }),

    "/stacks/reset": action("", async () => {
      await chain.reset();
      for (const node of Object.values(nodes)) node.stuckAt = null;
    }),
  };
}

/** @type {(chain: Chain, nodes: Record<string, StacksNode>, boards: Boards) => Actions} */
export function stacksControls(chain, nodes, boards) {
  const actions = { ...ledgerControls(chain, boards), ...miningControls(chain), ...faultControls(chain, nodes) };
  /** @type {(run: (input: unknown) => unknown) => (input: unknown) => unknown} */
  const inTurn = (run) => (input) =>
    chain.turn(async () => {
      const result = await run(input);
      // Funds, a freed nonce or a new mode may have made something minable.
      chain.settle();
      return result;
    });
  return Object.fromEntries(
    Object.entries(actions).map(([path, { fields, run }]) => [path, { fields, run: inTurn(run) }]),
  );
}
