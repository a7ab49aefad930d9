const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 30_000;
// A proxy that asks for a day's pause must not keep runs back until their day is frozen.
const LONGEST_RETRY_AFTER_MS = 300_000;

/**
 * Milliseconds until the next try: what the server asked for, or else a doubling delay. Both get
 * jitter, so that game servers do not all come back at once.
 * @param {number} failures How many tries in a row have failed.
 * @param {number} [retryAfter] Seconds.
 */
export function retryDelay(failures, retryAfter) {
  if (retryAfter !== undefined && retryAfter > 0) {
    return Math.min(retryAfter * 1000, LONGEST_RETRY_AFTER_MS) + Math.random() * FIRST_DELAY_MS;
  }
  return Math.min(FIRST_DELAY_MS * 2 ** (failures - 1), LONGEST_DELAY_MS) * (0.5 + Math.random() / 2);
}

/**
 * As `retryDelay`, but what the server asked for is only the least. The daemon asks for the same second
 * however often a run has hung its engine.
 * @param {number} failures
 * @param {number} [retryAfter] Seconds.
 */
export const growingDelay = (failures, retryAfter) => Math.max(retryDelay(failures), retryAfter ? retryDelay(failures, retryAfter) : 0);

/** Holds something back until every delay that was added has passed. */
export class Hold {
  /** @type {Set<ReturnType<typeof setTimeout>>} */
  #timers = new Set();
  #wake;

  /** @param {() => void} wake Called whenever a delay has passed. */
  constructor(wake) {
    this.#wake = wake;
  }

  get isOn() {
    return this.#timers.size > 0;
  }

  /**
   * Gives a function that cancels this delay, and says whether it was still running.
   * @param {number} ms
   */
  add(ms) {
    const timer = setTimeout(() => {
      this.#timers.delete(timer);
      this.#wake();
    }, ms);
    this.#timers.add(timer);
    return () => {
      if (this.#timers.has(timer)) clearTimeout(timer);
      return this.#timers.delete(timer);
    };
  }

  lift() {
    for (const timer of this.#timers) clearTimeout(timer);
    this.#timers.clear();
  }
}

/**
 * Resolves after `ms`, or as soon as `signal` aborts.
 * @param {number} ms
 * @param {AbortSignal} [signal]
 * @returns {Promise<void>}
 */
export function pause(ms, signal) {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const finish = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    const timer = setTimeout(finish, ms);
    signal?.addEventListener("abort", finish);
  });
}

/**
 * Settles as `promise` does, or rejects as soon as `signal` aborts.
 * @template T
 * @param {Promise<T>} promise
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export function unlessAborted(promise, signal) {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
