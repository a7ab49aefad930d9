// Whether a score follows from its taps.
import { grouped } from "../format.js";

/** @import { Answer, AnyRun, RunFacts } from "../facts/types.js" */
/** @import { Ground } from "./ground.js" */
/** @import { Flaw, Report, Unknown } from "./report.js" */

/** What a replay must agree on, each with its name on the page. */
export const OUTCOME = /** @type {const} */ ([["score", "Score"], ["steps", "Steps"], ["end", "Ending"], ["state", "State"]]);
export const NO_ENGINE = "This day names no replay engine, so nothing shows that a score follows from its taps.";

/** @type {(run: AnyRun, answer: Answer) => string | undefined} How a replay differs from what its run claims. */
export function difference(run, answer) {
  if ("refused" in answer) return "The game’s own engine refuses these taps";
  if (answer.score !== run.score) return `Its taps score ${grouped(answer.score)}, and it claims ${grouped(run.score)}`;
  const [, name] = OUTCOME.find(([field]) => answer[field] !== run[field]) ?? [];
  return name && `Its taps give the same score, but not the ${name.toLowerCase()} that it claims`;
}

/** @type {(why: Unknown | Flaw, report: Report) => void} A game need not publish an engine that is no module, so its site is never to blame. */
export const addEngineProblem = (why, report) => report.part().problem("replay", why);

/** @type {(facts: RunFacts, run: AnyRun | undefined, isSealed: boolean, ground: Ground, report: Report) => void} */
export function checkReplay({ replay }, run, isSealed, { record }, report) {
  if (!record?.game?.engine) return report.remark("replay", NO_ENGINE);
  if (run?.taps === undefined) return report.cannotTell("replay", "Without its taps, the score cannot be replayed.");
  if (!replay) return report.add("replay", "not-checked", "The score has not been replayed yet.");
  if (replay instanceof Error) return addEngineProblem(replay, report);
  const wrong = difference(run, replay);
  report.judge("replay", !wrong, "Your browser played every tap again with the day’s engine, and got the same score, steps, ending and state.", `${wrong}.`, isSealed);
}
