// A day's three lists, read a line at a time and held to their sealed size and order.
import { compare, compareResults, isSamePlay, problemWithSum, resultItem } from "../checks/proofs.js";
import { Flaw, Unknown } from "../checks/report.js";
import { commitmentLeaf } from "../client/commitment.js";
import { listField } from "../client/fields.js";
import { grouped } from "../format.js";
import { fingerprintOf, readCommitment, readDay, readNotice, readResult, readRun } from "./documents.js";
import { Tree, positionIn, rolesAt } from "./tree.js";

/** @import { Commitment, Day, Notice, Result } from "fairplay-client" */
/** @import { Ground } from "../checks/ground.js" */
/** @import { Source } from "../sources/source.js" */
/** @import { AnyRun, Sum } from "./types.js" */

/**
 * One gathering of facts.
 * @typedef {object} Job
 * @property {Source} source
 * @property {Ground} ground
 * @property {AbortSignal} signal
 * @property {(text: string) => void} tell Shows how far it has come.
 * @property {<T>(key: string, read: () => Promise<T>) => Promise<T>} once Keeps what a long read gave, for the next gathering.
 */

/** Work stops this often, so that the page can be drawn and scrolled. */
const STRETCH_MS = 25;
/** Beyond its sealed size a list is false, and may be endless. A few more lines can show what was dropped. */
const SPARE_LINES = 1000;

/** @type {<T>(items: AsyncIterable<T> | Iterable<T>, label: string, total: number, job: Job, take: (item: T) => unknown) => Promise<void>} */
async function inStretches(items, label, total, { signal, tell }, take) {
  let count = 0;
  let rested = performance.now();
  for await (const item of items) {
    await take(item);
    if (++count > total + SPARE_LINES) throw new Flaw("One of the day’s lists goes on far beyond its size.");
    if (performance.now() - rested < STRETCH_MS) continue;
    tell(`${label}: ${grouped(count)} of ${grouped(total)}`);
    await new Promise((resume) => setTimeout(resume));
    signal.throwIfAborted();
    rested = performance.now();
  }
}

/** @type {(name: "runs" | "results" | "duels", total: number, job: Job, take: (line: any) => unknown) => Promise<void>} */
async function eachLine(name, total, job, take) {
  // A file that does not even begin like this list may be a server's error page.
  let isList = name === "runs";
  try {
    await inStretches(job.source.lines(name, job.ground.date, job.signal), `Reading the day’s ${name}`, total, job, (line) => {
      const taken = take(line);
      isList = true;
      return taken;
    });
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    throw isList ? new Flaw(`The day’s list of ${name} has a line that breaks the rules.`) : new Unknown(`The game sent something else in place of the day’s ${name}.`, true);
  }
}

/** @type {(job: Job, take: (run: AnyRun & {fingerprint: string}) => unknown, sought?: string) => Promise<{head: Day, notices: Map<string, Notice>, tree: Tree<string>, sum: Sum}>} */
export async function readBundle(job, take, sought) {
  /** @type {Tree<string>} */
  const tree = new Tree();
  /** @type {Map<string, Notice>} */
  const notices = new Map();
  /** @type {Day | undefined} */
  let head;
  let last = "";
  await eachLine("runs", job.ground.runs?.entries ?? 0, job, (line) => {
    if (!head) {
      if (line?.format !== "fairplay-bundle/v1") throw new Unknown("The day’s file of runs is of a kind that this page does not know.", line?.format === undefined);
      head = readDay(line);
      return listField(line.notices, "notices").map(readNotice).forEach((notice) => notices.set(notice.fingerprint, notice));
    }
    const run = readRun(line);
    const leaf = fingerprintOf(run, head.game?.id ?? "");
    const isOfDay = run.day === head.day && (run.taps === undefined || (run.block === head.height && run.hash === head.hash));
    if (!leaf || !isOfDay || leaf !== (run.fingerprint ?? leaf)) throw new Flaw("One of the day’s runs was changed, or is of another day or block.");
    if (leaf <= last) throw new Flaw("The day’s runs are not in order, or one is listed twice.");
    tree.add(leaf, leaf, sought === undefined ? [] : rolesAt(compare(leaf, sought), tree));
    last = leaf;
    return take(Object.assign(run, { fingerprint: leaf, notice: notices.get(leaf), taps_withheld: false }));
  });
  if (!head) throw new Unknown("The day’s file of runs is empty.");
  return { head, notices, tree, sum: tree.finish() };
}

/**
 * Throws unless the list is the manifest's, and in order. It follows the results around `sought`, and the one of its run and player.
 * @type {(job: Job, due: Sum, take: (result: Result) => unknown, sought?: {fingerprint: string, player?: string} | Result) => Promise<Tree<Result>>}
 */
export async function readResults(job, due, take, sought) {
  /** @type {Tree<Result>} */
  const tree = new Tree();
  /** @type {Result | undefined} */
  let last;
  let isOrdered = true;
  await eachLine("results", due.entries, job, (line) => {
    const result = readResult(line);
    result.place ??= tree.entries + 1;
    if (result.place !== tree.entries + 1) throw new Flaw("A result claims another place than the one that it stands at.");
    isOrdered &&= !last || compareResults(last, result) < 0;
    const roles = sought && "score" in sought ? rolesAt(compareResults(result, sought), tree) : [];
    if (sought && isSamePlay(result, sought) && !tree.follows("same")) roles.push("same");
    tree.add(resultItem(result, job.ground), result, roles);
    take((last = result));
  });
  const problem = problemWithSum(tree.finish(), due, "results");
  if (problem) throw problem;
  if (!isOrdered) throw new Flaw("The day’s leaderboard is out of order.", true);
  return tree;
}

/** @type {(job: Job, due: Sum, take: (record: Commitment) => unknown, sought?: string) => Promise<{sum: Sum, position: import("./types.js").Position}>} */
export async function readDuels(job, due, take, sought = "") {
  /** @type {string[]} */
  const leaves = [];
  await eachLine("duels", due.entries, job, (line) => {
    const record = readCommitment(line);
    leaves.push(commitmentLeaf(record.receipt));
    take(record);
  });
  /** @type {Tree<string>} */
  const tree = new Tree();
  await inStretches(leaves.sort(), "Adding up the duels", leaves.length, job, (leaf) => tree.add(leaf, leaf, rolesAt(compare(leaf, sought), tree)));
  return { sum: tree.finish(), position: positionIn(tree, sought) };
}
