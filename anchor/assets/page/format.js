/** @param {string} day */
export const midnight = (day) => Date.parse(`${day}T00:00:00Z`) / 1000;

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

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
