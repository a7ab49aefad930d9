import { cleanHash, toHex } from "./bytes.js";
import { commitmentDigest, playerSeedBytes, secretBytes } from "./commitment.js";
import { FairplayError } from "./error.js";
import { countField, dayField, textField } from "./fields.js";
import { prune } from "./prune.js";
import { Resend } from "./resend.js";
import { pause, retryDelay } from "./retry.js";

/** @import { Commitment, Terms } from "./commitment.js" */
/** @import { Journal, JournalEntry } from "./journal.js" */
/** @import { Receipt } from "./receipt.js" */
/** @import { ResendOptions, Resent } from "./resend.js" */
/** @import { Notice, Result, ResultProof, Standing } from "./result.js" */
/** @import { BareRun, Run } from "./run.js" */
/** @import { Proof } from "./tree.js" */

/**
 * What a day's record gains when it opens.
 * @typedef {object} Opening
 * @property {number} height
 * @property {string} hash
 * @property {number} time
 * @property {number} map_number
 * @property {number} seed
 * @property {number} dice_seed
 * @property {{id: string, seed_salt: number, dice_salt: number, engine?: string}} game
 * @property {string} [terms] The text of the terms that the day opened with.
 * @property {boolean} [announced] Whether those came from the board, and not from the operator's settings.
 * @property {number} [closes_at] The last second in which a run may arrive, if the terms set one.
 * @property {number} published_at
 * @property {string[]} sources
 * @property {number} entries
 */

/**
 * @typedef {object} Progress
 * @property {string} day
 * @property {"pending" | "open" | "frozen" | "empty" | "sealed" | "final"} status
 * @property {number} [results] How many places the leaderboard has.
 * @property {number} [top_score]
 * @property {string} [best]
 * @property {string} [root]
 * @property {string} [manifest]
 * @property {number} [sealed_at]
 * @property {string} [txid]
 * @property {string} [url]
 * @property {string} [waiting]
 * @property {string} [problem]
 * @property {string} [hold]
 * @property {{header: string, replacement_hash: string, replacement_header: string}} [orphaned]
 */

/** @typedef {Progress & Partial<Opening>} Day */
/** @typedef {Progress & Opening} OpenDay A day whose seed is published. */
/** @typedef {{fingerprint: string, day: string, receipt: Receipt}} Accepted */
/** @typedef {BareRun & Partial<Run> & {taps_withheld?: boolean, notice?: Notice}} StoredRun */

/**
 * @typedef {object} ClientOptions
 * @property {string | (() => string | Promise<string>)} [token] For writes. A function is asked each time, so it can rotate.
 * @property {number} [timeoutMs] For one request. The default is a minute.
 * @property {typeof fetch} [fetch]
 * @property {Journal} [journal] Keeps each accepted run, commitment and reveal before its call returns, for `resend`.
 */

/** The daemon's routes. A request that fails throws a `FairplayError`. Only `waitForToday` and `resend` try again. */
export class FairplayClient {
  #base;
  #options;

  /**
   * @param {string | URL} url Where the daemon is, with any path prefix.
   * @param {ClientOptions} [options]
   */
  constructor(url, options = {}) {
    if (!/^https?:\/\/[^/@]+(\/|$)/i.test(String(url))) {
      throw new TypeError("url must start with http:// or https://, and hold no user name or password");
    }
    const { journal } = options;
    if (journal !== undefined && ![journal?.add, journal?.entries, journal?.days, journal?.remove].every((each) => typeof each === "function")) {
      throw new TypeError("journal must have the methods add, entries, days and remove: await openFileJournal before passing it");
    }
    this.#base = new URL(url);
    if (!this.#base.pathname.endsWith("/")) this.#base.pathname += "/";
    this.#options = options;
  }

  /**
   * @param {string} [day] YYYY-MM-DD. The default is today.
   * @returns {Promise<Day>}
   */
  async day(day = "today") {
    return (await this.#request(`v1/days/${day === "today" ? day : dayField(day)}`)).body;
  }

  /**
   * Today's record, once it has its seed. Waits through a pending day and an absent daemon.
   * @param {{signal?: AbortSignal, onError?: (error: FairplayError) => void}} [options]
   * @returns {Promise<OpenDay>}
   */
  async waitForToday({ signal, onError } = {}) {
    for (let tries = 1; ; tries++) {
      let retryAfter;
      try {
        const reply = await this.#request("v1/days/today", undefined, signal);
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
   * @param {{signal?: AbortSignal}} [options]
   * @returns {Promise<(Accepted | FairplayError)[]>}
   */
  async postRuns(runs, { signal } = {}) {
    // The journal must get what was sent, even if the caller reuses its objects while the request is out.
    if (this.#options.journal) runs = JSON.parse(JSON.stringify(runs));
    const { body } = await this.#request("v1/runs", runs, signal);
    if (!Array.isArray(body) || body.length !== runs.length) {
      throw new FairplayError({ detail: `${this.#base} did not answer with one result for each run` });
    }
    const outcomes = body.map((result) => {
      if (result?.receipt) return { fingerprint: result.fingerprint, day: result.day, receipt: result.receipt };
      return new FairplayError(result?.code ? result : { detail: "the result is neither a receipt nor a problem" });
    });
    await this.#keep(outcomes.flatMap((outcome, i) => (outcome instanceof FairplayError ? [] : { run: runs[i], receipt: outcome.receipt })));
    return outcomes;
  }

  /**
   * @param {string} fingerprint
   * @returns {Promise<StoredRun>}
   */
  async run(fingerprint) {
    return (await this.#request(`v1/runs/${cleanHash(fingerprint, "fingerprint")}`)).body;
  }

  /**
   * Fails with the code `not_ready` until the run's day is frozen.
   * @param {string} fingerprint
   * @returns {Promise<Proof & {day: string, root: string}>}
   */
  async proof(fingerprint) {
    return (await this.#request(`v1/runs/${cleanHash(fingerprint, "fingerprint")}/proof`)).body;
  }

  /**
   * A page of a day's leaderboard, best first.
   * @param {string} day
   * @param {object} [query]
   * @param {number} [query.limit] 1 to 1,000. The default is 50.
   * @param {string} [query.after] The `next` of the page before.
   * @param {string} [query.player] Only this player's results.
   * @param {number} [query.around] A place to put in the middle. It excludes `after` and `player`.
   * @returns {Promise<{results: Result[], next?: string}>}
   */
  async results(day, { limit, after, player, around } = {}) {
    if (limit !== undefined && !(Number.isInteger(limit) && limit >= 1 && limit <= 1000)) throw new TypeError("limit must be from 1 to 1,000");
    if (around !== undefined && !(Number.isSafeInteger(around) && around >= 1)) throw new TypeError("around must be a place, from 1");
    if (around !== undefined && (after ?? player) !== undefined) throw new TypeError("around cannot be combined with after or player");
    if (after !== undefined && typeof after !== "string") throw new TypeError("after must be the `next` of an earlier page");
    if (player !== undefined) textField(player, "player");
    return (await this.#request(withQuery(`v1/days/${dayField(day)}/results`, { limit, after, player, around }))).body;
  }

  /**
   * A day's whole leaderboard, fetched page by page. On an open day, a result that arrives meanwhile may be missed.
   * @param {string} day
   * @returns {AsyncGenerator<Result, void>}
   */
  async *allResults(day) {
    let after;
    do {
      const page = await this.results(day, { limit: 1000, after });
      yield* page.results;
      after = page.next;
    } while (after);
  }

  /**
   * A player's receipt for a run, and its place. Once the day is frozen, `verifyPlace` can check the reply.
   * @param {string} fingerprint
   * @param {string} [player] Leave it out for a run that named none.
   * @returns {Promise<Standing>}
   */
  async receipt(fingerprint, player) {
    const asked = { fingerprint: cleanHash(fingerprint, "fingerprint"), player: textField(player ?? "", "player") };
    const { body } = await this.#request(withQuery(`v1/runs/${asked.fingerprint}/receipt`, { player: asked.player || undefined }));
    // The winner's receipt would pass `verifyPlace` just as well, with the winner's place.
    if (body.receipt?.fingerprint !== asked.fingerprint || (body.receipt.player ?? "") !== asked.player) {
      throw new FairplayError({ detail: `${this.#base} did not answer with the receipt of this run and player` });
    }
    return body;
  }

  /**
   * The proof of a receipt's place, or of its absence. Fails with the code `not_ready` until its day is frozen.
   * @param {Receipt} receipt
   * @returns {Promise<ResultProof>}
   */
  async resultProof(receipt) {
    const query = {
      fingerprint: cleanHash(receipt?.fingerprint, "fingerprint"),
      score: countField(receipt.score, "score"),
      received_at: countField(receipt.received_at, "received_at"),
      player: textField(receipt.player ?? "", "player") || undefined,
    };
    const { body } = await this.#request(withQuery(`v1/days/${dayField(receipt.day)}/results/proof`, query));
    // Callers spread this beside their own receipt, which the server must not be able to replace.
    delete body.receipt;
    return body;
  }

  /**
   * Safe to repeat.
   * @param {string} digest From `commitmentDigest`.
   * @param {Terms} [terms]
   * @param {{signal?: AbortSignal}} [options]
   * @returns {Promise<Commitment>}
   */
  async commit(digest, terms = {}, { signal } = {}) {
    const { body } = await this.#request("v1/commitments", { ...terms, digest: cleanHash(digest, "digest") }, signal);
    await this.#keep([{ receipt: body.receipt }]);
    return body;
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
    const { body } = await this.#request(`v1/commitments/${commitmentDigest(opening.secret)}/reveal`, opening, signal);
    await this.#keep([{ receipt: body.receipt, ...opening }]);
    return body;
  }

  /**
   * @param {string} digest
   * @param {{signal?: AbortSignal}} [options]
   * @returns {Promise<Commitment>}
   */
  async commitment(digest, { signal } = {}) {
    return (await this.#request(`v1/commitments/${cleanHash(digest, "digest")}`, undefined, signal)).body;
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
    const withoutJournal = new FairplayClient(this.#base, { ...this.#options, journal: undefined });
    return new Resend(withoutJournal, journal, options).send(days);
  }

  /**
   * Forgets the journal's days that are final or empty, are not held, and ended at least `keepDays` ago.
   * @param {{keepDays?: number}} [options] The default is 7, since the backup that is restored may be older than a seal.
   * @returns {Promise<string[]>} The days that it forgot.
   */
  async prune({ keepDays = 7 } = {}) {
    return prune(this, this.#journalFor("prune"), keepDays);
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

  async #writeHeaders() {
    const given = this.#options.token;
    const token = (typeof given === "function" ? await given() : given)?.trim();
    // Checked here because `fetch` would quote a bad header, and so the token, in its error.
    if (!token || /[^!-~]/.test(token)) throw new TypeError("writes need a token: one line of printable ASCII");
    return { authorization: `Bearer ${token}`, "content-type": "application/json" };
  }

  /**
   * @param {string} path
   * @param {unknown} [payload] Makes it a POST.
   * @param {AbortSignal} [signal]
   * @returns {Promise<{body: any, retryAfter?: number}>}
   */
  async #request(path, payload, signal) {
    const { fetch: send = fetch, timeoutMs = 60_000 } = this.#options;
    const url = new URL(path, this.#base);
    const init = payload === undefined ? {} : { method: "POST", headers: await this.#writeHeaders(), body: JSON.stringify(payload) };
    signal?.throwIfAborted();

    const request = new AbortController();
    const abort = () => request.abort(new Error(`timed out after ${timeoutMs} ms`));
    const timer = setTimeout(abort, timeoutMs);
    signal?.addEventListener("abort", abort);
    let response, text;
    try {
      response = await send(url, { ...init, signal: request.signal });
      text = await response.text();
    } catch (cause) {
      signal?.throwIfAborted();
      throw new FairplayError({ detail: `no reply from ${url}: ${rootCause(cause)}` }, { cause });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }

    const { status } = response;
    const retryAfter = secondsToWait(response.headers.get("retry-after"));
    const body = parseObject(text);
    if (status !== 200 && status !== 201) {
      const problem = typeof body?.code === "string" ? body : { detail: `${url} answered HTTP ${status}` };
      throw new FairplayError({ ...problem, status, retry_after: retryAfter });
    }
    if (!body) throw new FairplayError({ detail: `${url} did not answer with JSON` });
    return { body, retryAfter };
  }
}

/**
 * @param {string} path
 * @param {Record<string, string | number | undefined>} fields
 */
function withQuery(path, fields) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(fields)) if (value !== undefined) query.set(name, String(value));
  return String(query) ? `${path}?${query}` : path;
}

/** @param {string} text */
function parseObject(text) {
  try {
    const value = JSON.parse(text);
    return typeof value === "object" ? value : undefined;
  } catch {
    return undefined;
  }
}

/** @param {string | null} header Seconds, or a date. */
function secondsToWait(header) {
  if (header === null) return undefined;
  const seconds = /^\d+$/.test(header) ? Number(header) : (Date.parse(header) - Date.now()) / 1000;
  return seconds >= 0 ? seconds : undefined;
}

/**
 * Node says only "fetch failed", and keeps the reason underneath.
 * @param {unknown} error
 * @returns {string}
 */
function rootCause(error) {
  if (!(error instanceof Error)) return String(error);
  const inner = error instanceof AggregateError ? error.errors[0] : error.cause;
  return inner ? rootCause(inner) : error.message;
}
