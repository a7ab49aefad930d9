// The bounds on one request that carries runs.
import { utf8 } from "./bytes.js";
import { FairplayError } from "./error.js";

export const MOST_RUNS = 1000;
// A quarter of what the daemon takes, so that a slow link finishes a batch in time.
export const MOST_BYTES = 4 * 1024 * 1024;

/**
 * How many bytes a value adds to a JSON array.
 * @param {unknown} value
 */
export const bytesInBatch = (value) => utf8(JSON.stringify(value)).length + 1;

/**
 * Whether one run, or the size of the batch, may be what spoiled a request.
 * @param {unknown} error
 * @returns {error is FairplayError}
 */
export const isBadRequest = (error) => error instanceof FairplayError && [400, 413, 422].includes(error.status ?? 0);
