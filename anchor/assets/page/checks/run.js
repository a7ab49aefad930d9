import { verifyReceipt } from "../client/receipt.js";
import { fingerprint } from "../client/run.js";
import { verifyProof } from "../client/tree.js";
import { counted, messageOf } from "../format.js";
import { failure, finding, note, unknown } from "./finding.js";

/** @import { Run } from "fairplay-client" */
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
  return { leaf, findings: [...checkReceipt(subject), ...checkFields(subject, leaf), checkPlace(subject, leaf)] };
}

/** @param {Subject} subject */
function checkReceipt({ receipt, run }) {
  if (!receipt) return [];
  const findings = [
    finding(
      verifyReceipt(receipt, receipt.key),
      "The receipt’s signature is sound. Step 5 checks that its key is the game’s.",
      "The receipt’s signature does not fit. It was changed, or copied wrongly.",
    ),
  ];
  if (run) {
    findings.push(
      finding(
        run.day === receipt.day && run.score === receipt.score && (run.player ?? "") === (receipt.player ?? ""),
        "The game lists the same day, score and player as the receipt.",
        "The game lists another day, score or player than the receipt.",
      ),
    );
  }
  return findings;
}

/** @type {(subject: Subject, leaf: string) => Finding[]} */
function checkFields({ run, day, hash }, leaf) {
  if (!run) return [];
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
