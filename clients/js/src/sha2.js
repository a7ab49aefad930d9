// SHA-256, SHA-512 and SHA-512/256 (FIPS 180-4). Browsers hide `crypto.subtle` on plain HTTP, and it is
// asynchronous elsewhere, so this one implementation serves everywhere.
import { toHex, utf8 } from "./bytes.js";

/** @type {bigint[]} */
const PRIMES = [];
for (let n = 2n; PRIMES.length < 80; n++) if (PRIMES.every((prime) => n % prime)) PRIMES.push(n);

/**
 * The first 64 bits after the point of a prime's root, which is how the standard defines its constants.
 * @param {bigint} prime
 * @param {bigint} degree
 */
function rootBits(prime, degree) {
  const scaled = prime << (64n * degree);
  let root = 0n;
  for (let bit = 1n << 67n; bit; bit >>= 1n) if ((root | bit) ** degree <= scaled) root |= bit;
  return BigInt.asUintN(64, root);
}

const START_512 = PRIMES.slice(0, 8).map((prime) => rootBits(prime, 2n));
const ROUND_512 = PRIMES.map((prime) => rootBits(prime, 3n));
const START_256 = Int32Array.from(START_512, (word) => Number(word >> 32n));
const ROUND_256 = Int32Array.from(ROUND_512.slice(0, 64), (word) => Number(word >> 32n));

/** To allocate a buffer costs more than to hash a short message, so those share one. */
const scratch = new Uint8Array(4096);

/**
 * What it gives is good until the next call.
 * @param {Uint8Array} message
 * @param {number} blockSize
 */
function pad(message, blockSize) {
  const length = Math.ceil((message.length + 1 + blockSize / 8) / blockSize) * blockSize;
  const padded = length <= scratch.length ? scratch.subarray(0, length).fill(0) : new Uint8Array(length);
  padded.set(message);
  padded[message.length] = 0x80;
  for (let bits = message.length * 8, at = padded.length - 1; bits; bits = Math.floor(bits / 256)) padded[at--] = bits;
  return padded;
}

/** @type {(word: number, by: number) => number} */
const rotate32 = (word, by) => (word >>> by) | (word << (32 - by));
const schedule = new Int32Array(64);

/** @param {Uint8Array} message */
export function sha256(message) {
  const data = pad(message, 64);
  const state = START_256.slice();
  const w = schedule;
  for (let at = 0; at < data.length; ) {
    for (let i = 0; i < 16; i++) w[i] = (data[at++] << 24) | (data[at++] << 16) | (data[at++] << 8) | data[at++];
    for (let i = 16; i < 64; i++) {
      const s0 = rotate32(w[i - 15], 7) ^ rotate32(w[i - 15], 18) ^ (w[i - 15] >>> 3);
      const s1 = rotate32(w[i - 2], 17) ^ rotate32(w[i - 2], 19) ^ (w[i - 2] >>> 10);
      w[i] = w[i - 16] + s0 + w[i - 7] + s1;
    }
    let [a, b, c, d, e, f, g, h] = state;
    for (let i = 0; i < 64; i++) {
      const t1 = h + (rotate32(e, 6) ^ rotate32(e, 11) ^ rotate32(e, 25)) + ((e & f) ^ (~e & g)) + ROUND_256[i] + w[i];
      const t2 = (rotate32(a, 2) ^ rotate32(a, 13) ^ rotate32(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      h = g;
      g = f;
      f = e;
      e = (d + t1) | 0;
      d = c;
      c = b;
      b = a;
      a = (t1 + t2) | 0;
    }
    [a, b, c, d, e, f, g, h].forEach((word, i) => (state[i] += word));
  }
  const digest = new Uint8Array(32);
  for (let i = 0; i < 32; i++) digest[i] = state[i >> 2] >>> (24 - 8 * (i & 3));
  return digest;
}

/** @param {string} text Its SHA-256, as hex. */
export const hashOf = (text) => toHex(sha256(utf8(text)));

/** @type {(word: bigint, by: bigint) => bigint} */
const rotate64 = (word, by) => BigInt.asUintN(64, (word >> by) | (word << (64n - by)));

/**
 * Only signatures and storage keys need this, on a few short blocks each, so it is plain rather than fast.
 * @param {Iterable<bigint>} start
 * @param {Uint8Array} message
 */
function absorb512(start, message) {
  const data = new DataView(pad(message, 128).slice().buffer);
  const state = BigUint64Array.from(start);
  const w = new BigUint64Array(80);
  for (let at = 0; at < data.byteLength; at += 128) {
    const v = state.slice();
    for (let i = 0; i < 80; i++) {
      if (i < 16) {
        w[i] = data.getBigUint64(at + 8 * i);
      } else {
        const [far, near] = [w[i - 15], w[i - 2]];
        w[i] = w[i - 16] + (rotate64(far, 1n) ^ rotate64(far, 8n) ^ (far >> 7n)) + w[i - 7];
        w[i] += rotate64(near, 19n) ^ rotate64(near, 61n) ^ (near >> 6n);
      }
      const [a, b, c, d, e, f, g, h] = v;
      const t1 = h + (rotate64(e, 14n) ^ rotate64(e, 18n) ^ rotate64(e, 41n)) + ((e & f) ^ (~e & g)) + ROUND_512[i] + w[i];
      const t2 = (rotate64(a, 28n) ^ rotate64(a, 34n) ^ rotate64(a, 39n)) + ((a & b) ^ (a & c) ^ (b & c));
      v.set([t1 + t2, a, b, c, d + t1, e, f, g]);
    }
    v.forEach((word, i) => (state[i] += word));
  }
  return state;
}

/** @param {BigUint64Array} words */
function bigEndian(words) {
  const digest = new DataView(new ArrayBuffer(words.byteLength));
  words.forEach((word, i) => digest.setBigUint64(8 * i, word));
  return new Uint8Array(digest.buffer);
}

/** @param {Uint8Array} message */
export const sha512 = (message) => bigEndian(absorb512(START_512, message));

// The standard derives this first state by hashing the function's own name.
const START_512_256 = absorb512(START_512.map((word) => word ^ 0xa5a5a5a5a5a5a5a5n), utf8("SHA-512/256"));

/**
 * A Stacks node files what it stores by this hash.
 * @param {Uint8Array} message
 */
export const sha512_256 = (message) => bigEndian(absorb512(START_512_256, message).subarray(0, 4));
