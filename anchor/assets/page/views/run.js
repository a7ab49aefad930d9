// Step 4 for a run: its fields, its replay and its path, and a way to tamper with it.
import { OUTCOME } from "../checks/replay.js";
import { known } from "../checks/report.js";
import { recompute, runOf } from "../checks/run.js";
import { button, fieldById, fill, h, outLink } from "../dom.js";
import { grouped, localMoment } from "../format.js";
import { linkTo, replayAddress } from "../route.js";
import { code, facts, table } from "./parts.js";
import { drawPath } from "./path.js";

/** @import { Answer, AnyRun, RunFacts } from "../facts/types.js" */
/** @import { Findings } from "../inquiry.js" */
/** @import { Site } from "../sources/source.js" */
/** @typedef {{replay: () => unknown, edit: (taps: string) => void}} RunActions */

/** @type {(site: Site, findings: Findings | undefined) => void} */
export function showNoRun(site, findings) {
  const { day, best, root } = findings?.ground.record ?? {};
  const hasBest = best !== undefined && (root !== undefined || !site.mirror);
  for (const id of ["editor", "replayed", "subject-path"]) fill(id);
  fill(
    "subject",
    findings &&
      h(
        "div",
        { class: "actions" },
        hasBest && h("a", { id: "best", class: "button", href: linkTo({ day, run: best }) }, "Try the best run"),
        button({}, "Find your own", () => fieldById("paste").focus()),
      ),
  );
}

/** @type {(site: Site, findings: Findings, subject: RunFacts, actions: RunActions) => void} */
export function showRun(site, { ground, report }, subject, actions) {
  const { fingerprint, receipt, original, listed, player, position, replay } = subject;
  const run = runOf(subject);
  const leaf = run?.taps === undefined ? fingerprint : recompute(run, ground);
  const arrival = (receipt ?? known(subject.placing)?.found)?.received_at;
  // Only a place covers these, or for the score a fingerprint that follows from it.
  const { place } = report.found;
  const unproved = place ? "" : ", not proved";
  const score = (receipt ?? run)?.score;
  const isScoreCovered = score === place?.score || (score === run?.score && run?.taps !== undefined && leaf === fingerprint);
  fill(
    "subject",
    facts([
      [`Score${isScoreCovered ? "" : ", not proved"}`, score !== undefined && grouped(score)],
      [`Player${unproved}`, player || undefined],
      [`Received${unproved}`, arrival !== undefined && localMoment(arrival), "half"],
      ["Path", run?.path || undefined],
      ["Steps", run?.steps],
      ["Ending", run?.end],
      ["State", run?.state],
      ["Fingerprint", code(fingerprint), "wide"],
      ["Recomputed by your browser", run?.taps !== undefined && code(leaf ?? "None"), "wide"],
    ]),
  );
  if (original?.taps === undefined) fill("editor");
  else if (!document.getElementById("taps")) fill("editor", ...tapsEditor(original.taps, Boolean(ground.record?.game?.engine), actions));
  const answer = known(replay);
  fill("replayed", run && answer && replayed(run, answer));
  const proof = known(position)?.proof;
  const isVouchedFor = report.checks.some(({ name }) => name === "inclusion") || leaf !== fingerprint;
  fill(
    "subject-path",
    leaf && proof && ground.runs && isVouchedFor && drawPath("run", leaf, proof, ground.runs.root),
    listed && site.replay_url && h("div", { class: "actions" }, outLink(replayAddress(site.replay_url, { day: ground.date, fingerprint }), "Watch it in the game", { id: "watch", class: "button" })),
  );
}

/** @type {(run: AnyRun, answer: Answer) => HTMLElement} */
function replayed(run, answer) {
  if ("refused" in answer) return facts([["The engine refuses these taps", answer.refused.slice(0, 300), "wide"]]);
  const show = (/** @type {string | number | undefined} */ value) => (typeof value === "number" ? grouped(value) : code(String(value).slice(0, 100)));
  const rows = OUTCOME.map(([field, name]) => ({ cells: [name, show(run[field]), h("span", { class: answer[field] !== run[field] && "differs" }, answer[field] !== run[field] && "≠ ", show(answer[field]))] }));
  return table(["Replay", "The run says", "Your browser got"], rows);
}

/** @type {(original: string, hasEngine: boolean, actions: RunActions) => HTMLElement[]} */
function tapsEditor(original, hasEngine, actions) {
  const input = h("textarea", { id: "taps", class: "mono", rows: "3", spellcheck: "false", autocapitalize: "off" });
  const toggle = button({ id: "tamper" }, "Change one tap", () => {
    input.value = input.value === original ? nudged(original) : original;
    changed();
    actions.replay();
  });
  function changed() {
    toggle.textContent = input.value === original ? "Change one tap" : "Put it back";
    actions.edit(input.value);
  }
  input.value = original;
  input.addEventListener("input", changed);
  return [
    h("div", {}, h("label", { for: "taps" }, "Taps: edit them and watch it break"), input),
    h("div", { class: "actions" }, hasEngine && button({ id: "replay", class: "primary" }, "Replay it here", actions.replay), toggle),
  ];
}

/** @param {string} taps The last digit is the likeliest to be part of a move, and not of its time. */
const nudged = (taps) => (/\d/.test(taps) ? taps.replace(/\d(?=\D*$)/, (digit) => String((Number(digit) % 9) + 1)) : `${taps}1`);
