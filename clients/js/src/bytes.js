const encoder = new TextEncoder();
const SPACE = /\p{White_Space}/u;
const DIGITS = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

/** @param {string} text */
export const utf8 = (text) => encoder.encode(text);

/** @param {Uint8Array} bytes */
export const toHex = (bytes) => bytes.reduce((hex, byte) => hex + DIGITS[byte], "");

/**
 * Drops outer white space as Unicode defines it, and so as auditors do. The built-in `trim` keeps U+0085
 * and drops U+FEFF, and one pattern for both ends would take quadratic time on a long gap.
 * @param {string} text
 */
export function trim(text) {
  let [start, end] = [0, text.length];
  while (start < end && SPACE.test(text[start])) start++;
  while (start < end && SPACE.test(text[end - 1])) end--;
  return text.slice(start, end);
}

/**
 * Reads hex in either case, with or without `0x`. Errors leave the text out, as it may be a secret.
 * @param {string} text
 * @param {string} name What to call the value in an error.
 * @param {number} [length] The number of bytes, where it is fixed.
 */
function hexDigits(text, name, length) {
  const digits = typeof text === "string" ? trim(text).replace(/^0x/i, "") : "?";
  const fits = length === undefined ? digits.length % 2 === 0 : digits.length === 2 * length;
  if (!fits || /[^0-9a-f]/i.test(digits)) {
    throw new TypeError(`${name} must be ${length === undefined ? "an even number of" : 2 * length} hex digits`);
  }
  return digits.toLowerCase();
}

/** @param {number} code Of a digit, or of a letter from `a` (97) on. */
const nibble = (code) => (code < 97 ? code - 48 : code - 87);

/** @type {(...hex: Parameters<typeof hexDigits>) => Uint8Array<ArrayBuffer>} */
export function fromHex(text, name, length) {
  const digits = hexDigits(text, name, length);
  const bytes = new Uint8Array(digits.length / 2);
  for (let i = 0; i < bytes.length; i++) bytes[i] = 16 * nibble(digits.charCodeAt(2 * i)) + nibble(digits.charCodeAt(2 * i + 1));
  return bytes;
}

/**
 * A 32-byte hash as the protocol writes it: bare lower-case hex.
 * @param {string} text
 * @param {string} name
 */
export const cleanHash = (text, name) => hexDigits(text, name, 32);

/** @param {ArrayLike<number>[]} parts */
export function concat(...parts) {
  const bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    bytes.set(part, offset);
    offset += part.length;
  }
  return bytes;
}

/** @param {Uint8Array} bytes */
export const littleEndian = (bytes) => bytes.reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
