import { MOST_BYTES, MOST_RUNS, bytesInBatch, isBadRequest } from "./batch.js";
import { FairplayError } from "./error.js";
import { pause, retryDelay } from "./retry.js";

/** @import { FairplayClient } from "./client.js" */
/** @import { CommitmentEntry, Journal, JournalEntry, RunEntry } from "./journal.js" */

// A daemon with the wrong keys refuses everything, and a million errors would not fit in memory.
const MOST_REFUSALS = 1000;

/**
 * @typedef {object} ResendOptions
 * @property {AbortSignal} [signal]
 * @property {(error: FairplayError) => void} [onError] A failure after which it will try again.
 */

/**
 * What the daemon now holds of the journal, whether or not it had lost it, and what it does not.
 * @typedef {object} Resent
 * @property {number} runs A run that is in the journal twice counts twice.
 * @property {number} commitments
 * @property {number} reveals
 * @property {number} refused
 * @property {{receipt: JournalEntry["receipt"], error: FairplayError}[]} refusals The first 1,000 of the refused.
 */

/** One pass of a journal to the daemon. It changes nothing in the journal, so it can be stopped and begun again. */
export class Resend {
  #client;
  #journal;
  #options;
  #batchSize = MOST_RUNS;
  /** @type {Resent} */
  #tally = { runs: 0, commitments: 0, reveals: 0, refused: 0, refusals: [] };

  /**
   * @param {FairplayClient} client One without a journal, or each entry would be kept again.
   * @param {Journal} journal
   * @param {ResendOptions} options
   */
  constructor(client, journal, options) {
    this.#client = client;
    this.#journal = journal;
    this.#options = options;
  }

  /** @param {string[]} days */
  async send(days) {
    const withReveals = [];
    for (const day of days) if (await this.#sendReceipts(day)) withReveals.push(day);
    // Reveals come after every day's commitments, because a group can fill across midnight.
    for (const day of withReveals) await this.#sendReveals(day);
    return this.#tally;
  }

  /**
   * Sends a day's runs and commitments, and says whether it has reveals too.
   * @param {string} day
   */
  async #sendReceipts(day) {
    /** @type {RunEntry[]} */
    let batch = [];
    let bytes = 0;
    let hasReveals = false;
    const digests = new Set();
    for await (const entry of this.#journal.entries(day)) {
      if ("run" in entry) {
        const size = bytesInBatch(entry);
        if (batch.length === MOST_RUNS || bytes + size > MOST_BYTES) {
          await this.#sendRuns(batch);
          [batch, bytes] = [[], 0];
        }
        batch.push(entry);
        bytes += size;
      } else {
        hasReveals ||= entry.secret !== undefined;
        // A reveal's entry counts here too, since its commitment may be older than the journal.
        if (!digests.has(entry.receipt.digest)) await this.#sendOne("commitments", entry, () => this.#commit(entry));
        digests.add(entry.receipt.digest);
      }
    }
    await this.#sendRuns(batch);
    return hasReveals;
  }

  /** @param {string} day */
  async #sendReveals(day) {
    const digests = new Set();
    for await (const entry of this.#journal.entries(day)) {
      if ("run" in entry || entry.secret === undefined || digests.has(entry.receipt.digest)) continue;
      const { secret, player_seeds, receipt } = entry;
      digests.add(receipt.digest);
      await this.#sendOne("reveals", entry, () => this.#reveal(secret, player_seeds, receipt));
    }
  }

  /** @param {RunEntry[]} waiting */
  async #sendRuns(waiting) {
    for (let failures = 0; waiting.length > 0; ) {
      const batch = waiting.slice(0, this.#batchSize);
      const outcomes = await this.#post(batch);
      if (!outcomes) continue;
      const again = [];
      let failure;
      for (const [i, outcome] of outcomes.entries()) {
        if (outcome instanceof FairplayError && outcome.transient) {
          again.push(batch[i]);
          failure = outcome;
        } else this.#count("runs", batch[i], outcome);
      }
      waiting = [...again, ...waiting.slice(batch.length)];
      if (again.length < batch.length) failures = 0;
      if (failure) await this.#wait(++failures, failure);
    }
  }

  /**
   * Gives the outcome of each run, or nothing if a smaller batch should be tried at once.
   * @param {RunEntry[]} batch
   */
  async #post(batch) {
    try {
      const outcomes = await this.#client.postRuns(batch.map(({ run, receipt }) => ({ ...run, receipt })), this.#options);
      this.#batchSize = Math.min(2 * this.#batchSize, MOST_RUNS);
      return outcomes;
    } catch (error) {
      // Smaller batches single out a bad run, and fit through a proxy's size limit or time-out.
      this.#batchSize = Math.ceil(batch.length / 2);
      if (error instanceof FairplayError && error.transient) return batch.map(() => error);
      if (!isBadRequest(error)) throw error;
      if (batch.length > 1) return undefined;
      if (!isRefusal(error)) throw error;
      return [error];
    }
  }

  /**
   * @param {"commitments" | "reveals"} kind
   * @param {CommitmentEntry} entry
   * @param {() => Promise<{receipt: JournalEntry["receipt"]}>} request
   */
  async #sendOne(kind, entry, request) {
    for (let failures = 1; ; failures++) {
      try {
        return this.#count(kind, entry, await request());
      } catch (error) {
        if (!(error instanceof FairplayError)) throw error;
        if (isRefusal(error)) return this.#count(kind, entry, error);
        if (!error.transient) throw error;
        await this.#wait(failures, error);
      }
    }
  }

  /** @param {CommitmentEntry} entry */
  #commit({ receipt }) {
    const { digest, height, group, group_size, deadline, player_digests } = receipt;
    const terms = { height, group, group_size, deadline, player_digests, receipt };
    return this.#client.commit(digest, terms, this.#options);
  }

  /**
   * A restored daemon fetches a missing block by itself, so that is worth the wait. A group's missing
   * member will never come, so that `too_early` is a refusal.
   * @param {string} secret
   * @param {string[] | undefined} playerSeeds
   * @param {CommitmentEntry["receipt"]} receipt
   */
  async #reveal(secret, playerSeeds, { digest, height }) {
    const lacksBlock = height !== undefined && (await this.#client.commitment(digest, this.#options)).block_hash === undefined;
    try {
      return await this.#client.reveal(secret, { playerSeeds, signal: this.#options.signal });
    } catch (error) {
      if (lacksBlock && error instanceof FairplayError && error.code === "too_early") error.transient = true;
      throw error;
    }
  }

  /**
   * @param {"runs" | "commitments" | "reveals"} kind
   * @param {JournalEntry} entry
   * @param {{receipt: JournalEntry["receipt"]} | FairplayError} outcome
   */
  #count(kind, { receipt }, outcome) {
    // The daemon answers a repeat with the receipt that it has, which after a restore may be a newer one.
    if (!(outcome instanceof FairplayError) && kind !== "reveals" && outcome.receipt?.received_at !== receipt.received_at) {
      outcome = new FairplayError({ status: 409, code: "conflict", field: "receipt", detail: "the daemon holds it under another receipt" });
    }
    if (!(outcome instanceof FairplayError)) this.#tally[kind]++;
    else if (this.#tally.refused++ < MOST_REFUSALS) this.#tally.refusals.push({ receipt, error: outcome });
  }

  /**
   * @param {number} failures
   * @param {FairplayError} error
   */
  async #wait(failures, error) {
    this.#options.onError?.(error);
    await pause(retryDelay(failures, error.retryAfter), this.#options.signal);
  }
}

/**
 * Whether the daemon itself turned this one entry down. A bad token or a proxy's page says nothing about the entry.
 * @param {FairplayError} error
 */
const isRefusal = (error) => error.code !== undefined && !error.transient && error.status !== 401;
