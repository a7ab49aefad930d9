// Bitcoin's 80-byte block header.
import { createHash } from "node:crypto";

export const HEADER_BYTES = 80;
export const REGTEST_BITS = 0x207fffff;
export const NO_HASH = "0".repeat(64);

/**
 * @typedef {{ version: number, previous: string, merkleRoot: string, time: number, bits: number,
 *   nonce: number }} Fields
 * @typedef {Fields & { hash: string, height: number }} Block
 */

/** @param {Buffer | string} data */
export const sha256 = (data) => createHash("sha256").update(data).digest();

/** @param {Buffer} bytes */
const displayed = (bytes) => Buffer.from(bytes).reverse().toString("hex");

/** @param {Buffer} header */
const hashOf = (header) => displayed(sha256(sha256(header)));

/** @param {Fields} fields */
export function encode({ version, previous, merkleRoot, time, bits, nonce }) {
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt32LE(version, 0);
  header.set(Buffer.from(previous, "hex").reverse(), 4);
  header.set(Buffer.from(merkleRoot, "hex").reverse(), 36);
  header.writeUInt32LE(time, 68);
  header.writeUInt32LE(bits, 72);
  header.writeUInt32LE(nonce, 76);
  return header;
}

/** @type {(header: Buffer, height: number) => Block} */
export const decode = (header, height) => ({
  height,
  hash: hashOf(header),
  version: header.readUInt32LE(0),
  previous: displayed(header.subarray(4, 36)),
  merkleRoot: displayed(header.subarray(36, 68)),
  time: header.readUInt32LE(68),
  bits: header.readUInt32LE(72),
  nonce: header.readUInt32LE(76),
});

/** @param {number} bits */
export const target = (bits) => BigInt(bits & 0x7fffff) << BigInt(8 * ((bits >>> 24) - 3));

/** @param {number} bits */
export const work = (bits) => (1n << 256n) / (target(bits) + 1n);

/** @param {number} bits */
export const difficulty = (bits) => Number(target(0x1d00ffff)) / Number(target(bits));

/**
 * Finds a nonce. Only for targets as easy as regtest's.
 * @param {Omit<Block, "hash" | "nonce">} template
 */
export function solve(template) {
  for (let nonce = 0; ; nonce++) {
    const block = decode(encode({ ...template, nonce }), template.height);
    if (BigInt(`0x${block.hash}`) <= target(block.bits)) return block;
  }
}
