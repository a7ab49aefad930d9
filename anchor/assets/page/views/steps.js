// The five steps, each with its own part of the report.
import { fill } from "../dom.js";
import { grouped } from "../format.js";
import { showBlock } from "./block.js";
import { showDuel } from "./duel.js";
import { showMix } from "./mix.js";
import { banner, checkList, code, facts, isNote, toneOf } from "./parts.js";
import { showNoRun, showRun } from "./run.js";
import { headline } from "./summary.js";

/** @import { Findings } from "../inquiry.js" */

/** @type {(site: import("../sources/source.js").Site, findings: Findings | undefined, actions?: import("./run.js").RunActions) => void} With no findings, no earlier tick stays. */
export function showSteps(site, findings, actions) {
  /** @param {number} step */
  const checksOf = (step) => findings?.report.checks.filter((check) => check.step === step) ?? [];
  showBlock(findings, checksOf(1));
  showMix(findings?.ground.record, checksOf(3));
  if (findings?.facts.run && actions) showRun(site, findings, findings.facts.run, actions);
  else showNoRun(site, findings?.facts.duel ? undefined : findings);
  if (findings?.facts.duel) showDuel(findings, findings.facts.duel);
  fill("subject-verdict", ...(findings && checksOf(4).length ? subjectVerdict(findings, checksOf(4)) : []));
  fill("seal-verdict", ...(findings?.facts.chain ? sealVerdict(findings, checksOf(5)) : []));
}

/** @type {(findings: Findings, checks: import("../checks/report.js").Check[]) => HTMLElement[]} It is green only if the whole check is. */
function subjectVerdict(findings, checks) {
  const { facts, report } = findings;
  const noun = facts.duel ? "duel" : "run";
  const own = toneOf(checks);
  const tone = own === "fail" || toneOf(report.checks) === "pass" ? own : "unknown";
  const titles = { pass: facts.duel ? "This duel was played as promised" : "This run is locked, tap for tap", fail: `This ${noun} does not check out`, unknown: `This ${noun} is not fully checked` };
  const isBare = tone === "pass" && checks.some(({ verdict, nature }) => verdict === "note" && nature !== "remark");
  return [banner(tone, report.found.dropped ? headline(findings)[0] : isBare ? `This ${noun} is locked, with the limits below` : titles[tone]), checkList(checks)];
}

/** @type {(findings: Findings, checks: import("../checks/report.js").Check[]) => import("../dom.js").Child[]} It repeats the whole verdict, with what the other steps hold against that. */
function sealVerdict(findings, checks) {
  const { ground, report } = findings;
  const { seal } = ground;
  const elsewhere = report.checks.filter((check) => check.step !== 5 && check.verdict !== "pass" && !isNote(check));
  return [
    banner(toneOf(report.checks), headline(findings)[0]),
    checkList([...elsewhere, ...checks]),
    seal && facts([["Root in the contract", code(seal.root), "wide"], ["Runs", grouped(seal.entries)], ["Best score", grouped(seal.top_score)], ["Stacks block", seal.height]]),
  ];
}
