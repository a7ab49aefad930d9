import { fromHex, littleEndian, toHex } from "../client/bytes.js";
import { sha256 } from "../client/sha2.js";
import { clockTime, grouped, midnight } from "../format.js";
import { finding, note, unknown } from "./finding.js";

/** @import { OpenDay } from "fairplay-client" */
/** @import { Evidence } from "../sources/source.js" */

const LEAD_IN = 11;
const TWO_HOURS = 7200;
/** The target at a difficulty of 3e13, the daemon's default floor on mainnet. */
const EASIEST_MAINNET_TARGET = (0xffffn << 208n) / 30_000_000_000_000n;

/**
 * @param {string} hex
 * @param {number} height
 */
function readHeader(hex, height) {
  const bytes = fromHex(hex, "a block header", 80);
  const view = new DataView(bytes.buffer);
  const digest = sha256(sha256(bytes));
  const bits = view.getUint32(72, true);
  const target = BigInt(bits & 0x7fffff) << BigInt(8 * ((bits >>> 24) - 3));
  return {
    height,
    target,
    mined: littleEndian(digest) <= target,
    hash: toHex(digest.reverse()),
    previous: toHex(bytes.slice(4, 36).reverse()),
    time: view.getUint32(68, true),
  };
}

/** @typedef {ReturnType<typeof readHeader>} Block */

/**
 * Finds a day's anchor in its evidence, from the raw headers alone.
 * @param {OpenDay} day
 * @param {Evidence} evidence
 * @param {boolean} mainnet
 */
export function checkBlock(day, { first_height, headers }, mainnet) {
  const start = midnight(day.day);
  const blocks = headers.map((hex, i) => readHeader(hex, first_height + i));
  const at = blocks.findIndex(({ time }) => time >= start);
  const first = blocks[at];
  const fromGenesis = first_height === 0 && /^0+$/.test(blocks[0]?.previous);

  const findings = [
    finding(
      blocks.length > 0 && blocks.every((block, i) => block.mined && (i === 0 || block.previous === blocks[i - 1].hash)),
      `Your browser hashed ${grouped(blocks.length)} blocks. Each was mined and names the one before, so none is left out.`,
      "These blocks do not form an unbroken, mined chain. One is missing or was altered.",
    ),
    finding(
      fromGenesis || (blocks.length > LEAD_IN && blocks.slice(0, LEAD_IN).every(({ time }) => time < start - TWO_HOURS)),
      "They reach back far enough to rule out an earlier block.",
      "They do not reach back far enough to rule out an earlier block.",
    ),
    finding(
      first?.hash === day.hash && first.height === day.height && first.time === day.time,
      `The first one stamped on this day is block ${day.height}, at ${first && clockTime(first.time)}. The game used it.`,
      first ? `The first one stamped on this day is block ${first.height}, with hash ${first.hash}. The game names another.` : "None is stamped on this day.",
    ),
  ];
  if (!mainnet) findings.push(note("This game runs on a test chain. Anyone can make its blocks, and public explorers do not list them."));
  else if (blocks.some(({ target }) => target > EASIEST_MAINNET_TARGET)) {
    findings.push(unknown("These blocks took far less work than Bitcoin needs today. Look the block up before you trust it."));
  }
  return { blocks, at, findings };
}
