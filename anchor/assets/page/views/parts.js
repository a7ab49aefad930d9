// The pieces that several views share.
import { overall } from "../checks/finding.js";
import { button, h, svg } from "../dom.js";
import { messageOf } from "../format.js";

/** @import { Finding, Outcome } from "../checks/finding.js" */
/** @import { Child } from "../dom.js" */
/** @typedef {Outcome | "live"} Tone */

/** Each tone has a shape, so that colour is never the only sign. */
const SHAPES = {
  pass: "m6 10.5 2.75 2.75L14 7",
  fail: "m7 7 6 6m0-6-6 6",
  unknown: "M7.75 7.75a2.25 2.25 0 1 1 3.4 1.9c-.7.45-1.15.75-1.15 1.35m0 3.5v0",
  note: "M10 9.5V14m0-8v0",
  live: "M10 5.5V10l3 2",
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

/** @type {(error: unknown, advice: string) => HTMLElement} */
export const couldNotCheck = (error, advice) => banner("unknown", "Could not check", `${sentence(messageOf(error))} ${advice}`);

/** @param {string} text */
export const sentence = (text) => text.replace(/^[a-z]+\b(?![.:_-])/, (word) => word[0].toUpperCase() + word.slice(1)).replace(/\.?$/, ".");

/**
 * A headline for a list of findings, and the list.
 * @param {Finding[]} findings
 * @param {Record<"pass" | "fail" | "unknown", string>} titles
 */
export function verdict(findings, titles) {
  const outcome = overall(findings);
  const items = findings.map((each) =>
    h("li", { class: each.outcome }, mark(each.outcome), h("span", {}, h("span", { class: "unseen" }, SPOKEN[each.outcome]), each.text)),
  );
  return [banner(outcome, titles[outcome]), h("ul", { class: "findings" }, ...items)];
}

/** @param {string} text */
export const code = (text) => h("code", {}, text);

/**
 * Labelled values, leaving out those that are undefined.
 * @param {[label: string, value: Child | number, wide?: "wide"][]} rows
 * @param {string} [style]
 */
export function facts(rows, style = "") {
  const items = rows.map(([label, value, wide]) => {
    if (value === undefined || value === false) return undefined;
    const shown = value instanceof Node ? value : String(value) || h("i", {}, "empty");
    // Long text scrolls, which a keyboard can do only where it has the focus.
    const long = typeof value === "string" && value.length > 60;
    return h("div", { class: long ? "wide" : wide }, h("dt", {}, label), h("dd", { tabindex: long && "0" }, shown));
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
