// HTTP to one daemon: the token, time limits, aborts, and every failure as a `FairplayError`.
import { FairplayError } from "./error.js";
import { unlessAborted } from "./retry.js";

/**
 * @typedef {object} ConnectionOptions
 * @property {string | (() => string | Promise<string>)} [token] For writes. A function is asked each time, so it can rotate.
 * @property {number} [timeoutMs] For one request, or for each part of a download. The default is a minute.
 * @property {typeof fetch} [fetch]
 */

/** @typedef {{signal?: AbortSignal}} Abortable An abort makes the call throw the signal's reason. */

const LONGEST_TIMER_MS = 2 ** 31 - 1;

export class Connection {
  #options;

  /**
   * @param {string | URL} url
   * @param {ConnectionOptions} options
   */
  constructor(url, options) {
    if (!/^https?:\/\/[^/@]+(\/|$)/i.test(String(url))) {
      throw new TypeError("url must start with http:// or https://, and hold no user name or password");
    }
    this.base = new URL(url);
    if (!this.base.pathname.endsWith("/")) this.base.pathname += "/";
    this.#options = options;
  }

  /**
   * @param {string} path
   * @param {Abortable & {payload?: unknown}} options A payload makes it a POST.
   * @returns {Promise<{body: any, status: number, retryAfter?: number}>}
   */
  async json(path, { payload, signal }) {
    const init = payload === undefined ? {} : { method: "POST", headers: await unlessAborted(this.#writeHeaders(), signal), body: JSON.stringify(payload) };
    const exchange = this.#exchange(path, signal);
    const { response, content } = await exchange.whole(init, (reply) => reply.text());
    const body = parseObject(content);
    if (!body) throw new FairplayError({ detail: `${exchange.url} did not answer with JSON` });
    return { body, status: response.status, retryAfter: retryAfterOf(response) };
  }

  /** @type {(path: string, options: Abortable) => Promise<Uint8Array>} */
  async bytes(path, { signal }) {
    return new Uint8Array((await this.#exchange(path, signal).whole({}, (reply) => reply.arrayBuffer())).content);
  }

  /**
   * A reply's lines as they arrive, in constant memory. Leaving the loop ends the request.
   * @param {string} path
   * @param {Abortable & {type: string, quietMs?: number}} options `quietMs` is a silence that is ordinary for this route.
   * @returns {AsyncGenerator<string, void>}
   */
  async *lines(path, { signal, type, quietMs = 0 }) {
    const exchange = this.#exchange(path, signal, quietMs);
    try {
      const { response } = await exchange.whole({}, async () => {});
      if (!response.body || !response.headers.get("content-type")?.startsWith(type)) throw new FairplayError({ detail: `${exchange.url} did not answer with ${type}` });
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let rest = "";
      for (let part; !(part = await exchange.wait(() => reader.read())).done; ) {
        const lines = part.value.split("\n");
        lines[0] = rest + lines[0];
        rest = lines.pop() ?? "";
        for (const line of lines) {
          signal?.throwIfAborted();
          yield line;
        }
      }
      if (rest) throw new FairplayError({ detail: `the reply from ${exchange.url} was cut` });
    } finally {
      exchange.end();
    }
  }

  /** @type {(path: string, signal: AbortSignal | undefined, quietMs?: number) => Exchange} */
  #exchange(path, signal, quietMs = 0) {
    const { fetch: send = fetch, timeoutMs = 60_000 } = this.#options;
    return new Exchange(send, new URL(path, this.base), signal, Math.min(Number(timeoutMs) + quietMs, LONGEST_TIMER_MS));
  }

  async #writeHeaders() {
    const given = this.#options.token;
    const token = (typeof given === "function" ? await given() : given)?.trim();
    // Checked here because `fetch` would quote a bad header, and so the token, in its error.
    if (!token || /[^!-~]/.test(token)) throw new TypeError("writes need a token: one line of printable ASCII");
    return { authorization: `Bearer ${token}`, "content-type": "application/json" };
  }
}

/** One request. Its clock runs only while it is waited for, so a caller may take its time over each line. */
class Exchange {
  #request = new AbortController();
  #send;
  #signal;
  #timeoutMs;

  /**
   * @param {typeof fetch} send
   * @param {URL} url
   * @param {AbortSignal | undefined} signal
   * @param {number} timeoutMs
   */
  constructor(send, url, signal, timeoutMs) {
    this.#send = (/** @type {RequestInit} */ init) => send(url, { ...init, signal: this.#request.signal });
    this.url = url;
    this.#signal = signal;
    this.#timeoutMs = timeoutMs;
  }

  /**
   * Sends it, and reads a good reply with `read`. Any other reply is thrown.
   * @template T
   * @param {RequestInit} init
   * @param {(response: Response) => Promise<T>} read
   */
  async whole(init, read) {
    const outcome = await this.wait(async () => {
      const response = await this.#send(init);
      return [200, 201].includes(response.status) ? { response, content: await read(response) } : problemIn(response, this.url);
    });
    if (outcome instanceof FairplayError) throw outcome;
    return outcome;
  }

  /**
   * @template T
   * @param {() => Promise<T>} step
   */
  async wait(step) {
    const signal = this.#signal;
    signal?.throwIfAborted();
    const abort = () => this.#request.abort(new Error(`timed out after ${this.#timeoutMs} ms`));
    const timer = setTimeout(abort, this.#timeoutMs);
    signal?.addEventListener("abort", abort);
    try {
      return await step();
    } catch (cause) {
      signal?.throwIfAborted();
      throw new FairplayError({ detail: `no reply from ${this.url}: ${rootCause(cause)}` }, { cause });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  end() {
    this.#request.abort();
  }
}

/** @type {(response: Response, url: URL) => Promise<FairplayError>} */
async function problemIn(response, url) {
  const { status } = response;
  const body = parseObject(await response.text());
  const problem = typeof body?.code === "string" ? body : { detail: `${url} answered HTTP ${status}` };
  return new FairplayError({ ...problem, status, retry_after: retryAfterOf(response) });
}

/** @param {string} text */
export function parseObject(text) {
  try {
    const value = JSON.parse(text);
    return typeof value === "object" ? value : undefined;
  } catch {
    return undefined;
  }
}

/** @param {Response} response The header holds seconds, or a date. */
function retryAfterOf(response) {
  const header = response.headers.get("retry-after");
  if (header === null) return undefined;
  const seconds = /^\d+$/.test(header) ? Number(header) : (Date.parse(header) - Date.now()) / 1000;
  return seconds >= 0 ? seconds : undefined;
}

/**
 * Node says only "fetch failed", and keeps the reason underneath.
 * @param {unknown} error
 * @returns {string}
 */
export function rootCause(error) {
  if (!(error instanceof Error)) return String(error);
  const inner = error instanceof AggregateError ? error.errors[0] : error.cause;
  return inner ? rootCause(inner) : error.message;
}
