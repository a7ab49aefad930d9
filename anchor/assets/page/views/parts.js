// The pieces that several views share.
import { isUndecided } from "../checks/report.js";
import { button, h, svg } from "../dom.js";

/** @import { Check } from "../checks/report.js" */
/** @import { Child } from "../dom.js" */
/** @typedef {"pass" | "fail" | "unknown" | "note" | "live"} Tone */

/** Each tone has a shape, so that colour is never the only sign. */
const SHAPES = {
  pass: "m6 10.5 2.75 2.75L14 7",
  fail: "m7 7 6 6m0-6-6 6",
  unknown: "M7.75 7.75a2.25 2.25 0 1 1 3.4 1.9c-.7.45-1.15.75-1.15 1.35m0 3.5v0",
  note: "M10 9.5V14m0-8v0",
  live: "M10 5.5V10l3 2",
  lock: "M6.5 9.5h7v4.5h-7zm1.5 0V7.5a2 2 0 0 1 4 0v2",
  alert: "M10 5.5v5m0 3.75v0",
};
const SPOKEN = { pass: "Passed: ", fail: "Failed: ", unknown: "Not checked: ", note: "Note: " };

/** @typedef {keyof typeof SHAPES} Shape */

/** @param {Shape} shape */
export const mark = (shape) =>
  svg("svg", { class: "mark", viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("circle", { cx: "10", cy: "10", r: "10" }), svg("path", { d: SHAPES[shape] }));

/** @type {(tone: Tone, title: string, text?: string, shape?: Shape) => HTMLElement} */
export const banner = (tone, title, text, shape = tone) =>
  h("div", { class: `verdict ${tone}` }, mark(shape), h("div", {}, h("b", {}, title), text !== undefined && h("p", {}, text)));

/** @type {(checks: Check[]) => "pass" | "fail" | "unknown"} One failure fails the lot, and nothing is green while a check is missing. */
export function toneOf(checks) {
  const has = (/** @type {Check["verdict"]} */ verdict) => checks.some((check) => check.verdict === verdict);
  return has("fail") ? "fail" : has("pass") && !checks.some(isUndecided) ? "pass" : "unknown";
}

/** @param {Check} check */
export const isNote = ({ verdict }) => verdict === "note" || verdict === "not-on-this-board";

/** @param {Check[]} checks */
export function checkList(checks) {
  const items = checks.map((check) => {
    const tone = isNote(check) ? "note" : toneOf([check]);
    return h("li", { class: tone }, mark(tone), h("span", {}, h("span", { class: "unseen" }, SPOKEN[tone]), check.text));
  });
  return h("ul", { class: "findings" }, ...items);
}

/** @param {string} [id] It is the game's text, which must not turn the line around it. */
export const playerName = (id) => (id ? h("bdi", {}, id) : h("i", {}, "Someone with no id"));

/** @param {string} text */
export const code = (text) => h("code", {}, text);

/**
 * Labelled values, leaving out those that are undefined.
 * @param {[label: Child, value: Child | number, width?: "half" | "wide"][]} rows
 * @param {string} [style]
 */
export function facts(rows, style = "") {
  const items = rows.map(([label, value, width]) => {
    if (value === undefined || value === false) return undefined;
    const shown = value instanceof Node ? value : String(value) || h("i", {}, "empty");
    // Long text scrolls, which a keyboard can do only where it has the focus.
    const long = typeof value === "string" && value.length > 60;
    return h("div", { class: long ? "wide" : width }, h("dt", {}, label), h("dd", { tabindex: long && "0" }, shown));
  });
  return h("dl", { class: `facts ${style}` }, ...items);
}

/** @type {(headings: string[], rows: {cells: Child[], result?: boolean}[]) => HTMLElement} */
export const table = (headings, rows) =>
  h(
    "table",
    {},
    h("thead", {}, h("tr", {}, ...headings.map((text) => h("th", { scope: "col" }, text)))),
    h("tbody", {}, ...rows.map(({ cells, result }) => h("tr", { class: result && "result" }, ...cells.map((cell) => h("td", {}, cell))))),
  );

/**
 * The first numbers from a generator.
 * @param {() => number} next
 */
export const firstDraws = (next) => Array.from({ length: 4 }, () => next().toFixed(3)).join("  ");

/** @type {(id: string, fragment: string) => HTMLElement} */
export function shareButton(id, fragment) {
  const element = button({ id, "aria-live": "polite" }, "Copy link", async () => {
    const address = new URL(fragment, location.href).href;
    try {
      await navigator.clipboard.writeText(address);
      element.textContent = "Link copied";
    } catch {
      // Plain HTTP has no clipboard.
      prompt("Copy this link:", address);
    }
  });
  return element;
}
