const PATIENCE_MS = 20_000;

/**
 * A file or route beside the page. `undefined` if it is not there, or not yet.
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
async function get(path, signal) {
  const response = await fetch(path, { signal, cache: "no-cache" }).catch(() => {
    throw new Error("the game’s server did not answer");
  });
  if (response.status === 404 || response.status === 202) return undefined;
  if (!response.ok) throw new Error(`the game’s server answered with error ${response.status}`);
  return response;
}

/**
 * @param {string} path
 * @returns {Promise<any>}
 */
export async function getJson(path) {
  return (await get(path, AbortSignal.timeout(PATIENCE_MS)))?.json().catch(() => {
    throw new Error(`the reply for ${path} was not readable`);
  });
}

/**
 * The values of a JSON Lines file as they arrive, so that a large bundle is never held whole.
 * @param {string} path
 * @returns {AsyncGenerator<any>}
 */
export async function* getLines(path) {
  const reader = (await get(path))?.body?.pipeThrough(new TextDecoderStream()).getReader();
  if (!reader) throw new Error(`this mirror lacks ${path}`);
  try {
    for (let unfinished = "", done = false; !done; ) {
      const chunk = await reader.read();
      done = chunk.done;
      const lines = (unfinished + (chunk.value ?? "\n")).split("\n");
      unfinished = lines.pop() ?? "";
      for (const line of lines) if (line.trim()) yield JSON.parse(line);
    }
  } finally {
    await reader.cancel();
  }
}
