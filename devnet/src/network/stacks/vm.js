// The Clarity VM. What it refuses, it throws as a string.
import { Cl, ClarityType } from "@stacks/transactions";
import { TWIN_PREFIX, withTwins } from "./dry-run.js";

/** @typedef {import("@stacks/transactions").ClarityValue} Value */

const STACKS_BLOCK_SECONDS = 10;
const BURN_BLOCK_SECONDS = 600;
const NEWEST_CLARITY = 6;

/**
 * The simnet dates its genesis by `new Date()`, so that is how to choose the time.
 * @type {(time: number, start: () => Promise<void>) => Promise<void>}
 */
async function pretendingItIs(time, start) {
  const RealDate = Date;
  globalThis.Date = new Proxy(RealDate, {
    construct: (_, args) => Reflect.construct(RealDate, args.length > 0 ? args : [time * 1000]),
  });
  try {
    await start();
  } finally {
    globalThis.Date = RealDate;
  }
}

export class Vm {
  #simnet;

  /** @param {import("@stacks/clarinet-sdk").Simnet} simnet */
  constructor(simnet) {
    this.#simnet = simnet;
  }

  /** @param {number} genesisTime */
  static async boot(genesisTime) {
    const { getSDK } = await import("@stacks/clarinet-sdk");
    const simnet = await getSDK();
    await pretendingItIs(genesisTime, () => simnet.initEmptySession(null));
    simnet.setEpoch("4.0");
    return new Vm(simnet);
  }

  get height() {
    return this.#simnet.stacksBlockHeight;
  }

  get time() {
    return Number(this.#simnet.getBlockTime());
  }

  /**
   * Block time moves only with blocks, so this mines empty ones until it reaches `time`.
   * @param {number} time
   */
  advanceTo(time) {
    const burnBlocks = Math.floor((time - this.time) / BURN_BLOCK_SECONDS) - 1;
    if (burnBlocks > 0) this.#simnet.mineEmptyBurnBlocks(burnBlocks);
    const blocks = Math.ceil((time - this.time) / STACKS_BLOCK_SECONDS);
    if (blocks > 0) this.#simnet.mineEmptyStacksBlocks(blocks);
  }

  mineEmptyBlock() {
    this.#simnet.mineEmptyStacksBlock();
  }

  /**
   * Mines a block that deploys a contract, and gives the contract's interface.
   * @param {string} sender
   * @param {{ name: string, source: string, version?: number }} contract
   * @returns {import("@stacks/transactions").ClarityAbi}
   */
  deploy(sender, { name, source, version = NEWEST_CLARITY }) {
    this.#simnet.deployContract(name, withTwins(source), { clarityVersion: version }, sender);
    const abi = /** @type {any} */ (this.#simnet.getContractsInterfaces().get(`${sender}.${name}`));
    /** @param {{ name: string }} definition */
    const isOriginal = (definition) => !definition.name.startsWith(TWIN_PREFIX);
    return { ...abi, functions: abi.functions.filter(isOriginal) };
  }

  /** @type {(sender: string, contract: string, name: string, args: Value[]) => Value} Mines a block. */
  call(sender, contract, name, args) {
    return this.#simnet.callPublicFn(contract, name, args, sender).result;
  }

  /** @type {Vm["call"]} */
  read(sender, contract, name, args) {
    return this.#simnet.callReadOnlyFn(contract, name, args, sender).result;
  }

  /** @type {Vm["call"]} What a public function would return. Mines and changes nothing. */
  dryRun(sender, contract, name, args) {
    this.#simnet.executeCommand(`::set_tx_sender ${sender}`);
    const literals = args.map((value) => Cl.prettyPrint(value)).join(" ");
    const { result } = this.#simnet.execute(
      `(contract-call? '${contract} ${TWIN_PREFIX}${name} ${literals})`,
    );
    if (result.type !== ClarityType.ResponseErr) throw new Error("a dry run was not undone");
    return result.value;
  }

  /** @type {(contract: string, name: string) => Value} */
  dataVar(contract, name) {
    return this.#simnet.getDataVar(contract, name);
  }

  /** @type {(contract: string, map: string, key: Value) => Value} */
  mapEntry(contract, map, key) {
    try {
      return this.#simnet.getMapEntry(contract, map, key);
    } catch (error) {
      if (typeof error === "string") return Cl.none();
      throw error;
    }
  }
}
