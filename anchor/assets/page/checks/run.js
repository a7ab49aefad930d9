import { holds } from "../client/fields.js";
import { readManifest } from "../client/manifest.js";
import { verifyReceipt } from "../client/receipt.js";
import { fingerprint } from "../client/run.js";
import { verifyProof } from "../client/tree.js";
import { counted, messageOf } from "../format.js";
import { failure, finding, note, unknown } from "./finding.js";

/** @import { Day, Run } from "fairplay-client" */
/** @import { Finding } from "./finding.js" */
/** @import { Subject } from "./subject.js" */

/**
 * The run's fingerprint, from its own fields where they are public. Throws if a field breaks the rules.
 * @param {Subject} subject
 */
export const runLeaf = ({ run, day, hash }) => (run?.taps === undefined ? hash : fingerprint(day.game?.id ?? "", /** @type {Run} */ (run)));

/**
 * @param {Subject} subject
 * @returns {{leaf?: string, findings: Finding[]}}
 */
export function checkRun(subject) {
  let leaf;
  try {
    leaf = runLeaf(subject);
  } catch (error) {
    return { findings: [failure(`No run can look like this: ${messageOf(error)}.`)] };
  }
  return { leaf, findings: [...checkReceipt(subject), ...checkFields(subject, leaf), checkPlace(subject, leaf), ...remarks(subject)] };
}

/** @param {Subject} subject */
function checkReceipt({ receipt, run, day }) {
  if (!receipt) return [];
  const findings = [
    finding(
      verifyReceipt(receipt, receipt.key),
      "The receipt’s signature is sound. Step 5 checks that its key is the game’s.",
      "The receipt’s signature does not fit. It was changed, or copied wrongly.",
    ),
  ];
  if (!run) return findings;
  const sameRun = run.day === receipt.day && run.score === receipt.score;
  const samePlayer = (run.player ?? "") === (receipt.player ?? "");
  if (sameRun && !samePlayer && mayShareRuns(day)) {
    const why = "Players who make the same moves share one run, and the game lists only the first of them.";
    return [...findings, unknown(`The game lists the same day and score as the receipt, but its player was not checked. ${why}`)];
  }
  return [
    ...findings,
    finding(sameRun && samePlayer, "The game lists the same day, score and player as the receipt.", "The game lists another day, score or player than the receipt."),
  ];
}

/**
 * Only a day that was frozen without results is known to have given each run one receipt.
 * @param {Day} day
 */
const mayShareRuns = ({ manifest }) => manifest === undefined || holds(() => readManifest(manifest).results !== undefined);

/** @param {Subject} subject */
const remarks = ({ notice }) => (notice ? [note(`The game flagged this run. That changes no place, and no seal covers its reason: “${notice.reason}”`)] : []);

/** @type {(subject: Subject, leaf: string) => Finding[]} */
function checkFields({ run, day, hash, notice }, leaf) {
  if (!run) return [];
  if (run.taps === undefined && notice?.withheld) return [unknown("The game has withheld this run’s text, so its fingerprint cannot be recomputed.")];
  if (run.taps_withheld) return [unknown("Its taps are hidden until the day is frozen, so its fingerprint cannot be recomputed yet.")];
  if (run.taps === undefined) return [note("The game sent only a fingerprint, so there are no taps to recompute it from, and its score is the game’s word.")];
  return [
    finding(leaf === hash, "Its fields give exactly this fingerprint.", "Its fields give another fingerprint. Something in the run was changed."),
    finding(run.block === day.height && run.hash === day.hash, "It names this day’s block.", "It names a block that is not this day’s."),
  ];
}

/** @type {(subject: Subject, leaf: string) => Finding} */
function checkPlace({ day: { root, entries = 0 }, proof, listed, receipt }, leaf) {
  if (!root) {
    return unknown(`${listed ? "The game lists it, but this" : "It is not listed here so far, and this"} day has no root yet. Check again once the day is frozen, after midnight UTC.`);
  }
  if (!listed) {
    return failure(
      receipt
        ? "This run is not among the day’s runs. Keep the receipt: if step 5 confirms its key, the game dropped your run."
        : "This run is not among the day’s runs. It was never accepted, or this copy of it was changed.",
    );
  }
  if (!proof) return unknown("The game gave no path to the root. Try again in a minute.");
  return finding(
    verifyProof(leaf, proof, { root, entries }),
    `Its path ends at the root of the day’s ${counted(entries, "run")}.`,
    "Its path does not end at the day’s root.",
  );
}
