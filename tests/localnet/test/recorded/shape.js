// What must be the same in a real server's reply and the local network's. Heights, hashes and amounts
// may differ, since the chains do. Everything that a client could branch on may not.
import { Cl } from "@stacks/transactions";

const HEADERS = [
  "content-type",
  "access-control-allow-origin",
  "access-control-allow-headers",
  "access-control-allow-methods",
  "allow",
  "www-authenticate",
];

/** Fields whose very value is the answer, where others only have to be of the same kind. */
const EXACT = new Set(["error", "reason", "code", "id", "jsonrpc", "chain", "txid", "tx", "source", "name", "access", "type"]);

/** Lists whose length depends on how the server was built or set up. */
const ANY_LENGTH = new Set(["stackerdbs", "warnings"]);

/** @param {string} hex A Clarity value. The numbers in a record are blanked, and an error's code is not. */
function clarityShape(hex) {
  const value = Cl.prettyPrint(Cl.deserialize(hex)).replace(/0x([0-9a-f]*)/g, (_, digits) => `${digits.length / 2} bytes`);
  return value.replace(/: u\d+/g, ": uint");
}

/** @type {(text: string, field?: string) => string} */
function stringShape(text, field) {
  if (field === "result" && text.startsWith("0x")) return clarityShape(text);
  if (field === "result" && text.startsWith("(")) return text;
  // A cause is the names of nested errors, followed by details in the VM's own words.
  if (field === "cause") return /^\w+(\(\w+)?/.exec(text)?.[0] ?? text;
  const [, prefix = "", digits] = /^(0x)?([0-9a-f]+)$/.exec(text) ?? [];
  if (digits) return `${prefix}${digits.length} hex digits`;
  if (field) return "string";
  return text.split(":")[0];
}

/** @type {(value: unknown, field?: string) => unknown} */
function jsonShape(value, field) {
  if (Array.isArray(value)) return ANY_LENGTH.has(field ?? "") ? "list" : value.map((item) => jsonShape(item, field));
  if (value === null || typeof value === "boolean") return value;
  if (typeof value === "object") return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, jsonShape(item, key)]));
  // Esplora calls a block's hash its `id`, where Core means the number of a request.
  if (typeof value === "string" && (field === "id" || !EXACT.has(field ?? ""))) return stringShape(value, field);
  return EXACT.has(field ?? "") ? value : typeof value;
}

/** @param {{ status: number, headers: Record<string, string>, body: string }} reply */
export const shapeOf = ({ status, headers, body }) => ({
  status,
  headers: Object.fromEntries(HEADERS.map((name) => [name, headers[name]])),
  namesTip: "x-canonical-stacks-tip-height" in headers,
  body: headers["content-type"] === "application/json" ? jsonShape(JSON.parse(body)) : stringShape(body),
});
