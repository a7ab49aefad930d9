import { fill, h, outLink } from "../dom.js";
import { grouped, longDate } from "../format.js";
import { linkTo, replayAddress } from "../route.js";
import { banner, code, facts, sentence, shareButton } from "./parts.js";
import { STATUSES, concerns, summary } from "./standing.js";

/** @import { Day } from "fairplay-client" */
/** @import { Site } from "../sources/source.js" */

const STAGES = /** @type {const} */ (["pending", "open", "frozen", "sealed", "final"]);

/**
 * @param {Site} site
 * @param {{date: string, day?: Day, today: string, lastSealed?: string}} view
 */
export function showGlance(site, { date, day, today, lastSealed }) {
  const covered = day || (date <= today && date >= (site.first_day ?? today));
  const { label, tone } = summary(day, date, today);
  const eyebrow = site.mirror ? "From a saved copy" : date === today ? "Today at a glance" : "At a glance";
  const later = site.mirror ? "later than this copy" : "still to come";
  const best = day?.best;
  fill(
    "glance",
    h(
      "div",
      { class: "heading" },
      h("h2", { id: "glance-title" }, h("span", { class: "eyebrow" }, eyebrow, " "), longDate(date)),
      covered && h("span", { class: `pill ${tone}` }, label),
    ),
    day && progress(day),
    ...(covered
      ? concerns(day, date, today).map((concern) => banner("unknown", concern.label, concern.text, "alert"))
      : [banner("note", "Nothing to show for this day", `It is ${date > today ? later : "before the game began"}. Pick another from the calendar.`)]),
    ...(day?.hash ? numbers(day) : []),
    h(
      "div",
      { class: "actions" },
      best !== undefined && h("a", { id: "best", class: "button primary", href: linkTo({ day: date, run: best }) }, "Check the best run"),
      best !== undefined && outLink(replayAddress(site.replay_url, { day: date, fingerprint: best }), "Watch its replay", { id: "best-replay", class: "button" }),
      shareButton("share-day", linkTo({ day: date })),
      lastSealed !== undefined && day?.sealed_at === undefined && h("a", { id: "last-sealed", href: linkTo({ day: lastSealed }) }, "See a sealed day"),
    ),
  );
}

/** @param {Day} day */
function progress({ status, waiting }) {
  const reached = STAGES.findIndex((stage) => stage === status);
  const stages = STAGES.map((stage, i) => h("li", { class: i <= reached && "reached", "aria-current": i === reached && "step" }, STATUSES[stage].label));
  return h(
    "div",
    { class: STATUSES[status].tone },
    reached >= 0 && h("ol", { class: "track", "aria-label": "Where the day stands" }, ...stages),
    h("p", { class: "quiet" }, STATUSES[status].text, waiting !== undefined && status !== "open" && ` ${sentence(waiting)}`),
  );
}

/** @param {Day} day */
function numbers({ map_number, seed, entries = 0, top_score = 0, height, hash = "", game }) {
  const engine = game?.engine === "none" ? undefined : game?.engine;
  return [
    facts(
      [
        ["Map number", map_number],
        ["Seed", seed],
        ["Runs", grouped(entries)],
        ["Best score", entries ? grouped(top_score) : "None"],
      ],
      "figures",
    ),
    facts([
      [`Bitcoin block ${height}`, code(hash), "wide"],
      ["Scores are replayed by the engine", engine !== undefined && code(engine), "wide"],
    ]),
  ];
}
