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
