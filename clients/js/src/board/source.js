// A contract's source, and whether it is ours. Function names prove nothing: any contract can have them.
import { trim } from "../bytes.js";
import { hashOf } from "../sha2.js";
import { UnknownContract, readJson, request, unlikeNode } from "./node.js";

/** The SHA-256 of each edition's lines of code, without their indentation. */
const EDITIONS = [
  "b12f00780fc710a13952a12619a17b9d44ec6921d89a3f3692bf3523d47b6290",
  "c4460d3dc4992513a25dd28e0ee3ae52f6cb1312e0a7e76f622252796c99dc9d",
];

/**
 * Which of our editions a source is, from 1, but for indentation, blank lines and lines of comment.
 * @param {string} source
 * @returns {number | undefined}
 */
export function editionOf(source) {
  // Clarity may end a comment at a lone carriage return, and run what looks here like the rest of it.
  if (/\r(?!\n)/.test(source)) return undefined;
  const code = source.split("\n").map(trim).filter((line) => line && !line.startsWith(";;"));
  return EDITIONS.indexOf(hashOf(code.map((line) => `${line}\n`).join(""))) + 1 || undefined;
}

/** @type {(node: import("./node.js").Node, contract: string) => Promise<string>} */
export async function readSource(node, contract) {
  const reply = await request(node, `/v2/contracts/source/${contract.replace(".", "/")}?proof=0`);
  if (reply.status === 404 && reply.text.includes("No contract source")) throw new UnknownContract(node);
  const source = readJson(node, reply)?.source;
  if (typeof source !== "string") throw unlikeNode(node);
  return source;
}
