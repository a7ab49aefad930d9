// The rules for values that are joined by `|` into a hashed or signed text.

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
 * @param {unknown} value
 * @param {string} name
 */
export function countField(value, name) {
  if (typeof value !== "number" || !Number.isSafeInteger(value) || value < 0) {
    throw new TypeError(`${name} must be a whole number from 0 to 2^53-1`);
  }
  return value;
}

/** @param {unknown} value */
export function dayField(value) {
  // `Date` rolls 30 February over into March, hence the round trip.
  if (typeof value !== "string" || new Date(`${value}T00:00:00Z`).toJSON()?.slice(0, 10) !== value) {
    throw new TypeError("day must be a real date, written YYYY-MM-DD");
  }
  return value;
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
