/** The real time, in Unix seconds. */
export const unixNow = () => Math.floor(Date.now() / 1000);

/** A repeating job that can be replaced or stopped. */
export class Ticker {
  /** @type {NodeJS.Timeout | undefined} */
  #timer;

  /**
   * @param {number | undefined} ms Nothing, or 0, stops it.
   * @param {() => unknown} job
   */
  set(ms, job) {
    clearInterval(this.#timer);
    if (ms) this.#timer = setInterval(job, ms);
  }
}
