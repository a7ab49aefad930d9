// Ed25519 verification (RFC 8032). It handles public values only, so it need not take constant time.
import { concat, littleEndian } from "./bytes.js";
import { sha512 } from "./sha2.js";

/** @typedef {[x: bigint, y: bigint, z: bigint, t: bigint]} Point Extended coordinates. */

const P = 2n ** 255n - 19n;
const ORDER = 2n ** 252n + 27742317777372353535851937790883648493n;

/** @param {bigint} n */
const mod = (n) => ((n % P) + P) % P;

/**
 * @param {bigint} base
 * @param {bigint} exponent
 */
function power(base, exponent) {
  let result = 1n;
  for (; exponent; exponent >>= 1n, base = mod(base * base)) if (exponent & 1n) result = mod(result * base);
  return result;
}

/** @type {(top: bigint, bottom: bigint) => bigint} */
const divide = (top, bottom) => mod(top * power(bottom, P - 2n));

const D = divide(-121665n, 121666n);
const ROOT_OF_MINUS_ONE = power(2n, (P - 1n) / 4n);
/** @type {Point} */
const NEUTRAL = [0n, 1n, 1n, 0n];
const BASE = /** @type {Point} */ (decode(divide(4n, 5n)));

/**
 * @param {bigint} encoded The y coordinate, with the low bit of x above it.
 * @returns {Point | undefined}
 */
function decode(encoded) {
  const y = BigInt.asUintN(255, encoded);
  const square = divide(y * y - 1n, D * y * y + 1n);
  let x = power(square, (P + 3n) / 8n);
  if (mod(x * x) !== square) x = mod(x * ROOT_OF_MINUS_ONE);
  if (y >= P || mod(x * x) !== square) return undefined;
  if ((x & 1n) !== encoded >> 255n) x = mod(-x);
  return [x, y, 1n, mod(x * y)];
}

/** @type {(p: Point, q: Point) => Point} */
function add([x1, y1, z1, t1], [x2, y2, z2, t2]) {
  const a = (y1 - x1) * (y2 - x2);
  const b = (y1 + x1) * (y2 + x2);
  const c = 2n * D * t1 * t2;
  const d = 2n * z1 * z2;
  const [e, f, g, h] = [b - a, d - c, d + c, b + a].map((n) => n % P);
  return [(e * f) % P, (g * h) % P, (f * g) % P, (e * h) % P];
}

/** @type {(point: Point, times: bigint) => Point} */
function multiply(point, times) {
  let sum = NEUTRAL;
  for (; times; times >>= 1n, point = add(point, point)) if (times & 1n) sum = add(sum, point);
  return sum;
}

/** @type {(p: Point, q: Point) => boolean} */
const equal = ([x1, y1, z1], [x2, y2, z2]) => mod(x1 * z2 - x2 * z1) === 0n && mod(y1 * z2 - y2 * z1) === 0n;

/**
 * A key or an R that may stand in a signature. With a point of small order one signature fits many messages.
 * Both points with x = 0 are of small order, so a sign bit on zero needs no check of its own.
 * @param {Uint8Array} bytes
 */
function largeOrderPoint(bytes) {
  const point = decode(littleEndian(bytes));
  return point && !equal(multiply(point, 8n), NEUTRAL) ? point : undefined;
}

/**
 * Whether any signature can hold under this key.
 * @param {Uint8Array} key 32 bytes.
 */
export const isUsableKey = (key) => largeOrderPoint(key) !== undefined;

/**
 * The rule that auditors use too: canonical points of large order, S below the group's order, and the
 * equation without the cofactor. Any difference would let an operator sign what only one side accepts.
 * @param {Uint8Array} key 32 bytes.
 * @param {Uint8Array} message
 * @param {Uint8Array} signature 64 bytes.
 */
export function verifySignature(key, message, signature) {
  const first = signature.subarray(0, 32);
  const a = largeOrderPoint(key);
  const r = largeOrderPoint(first);
  const s = littleEndian(signature.subarray(32));
  if (!a || !r || s >= ORDER) return false;
  const challenge = littleEndian(sha512(concat(first, key, message))) % ORDER;
  return equal(multiply(BASE, s), add(r, multiply(a, challenge)));
}
