/**
 * An RFC 9457 problem document, as the daemon sends it.
 * @typedef {object} Problem
 * @property {number} [status]
 * @property {string} [code]
 * @property {string} [title]
 * @property {string} [detail]
 * @property {string} [field]
 * @property {number} [retry_after] Seconds.
 */

/** A request that failed, or a run that was not accepted. */
export class FairplayError extends Error {
  /**
   * @param {Problem} problem
   * @param {ErrorOptions} [options]
   */
  constructor(problem, options) {
    super(problem.detail ?? problem.title ?? `HTTP ${problem.status}`, options);
    this.name = "FairplayError";
    /** The HTTP status. Absent if no usable reply came. */
    this.status = problem.status;
    /** The problem's stable name, from the daemon or from `checkReceipt`. Absent if the reply was not the daemon's. */
    this.code = problem.code;
    /** The field at fault, if there is one. */
    this.field = problem.field;
    /** How many seconds the server asked to be left alone. */
    this.retryAfter = problem.retry_after;
    /** Whether the same request may succeed later, with nothing changed. */
    this.transient = this.status === undefined || this.status >= 500 || [202, 408, 429].includes(this.status);
  }
}
