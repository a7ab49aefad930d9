// Requests to a Stacks node, with each failure put in a player's words.

const PATIENCE_MS = 15_000;

/** @typedef {{url: URL, fetch?: typeof fetch, signal?: AbortSignal}} Node */
/** @typedef {{ok: boolean, status: number, text: string}} Reply */

/** No reply came that may be shown, and a browser does not say why. The node may be down, or may have refused it. */
export class NoReply extends Error {}

/** The node is up, but what is needed cannot be had from it in a browser. No second try will change that. */
export class NotForBrowsers extends Error {}

/** The board is of a kind that does not store what was asked for. */
export class NotOnBoard extends Error {}

/** @type {<T>(answer: Promise<T>) => Promise<T | undefined>} */
export const ifOnBoard = (answer) => answer.catch((error) => (error instanceof NotOnBoard ? undefined : Promise.reject(error)));

/** The contract is not deployed, or the node has not reached its block. */
export class UnknownContract extends Error {
  /** @param {Node} node */
  constructor(node) {
    super(`${node.url.host} does not know this contract`);
  }
}

/** @param {Node} node */
export const unlikeNode = (node) => new Error(`${node.url.host} did not answer like a Stacks node`);

/**
 * A GET, or with `body` a POST of JSON. Before such a POST a browser asks the server's permission (a CORS
 * preflight), which a plain node refuses.
 * @type {(node: Node, path: string, body?: unknown) => Promise<Reply>}
 */
export async function request({ url, fetch: send = fetch, signal }, path, body) {
  const post = body === undefined ? {} : { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  signal?.throwIfAborted();
  const attempt = new AbortController();
  const abort = () => attempt.abort();
  const timer = setTimeout(abort, PATIENCE_MS);
  signal?.addEventListener("abort", abort);
  try {
    const response = await send(url.origin + url.pathname.replace(/\/+$/, "") + path, { ...post, credentials: "omit", signal: attempt.signal });
    return { ok: response.ok, status: response.status, text: await response.text() };
  } catch (cause) {
    signal?.throwIfAborted();
    throw new (attempt.signal.aborted ? Error : NoReply)(`${url.host} did not answer`, { cause });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

/** @type {(node: Node, reply: Reply) => any} */
export function readJson(node, { ok, status, text }) {
  if (!ok) throw new Error(`${node.url.host} answered with error ${status}`);
  try {
    return JSON.parse(text);
  } catch {
    throw unlikeNode(node);
  }
}

/**
 * What a node says of itself. `network_id` is the id of its chain.
 * @type {(node: Node) => Promise<{network_id: number}>}
 */
export async function readInfo(node) {
  const info = readJson(node, await request(node, "/v2/info"));
  if (typeof info?.stacks_tip_height !== "number" || typeof info.network_id !== "number") throw unlikeNode(node);
  return info;
}
