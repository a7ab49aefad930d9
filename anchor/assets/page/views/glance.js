// What the game says of a day. None of it is ticked here, since the verdict and the steps say what was checked.
import { ifReadable } from "../checks/ground.js";
import { closingTime } from "../checks/terms.js";
import { readTerms } from "../client/terms.js";
import { drawOnChange, fill, h } from "../dom.js";
import { dayEnd, dayOf, grouped, localMoment, longDate, midnight } from "../format.js";
import { linkTo } from "../route.js";
import { banner, facts, shareButton } from "./parts.js";
import { STATUSES, concerns, summary } from "./standing.js";

/** @import { Day } from "fairplay-client" */
/** @import { Ground } from "../checks/ground.js" */
/** @import { Site } from "../sources/source.js" */

const STAGES = /** @type {const} */ (["pending", "open", "frozen", "sealed", "final"]);

/** @type {(site: Site, view: {date: string, record?: Day, today: string}, ground: Ground | undefined, hasSubject: boolean) => void} */
export function showGlance(site, { date, record, today }, ground, hasSubject) {
  const firstDay = site.first_day ?? today;
  const isCovered = record || (date <= today && date >= firstDay);
  const { label, tone } = summary(record, date, today);
  const yesterday = dayOf(midnight(date) - 1);
  const later = site.mirror ? "later than this copy" : "still to come";
  drawOnChange("glance", [date, record, today, ground?.chain, hasSubject], () =>
    fill(
      "glance",
      h(
        "div",
        { class: "heading" },
        h("h2", { id: "glance-title" }, h("span", { class: "eyebrow" }, site.mirror ? "What a saved copy says of " : "What the game says of "), longDate(date)),
        isCovered && h("span", { class: `pill ${tone}` }, label),
      ),
      record && progress(record),
      ...(isCovered
        ? concerns(record, date, today).map((concern) => banner("unknown", concern.label, concern.text, "alert"))
        : [banner("note", "Nothing to show for this day", `It is ${date > today ? later : "before the game began"}. Pick another from the calendar.`)]),
      record?.hash && numbers(record),
      record?.hash && terms(record, ground),
      h(
        "div",
        { class: "actions" },
        hasSubject && h("a", { id: "open-day", class: "button", href: linkTo({ day: date }) }, "Check the whole day"),
        shareButton("share-day", linkTo({ day: date })),
        !record?.root && yesterday >= firstDay && date <= today && h("a", { id: "day-before", href: linkTo({ day: yesterday }) }, "See the day before"),
      ),
    ),
  );
}

/** @param {Day} day */
function progress({ status }) {
  const reached = STAGES.findIndex((stage) => stage === status);
  const stages = STAGES.map((stage, i) => h("li", { class: i <= reached && "reached", "aria-current": i === reached && "step" }, STATUSES[stage].label));
  return h("div", { class: STATUSES[status].tone }, reached >= 0 && h("ol", { class: "track", "aria-label": "Where the day stands" }, ...stages), h("p", { class: "quiet" }, STATUSES[status].text));
}

/** @param {Day} day */
const numbers = ({ map_number, seed, entries = 0, top_score = 0 }) =>
  facts([["Map number", map_number], ["Seed", seed], ["Runs", grouped(entries)], ["Best score", entries ? grouped(top_score) : "None"]], "figures");

/** @type {(day: Day, ground: Ground | undefined) => HTMLElement} They are the contract's once it has been asked, and until then the game's. */
function terms({ day, terms: stated, announced, game }, ground) {
  const shown = ground?.terms ?? ifReadable(readTerms, stated);
  const closes = shown && closingTime(shown, day);
  const fixedAt = ground?.terms && ground.chain?.announcement?.time;
  const unfixed = announced && !ground?.chain ? "Before the day, the game says. Check it all to see when" : "Not on the blockchain before the day";
  return facts(
    [
      closes ? ["Runs are taken until", localMoment(closes), "wide"] : ["The day ends", `${localMoment(dayEnd(day))}. A late run may still be taken`, "wide"],
      ["Tries", shown && (shown.rules.first_run_only ? "Only your first run counts" : "As many as you like"), "half"],
      ["Scores", (shown?.game ?? game)?.engine ? "An engine can replay them" : "The game’s word", "half"],
      ["These terms were fixed", fixedAt ? `${localMoment(fixedAt)}, by the contract` : unfixed, "wide"],
    ],
    "terms",
  );
}
