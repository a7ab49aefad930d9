// Ways in which any server can fail, below its API.
import { setTimeout as sleep } from "node:timers/promises";
import { html } from "./reply.js";

/**
 * @typedef {import("./reply.js").Reply} Reply
 * @typedef {import("node:http").ServerResponse} Response
 * @typedef {{ fault: string, count?: number, path?: string, retry_after?: number,
 *   status?: number, ms?: number }} Fault
 * @typedef {(response: Response, fault: Fault, answer: () => Promise<Reply | null>) => unknown} Act
 */

/** @type {(response: Response, reply: Reply | null) => void} */
export function send(response, reply) {
  if (reply) response.writeHead(reply.status, headersOf(reply)).end(reply.body);
}

/** @param {Reply} reply */
const headersOf = (reply) => ({
  ...reply.headers,
  "content-length": Buffer.byteLength(reply.body),
});

/** @type {Record<string, Act>} */
export const FAULTS = {
  down: (response) => response.socket?.resetAndDestroy(),
  hang: () => {},
  html: (response) => send(response, html("Checking your browser")),
  status: (response, { status = 503 }) => send(response, html(`Error ${status}`, status)),

  rate_limit(response, { retry_after }) {
    if (retry_after !== undefined) response.setHeader("retry-after", retry_after);
    send(response, html("429 Too Many Requests", 429));
  },

  async delay(response, { ms = 1000 }, answer) {
    await sleep(ms);
    send(response, await answer());
  },

  async cut(response, _, answer) {
    const reply = await answer();
    if (!reply) return;
    response.writeHead(reply.status, headersOf(reply));
    response.write(reply.body.slice(0, reply.body.length / 2), () => response.destroy());
  },

  endless(response) {
    const spaces = Buffer.alloc(65536, " ");
    const pour = () => {
      if (response.destroyed) return;
      if (response.write(spaces)) setImmediate(pour);
      else response.once("drain", pour);
    };
    response.writeHead(200, { "content-type": "application/json" });
    pour();
  },
};
