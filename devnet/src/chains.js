// Both chains, on a clock that can be moved on.
import { unixNow } from "./network/clock.js";
import { startNetwork } from "./network/index.js";

const BLOCK_SECONDS = 600;
/** An anchor's evidence reaches back before midnight, so Bitcoin begins the evening before. */
const HISTORY_SECONDS = 6 * 3600;
/** The daemon's default. */
const CONFIRMATIONS = 2;

export class Chains {
  #actions;
  /** Seconds from the real time to the devnet's. */
  offset;

  /**
   * @param {Awaited<ReturnType<typeof startNetwork>>} network
   * @param {number} offset
   */
  constructor({ facts, actions }, offset) {
    this.#actions = actions;
    this.offset = offset;
    this.node = facts.stacks[0];
    this.esplora = facts.esplora[0];
  }

  /**
   * The clock starts at `time`. Bitcoin already has the anchor of the day that begins at `midnight`, and
   * its blocks depend on that date alone.
   * @param {number} time
   * @param {number} midnight
   */
  static async start(time, midnight) {
    const offset = time - unixNow();
    const network = await startNetwork({
      bitcoin: { esploraCount: 1, cors: true, password: "devnet", genesisTime: midnight - HISTORY_SECONDS },
      stacks: { nodeCount: 1, network: "testnet", txindex: true, hiro: true, time },
    });
    const chains = new Chains(network, offset);
    chains.#do("/bitcoin/mine", { until: midnight - 1 });
    chains.#do("/bitcoin/mine", { times: Array.from({ length: CONFIRMATIONS }, (_, i) => midnight + i) });
    return chains;
  }

  get now() {
    return unixNow() + this.offset;
  }

  /** @param {string} address */
  async fund(address) {
    await this.#do("/stacks/fund", { address });
    await this.#do("/stacks/mining", { mode: "instant" });
  }

  /**
   * Moves the clock on, never back. Bitcoin gains a block for every ten minutes before `time`, and none at it.
   * @param {number} time
   */
  async skipTo(time) {
    if (time <= this.now) return;
    this.offset = time - unixNow();
    this.#do("/bitcoin/mine", { until: time - 1, every: BLOCK_SECONDS });
    await this.#do("/stacks/time", { time });
  }

  /** One Bitcoin block, and the Stacks tenure that it starts. */
  async mine() {
    this.#do("/bitcoin/mine", { time: Math.max(this.now, this.#do("/bitcoin/tip").time + 1) });
    await this.#do("/stacks/advance");
  }

  /** Mines a block now, and those that confirm it. */
  async mineConfirmed() {
    for (let i = 0; i < CONFIRMATIONS; i++) await this.mine();
  }

  /** @type {(action: string, fields?: object) => any} */
  #do(action, fields = {}) {
    return this.#actions[action].run(fields);
  }
}
