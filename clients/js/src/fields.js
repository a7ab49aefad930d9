// The rules for values that are joined by `|` into a hashed or signed text.
import { utf8 } from "./bytes.js";

/**
 * @param {unknown} value
 * @param {string} name
 */
export function textField(value, name) {
  if (typeof value !== "string") throw new TypeError(`${name} must be text`);
  // Half a surrogate pair has no UTF-8 form, so it would hash like U+FFFD.
  if (/[|\p{Cc}\p{Cs}]/u.test(value)) {
    throw new TypeError(`${name} must not hold "|", a control character or half a surrogate pair`);
  }
  return value;
}

/**
 * The id of a player or a group.
 * @param {unknown} value
 * @param {string} name
 */
export function labelField(value, name) {
  const text = textField(value, name);
  // No unit of UTF-16 takes more than three bytes, so most ids need no encoding.
  if (text.length * 3 > 128 && utf8(text).length > 128) throw new TypeError(`${name} must be at most 128 bytes of UTF-8`);
  return text;
}

/**
 * @param {unknown} value
 * @param {string} name
 */
export function countField(value, name) {
  if (typeof value !== "number" || !Number.isSafeInteger(value) || value < 0) {
    throw new TypeError(`${name} must be a whole number from 0 to 2^53-1`);
  }
  return value;
}

/**
 * A chain id, a height or a group's size.
 * @param {unknown} value
 * @param {string} name
 */
export function uint32Field(value, name) {
  if (typeof value !== "number" || value !== value >>> 0) throw new TypeError(`${name} must be a whole number from 0 to 2^32-1`);
  return value;
}

/** @param {unknown} value */
export function dayField(value) {
  const hasForm = typeof value === "string" && /^\d{4}-\d\d-\d\d$/.test(value) && value >= "1970";
  // `Date` rolls 30 February over into March, hence the look at the day of the month.
  if (!hasForm || new Date(value).getUTCDate() !== Number(value.slice(8))) {
    throw new TypeError("day must be a real date from 1970 on, written YYYY-MM-DD");
  }
  return value;
}

/**
 * Lua cannot tell an empty list from an empty object, and writes `{}` for both.
 * @param {unknown} value
 */
export const isEmptyTable = (value) => typeof value === "object" && value !== null && Object.keys(value).length === 0;

/**
 * A list that may be left out. Unity then writes `[]`, Lua `{}`, and others null.
 * @param {unknown} value
 * @param {string} name
 * @returns {any[]}
 */
export function listField(value, name) {
  if (Array.isArray(value)) return Array.from(value);
  if (value === undefined || value === null || isEmptyTable(value)) return [];
  throw new TypeError(`${name} must be a list`);
}

/**
 * Runs a check on untrusted data, where a malformed value fails like a wrong one.
 * @param {() => boolean} check
 */
export function holds(check) {
  try {
    return check();
  } catch (error) {
    if (error instanceof TypeError) return false;
    throw error;
  }
}
