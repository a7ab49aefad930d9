// The one verdict for the whole check, at the top of the page.
import { isUndecided, known } from "../checks/report.js";
import { button, byId, fill, h } from "../dom.js";
import { grouped, longDate, ordinal } from "../format.js";
import { linkTo } from "../route.js";
import { banner, checkList, isNote, playerName, shareButton, toneOf } from "./parts.js";

/** @import { Child } from "../dom.js" */
/** @import { Findings } from "../inquiry.js" */
/** @import { Tone } from "./parts.js" */

/** @param {string} text It stands outside the live regions, which would read out every count. */
export function showProgress(text) {
  for (const id of ["progress", "seal-progress"]) fill(id, text);
}

/** @param {boolean} isBusy */
export function showBusy(isBusy) {
  byId("summary").setAttribute("aria-busy", String(isBusy));
  if (!isBusy) showProgress("");
}

/** @type {(tone: Tone, title: string, text?: string, action?: Child) => void} For when there is nothing to judge. */
export function showMessage(tone, title, text, action) {
  fill("about");
  fill("verdict", banner(tone, title, text));
  fill("next", action && h("div", { class: "actions" }, action));
}

/** @type {(findings: Findings) => [title: string, text?: string]} */
export function headline({ facts, ground, report }) {
  const { run, duel } = facts;
  const noun = duel ? "duel" : "run";
  const tone = toneOf(report.checks);
  const isMissing = [run?.position, run?.placing, duel?.position].some((fact) => fact && "absence" in fact);
  if (report.found.dropped) return [`The game dropped ${run?.placing ? "or changed " : ""}this ${noun}`, "Its own signature and its own lock prove that."];
  if (report.blames === "operator") return ["It fails: the game broke its promise", "Its own signature or contract shows that."];
  if (tone === "fail") return ["It fails: something here is false", "Anyone could have changed it, so that alone does not show who did."];
  const replayed = report.hasPassed("replay") ? ", and played every tap again" : "";
  if (tone === "pass") return ["It holds", `Your browser checked this ${run || duel ? noun : "day"} against Bitcoin and the game’s contract${replayed}.`];
  if (isMissing && !ground.seal) return [`This ${noun} is not listed as its receipt says`];
  if (ground.chain && !ground.seal) return ["Not locked yet"];
  return [facts.chain && report.checks.some(({ verdict }) => verdict === "cannot-tell") ? "Could not check everything" : "Not checked yet"];
}

/** @type {(findings: Findings, next: [label: string, action: () => unknown]) => void} */
export function showSummary(findings, [label, action]) {
  const { facts, report } = findings;
  const tone = toneOf(report.checks);
  const { dropped } = report.found;
  const decisive = report.checks.filter(tone === "fail" ? ({ verdict }) => verdict === "fail" : isUndecided);
  const notes = report.checks.filter((check) => isNote(check) && (tone === "pass" || ["notice", "opponents", "pasted"].includes(check.name)));
  const what = facts.duel ? "A duel of " : facts.run?.receipt ? "A receipt of " : facts.run ? "A run of " : "";
  fill("about", h("p", { class: "eyebrow" }, what, longDate(facts.date)), ...standing(findings));
  fill("verdict", banner(tone, ...headline(findings)), checkList([...decisive, ...notes]));
  fill(
    "next",
    h(
      "div",
      { class: "actions" },
      dropped && button({ id: "evidence", class: "primary" }, "Download the evidence", () => download(dropped, `fairplay-dropped-${facts.date}.json`)),
      (tone === "unknown" || !facts.chain) && button({ id: "check-all", class: tone !== "fail" && "primary" }, label, action),
      (facts.run ?? facts.duel) && button({ id: "see" }, `See the ${facts.duel ? "duel" : "run"}`, () => byId("step-4").scrollIntoView()),
      (facts.run ?? facts.duel) && tone === "pass" && h("a", { class: "button", href: linkTo({ day: facts.date }) }, "Check the whole day"),
      (facts.run?.listed ?? facts.duel?.served) && shareButton("share", location.hash),
    ),
    !facts.chain && h("p", { class: "quiet" }, "That tap asks a Stacks node and a Bitcoin explorer, which step 5 lets you choose."),
    tone === "pass" && whoAnswered(facts.servers ?? []),
    dropped &&
      h(
        "ol",
        { class: "prose" },
        h("li", {}, "Keep that file, and your receipt."),
        h("li", {}, "Send it to the game and ask for an answer. A locked day cannot be changed, but a prize can still be paid."),
        h("li", {}, "If you get none, publish it. Anyone can paste it here, or audit it with fairplay-anchor, and see the same."),
      ),
  );
}

/** @type {(servers: {host: string, isGames: boolean}[]) => HTMLElement} */
function whoAnswered(servers) {
  const hosts = new Intl.ListFormat("en-GB").format(servers.map(({ host }) => host));
  const warning = servers.some(({ isGames }) => isGames) && " The game chose them, and may run them. To be sure, enter others in step 5.";
  return h("p", { class: "quiet" }, `The answers came from ${hosts}.`, warning);
}

/** @type {(findings: Findings) => Child[]} A player and her score are named only beside a place that was found for them. */
function standing({ facts: { run }, ground, report }) {
  const soFar = ground.runs || report.verdict === "fail" ? undefined : known(run?.placing)?.found;
  const { place, score = 0 } = report.found.place ?? soFar ?? {};
  if (!place) return [];
  const isLocked = ground.seal && report.hasPassed("contract");
  const where = soFar ? " so far" : ` of ${grouped(report.found.place?.of ?? 0)}, ${isLocked ? "locked" : "by the game’s word"}`;
  return [h("p", { id: "place" }, ordinal(place), where), h("p", {}, playerName(run?.player), ` scored ${grouped(score)}`)];
}

/** @type {(value: object, name: string) => void} */
function download(value, name) {
  const href = URL.createObjectURL(new Blob([`${JSON.stringify(value, null, 2)}\n`], { type: "application/json" }));
  h("a", { href, download: name }).click();
}
