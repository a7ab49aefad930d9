import { Heap } from "./heap.js";

/** @import { OutboxEntry } from "./outbox.js" */

/** @typedef {{entry: OutboxEntry, place: number, next?: Link}} Link */

/**
 * A player's runs of one day form a line. A run without a player is a line of its own.
 * @param {OutboxEntry} entry
 */
const lineOf = ({ id, run }) => (run.player ? `player ${run.day}|${run.player}` : `run ${id}`);

/**
 * Knows which runs may go next, without a search. A player's runs go one at a time, so that a retry never
 * lets a later one count as their first.
 */
export class Backlog {
  /** @type {Map<string, {first: Link, last: Link}>} */
  #lines = new Map();
  /** The lines with a run that was taken, and is neither finished nor put back. */
  #taken = new Set();
  /** @type {Heap<Link>} The first run of every other line. */
  #ready = new Heap();
  #added = 0;
  size = 0;

  /** Makes way for a new reading of the outbox. A run that is out still holds its line. */
  clear() {
    this.#lines.clear();
    this.#ready = new Heap();
    this.size = 0;
  }

  /** @param {OutboxEntry} entry */
  add(entry) {
    const key = lineOf(entry);
    const link = { entry, place: this.#added++ };
    const line = this.#lines.get(key);
    this.size++;
    if (line) {
      line.last.next = link;
      line.last = link;
    } else {
      this.#lines.set(key, { first: link, last: link });
      if (!this.#taken.has(key)) this.#ready.push(link);
    }
  }

  /**
   * The first run in this one's line, as the outbox last listed it.
   * @param {OutboxEntry} entry
   */
  firstInLine(entry) {
    return this.#lines.get(lineOf(entry))?.first.entry;
  }

  /** The oldest run that may go now. */
  get next() {
    return this.#ready.top?.entry;
  }

  /** @param {OutboxEntry} entry Must be `next`. */
  take(entry) {
    this.#ready.dropTop();
    this.#taken.add(lineOf(entry));
  }

  /** @param {OutboxEntry} entry One that was taken. */
  putBack(entry) {
    const key = lineOf(entry);
    const line = this.#lines.get(key);
    this.#taken.delete(key);
    if (line) this.#ready.push(line.first);
  }

  /** @param {OutboxEntry} entry One that was taken, and has left the outbox. */
  finish(entry) {
    const key = lineOf(entry);
    const line = this.#lines.get(key);
    if (line?.first.entry.id === entry.id) {
      this.size--;
      if (line.first.next) line.first = line.first.next;
      else this.#lines.delete(key);
    }
    this.putBack(entry);
  }
}
