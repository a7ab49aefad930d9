// Requests from this browser to a Stacks node, with each failure put in a player's words.

const PATIENCE_MS = 15_000;

/** The browser got no reply that it may show, and does not say why. The node may be down, or may have refused it. */
export class NoReply extends Error {}

/** The node is up, but what the page needs cannot be had from it in a browser. No second try will change that. */
export class NotForBrowsers extends Error {}

/** The board is of a kind that does not store what was asked for. */
export class NotOnBoard extends Error {}

/** @param {URL} node */
export const unlikeNode = (node) => new Error(`${node.host} did not answer like a Stacks node`);

/** @param {URL} node */
export const unknownContract = (node) => new Error(`${node.host} does not know this contract`);

/**
 * A GET, or with `body` a POST of JSON. Before such a POST a browser asks the server's permission (a CORS
 * preflight), which a plain node refuses.
 * @type {(node: URL, path: string, body?: unknown) => Promise<Response>}
 */
export function request(node, path, body) {
  const post = body === undefined ? {} : { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const signal = AbortSignal.timeout(PATIENCE_MS);
  return fetch(node.origin + node.pathname.replace(/\/+$/, "") + path, { ...post, credentials: "omit", signal }).catch(() => {
    throw new (signal.aborted ? Error : NoReply)(`${node.host} did not answer`);
  });
}

/** @type {(node: URL, response: Response) => Promise<any>} */
export async function readJson(node, response) {
  if (!response.ok) throw new Error(`${node.host} answered with error ${response.status}`);
  return response.json().catch(() => {
    throw unlikeNode(node);
  });
}
