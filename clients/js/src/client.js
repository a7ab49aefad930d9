import { cleanHash, toHex } from "./bytes.js";
import { commitmentDigest, playerSeedBytes, secretBytes } from "./commitment.js";
import { Connection, rootCause } from "./connection.js";
import { FairplayError } from "./error.js";
import { countField, dayField, textField } from "./fields.js";
import { prune } from "./prune.js";
import { Resend } from "./resend.js";
import { pause, retryDelay } from "./retry.js";
import { sha256 } from "./sha2.js";
import { dayEvents, jsonLines } from "./streams.js";

/** @import { Commitment, Terms } from "./commitment.js" */
/** @import { Abortable, ConnectionOptions } from "./connection.js" */
/** @import { Journal, JournalEntry } from "./journal.js" */
/** @import { Receipt } from "./receipt.js" */
/** @import { Accepted, BundleHead, Day, Headers, OpenDay, Site, StoredRun } from "./records.js" */
/** @import { ResendOptions, Resent } from "./resend.js" */
/** @import { Result, ResultProof, Standing } from "./result.js" */
/** @import { BareRun, Run } from "./run.js" */
/** @import { Proof } from "./tree.js" */

/**
 * A journal keeps each accepted run, commitment and reveal before its call returns, for `resend`.
 * @typedef {ConnectionOptions & {journal?: Journal}} ClientOptions
 */

/** The daemon's routes. A request that fails throws a `FairplayError`. Only `waitForToday`, `events` and `resend` try again. */
export class FairplayClient {
  #daemon;
  #options;

  /**
   * @param {string | URL} url Where the daemon is, with any path prefix.
   * @param {ClientOptions} [options]
   */
  constructor(url, options = {}) {
    this.#daemon = new Connection(url, options);
    const { journal } = options;
    if (journal !== undefined && ![journal?.add, journal?.entries, journal?.days, journal?.remove].every((each) => typeof each === "function")) {
      throw new TypeError("journal must have the methods add, entries, days and remove: await openFileJournal before passing it");
    }
    this.#options = options;
  }

  /**
   * @param {string} [day] YYYY-MM-DD. The default is today.
   * @param {Abortable} [options]
   * @returns {Promise<Day>}
   */
  async day(day = "today", { signal } = {}) {
    return this.#get(dayPath(day), signal);
  }

  /**
   * A page of days, newest first. Pass its `next` as `before`.
   * @param {Abortable & {limit?: number, before?: string}} [options]
   * @returns {Promise<{days: Day[], next?: string}>}
   */
  async days({ limit, before, signal } = {}) {
    checkPage({ limit });
    return this.#get("v1/days", signal, { limit, before: before === undefined ? before : dayField(before) });
  }

  /**
   * Today's record, and then a day's whenever its status or hold changes, for ever. It connects again
   * after an outage, and then begins with today's once more. Changes during the outage are not repeated.
   * @param {Abortable & {onError?: (error: FairplayError) => void}} [options]
   * @returns {AsyncGenerator<Day, void>}
   */
  events(options = {}) {
    return dayEvents(this.#daemon, options);
  }

  /**
   * The headers that prove a day's anchor. Fails with the code `not_ready` until it has a seed.
   * @param {string} day
   * @param {Abortable} [options]
   * @returns {Promise<Headers>}
   */
  async headers(day, { signal } = {}) {
    return this.#get(`${dayPath(day)}/headers`, signal);
  }

  /**
   * Today's record, once it has its seed. Waits through a pending day and an absent daemon.
   * @param {Abortable & {onError?: (error: FairplayError) => void}} [options]
   * @returns {Promise<OpenDay>}
   */
  async waitForToday({ signal, onError } = {}) {
    for (let tries = 1; ; tries++) {
      let retryAfter;
      try {
        const reply = await this.#daemon.json("v1/days/today", { signal });
        if (reply.body.seed !== undefined) return reply.body;
        retryAfter = reply.retryAfter;
      } catch (error) {
        if (!(error instanceof FairplayError && error.transient)) throw error;
        onError?.(error);
        retryAfter = error.retryAfter;
      }
      await pause(retryDelay(tries, retryAfter), signal);
    }
  }

  /**
   * Posts up to 1,000 runs once, and gives the outcome of each in order. `RunSender` adds the retries.
   * @param {(Run | BareRun)[]} runs
   * @param {Abortable} [options]
   * @returns {Promise<(Accepted | FairplayError)[]>}
   */
  async postRuns(runs, { signal } = {}) {
    // The journal must get what was sent, even if the caller reuses its objects while the request is out.
    if (this.#options.journal) runs = JSON.parse(JSON.stringify(runs));
    const { body } = await this.#daemon.json("v1/runs", { payload: runs, signal });
    if (!Array.isArray(body) || body.length !== runs.length) {
      throw new FairplayError({ detail: `${this.#daemon.base} did not answer with one result for each run` });
    }
    const outcomes = body.map((result) => {
      if (result?.receipt) return { fingerprint: result.fingerprint, day: result.day, receipt: result.receipt, isNew: result.status === 201 };
      return new FairplayError(result?.code ? result : { detail: "the result is neither a receipt nor a problem" });
    });
    await this.#keep(outcomes.flatMap((outcome, i) => (outcome instanceof FairplayError ? [] : { run: runs[i], receipt: outcome.receipt })));
    return outcomes;
  }

  /**
   * @param {string} fingerprint
   * @param {Abortable} [options]
   * @returns {Promise<StoredRun>}
   */
  async run(fingerprint, { signal } = {}) {
    return this.#get(runPath(fingerprint), signal);
  }

  /**
   * A page of a day's runs, best first. Pass its `next` as `after`.
   * @param {string} day
   * @param {Abortable & {limit?: number, after?: string}} [options]
   * @returns {Promise<{runs: StoredRun[], next?: string}>}
   */
  async runs(day, { limit, after, signal } = {}) {
    checkPage({ limit, after });
    return this.#get(`${dayPath(day)}/runs`, signal, { limit, after });
  }

  /**
   * Fails with the code `not_ready` until the run's day is frozen.
   * @param {string} fingerprint
   * @param {Abortable} [options]
   * @returns {Promise<Proof & {day: string, root: string}>}
   */
  async proof(fingerprint, { signal } = {}) {
    return this.#get(`${runPath(fingerprint)}/proof`, signal);
  }

  /**
   * A page of a day's leaderboard, best first.
   * @param {string} day
   * @param {object} [query]
   * @param {number} [query.limit] 1 to 1,000. The default is 50.
   * @param {string} [query.after] The `next` of the page before.
   * @param {string} [query.player] Only this player's results.
   * @param {number} [query.around] A place to put in the middle. It excludes `after` and `player`.
   * @param {AbortSignal} [query.signal]
   * @returns {Promise<{results: Result[], next?: string}>}
   */
  async results(day, { limit, after, player, around, signal } = {}) {
    checkPage({ limit, after });
    if (around !== undefined && !(Number.isSafeInteger(around) && around >= 1)) throw new TypeError("around must be a place, from 1");
    if (around !== undefined && (after ?? player) !== undefined) throw new TypeError("around cannot be combined with after or player");
    if (player !== undefined) textField(player, "player");
    return this.#get(`${dayPath(day)}/results`, signal, { limit, after, player, around });
  }

  /**
   * A day's whole leaderboard, fetched page by page. On an open day, a result that arrives meanwhile may be missed.
   * @param {string} day
   * @param {Abortable} [options]
   * @returns {AsyncGenerator<Result, void>}
   */
  async *allResults(day, { signal } = {}) {
    let after;
    do {
      const page = await this.results(day, { limit: 1000, after, signal });
      yield* page.results;
      after = page.next;
    } while (after);
  }

  /**
   * A player's receipt for a run, and its place. Once the day is frozen, `verifyPlace` can check the reply.
   * @param {string} fingerprint
   * @param {string} [player] Leave it out for a run that named none.
   * @param {Abortable} [options]
   * @returns {Promise<Standing>}
   */
  async receipt(fingerprint, player, { signal } = {}) {
    const asked = { fingerprint: cleanHash(fingerprint, "fingerprint"), player: textField(player ?? "", "player") };
    const body = await this.#get(`${runPath(fingerprint)}/receipt`, signal, { player: asked.player || undefined });
    // The winner's receipt would pass `verifyPlace` just as well, with the winner's place.
    if (body.receipt?.fingerprint !== asked.fingerprint || (body.receipt.player ?? "") !== asked.player) {
      throw new FairplayError({ detail: `${this.#daemon.base} did not answer with the receipt of this run and player` });
    }
    return body;
  }

  /**
   * The proof of a receipt's place, or of its absence. Fails with the code `not_ready` until its day is frozen.
   * @param {Receipt} receipt
   * @param {Abortable} [options]
   * @returns {Promise<ResultProof>}
   */
  async resultProof(receipt, { signal } = {}) {
    const query = {
      fingerprint: cleanHash(receipt?.fingerprint, "fingerprint"),
      score: countField(receipt.score, "score"),
      received_at: countField(receipt.received_at, "received_at"),
      player: textField(receipt.player ?? "", "player") || undefined,
    };
    const body = await this.#get(`v1/days/${dayField(receipt.day)}/results/proof`, signal, query);
    // Callers spread this beside their own receipt, which the server must not be able to replace.
    delete body.receipt;
    return body;
  }

  /**
   * Safe to repeat, and `isNew` is then false.
   * @param {string} digest From `commitmentDigest`.
   * @param {Terms} [terms]
   * @param {Abortable} [options]
   * @returns {Promise<Commitment & {isNew: boolean}>}
   */
  async commit(digest, terms = {}, { signal } = {}) {
    const { body, status } = await this.#daemon.json("v1/commitments", { payload: { ...terms, digest: cleanHash(digest, "digest") }, signal });
    await this.#keep([{ receipt: body.receipt }]);
    return { ...body, isNew: status === 201 };
  }

  /**
   * Safe to repeat. Fails with the code `too_early` until the commitment's terms are met.
   * @param {Uint8Array | string} secret Bytes, or hex.
   * @param {object} [options]
   * @param {(Uint8Array | string)[]} [options.playerSeeds] One for each of the commitment's `player_digests`, in the same order.
   * @param {AbortSignal} [options.signal]
   * @returns {Promise<Commitment>}
   */
  async reveal(secret, { playerSeeds, signal } = {}) {
    const player_seeds = playerSeedBytes(playerSeeds).map(toHex);
    // A daemon of the first release refuses a field that it does not know, even an empty one.
    const opening = { secret: toHex(secretBytes(secret)), ...(player_seeds.length > 0 && { player_seeds }) };
    const { body } = await this.#daemon.json(`v1/commitments/${commitmentDigest(opening.secret)}/reveal`, { payload: opening, signal });
    await this.#keep([{ receipt: body.receipt, ...opening }]);
    return body;
  }

  /**
   * @param {string} digest
   * @param {Abortable} [options]
   * @returns {Promise<Commitment>}
   */
  async commitment(digest, { signal } = {}) {
    return this.#get(`v1/commitments/${cleanHash(digest, "digest")}`, signal);
  }

  /**
   * A frozen day's record and evidence, and then each of its runs. Like the next two, it fails with the code `not_ready` before that.
   * @param {string} day
   * @param {Abortable} [options]
   * @returns {AsyncGenerator<BundleHead | StoredRun, void>}
   */
  downloadBundle(day, options = {}) {
    return jsonLines(this.#daemon, `${dayPath(day)}/bundle`, options);
  }

  /** @type {(day: string, options?: Abortable) => AsyncGenerator<Result, void>} */
  downloadResults(day, options = {}) {
    return jsonLines(this.#daemon, `${dayPath(day)}/results.jsonl`, options);
  }

  /** @type {(day: string, options?: Abortable) => AsyncGenerator<Commitment, void>} */
  downloadCommitments(day, options = {}) {
    return jsonLines(this.#daemon, `${dayPath(day)}/commitments.jsonl`, options);
  }

  /**
   * A published engine's file, which is checked against its hash.
   * @param {string} hash A day's `game.engine`.
   * @param {Abortable} [options]
   */
  async engine(hash, { signal } = {}) {
    const wanted = cleanHash(hash, "hash");
    const file = await this.#daemon.bytes(`v1/engines/${wanted}`, { signal });
    if (toHex(sha256(file)) !== wanted) throw new FairplayError({ detail: `${this.#daemon.base} did not answer with the engine ${wanted}` });
    return file;
  }

  /** @type {(options?: Abortable) => Promise<Site>} */
  site({ signal } = {}) {
    return this.#get("site.json", signal);
  }

  /** @param {Abortable} [options] Resolves if the daemon is alive. */
  async health({ signal } = {}) {
    await this.#daemon.bytes("healthz", { signal });
  }

  /** @param {Abortable} [options] Resolves if the daemon can replay and store runs. The error says why not. */
  async ready({ signal } = {}) {
    await this.#daemon.bytes("readyz", { signal });
  }

  /** @param {Abortable} [options] Gives the text that Prometheus reads. */
  async metrics({ signal } = {}) {
    return new TextDecoder().decode(await this.#daemon.bytes("metrics", { signal }));
  }

  /** @type {(options?: Abortable) => Promise<Record<string, any>>} */
  openapi({ signal } = {}) {
    return this.#get("openapi.json", signal);
  }

  /**
   * Today's block as existing games read it. Its `seed` is the map number.
   * @param {Abortable} [options]
   * @returns {Promise<{day: string, height?: number, time?: number, hash?: string, seed?: number, pending?: boolean}>}
   */
  legacyAnchor({ signal } = {}) {
    return this.#get("api/anchor", signal);
  }

  /**
   * The latest seal as existing games read it. Fails with the status 404 before the first.
   * @param {Abortable} [options]
   * @returns {Promise<{week: number, root: string, entries: number, top: number, url: string}>}
   */
  legacySeal({ signal } = {}) {
    return this.#get("api/seal", signal);
  }

  /**
   * After a restore, sends the journal's runs and commitments again with their receipts, and then its reveals.
   * It waits out transient failures until `signal` aborts, and is safe to repeat.
   * @param {string} [day] The default is every day in the journal, oldest first.
   * @param {ResendOptions} [options]
   * @returns {Promise<Resent>}
   */
  async resend(day, options = {}) {
    const journal = this.#journalFor("resend");
    const days = day === undefined ? [...(await journal.days())].sort() : [dayField(day)];
    const withoutJournal = new FairplayClient(this.#daemon.base, { ...this.#options, journal: undefined });
    return new Resend(withoutJournal, journal, options).send(days);
  }

  /**
   * Forgets the journal's days that are final or empty, are not held, and ended at least `keepDays` ago.
   * @param {Abortable & {keepDays?: number}} [options] The default is 7, since the backup that is restored may be older than a seal.
   * @returns {Promise<string[]>} The days that it forgot.
   */
  async prune({ keepDays = 7, signal } = {}) {
    return prune(this, this.#journalFor("prune"), keepDays, signal);
  }

  /** @param {string} method */
  #journalFor(method) {
    if (!this.#options.journal) throw new TypeError(`${method} needs a client that was made with a journal`);
    return this.#options.journal;
  }

  /**
   * A crash or failure here leaves the daemon with entries that the journal lacks. The caller has seen no
   * success then, so it repeats the request, gets the same receipts, and they are kept.
   * @param {JournalEntry[]} entries
   */
  async #keep(entries) {
    const { journal } = this.#options;
    if (!journal) return;
    try {
      for (const day of new Set(entries.map(({ receipt }) => receipt.day))) {
        await journal.add(dayField(day), entries.filter(({ receipt }) => receipt.day === day));
      }
    } catch (cause) {
      throw new FairplayError({ detail: `the daemon's answer could not be kept in the journal: ${rootCause(cause)}` }, { cause });
    }
  }

  /** @type {(path: string, signal: AbortSignal | undefined, query?: Record<string, string | number | undefined>) => Promise<any>} */
  async #get(path, signal, query = {}) {
    const fields = new URLSearchParams();
    for (const [name, value] of Object.entries(query)) if (value !== undefined) fields.set(name, String(value));
    return (await this.#daemon.json(String(fields) ? `${path}?${fields}` : path, { signal })).body;
  }
}

/** @param {string} day */
const dayPath = (day) => `v1/days/${day === "today" ? day : dayField(day)}`;
/** @param {string} fingerprint */
const runPath = (fingerprint) => `v1/runs/${cleanHash(fingerprint, "fingerprint")}`;

/** @param {{limit?: number, after?: string}} page */
function checkPage({ limit, after }) {
  if (limit !== undefined && !(Number.isInteger(limit) && limit >= 1 && limit <= 1000)) throw new TypeError("limit must be from 1 to 1,000");
  if (after !== undefined && typeof after !== "string") throw new TypeError("after must be the `next` of an earlier page");
}
