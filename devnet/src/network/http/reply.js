// What a handler takes and gives back.

/**
 * @typedef {{ method: string, path: string, query: URLSearchParams,
 *   headers: import("node:http").IncomingHttpHeaders, body: Buffer }} Request
 * @typedef {{ status: number, body: string, headers: Record<string, string> }} Reply
 * @typedef {(request: Request) => Reply | null | Promise<Reply | null>} Handler
 *   A handler that gives null leaves the client waiting.
 */

/** @type {(type: string, body: string, status: number) => Reply} */
const reply = (type, body, status) => ({ status, body, headers: { "content-type": type } });

/** @param {string | number} body */
export const text = (body, status = 200) => reply("text/plain", String(body), status);

/** @param {unknown} body */
export const json = (body, status = 200) => reply("application/json", JSON.stringify(body), status);

/** @param {string} title */
export const html = (title, status = 200) =>
  reply("text/html", `<html><body><h1>${title}</h1></body></html>`, status);

/** Thrown to answer with a status and a plain message. */
export class Refusal extends Error {
  /** @param {string} message */
  constructor(message, status = 400) {
    super(message);
    this.status = status;
  }
}

/** @param {Request} request */
export function jsonBody(request) {
  try {
    return JSON.parse(request.body.toString());
  } catch {
    throw new Refusal("Failed to parse JSON body");
  }
}
