/** @param {string} day */
export const midnight = (day) => Date.parse(`${day}T00:00:00Z`) / 1000;

/** @param {string} day The first second after it. */
export const dayEnd = (day) => midnight(day) + 86_400;

/** @type {(day: string, parts: Intl.DateTimeFormatOptions) => string} */
const dateParts = (day, parts) => new Date(midnight(day) * 1000).toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" });

/** @param {string} day */
export const longDate = (day) => dateParts(day, { day: "numeric", month: "long", year: "numeric" });

/** @param {string} day */
export const shortDate = (day) => dateParts(day, { day: "numeric", month: "short" });

/** @param {string} month YYYY-MM. */
export const monthName = (month) => dateParts(`${month}-01`, { month: "long", year: "numeric" });

/** @param {number} seconds */
export const dayOf = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 10);

/** @param {number} seconds */
export const clockTime = (seconds) => new Date(seconds * 1000).toISOString().slice(11, 19);

/** @param {number} seconds */
export const moment = (seconds) => `${shortDate(dayOf(seconds))}, ${clockTime(seconds)}`;

/** @type {(month: string, by: number) => string} */
export function addMonths(month, by) {
  const date = new Date(`${month}-01T00:00:00Z`);
  date.setUTCMonth(date.getUTCMonth() + by);
  return date.toISOString().slice(0, 7);
}

/** @param {number} value */
export const grouped = (value) => value.toLocaleString("en-GB");

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} value */
export const hex32 = (value) => value.toString(16).padStart(8, "0");

/** @param {number} place */
export const ordinal = (place) => grouped(place) + ((Math.floor(place / 10) % 10 !== 1 && ["th", "st", "nd", "rd"][place % 10]) || "th");

/** @param {number} seconds In the visitor's own time zone, which it names. */
export const localMoment = (seconds) =>
  new Date(seconds * 1000).toLocaleString("en-GB", { day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short" });

/** @param {string} text The client's errors are lower-case clauses, which may begin with a field's name. */
export const sentence = (text) => text.replace(/^[a-z]+\b(?![.:_-])/, (word) => word[0].toUpperCase() + word.slice(1)).replace(/\.?$/, ".");
