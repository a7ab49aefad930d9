/** @import { CommitmentReceipt } from "./commitment.js" */
/** @import { Receipt } from "./receipt.js" */
/** @import { BareRun, Run } from "./run.js" */

/** @typedef {{run: Run | BareRun, receipt: Receipt}} RunEntry */
/** @typedef {{receipt: CommitmentReceipt, secret?: string, player_seeds?: string[]}} CommitmentEntry It has `secret`, and any seeds, if it records a reveal. */
/** @typedef {RunEntry | CommitmentEntry} JournalEntry Plain JSON. */

/**
 * Where the game keeps what the daemon has accepted, to send it again after a restore. A table in the
 * game's database will do. The same entry may be added twice, and may then be kept once or twice.
 * @typedef {object} Journal
 * @property {(day: string, entries: JournalEntry[]) => void | Promise<void>} add Finishes once they are all stored.
 * @property {(day: string) => Iterable<JournalEntry> | AsyncIterable<JournalEntry>} entries Oldest first. The reader may stop early.
 * @property {() => string[] | Promise<string[]>} days Every day that has entries, in any order.
 * @property {(day: string) => void | Promise<void>} remove Need not be durable: keeping a day longer is harmless.
 */

/**
 * A journal that outlasts the daemon's database, but not its own process.
 * @implements {Journal}
 */
export class MemoryJournal {
  /** @type {Map<string, JournalEntry[]>} */
  #days = new Map();

  /**
   * @param {string} day
   * @param {JournalEntry[]} entries
   */
  add(day, entries) {
    const kept = this.#days.get(day) ?? [];
    // The game gets the same receipts, and may change them.
    for (const entry of entries) kept.push(structuredClone(entry));
    this.#days.set(day, kept);
  }

  /**
   * @param {string} day
   * @returns {Iterable<JournalEntry>}
   */
  entries(day) {
    return [...(this.#days.get(day) ?? [])];
  }

  days() {
    return [...this.#days.keys()];
  }

  /** @param {string} day */
  remove(day) {
    this.#days.delete(day);
  }
}
