import { EntryList } from "./entry-list.js";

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
  #entries = new EntryList();

  /** @param {Run | BareRun} run */
  add(run) {
    this.#entries.add({ id: String(this.#entries.added), run });
  }

  /** @returns {Iterable<OutboxEntry>} */
  entries() {
    return this.#entries.listing();
  }

  /** @param {string[]} ids */
  remove(ids) {
    for (const id of ids) this.#entries.delete(id);
  }
}
