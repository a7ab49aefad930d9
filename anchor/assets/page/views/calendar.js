import { button, fill, h } from "../dom.js";
import { addMonths, dayOf, longDate, midnight, monthName, shortDate } from "../format.js";
import { linkTo } from "../route.js";
import { mark } from "./parts.js";
import { summary } from "./standing.js";

/** @import { Day } from "fairplay-client" */

const LEGEND = /** @type {const} */ ([
  ["live", "lock", "Locked"],
  ["live", "live", "Under way"],
  ["note", "note", "Empty"],
  ["unknown", "alert", "Needs a look"],
]);

const NOT_LOADED = /** @type {const} */ ({ label: "Not loaded", tone: "note", shape: "unknown" });

/**
 * @param {{month: string, days?: Day[], date: string, today: string, firstDay: string}} view
 * @param {(month: string) => void} turnTo
 */
export function showCalendar({ month, days, date, today, firstDay }, turnTo) {
  const start = midnight(`${month}-01`);
  const length = (midnight(`${addMonths(month, 1)}-01`) - start) / 86400;
  const dates = Array.from({ length }, (_, i) => {
    const each = dayOf(start + 86400 * i);
    const record = days?.find(({ day }) => day === each);
    const isCovered = record || (each >= firstDay && each <= today);
    return { each, standing: isCovered && (days ? summary(record, each, today) : NOT_LOADED) };
  });

  const blanks = Array.from({ length: (new Date(start * 1000).getUTCDay() + 6) % 7 }, () => h("span"));
  const cells = dates.map(({ each, standing }, i) => {
    if (!standing) return h("span", { class: "date", "aria-hidden": "true" }, String(i + 1));
    const name = `${longDate(each)}: ${standing.label}`;
    const attributes = { id: `date-${each}`, class: `date ${standing.tone}`, href: linkTo({ day: each }), title: name, "aria-label": name };
    return h("a", { ...attributes, "aria-current": each === date && "date" }, String(i + 1), mark(standing.shape));
  });

  /** @type {Map<string, string[]>} */
  const unusual = new Map();
  for (const { each, standing } of dates) {
    if (standing && standing.shape === "alert") unusual.set(standing.label, [...(unusual.get(standing.label) ?? []), shortDate(each)]);
  }

  /** @type {(by: number, name: string, sign: string, possible: boolean) => HTMLElement} */
  const turn = (by, name, sign, possible) =>
    button({ id: `turn${by}`, "aria-label": name, "aria-disabled": !possible && "true" }, sign, () => possible && turnTo(addMonths(month, by)));

  fill(
    "calendar",
    h(
      "div",
      { class: "heading" },
      h("h2", { id: "calendar-title" }, h("span", { class: "eyebrow" }, "By the game’s word "), monthName(month)),
      h("div", { class: "actions" }, turn(-1, "Previous month", "‹", month > firstDay.slice(0, 7)), turn(1, "Next month", "›", month < today.slice(0, 7))),
    ),
    h("div", { class: "month" }, ...[..."MTWTFSS"].map((letter) => h("span", { "aria-hidden": "true" }, letter)), ...blanks, ...cells),
    h("ul", { class: "legend", "aria-hidden": "true" }, ...LEGEND.map(([tone, shape, text]) => h("li", { class: tone }, mark(shape), text))),
    unusual.size > 0 &&
      h(
        "ul",
        { class: "remarks" },
        ...[...unusual].map(([label, when]) => h("li", {}, h("b", {}, `${label}: `), when.join(", "))),
        h("li", {}, "Pick a day to see what happened."),
      ),
  );
}
