import { Backlog } from "./backlog.js";
import { isBadRequest } from "./batch.js";
import { FairplayError } from "./error.js";
import { Lane } from "./lane.js";
import { OutboxReader } from "./outbox-reader.js";
import { Hold, growingDelay, retryDelay, unlessAborted } from "./retry.js";
import { SetAside } from "./set-aside.js";

/** @import { FairplayClient } from "./client.js" */
/** @import { Accepted } from "./records.js" */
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

/**
 * A request that has ended. It has `results`, or else it failed as a whole with `error`.
 * @typedef {object} Reply
 * @property {Lane} lane
 * @property {OutboxEntry[]} batch
 * @property {boolean} wasSlow
 * @property {number} answersBefore How many requests had been answered when this one left.
 * @property {(Accepted | FairplayError)[]} [results]
 * @property {unknown} [error]
 */

// A request that the daemon sits on leaves room for the runs after it.
const FRESH = { mostRequests: 3 };
// The rest gathers many runs' retries into few requests.
const QUICK_RETRIES = { mostRequests: 1, restAfter: () => 1000 };
// The daemon replays one failed run at a time, so a second request would only be turned away. When the
// engine is down every run fails by itself, and the growing rest backs them off as a whole.
const SLOW_RETRIES = { mostRequests: 1, restAfter: (/** @type {number} */ failures) => growingDelay(failures, 1) };

/**
 * Whether a request may have failed for what was in it, and not because the daemon is away.
 * @param {Reply} reply
 */
const mayBeTheRuns = ({ error, wasSlow }) =>
  isBadRequest(error) || (error instanceof FairplayError && (error.status ? [403, 408, 500, 504].includes(error.status) : wasSlow));

/** Delivers an outbox to the daemon, in batches, until every run is accepted or refused for good. */
export class RunSender {
  #client;
  #options;
  #closing = new AbortController();
  /** Counts the events that may have made a run ready, so that none is missed during a round. */
  #changes = 0;
  #onChange = () => {};
  #wake = () => {
    this.#changes++;
    this.#onChange();
  };
  #backlog = new Backlog();
  #reader;
  #setAside = new SetAside(this.#backlog, () => this.#changed());
  #fresh = new Lane(this.#backlog, this.#wake, FRESH);
  #quickRetries = new Lane(this.#setAside.quick, this.#wake, QUICK_RETRIES);
  #slowRetries = new Lane(this.#setAside.slow, this.#wake, SLOW_RETRIES);
  #lanes = [this.#fresh, this.#quickRetries, this.#slowRetries];
  /** @type {Set<Promise<void>>} */
  #requests = new Set();
  /** @type {Reply[]} */
  #replies = [];
  #answers = 0;
  #outage = new Hold(this.#wake);
  #failures = 0;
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
    this.#reader = new OutboxReader(options.outbox, this.#backlog, this.#wake);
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
   * Resolves once the outbox is empty. Rejects if the sender is closed first. An abort ends the wait, and not the sending.
   * @param {{signal?: AbortSignal}} [options]
   * @returns {Promise<void>}
   */
  flush({ signal } = {}) {
    /** @type {Promise<void>} */
    const flushed = new Promise((resolve, reject) => {
      this.#closing.signal.throwIfAborted();
      this.#flushes.push({ resolve, reject });
      this.#changed();
    });
    return unlessAborted(flushed, signal);
  }

  /** Stops sending. Runs without an answer stay in the outbox. */
  async close() {
    this.#closing.abort(new Error("the sender is closed"));
    this.#changed();
    await this.#working;
    for (const each of [this.#reader, this.#setAside, ...this.#lanes]) each.close();
    this.#outage.lift();
    for (const { reject } of this.#flushes.splice(0)) reject(this.#closing.signal.reason);
  }

  #changed() {
    this.#reader.expire();
    this.#wake();
  }

  /** Only requests overlap. The callbacks, and the listing and removal of runs, all take turns in this loop. */
  async #work() {
    while (!this.#closing.signal.aborted) {
      const changes = this.#changes;
      await this.#settleReplies();
      if (!this.#outage.isOn) await this.#round().catch((error) => this.#backOff(error));
      if (changes === this.#changes) await new Promise((resolve) => (this.#onChange = () => resolve(undefined)));
    }
    await Promise.all(this.#requests);
    await this.#settleReplies();
  }

  async #round() {
    if (this.#closing.signal.aborted) return;
    await this.#reader.catchUp();
    if (this.#reader.isEmpty) for (const { resolve } of this.#flushes.splice(0)) resolve();
    this.#setAside.review();
    // A reply that came meanwhile may tell of an outage, and has already asked for another round.
    if (!this.#replies.length) for (const lane of this.#lanes) this.#send(lane);
  }

  /** @param {Lane} lane */
  #send(lane) {
    const begun = lane.begin();
    if (!begun) return;
    const { batch, end } = begun;
    const answersBefore = this.#answers;
    const request = this.#post(batch).then((outcome) => {
      this.#requests.delete(request);
      this.#replies.push({ lane, batch, answersBefore, wasSlow: end(), ...outcome });
      this.#wake();
    });
    this.#requests.add(request);
  }

  /** @param {OutboxEntry[]} batch */
  async #post(batch) {
    try {
      return { results: await this.#client.postRuns(batch.map(({ run }) => run), { signal: this.#closing.signal }) };
    } catch (error) {
      return batch.length === 1 && isBadRequest(error) && error.code ? { results: [error] } : { error };
    }
  }

  async #settleReplies() {
    for (const reply of this.#replies.splice(0)) {
      reply.lane.settle(reply.batch.length, reply.results !== undefined);
      if (reply.results) await this.#settleAnswer(reply, reply.results);
      else if (!this.#closing.signal.aborted) this.#settleFailure(reply);
    }
  }

  /**
   * @param {Reply} reply
   * @param {(Accepted | FairplayError)[]} results
   */
  async #settleAnswer({ lane, batch }, results) {
    this.#answers++;
    const done = [];
    for (const [i, entry] of batch.entries()) {
      try {
        await this.#announce(entry.run, results[i]);
        this.#setAside.forget(entry);
        done.push(entry);
      } catch (error) {
        this.#report(error);
        this.#setAside.add(entry, error, error instanceof FairplayError && error.code === "engine_unavailable");
      }
    }
    lane.pace(done.length > 0);
    try {
      // A crash before this leaves the runs in the outbox, to be sent and announced again.
      if (done.length) await this.#options.outbox.remove(done.map(({ id }) => id));
      for (const entry of done) this.#backlog.finish(entry);
      this.#failures = 0;
    } catch (error) {
      for (const entry of done) this.#backlog.putBack(entry);
      this.#reader.expire();
      this.#backOff(error);
    }
  }

  /** @param {Reply} reply */
  #settleFailure(reply) {
    const { lane, batch, error } = reply;
    const isRetry = lane !== this.#fresh;
    const isSuspect = mayBeTheRuns(reply);
    for (const entry of batch) {
      if (isRetry || (isSuspect && batch.length === 1)) this.#setAside.add(entry, error, isSuspect || lane === this.#slowRetries);
      else this.#backlog.putBack(entry);
    }
    lane.pace(false);
    // A bad request is no outage, and its halves will single out the cause.
    if (isBadRequest(error) && batch.length > 1) return;
    // Nobody else waits for runs that are known to fail, or if the daemon has answered others meanwhile.
    if (isSuspect && (isRetry || this.#answers > reply.answersBefore)) this.#report(error);
    else this.#backOff(error);
  }

  /**
   * Holds back every request. Those that were out together count as one failure.
   * @param {unknown} error
   */
  #backOff(error) {
    this.#report(error);
    const retryAfter = error instanceof FairplayError ? error.retryAfter : undefined;
    if (!this.#outage.isOn) this.#outage.add(retryDelay(++this.#failures, retryAfter));
    else if (retryAfter) this.#outage.add(retryDelay(this.#failures, retryAfter));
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
