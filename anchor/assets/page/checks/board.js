// The contract: whether it can be relied on, whether it has sealed the day in time, and whose receipts it backs.
import { fromHex } from "../client/bytes.js";
import { isUsableKey } from "../client/ed25519.js";
import { dayEnd, localMoment } from "../format.js";

/** @import { Board, Facts } from "../facts/types.js" */
/** @import { Ground } from "./ground.js" */
/** @import { Report } from "./report.js" */

/** After a seal at the last moment, a static mirror has this long to catch up. */
const UPLOAD_TIME = 3600;

/** @type {(facts: Facts, ground: Ground, report: Report) => void} */
export function checkSeal(facts, { board, chain, seal, record, due }, report) {
  if (facts.chain instanceof Error) return report.cannotTell("seal", facts.chain.message);
  if (!chain) return report.add("seal", "not-checked", "The blockchain has not been asked yet.");
  if (chain.isOurs) report.pass("contract", "The contract’s code is fairplay’s own, in which a lock can never be changed.");
  else if (chain.sourceHash === facts.trustedSource) report.pass("contract", "The contract’s code is the one that you said you trust.");
  else report.cannotTell("contract", `The contract’s code is not fairplay’s own, so its locks might be changed later. Its hash is ${chain.sourceHash}.`);

  if (board.chain_id !== 1) report.remark("network", "The contract is on a test network, which can be reset.");
  if (seal) report.pass("seal", "The contract has locked this day.");
  else if (record?.status === "empty") report.cannotTell("seal", "This day ended without runs, and the contract has no lock for it.");
  else if (record?.status !== "sealed" && record?.status !== "final") report.cannotTell("seal", "This day is not locked yet. Days are locked after they end.");
  else report.cannotTell("seal", "The game says that this day is locked, but this node has no lock for it. It may be behind, so try another.");

  if (due === undefined) return;
  const deadline = localMoment(due);
  if ((seal ? (seal.time ?? 0) : (chain.now ?? 0)) > due) report.fail("timely", `The game promised to lock this day by ${deadline}, and did not.`, true);
  else if (!seal) report.cannotTell("timely", `The game has until ${deadline} to lock this day.`);
  else if (seal.time === undefined) report.cannotTell("timely", "The contract does not say when this day was locked.");
  else report.pass("timely", `It was locked in time, on ${localMoment(seal.time)}.`);
}

/** @type {(ground: Ground, report: Report) => void} Without a key that can sign, no player could show that she was left out. */
export function checkKeys({ chain, seal, date }, report) {
  if (!chain || !seal) return;
  const { ofDay, areAll } = chain.keys;
  const name = "receipt-key";
  if (!chain.hasDetails) return report.add(name, "not-on-this-board", "This kind of contract does not say who may sign receipts.");
  if (!areAll) return report.cannotTell(name, "The game has more receipt keys than this page reads.");
  if (!ofDay.length || !ofDay.every(({ key }) => isUsableKey(fromHex(key, "key")))) {
    return report.cannotTell(name, "The game lacks a sound receipt key for this day, so a player who was left out might have no proof.");
  }
  report.pass(name, "The contract lists a key for this day’s receipts, so they bind the game.");
  if (ofDay.every(({ addedAt }) => addedAt >= dayEnd(date))) report.note(name, "The game’s receipt key was listed only after the day, so nobody could check a receipt as she played.");
}

/**
 * Whether a receipt binds the game. It is "no" if the receipt is false, and "maybe" if the chain has not shown either.
 * @type {(receipt: Board & {key: string}, isSigned: boolean, ground: Ground, report: Report) => "yes" | "no" | "maybe"}
 */
export function checkBinding({ contract, chain_id, key }, isSigned, { board, chain, seal }, report) {
  if (!isSigned || contract !== board.contract || chain_id !== board.chain_id) {
    report.fail("signature", isSigned ? `The receipt is for another game’s contract: ${contract}.` : "The receipt’s signature does not fit. It was forged, changed or copied wrongly.");
    return "no";
  }
  if (chain?.keys.ofDay.some((each) => each.key === key)) {
    report.pass("signature", "The receipt’s signature fits.");
    report.pass("key", "The contract lists the key that signed it, so the receipt binds the game.");
    return "yes";
  }
  // Only once the day is sealed is it certain that no key will still come to cover it.
  if (seal && chain?.keys.count && chain.keys.areAll) {
    report.fail("key", "The contract does not list the receipt’s key for this day, so anyone could have signed it.");
    return "no";
  }
  if (chain) report.cannotTell("key", "The contract does not list the receipt’s key so far, so the receipt binds nobody yet.");
  else report.add("key", "not-checked", "Only the blockchain can say whether the game signed this receipt.");
  return "maybe";
}

/** @type {(facts: Facts, named: string | undefined) => boolean} Anyone on the way could forge a reply by plain HTTP. */
function isOwnSite({ origin, isMainnet }, named) {
  const isSecure = origin.protocol === "https:" || (!isMainnet && /^(127\.[\d.]+|localhost|\[::1\])$/.test(origin.hostname));
  return isSecure && named !== undefined && origin.href === `${named.replace(/\/$/, "")}/`;
}

/** @type {(facts: Facts, ground: Ground, report: Report) => void} The game answers for the site that its contract names. */
export function checkAnswers(facts, { chain, seal, due }, report) {
  if (!seal?.details || due === undefined || !isOwnSite(facts, chain?.site)) return;
  const deadline = Math.max(due, (seal.time ?? 0) + UPLOAD_TIME);
  const replies = report.checks.filter(({ ofSite }) => ofSite);
  if (!replies.some(({ nature, blames }) => nature === "refused" || blames === "file")) {
    if (replies.some(({ nature }) => nature === "lacking")) report.cannotTell("answers", "The game’s own site is down, or broke off.");
    else report.pass("answers", "The game’s own site gave all that it was asked for.");
  } else if ((chain?.now ?? 0) > deadline) report.fail("answers", `The game’s own site withholds or misstates this day, which was due by ${localMoment(deadline)}.`, true);
  else report.cannotTell("answers", `The game’s own site has until ${localMoment(deadline)} to give this day’s true data.`);
}
