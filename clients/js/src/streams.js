// The routes that answer line by line: a day's downloads, and the events.
import { parseObject } from "./connection.js";
import { FairplayError } from "./error.js";
import { pause, retryDelay } from "./retry.js";

/** @import { Abortable, Connection } from "./connection.js" */

/** The daemon sends a comment this often, so a longer silence means that the connection is dead. */
const KEEP_ALIVE_MS = 15_000;

/**
 * @param {Connection} connection
 * @param {string} path
 * @param {Abortable} options
 * @returns {AsyncGenerator<any, void>}
 */
export async function* jsonLines(connection, path, { signal }) {
  for await (const line of connection.lines(path, { signal, type: "application/x-ndjson" })) yield objectIn(line, path);
}

/**
 * @param {Connection} connection
 * @param {Abortable & {onError?: (error: FairplayError) => void}} options
 * @returns {AsyncGenerator<import("./records.js").Day, void>}
 */
export async function* dayEvents(connection, { signal, onError }) {
  const path = "v1/events";
  for (let failures = 1; ; failures++) {
    let retryAfter;
    try {
      let name;
      // The daemon writes an event's name first, and its data on one line.
      for await (const line of connection.lines(path, { signal, type: "text/event-stream", quietMs: KEEP_ALIVE_MS })) {
        if (line.startsWith("event:")) name = line.slice("event:".length).trim();
        if (name !== "day" || !line.startsWith("data:")) continue;
        name = undefined;
        yield objectIn(line.slice("data:".length), path);
        failures = 1;
      }
    } catch (error) {
      if (!(error instanceof FairplayError && error.transient)) throw error;
      onError?.(error);
      retryAfter = error.retryAfter;
    }
    await pause(retryDelay(failures, retryAfter), signal);
  }
}

/** @type {(line: string, path: string) => any} */
function objectIn(line, path) {
  const value = parseObject(line);
  if (!value) throw new FairplayError({ detail: `a line of ${path} is not JSON` });
  return value;
}
