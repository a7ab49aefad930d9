/** @import { OutboxEntry } from "./outbox.js" */

/**
 * The list that each listing came from. This goes by the listing and not by the outbox, so that a game's
 * wrapper which filters or decodes our entries is never read past.
 * @type {WeakMap<object, EntryList>}
 */
const sources = new WeakMap();

/** The entries of one of our own outboxes, which a reader can follow without going over the old ones again. */
export class EntryList {
  /** @type {Map<number, OutboxEntry>} */
  #entries = new Map();
  /** @type {Map<string, number>} */
  #places = new Map();
  /** How many entries were ever added, which is also the place of the next. */
  added = 0;

  /** @param {object} listing What an outbox's `entries` gave. */
  static behind(listing) {
    return sources.get(listing);
  }

  get size() {
    return this.#entries.size;
  }

  /** @param {OutboxEntry} entry */
  add(entry) {
    this.#places.set(entry.id, this.added);
    this.#entries.set(this.added++, entry);
  }

  /**
   * Says whether the entry was there.
   * @param {string} id
   */
  delete(id) {
    this.#entries.delete(this.#places.get(id) ?? -1);
    return this.#places.delete(id);
  }

  listing() {
    const listing = this.#entries.values();
    sources.set(listing, this);
    return listing;
  }

  /** @param {number} place An earlier value of `added`. */
  *since(place) {
    for (; place < this.added; place++) {
      const entry = this.#entries.get(place);
      if (entry) yield entry;
    }
  }
}
