// From facts to a report. `audit/verdicts.json` holds this and `fairplay audit` to the same verdicts.
import { checkBlock } from "./block.js";
import { checkAnswers, checkSeal } from "./board.js";
import { checkDay, checkSeed } from "./day.js";
import { checkDuel } from "./duel.js";
import { Report } from "./report.js";
import { checkRun } from "./run.js";
import { checkWholeDay } from "./whole-day.js";

/**
 * @param {import("../facts/types.js").Facts} facts
 * @param {import("./ground.js").Ground} ground
 * @param {boolean} [isStrict]
 */
export function judge(facts, ground, isStrict) {
  const report = new Report();
  checkSeal(facts, ground, report);
  checkBlock(facts, ground, report.part(1, true));
  checkSeed(ground, report.part(3, true));
  checkDay(facts, ground, report.part(5, true));
  if (facts.run) checkRun(facts.run, ground, report.part(4));
  if (facts.duel) checkDuel(facts.duel, facts, ground, report.part(4));
  if (facts.run ?? facts.duel) report.remark("bundle", "The day’s other runs, and the order of its leaderboard, were not checked. “Check the whole day” does that.");
  else if (ground.seal || !ground.chain) checkWholeDay(facts, ground, report.part(5, true));
  checkAnswers(facts, ground, report);
  if (isStrict) report.strictly();
  return report;
}
