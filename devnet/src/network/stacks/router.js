// What a Stacks node does around every route: it finds the route or refuses, and adds its headers.
import { Refusal, json, text } from "../http/reply.js";
import { HIRO_ROUTES, NODE_ROUTES } from "./api.js";
import { tipHashes } from "./info.js";

/**
 * @typedef {import("../http/reply.js").Reply} Reply
 * @typedef {import("../http/reply.js").Request} Request
 * @typedef {import("./node.js").StacksNode} StacksNode
 * @typedef {{ hiro?: boolean, apiKey?: string }} Options
 */

/** A node sends these with every reply. They name OPTIONS, although no route takes it. */
const HEADERS = {
  server: "stacks/2.0",
  "access-control-allow-origin": "*",
  "access-control-allow-headers": "origin, content-type",
  "access-control-allow-methods": "POST, GET, OPTIONS",
};

/** @type {(reply: Reply, headers: Record<string, string>) => Reply} */
const withHeaders = (reply, headers) => ({ ...reply, headers: { ...reply.headers, ...headers } });

/** @type {(node: StacksNode, request: Request, route: import("./api.js").Route, parts: string[]) => Reply | null} */
function run(node, request, route, parts) {
  const tip = request.query.get("tip") ?? "";
  if (/^[0-9a-f]{64}$/.test(tip) && tip !== tipHashes(node.ledger).index) return text("Chain tip not found", 404);
  try {
    const reply = route(node, request, ...parts.map(decodeURIComponent));
    if (reply?.status !== 200) return reply;
    return withHeaders(reply, { "x-canonical-stacks-tip-height": String(node.ledger.vm.height) });
  } catch (error) {
    if (error instanceof Refusal) return text(error.message, error.status);
    throw error;
  }
}

/** @type {(node: StacksNode, options: Options, request: Request) => Promise<Reply | null>} */
async function answer(node, { hiro, apiKey }, request) {
  // A browser sends no key with its preflight, so Hiro's answer to one cannot depend on the key.
  if (hiro && request.method === "OPTIONS") return { status: 204, body: "", headers: {} };
  if (apiKey && request.headers["x-api-key"] !== apiKey) return json({ message: "Unauthorized" }, 401);
  for (const [method, pattern, route] of hiro ? [...NODE_ROUTES, ...HIRO_ROUTES] : NODE_ROUTES) {
    const parts = pattern.exec(request.path)?.slice(1);
    if (!parts) continue;
    if (method === request.method) return node.chain.turn(() => run(node, request, route, parts));
    return withHeaders(text(`Method Not Allowed. Allowed: ${method}`, 405), { allow: method });
  }
  return text("No such file or directory", 404);
}

/** @type {(node: StacksNode, options: Options) => import("../http/reply.js").Handler} */
export const nodeApi = (node, options) => async (request) => {
  const reply = await answer(node, options, request);
  return reply && withHeaders(reply, HEADERS);
};
