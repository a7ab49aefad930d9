// The passing of days: a first one with announced terms, and midnight on request.
import { setTimeout as sleep } from "node:timers/promises";
import { Chains } from "./chains.js";
import { unixNow } from "./network/clock.js";
import { Refusal } from "./network/http/reply.js";

/** @import { Installation } from "./installation.js" */

const HOUR = 3600;
const DAY = 24 * HOUR;
/** When the daemon's default schedule closes a day, and how long it lets a closing time's last runs take. */
const SCHEDULE_SECONDS = 600;
const LAST_RUNS_SECONDS = 60;
const PATIENCE_MS = 120_000;

/** How far `end` may go: the next day has no seed, it has one, or the day that ended is on chain. */
export const STAGES = { pending: 0, open: 1, sealed: 2 };

/** @param {number} time */
const dayOf = (time) => new Date(time * 1000).toISOString().slice(0, 10);
/** @param {string} day */
const startOf = (day) => Date.parse(day) / 1000;

export class Days {
  #installation;
  #url;
  /** @type {{day: string, stage: number} | undefined} The latest day that `end` was called for, and how far it got. */
  #ending;

  /**
   * @param {Chains} chains
   * @param {Installation} installation
   * @param {string} url The daemon's.
   */
  constructor(chains, installation, url) {
    this.chains = chains;
    this.#installation = installation;
    this.#url = url;
  }

  /**
   * Deploys the board as at noon of the day before, which is in time for the first day's terms.
   * @param {Installation} installation
   * @param {string} url
   * @param {string} [firstDay] The default is today.
   */
  static async begin(installation, url, firstDay) {
    const midnight = startOf(firstDay ?? dayOf(unixNow()));
    const chains = await Chains.start(midnight - 12 * HOUR, midnight);
    const days = new Days(chains, installation, url);
    installation.configure({ url, firstDay: dayOf(midnight), node: chains.node, esplora: chains.esplora });
    installation.setClock(chains.offset);
    const { address, contract } = await installation.run("init");
    await chains.fund(address);
    await installation.run("deploy");
    // With an hour to spare, no day ends by itself under a test.
    await days.#skipTo(firstDay ? midnight + 12 * HOUR : Math.min(unixNow(), midnight + 23 * HOUR));
    return { days, contract };
  }

  get lastEnded() {
    return this.#ending?.day;
  }

  /** A day without a seed stays so until `end` is called again. */
  get isBitcoinPaused() {
    return this.#ending?.stage === STAGES.pending;
  }

  async awaitSeed() {
    if (!this.isBitcoinPaused) await this.#await(dayOf(this.chains.now), "get its seed", (record) => record.seed !== undefined);
  }

  /** @param {number} stage One of `STAGES`. */
  async end(stage) {
    if (!this.#installation.isDaemonUp) throw this.#daemonDown();
    if (!this.#ending || this.#ending.stage === STAGES.sealed) {
      // A day that began by itself may still lack its block, and must not be left behind without one.
      await this.awaitSeed();
      const day = dayOf(this.chains.now);
      await this.#skipTo(startOf(day) + DAY);
      this.#ending = { day, stage: STAGES.pending };
    }
    const ending = this.#ending;
    if (stage < ending.stage) throw new Refusal(`the day after ${ending.day} is open already`, 409);
    if (stage === STAGES.pending) return this.#record(ending.day);

    if (ending.stage === STAGES.pending) await this.chains.mineConfirmed();
    ending.stage = STAGES.open;
    await this.awaitSeed();
    const record = await this.#record(ending.day);
    if (stage === STAGES.open) return record;

    await this.#skipTo(Math.max(startOf(ending.day) + DAY + SCHEDULE_SECONDS, (record.closes_at ?? 0) + LAST_RUNS_SECONDS));
    // A closing time may be days away, and the day that has begun by then needs its block too.
    await this.chains.mineConfirmed();
    await this.awaitSeed();
    const sealed = await this.#await(ending.day, "be sealed", ({ sealed_at }) => sealed_at !== undefined);
    ending.stage = STAGES.sealed;
    return sealed;
  }

  /** @param {number} time The chains go first, so that the daemon never finds them behind. */
  async #skipTo(time) {
    await this.chains.skipTo(time);
    this.#installation.setClock(this.chains.offset);
  }

  /** @type {(day: string) => Promise<any>} */
  async #record(day) {
    try {
      return await (await fetch(`${this.#url}/v1/days/${day}`, { signal: AbortSignal.timeout(PATIENCE_MS) })).json();
    } catch {
      throw this.#daemonDown();
    }
  }

  /** @type {(day: string, what: string, isThere: (record: any) => boolean) => Promise<any>} */
  async #await(day, what, isThere) {
    for (const deadline = performance.now() + PATIENCE_MS; ; await sleep(25)) {
      const record = await this.#record(day);
      if (isThere(record)) return record;
      if (record.hold || performance.now() > deadline) {
        throw new Refusal(`gave up waiting for ${day} to ${what}: ${record.problem ?? record.waiting ?? `it is ${record.status}`}`, 504);
      }
    }
  }

  #daemonDown() {
    return new Refusal(`the daemon is not running, so start it first. Its log ends:\n${this.#installation.log.trim()}`, 409);
  }
}
