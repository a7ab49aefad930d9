// Requests for the game's data. Every failure is an `Unknown` or a `Flaw`, in a player's words.
import { Flaw, Unknown } from "../checks/report.js";

const PATIENCE_MS = 20_000;
const LONGEST_DOCUMENT = 64 << 20;
const LONGEST_LINE = 4 << 20;

/**
 * A reply's body as it arrives. It gives up on a server that falls silent.
 * @type {(url: URL, signal?: AbortSignal) => AsyncGenerator<Uint8Array<ArrayBuffer>>}
 */
async function* chunks(url, signal) {
  const request = new AbortController();
  const abort = () => request.abort();
  signal?.throwIfAborted();
  signal?.addEventListener("abort", abort);
  /** @type {<T>(step: Promise<T>) => Promise<T>} */
  const patiently = (step) => {
    const timer = setTimeout(abort, PATIENCE_MS);
    return step.catch(() => (signal?.throwIfAborted(), Promise.reject(new Unknown("The game’s server did not answer.")))).finally(() => clearTimeout(timer));
  };
  try {
    const response = await patiently(fetch(url, { signal: request.signal, cache: "no-cache" }));
    const { status } = response;
    if (status !== 200) {
      // An unread reply would cost its connection.
      if (response.body) await patiently(response.body.getReader().read());
      const isDown = status === 202 || status === 429 || status >= 500;
      throw Object.assign(new Unknown(isDown ? "The game’s server is busy or down." : "The game’s server does not give this.", !isDown), { status });
    }
    for (const reader = response.body?.getReader(); reader; ) {
      const { done, value } = await patiently(reader.read());
      if (done) return;
      yield value;
    }
  } finally {
    signal?.removeEventListener("abort", abort);
    abort();
  }
}

/** @type {(url: URL, signal?: AbortSignal) => Promise<Blob | undefined>} It gives nothing if that is not there, or not yet. */
export async function getFile(url, signal) {
  const parts = [];
  let size = 0;
  try {
    for await (const chunk of chunks(url, signal)) {
      if ((size += chunk.length) > LONGEST_DOCUMENT) throw new Unknown("The game’s server sent more than this page can take.");
      parts.push(chunk);
    }
  } catch (error) {
    if ([404, 202].includes(/** @type {{status: number}} */ (error).status)) return undefined;
    throw error;
  }
  return new Blob(parts);
}

/** @type {<T>(url: URL, read: (value: any) => T) => Promise<T | undefined>} */
export async function getJson(url, read) {
  const text = await (await getFile(url))?.text();
  try {
    return text === undefined ? undefined : read(JSON.parse(text));
  } catch {
    throw new Unknown("The game’s server sent something that this page cannot read.", true);
  }
}

/** @type {(url: URL, signal?: AbortSignal) => AsyncGenerator<any>} The values of a JSON Lines file as they arrive, so that it is never held whole. */
export async function* getLines(url, signal) {
  const decoder = new TextDecoder();
  let unfinished = "";
  /** @type {(line: string, why: () => Error) => unknown} */
  const parse = (line, why) => {
    try {
      return JSON.parse(line);
    } catch {
      throw line.trimStart().startsWith("{") ? why() : new Unknown("The game’s server sent something else in place of one of the day’s lists.", true);
    }
  };
  for await (const chunk of chunks(url, signal)) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    if (unfinished.length > LONGEST_LINE) throw new Unknown("One of the day’s lists has a line that is too long to read.");
    for (const line of lines) if (line.trim()) yield parse(line, () => new Flaw("One of the day’s lists has a garbled line."));
  }
  if (unfinished.trim()) yield parse(unfinished, () => new Unknown("One of the day’s lists is cut short."));
}
