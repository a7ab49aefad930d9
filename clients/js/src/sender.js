import { MOST_BYTES, MOST_RUNS, bytesInBatch, isBadRequest } from "./batch.js";
import { FairplayError } from "./error.js";
import { pause, retryDelay } from "./retry.js";

/** @import { Accepted, FairplayClient } from "./client.js" */
/** @import { Outbox, OutboxEntry } from "./outbox.js" */
/** @import { BareRun, Run } from "./run.js" */

/**
 * A run leaves the outbox only after its callback has finished. So after a crash, or if the callback
 * throws, it is called again for the same run.
 * @typedef {object} SenderOptions
 * @property {Outbox} outbox
 * @property {(run: Run | BareRun, error: FairplayError) => unknown} onRefused The daemon will never take this run.
 * @property {(run: Run | BareRun, reply: Accepted) => unknown} [onAccepted]
 * @property {(error: unknown) => void} [onError] A failure after which it will try again. The default logs a warning.
 */

/** Delivers an outbox to the daemon, in batches, until every run is accepted or refused for good. */
export class RunSender {
  #client;
  #options;
  #closing = new AbortController();
  /** Counts the events that may have made a run ready, so that none is missed during a round. */
  #changes = 0;
  #onChange = () => {};
  #batchSize = MOST_RUNS;
  /** @type {Map<string, {failures: number, timer?: ReturnType<typeof setTimeout>}>} */
  #postponed = new Map();
  /** @type {{resolve: () => void, reject: (error: Error) => void}[]} */
  #flushes = [];
  #working;

  /**
   * Starts at once, with whatever the outbox already holds.
   * @param {FairplayClient} client
   * @param {SenderOptions} options
   */
  constructor(client, options) {
    if (!options?.outbox || typeof options.onRefused !== "function") {
      throw new TypeError("a RunSender needs an outbox and an onRefused function");
    }
    this.#client = client;
    this.#options = options;
    this.#working = this.#work();
  }

  /**
   * Resolves once the run is in the outbox, whether or not the daemon is there.
   * @param {Run | BareRun} run
   */
  async submit(run) {
    this.#closing.signal.throwIfAborted();
    if (typeof run !== "object" || run === null) throw new TypeError("a run must be an object");
    // A copy, so that the caller may reuse the object, and one that is known to be JSON.
    await this.#options.outbox.add(JSON.parse(JSON.stringify(run)));
    this.#changed();
  }

  /**
   * Resolves once the outbox is empty. Rejects if the sender is closed first.
   * @returns {Promise<void>}
   */
  flush() {
    return new Promise((resolve, reject) => {
      this.#closing.signal.throwIfAborted();
      this.#flushes.push({ resolve, reject });
      this.#changed();
    });
  }

  /** Stops sending. Runs without an answer stay in the outbox. */
  async close() {
    this.#closing.abort(new Error("the sender is closed"));
    this.#changed();
    await this.#working;
    for (const { timer } of this.#postponed.values()) clearTimeout(timer);
    for (const { reject } of this.#flushes.splice(0)) reject(this.#closing.signal.reason);
  }

  #changed() {
    this.#changes++;
    this.#onChange();
  }

  async #work() {
    const { signal } = this.#closing;
    let failures = 0;
    while (!signal.aborted) {
      try {
        await this.#round();
        failures = 0;
      } catch (error) {
        if (!signal.aborted) this.#report(error);
        await pause(retryDelay(++failures, error instanceof FairplayError ? error.retryAfter : undefined), signal);
      }
    }
  }

  async #round() {
    const changes = this.#changes;
    const { batch, empty } = await this.#nextBatch();
    if (batch.length) return this.#deliver(batch);
    if (changes !== this.#changes) return;
    if (empty) for (const { resolve } of this.#flushes.splice(0)) resolve();
    await new Promise((resolve) => (this.#onChange = () => resolve(undefined)));
  }

  async #nextBatch() {
    /** @type {OutboxEntry[]} */
    const batch = [];
    const players = new Set();
    let bytes = 0;
    let empty = true;
    for await (const entry of this.#options.outbox.entries()) {
      empty = false;
      // A player's runs go one at a time, so that a retry never lets a later one count as their first.
      const player = entry.run.player && `${entry.run.day}|${entry.run.player}`;
      if (players.has(player)) continue;
      if (player) players.add(player);
      if (this.#postponed.get(entry.id)?.timer) continue;
      bytes += bytesInBatch(entry.run);
      if (batch.length && bytes > MOST_BYTES) break;
      if (batch.push(entry) >= this.#batchSize) break;
    }
    return { batch, empty };
  }

  /** @param {OutboxEntry[]} batch */
  async #deliver(batch) {
    const runs = batch.map(({ run }) => run);
    let results;
    try {
      results = await this.#client.postRuns(runs, { signal: this.#closing.signal });
      this.#batchSize = Math.min(2 * this.#batchSize, MOST_RUNS);
    } catch (error) {
      // Smaller batches single out a bad run, and fit through a proxy's size limit or time-out.
      this.#batchSize = Math.min(this.#batchSize, Math.ceil(batch.length / 2));
      if (!isBadRequest(error)) throw error;
      if (batch.length > 1) return;
      results = [error];
    }

    const answered = [];
    for (const [i, entry] of batch.entries()) {
      try {
        await this.#announce(entry.run, results[i]);
        this.#postponed.delete(entry.id);
        answered.push(entry.id);
      } catch (error) {
        this.#postpone(entry.id, error);
      }
    }
    // A crash before this leaves the runs in the outbox, to be sent and announced again.
    if (answered.length) await this.#options.outbox.remove(answered);
  }

  /**
   * Throws unless the run is done with. Only the daemon can refuse a run, never a proxy in front of it.
   * @param {Run | BareRun} run
   * @param {Accepted | FairplayError} result
   */
  async #announce(run, result) {
    if (!(result instanceof FairplayError)) await this.#options.onAccepted?.(run, result);
    else if (result.code && !result.transient) await this.#options.onRefused(run, result);
    else throw result;
  }

  /**
   * Sets one run aside while the others go on.
   * @param {string} id
   * @param {unknown} error
   */
  #postpone(id, error) {
    this.#report(error);
    const failures = (this.#postponed.get(id)?.failures ?? 0) + 1;
    const resume = () => {
      this.#postponed.set(id, { failures });
      this.#changed();
    };
    const delay = retryDelay(failures, error instanceof FairplayError ? error.retryAfter : undefined);
    this.#postponed.set(id, { failures, timer: setTimeout(resume, delay) });
  }

  /** @param {unknown} error */
  #report(error) {
    try {
      if (this.#options.onError) return this.#options.onError(error);
    } catch {
      // A broken logger must not stop delivery.
    }
    console.warn(`fairplay-client will try again: ${error}`);
  }
}
