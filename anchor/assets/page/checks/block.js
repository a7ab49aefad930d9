// Whether a day, or a duel, used the Bitcoin block that it had to.
import { fromHex, littleEndian, toHex } from "../client/bytes.js";
import { sha256 } from "../client/sha2.js";
import { clockTime, grouped, midnight } from "../format.js";
import { known } from "./report.js";

/** @import { Commitment } from "fairplay-client" */
/** @import { Blocks, Evidence, Facts } from "../facts/types.js" */
/** @import { Ground } from "./ground.js" */
/** @import { Report } from "./report.js" */
/** @typedef {ReturnType<typeof readHeaders>["blocks"][number]} Block */

const LEAD_IN = 11;
const TWO_HOURS = 7200;
/** The target at a difficulty of 3e13, the daemon's default floor on mainnet. */
const EASIEST_MAINNET_TARGET = (0xffffn << 208n) / 30_000_000_000_000n;

/** @param {Evidence} evidence */
export function readHeaders({ first_height, headers }) {
  const blocks = headers.map((hex, i) => {
    const bytes = fromHex(hex, "a block header", 80);
    const view = new DataView(bytes.buffer);
    const digest = sha256(sha256(bytes));
    const bits = view.getUint32(72, true);
    const target = BigInt(bits & 0x7fffff) << BigInt(8 * ((bits >>> 24) - 3));
    const isMined = littleEndian(digest) <= target;
    return { height: first_height + i, target, isMined, hash: toHex(digest.reverse()), previous: toHex(bytes.slice(4, 36).reverse()), time: view.getUint32(68, true) };
  });
  const isChain = blocks.length > 0 && blocks.every((block, i) => block.isMined && (i === 0 || block.previous === blocks[i - 1].hash));
  return { blocks, isChain, isCheap: blocks.some(({ target }) => target > EASIEST_MAINNET_TARGET) };
}

/** @type {(blocks: Block[], date: string) => number} */
export const firstOfDay = (blocks, date) => blocks.findIndex(({ time }) => time >= midnight(date));

/** @type {(before: Block[], date: string) => boolean} Stamps can go backwards, but not past eleven in a row. */
function reachesBack(before, date) {
  const isOld = before.map(({ time }) => Number(time < midnight(date) - TWO_HOURS)).join("");
  return isOld.includes("1".repeat(LEAD_IN)) || (before[0]?.height === 0 && /^0+$/.test(before[0].previous));
}

/** @type {(evidence: Evidence, height: number, hash: string, best: Blocks, isMainnet: boolean) => boolean} Whether headers lead from the best chain to that block. */
function branchesOff(evidence, height, hash, best, isMainnet) {
  const { blocks, isChain, isCheap } = readHeaders(evidence);
  const isShared = blocks.some((block) => block.height < height && best.get(block.height)?.hash === block.hash);
  return isChain && !(isMainnet && isCheap) && isShared && blocks.some((block) => block.height === height && block.hash === hash);
}

/** @type {(facts: Facts, ground: Ground, report: Report) => void} */
export function checkBlock(facts, { record, seal, date }, report) {
  if (!record?.hash || !facts.evidence) return;
  if (facts.evidence instanceof Error) return report.problem("headers", facts.evidence);
  const { height = 0, hash } = record;
  const { blocks, isChain, isCheap } = readHeaders(facts.evidence);
  const at = firstOfDay(blocks, date);
  const first = blocks[at];
  const isShown =
    report.judge("headers", isChain, `Your browser hashed ${grouped(blocks.length)} blocks. Each was mined and names the one before.`, "The game’s blocks do not form an unbroken, mined chain. One is missing or was altered.") &&
    report.judge("headers", at >= 0 && reachesBack(blocks.slice(0, at), date), "They reach back far enough to rule out an earlier block.", "The game’s blocks do not reach back far enough to rule out an earlier block, or stop before midnight.");
  const isFirst =
    isShown &&
    report.judge(
      "headers",
      first.hash === hash && first.height === height && first.time === record.time,
      `The first one stamped on this day is block ${height}, at ${clockTime(first.time)} UTC. The game used it.`,
      `The first block stamped on this day is ${first.height}. The game names another.`,
    );
  if (!facts.isMainnet) report[facts.board.chain_id === 1 ? "cannotTell" : "remark"]("network", "This game uses a test chain for Bitcoin, whose blocks anyone can make.");
  else if (isCheap) report.cannotTell("headers", "The game’s blocks took far less work than Bitcoin needs today.");

  const best = known(facts.blocks);
  const real = best?.get(height);
  const isSealed = seal?.details?.hash === hash;
  const [sealedAt] = [...(best ?? [])].find(([, block]) => block.hash === seal?.details?.hash) ?? [];
  if (!facts.blocks) report.add("anchor", "not-checked", "Bitcoin has not been asked about the day’s block yet.");
  else if (sealedAt !== undefined && sealedAt !== seal?.details?.height) report.fail("anchor", `The game locked its block under a false height. It is block ${sealedAt}.`, true);
  else if (!best || !real) report.cannotTell("anchor", facts.blocks instanceof Error ? facts.blocks.message : `The Bitcoin source has no block ${height}.`);
  else if (real.hash === hash && isFirst) report.pass("anchor", "The Bitcoin source has the same block, and so all those before it.");
  else if (real.hash === hash && isShown && blocks.some((block) => block.hash === hash) && first.hash !== hash) report.fail("anchor", "The game passed over the day’s first block, and used a later one.", isSealed);
  else if (real.hash === hash) report.cannotTell("anchor", "Bitcoin has this block, but nothing here shows that it was the day’s first.");
  else if (isFirst && branchesOff(facts.evidence, height, hash, best, facts.isMainnet)) {
    report.cannotTell("anchor", "Bitcoin has replaced this block, which is rare. Nothing can show whether it was in the lead when the map came out.");
  } else report.fail("anchor", `Bitcoin’s block ${height} is another than the game names.`);
}

/**
 * Holds the block that a duel used to Bitcoin's best chain. No signature covers what a record says of it.
 * @type {(duel: Commitment, best: Blocks, isMainnet: boolean) => ["pass" | "cannot-tell" | "fail", string]}
 */
export function judgeDuelBlock({ receipt, block_hash, evidence }, best, isMainnet) {
  const { height = 0, player_digests, received_at } = receipt;
  const real = best.get(height);
  if (!real) return ["cannot-tell", `The Bitcoin source has not shown block ${height}.`];
  if (block_hash === undefined || block_hash === real.hash) {
    if (!player_digests && real.time < received_at) return ["cannot-tell", `Block ${height} is stamped before the duel was tied to it, so the game may have known it.`];
    return ["pass", `Bitcoin’s block ${height} is the one that the dice come from.`];
  }
  if (evidence && branchesOff(evidence, height, block_hash, best, isMainnet)) return ["cannot-tell", `Bitcoin has replaced block ${height}, which a duel used. Nothing can show whether it was in the lead then.`];
  const wrong = `Bitcoin’s block ${height} is another than the duel names.`;
  return evidence || [...best.values()].some(({ hash }) => hash === block_hash) ? ["fail", wrong] : ["cannot-tell", `${wrong} Nothing shows that the named one was ever mined.`];
}
