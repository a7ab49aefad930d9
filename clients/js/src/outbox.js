/** @import { BareRun, Run } from "./run.js" */

/** @typedef {{id: string, run: Run | BareRun}} OutboxEntry */

/**
 * Where runs wait until the daemon has answered for them. A table in the game's database will do.
 * @typedef {object} Outbox
 * @property {(run: Run | BareRun) => void | Promise<void>} add Finishes once the run is stored.
 * @property {() => Iterable<OutboxEntry> | AsyncIterable<OutboxEntry>} entries Oldest first. The reader may stop early.
 * @property {(ids: string[]) => void | Promise<void>} remove Need not be durable: sending a run twice is harmless.
 */

/**
 * An outbox that outlasts the daemon's absence, but not its own process.
 * @implements {Outbox}
 */
export class MemoryOutbox {
  /** @type {Map<string, OutboxEntry>} */
  #entries = new Map();
  #added = 0;

  /** @param {Run | BareRun} run */
  add(run) {
    const id = String(this.#added++);
    this.#entries.set(id, { id, run });
  }

  /** @returns {Iterable<OutboxEntry>} */
  entries() {
    return this.#entries.values();
  }

  /** @param {string[]} ids */
  remove(ids) {
    for (const id of ids) this.#entries.delete(id);
  }
}
