import { MOST_BYTES, MOST_RUNS, bytesInBatch } from "./batch.js";
import { Hold } from "./retry.js";

/** @import { OutboxEntry } from "./outbox.js" */

/** @typedef {{readonly next: OutboxEntry | undefined, take: (entry: OutboxEntry) => void}} Source */

// While replies are prompt, waiting for them fills the batches and keeps the runs in their order.
const PATIENCE_MS = 100;
// A time-out wastes far more than a small batch does, so batches grow more slowly than they shrink.
const GROWTH = 1.125;

/** Decides when one kind of run gets its next request, and how many runs go in it. */
export class Lane {
  #source;
  #mostRequests;
  #restAfter;
  #hold;
  #failures = 0;
  #requests = 0;
  #batchSize = MOST_RUNS;

  /**
   * @param {Source} source
   * @param {() => void} wake Called when a request that was held back may go.
   * @param {object} limits
   * @param {number} limits.mostRequests How many may be out at once.
   * @param {(failures: number) => number} [limits.restAfter] Milliseconds, after so many requests in a row got no run through.
   */
  constructor(source, wake, { mostRequests, restAfter }) {
    this.#source = source;
    this.#mostRequests = mostRequests;
    this.#restAfter = restAfter;
    this.#hold = new Hold(wake);
  }

  /** Gives a batch if one may go now. Its `end` must be called, and says whether the reply was slow. */
  begin() {
    if (this.#hold.isOn || this.#requests === this.#mostRequests || !this.#source.next) return undefined;
    /** @type {OutboxEntry[]} */
    const batch = [];
    let bytes = 0;
    for (let entry; batch.length < this.#batchSize && (entry = this.#source.next); ) {
      bytes += bytesInBatch(entry.run);
      if (batch.length && bytes > MOST_BYTES) break;
      this.#source.take(entry);
      batch.push(entry);
    }
    this.#requests++;
    const cancel = this.#hold.add(PATIENCE_MS);
    return { batch, end: () => !cancel() };
  }

  /**
   * Frees a request's place, and fits later batches to how it went.
   * @param {number} size
   * @param {boolean} wasAnswered
   */
  settle(size, wasAnswered) {
    this.#requests--;
    // Smaller batches single out a bad run, fit through a proxy, and let a slow engine finish in time.
    if (!wasAnswered) this.#batchSize = Math.min(this.#batchSize, Math.ceil(size / 2));
    else if (size >= this.#batchSize) this.#batchSize = Math.min(Math.ceil(this.#batchSize * GROWTH), MOST_RUNS);
  }

  /** @param {boolean} hasProgressed Whether a request got any run through. */
  pace(hasProgressed) {
    this.#failures = hasProgressed ? 0 : this.#failures + 1;
    if (this.#failures && this.#restAfter) this.#hold.add(this.#restAfter(this.#failures));
  }

  close() {
    this.#hold.lift();
  }
}
