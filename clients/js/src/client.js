import { cleanHash, toHex } from "./bytes.js";
import { commitmentDigest, secretBytes } from "./commitment.js";
import { FairplayError } from "./error.js";
import { dayField } from "./fields.js";
import { pause, retryDelay } from "./retry.js";

/** @import { Commitment, Terms } from "./commitment.js" */
/** @import { Receipt } from "./receipt.js" */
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
/** @typedef {BareRun & Partial<Run> & {taps_withheld?: boolean}} StoredRun */

/**
 * @typedef {object} ClientOptions
 * @property {string | (() => string | Promise<string>)} [token] For writes. A function is asked each time, so it can rotate.
 * @property {number} [timeoutMs] For one request. The default is a minute.
 * @property {typeof fetch} [fetch]
 */

/** The daemon's routes. Each method but `waitForToday` makes one request, and throws a `FairplayError` if it fails. */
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
    const { body } = await this.#request("v1/runs", runs, signal);
    if (!Array.isArray(body) || body.length !== runs.length) {
      throw new FairplayError({ detail: `${this.#base} did not answer with one result for each run` });
    }
    return body.map((result) => {
      if (result?.receipt) return { fingerprint: result.fingerprint, day: result.day, receipt: result.receipt };
      return new FairplayError(result?.code ? result : { detail: "the result is neither a receipt nor a problem" });
    });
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
   * Safe to repeat.
   * @param {string} digest From `commitmentDigest`.
   * @param {Terms} [terms]
   * @returns {Promise<Commitment>}
   */
  async commit(digest, terms = {}) {
    return (await this.#request("v1/commitments", { ...terms, digest: cleanHash(digest, "digest") })).body;
  }

  /**
   * Safe to repeat. Fails with the code `too_early` until the commitment's terms are met.
   * @param {Uint8Array | string} secret Bytes, or hex.
   * @returns {Promise<Commitment>}
   */
  async reveal(secret) {
    return (await this.#request(`v1/commitments/${commitmentDigest(secret)}/reveal`, { secret: toHex(secretBytes(secret)) })).body;
  }

  /**
   * @param {string} digest
   * @returns {Promise<Commitment>}
   */
  async commitment(digest) {
    return (await this.#request(`v1/commitments/${cleanHash(digest, "digest")}`)).body;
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
