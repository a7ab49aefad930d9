import { FairplayError } from "./error.js";
import { Heap } from "./heap.js";
import { growingDelay } from "./retry.js";

/** @import { Backlog } from "./backlog.js" */
/** @import { OutboxEntry } from "./outbox.js" */

/** Runs whose delay is over, in the order in which they became due. */
class Due {
  /** @type {Heap<{entry: OutboxEntry, place: number}>} */
  #entries = new Heap();
  #added = 0;

  get next() {
    return this.#entries.top?.entry;
  }

  /** @param {OutboxEntry} entry */
  add(entry) {
    this.#entries.push({ entry, place: this.#added++ });
  }

  take() {
    this.#entries.dropTop();
  }
}

/** Runs that have failed by themselves. Each waits out a delay of its own, and holds its player's line meanwhile. */
export class SetAside {
  /** Runs that may keep their next request waiting too. */
  slow = new Due();
  /** The rest, such as those of a player who is over the rate limit. */
  quick = new Due();
  #backlog;
  #wake;
  /** @type {Map<string, {failures: number, timer: ReturnType<typeof setTimeout>}>} */
  #runs = new Map();
  /** @type {{entry: OutboxEntry, due: Due}[]} */
  #rested = [];

  /**
   * @param {Backlog} backlog
   * @param {() => void} wake Called when a run's delay is over.
   */
  constructor(backlog, wake) {
    this.#backlog = backlog;
    this.#wake = wake;
  }

  /**
   * @param {OutboxEntry} entry One that was taken from the backlog.
   * @param {unknown} error
   * @param {boolean} isSlow
   */
  add(entry, error, isSlow) {
    const failures = (this.#runs.get(entry.id)?.failures ?? 0) + 1;
    const resume = () => {
      this.#rested.push({ entry, due: isSlow ? this.slow : this.quick });
      this.#wake();
    };
    const delay = growingDelay(failures, error instanceof FairplayError ? error.retryAfter : undefined);
    this.#runs.set(entry.id, { failures, timer: setTimeout(resume, delay) });
  }

  /** Makes rested runs due, except any that the game has meanwhile taken out of the outbox. */
  review() {
    for (const { entry, due } of this.#rested.splice(0)) {
      const listed = this.#backlog.firstInLine(entry);
      if (listed?.id === entry.id) {
        due.add(listed);
      } else {
        this.forget(entry);
        this.#backlog.putBack(entry);
      }
    }
  }

  /** @param {OutboxEntry} entry */
  forget({ id }) {
    this.#runs.delete(id);
  }

  close() {
    for (const { timer } of this.#runs.values()) clearTimeout(timer);
  }
}
