// SHA-512/256 (FIPS 180-4), by which a Stacks node files what it stores. No browser offers it, and it cannot
// be cut from a finished SHA-512, because it starts from another state.
import { utf8 } from "../client/bytes.js";

/** @type {bigint[]} */
const PRIMES = [];
for (let n = 2n; PRIMES.length < 80; n++) if (PRIMES.every((prime) => n % prime)) PRIMES.push(n);

/**
 * The standard's constants: the first 64 bits after the point of the roots of the first primes.
 * @type {(count: number, degree: bigint) => BigUint64Array}
 */
const roots = (count, degree) =>
  BigUint64Array.from(PRIMES.slice(0, count), (prime) => {
    let root = 0n;
    for (let bit = 1n << 67n; bit; bit >>= 1n) if ((root | bit) ** degree <= prime << (64n * degree)) root |= bit;
    return root;
  });

/** @type {(word: bigint, ...places: bigint[]) => bigint} The word's rotations by these places, combined. */
const stir = (word, ...places) => places.reduce((sum, by) => sum ^ BigInt.asUintN(64, (word >> by) | (word << (64n - by))), 0n);

/** @type {(start: BigUint64Array, rounds: BigUint64Array, message: Uint8Array) => BigUint64Array} */
function absorb(start, rounds, message) {
  const padded = new Uint8Array(Math.ceil((message.length + 17) / 128) * 128);
  padded.set([...message, 0x80]);
  const data = new DataView(padded.buffer);
  data.setBigUint64(padded.length - 8, BigInt(message.length * 8));

  let state = start;
  const w = new BigUint64Array(80);
  for (let at = 0; at < padded.length; at += 128) {
    const v = state.slice();
    for (let i = 0; i < 80; i++) {
      const [far, near] = [w[i - 15], w[i - 2]];
      w[i] = i < 16 ? data.getBigUint64(at + 8 * i) : w[i - 16] + (stir(far, 1n, 8n) ^ (far >> 7n)) + w[i - 7] + (stir(near, 19n, 61n) ^ (near >> 6n));
      const [a, b, c, d, e, f, g, h] = v;
      const t = h + stir(e, 14n, 18n, 41n) + ((e & f) ^ (~e & g)) + rounds[i] + w[i];
      v.set([t + stir(a, 28n, 34n, 39n) + ((a & b) ^ (a & c) ^ (b & c)), a, b, c, d + t, e, f, g]);
    }
    state = state.map((word, i) => word + v[i]);
  }
  return state;
}

/** @type {{start: BigUint64Array, rounds: BigUint64Array} | undefined} Worked out at first use, which most visits never reach. */
let constants;

/**
 * @param {string} text
 * @returns {string} Hex.
 */
export function sha512_256(text) {
  if (!constants) {
    const rounds = roots(80, 3n);
    // The standard derives the first state by hashing the function's own name.
    const masked = roots(8, 2n).map((word) => word ^ 0xa5a5a5a5a5a5a5a5n);
    constants = { start: absorb(masked, rounds, utf8("SHA-512/256")), rounds };
  }
  const state = absorb(constants.start, constants.rounds, utf8(text));
  return Array.from(state.subarray(0, 4), (word) => word.toString(16).padStart(16, "0")).join("");
}
