// Proofs of a place on the leaderboard, that a leaf or a result is missing, and that a list is whole.
import { utf8 } from "../client/bytes.js";
import { receiptText } from "../client/receipt.js";
import { hashOf } from "../client/sha2.js";
import { verifyProof } from "../client/tree.js";
import { Flaw, Unknown } from "./report.js";

/** @import { Proof, Result } from "fairplay-client" */
/** @import { Absence, ResultAbsence, Sum } from "../facts/types.js" */
/** @import { Ground } from "./ground.js" */

/** @type {(one: string, other: string) => number} */
export const compare = (one, other) => Number(one > other) - Number(one < other);

/** @type {(text?: string) => string} JavaScript orders text by UTF-16, and the leaderboard by UTF-8. */
const asBytes = (text = "") => String.fromCharCode(...utf8(text));

/** @type {(one: Result, other: Result) => number} Below zero if `one` has the better place. */
export const compareResults = (one, other) =>
  other.score - one.score || one.received_at - other.received_at || compare(one.fingerprint, other.fingerprint) || compare(asBytes(one.player), asBytes(other.player));

/** @type {(one: {fingerprint: string, player?: string}, other: {fingerprint: string, player?: string}) => boolean} */
export const isSamePlay = (one, other) => one.fingerprint === other.fingerprint && (one.player ?? "") === (other.player ?? "");

/** @type {(result: Result, ground: Ground) => string} What stands for a result in its day's tree. */
export const resultItem = (result, { resultsBoard, date }) => hashOf(receiptText({ ...result, ...resultsBoard, day: date, key: "", signature: "" }));

/** @type {(result: (Result & {proof?: Proof}) | undefined, ground: Ground) => number | undefined} The place that its proof gives it. */
export function placeOf(result, ground) {
  const tree = ground.manifest?.results;
  return tree && result?.proof && verifyProof(resultItem(result, ground), result.proof, tree) ? result.proof.index + 1 : undefined;
}

/** @type {(result: Result, absence: ResultAbsence, ground: Ground) => number | undefined} The place that it is shown to be missing from. */
export function missingPlace(result, { ahead, behind }, ground) {
  const count = ground.manifest?.results?.entries ?? NaN;
  const before = ahead ? compareResults(ahead, result) < 0 && placeOf(ahead, ground) : 0;
  const after = behind ? compareResults(behind, result) > 0 && placeOf(behind, ground) : count + 1;
  return typeof before === "number" && before + 1 === after ? after : undefined;
}

/** @type {(leaf: string, absence: Absence, tree: Sum) => boolean} Whether these are its two neighbours in a sorted tree. */
export const isAbsent = (leaf, { below, above }, tree) =>
  (!below || (below.fingerprint < leaf && verifyProof(below.fingerprint, below, tree))) &&
  (!above || (above.fingerprint > leaf && verifyProof(above.fingerprint, above, tree))) &&
  (below ? below.index + 1 : 0) === (above?.index ?? tree.entries);

/** @type {(found: Sum, due: Sum, name: string) => Unknown | Flaw | undefined} A copy may stop at the end of a line through nobody's fault. */
export function problemWithSum(found, due, name) {
  if (found.root !== due.root && found.entries < due.entries) return new Unknown(`The day’s list of ${name} stops early.`);
  if (found.root !== due.root || found.entries !== due.entries) return new Flaw(`The day’s list of ${name} does not add up to its root and count.`, found.root === due.root);
}
