import { MOST_BYTES } from "./batch.js";
import { EntryList } from "./entry-list.js";
import { Hold } from "./retry.js";

/** @import { Backlog } from "./backlog.js" */
/** @import { Outbox, OutboxEntry } from "./outbox.js" */

// A game's own outbox may be a table that is larger than memory.
const MOST_BYTES_HELD = 64 * 1024 * 1024;
// Such an outbox can only be listed from its start. Resting in proportion keeps that to a fixed share of the time.
const ENTRIES_PER_MS_OF_REST = 20;
const MOST_ENTRIES_WITHOUT_REST = 200;
const BYTES_LIKE_ONE_ENTRY = 10_000;

/**
 * Roughly what a run takes in memory, found without encoding it.
 * @param {OutboxEntry} entry
 */
function bytesOf({ run }) {
  let bytes = 100;
  for (const value of Object.values(run)) if (typeof value === "string") bytes += value.length;
  return bytes;
}

/** Keeps a backlog in step with an outbox, at a cost for each run that does not grow with their number. */
export class OutboxReader {
  #outbox;
  #backlog;
  #rest;
  /** @type {{list: EntryList, place: number} | undefined} */
  #followed;
  #isStale = true;
  #isPartial = false;
  #sizeWhenRead = 0;

  /**
   * @param {Outbox} outbox
   * @param {Backlog} backlog
   * @param {() => void} wake Called when a reading that was put off may go ahead.
   */
  constructor(outbox, backlog, wake) {
    this.#outbox = outbox;
    this.#backlog = backlog;
    this.#rest = new Hold(wake);
  }

  /** Notes that the outbox may have changed. */
  expire() {
    this.#isStale = true;
  }

  /** Whether the outbox is known to be empty. */
  get isEmpty() {
    return !this.#isStale && this.#sizeWhenRead === 0 && this.#backlog.size === 0;
  }

  async catchUp() {
    if (this.#follow()) return;
    // A backlog that has halved has paid for another reading.
    const hasHalved = this.#backlog.size < this.#sizeWhenRead / 2;
    const hasShrunk = this.#backlog.size < this.#sizeWhenRead;
    const hasRunDry = this.#isPartial ? !this.#backlog.next : this.#backlog.size === 0;
    const isWanted = this.#isStale || (hasShrunk && hasRunDry);
    if (!isWanted || (this.#rest.isOn && !hasHalved)) return;
    this.#rest.lift();
    this.#isStale = false;
    try {
      await this.#readAll();
    } catch (error) {
      this.#isStale = true;
      throw error;
    } finally {
      this.#sizeWhenRead = this.#backlog.size;
    }
  }

  close() {
    this.#rest.lift();
  }

  /** Takes in what is new in one of our own outboxes, and says whether that was enough. */
  #follow() {
    if (!this.#followed) return false;
    const { list, place } = this.#followed;
    for (const entry of list.since(place)) this.#backlog.add(entry);
    this.#followed.place = list.added;
    // The sizes differ if the game has removed a run itself. An empty list is cheap to ask for again.
    if (list.size > 0 && list.size === this.#backlog.size) return true;
    this.#followed = undefined;
    this.#isStale = true;
    return false;
  }

  async #readAll() {
    const listing = this.#outbox.entries();
    const list = EntryList.behind(listing);
    this.#backlog.clear();
    this.#isPartial = false;
    if (!list) return this.#readWithinMemory(listing);
    for (const entry of list.listing()) this.#backlog.add(entry);
    this.#followed = { list, place: list.added };
  }

  /** @param {Iterable<OutboxEntry> | AsyncIterable<OutboxEntry>} listing */
  async #readWithinMemory(listing) {
    let bytes = 0;
    let listed = 0;
    for await (const entry of listing) {
      const size = bytesOf(entry);
      listed += 1 + size / BYTES_LIKE_ONE_ENTRY;
      this.#isPartial = bytes > MOST_BYTES_HELD;
      // There is room for one more batch of other players' first runs, so that no long line hides them.
      if (bytes > MOST_BYTES_HELD + MOST_BYTES) break;
      if (this.#isPartial && this.#backlog.firstInLine(entry)) continue;
      bytes += size;
      this.#backlog.add(entry);
    }
    if (listed > MOST_ENTRIES_WITHOUT_REST) this.#rest.add(listed / ENTRIES_PER_MS_OF_REST);
  }
}
