// Steps 1 and 2.
import { checkBlock } from "../checks/block.js";
import { mixPieces } from "../client/seed.js";
import { fill, h, outLink } from "../dom.js";
import { clockTime, dayOf, moment, shortDate } from "../format.js";
import { banner, code, couldNotCheck, table, verdict } from "./parts.js";

/** @import { Day, OpenDay } from "fairplay-client" */
/** @import { Block } from "../checks/block.js" */
/** @import { Site, Source } from "../sources/source.js" */

const TITLES = { pass: "This is the day’s first block", fail: "The evidence does not show that this is the first block", unknown: "Could not check everything" };
let turn = 0;

/**
 * @param {Site} site
 * @param {Source} source
 * @param {Day | undefined} day
 */
export async function showBlock(site, source, day) {
  const mine = ++turn;
  if (!day?.hash) {
    fill("block", banner(day ? "live" : "note", "No block to check", day ? "It appears here as soon as Bitcoin has confirmed it." : "Pick another day."));
    fill("pieces", h("p", { class: "quiet" }, "There is no hash for this day. You can try any other in step 3."));
    return;
  }
  const link = h(
    "div",
    { class: "actions" },
    outLink(`https://mempool.space/block/${encodeURIComponent(day.hash)}`, "Look it up on mempool.space", { class: "button" }),
  );
  fill("block", h("p", { class: "quiet" }, "Hashing the blocks around midnight…"));
  fill("pieces");
  try {
    fill(
      "pieces",
      h("ol", { class: "pieces" }, ...mixPieces(day.hash).map(({ piece }) => h("li", {}, code(piece)))),
      h("p", { class: "quiet" }, `Read in order, these are the hash of block ${day.height}. Compare them with the explorer’s.`),
    );
    const evidence = await source.evidence(day.day);
    if (mine !== turn) return;
    if (!evidence) throw new Error("the blocks around this midnight are missing here");
    const { blocks, at, findings } = checkBlock(/** @type {OpenDay} */ (day), evidence, site.bitcoin_network === "mainnet");
    fill("block", at >= 0 && timeline(blocks, at), ...verdict(findings, TITLES), link, allBlocks(blocks, at));
  } catch (error) {
    if (mine === turn) fill("block", couldNotCheck(error, "Reload the page, or look the block up yourself."), link);
  }
}

/** @type {(blocks: Block[], at: number) => HTMLElement} */
function timeline(blocks, at) {
  const items = blocks.slice(Math.max(0, at - 3), at + 2).map((block) => {
    const anchor = block === blocks[at];
    return h(
      "li",
      { class: anchor && "anchor" },
      h("small", {}, shortDate(dayOf(block.time))),
      h("b", {}, clockTime(block.time).slice(0, 5)),
      h("span", { class: "unseen" }, anchor ? "the first after midnight, block " : "block "),
      String(block.height),
    );
  });
  return h("ol", { class: "timeline", "aria-label": "The blocks around midnight" }, ...items);
}

/** @type {(blocks: Block[], at: number) => HTMLElement} */
function allBlocks(blocks, at) {
  const rows = blocks.map(({ height, time, hash }, i) => ({ cells: [String(height), moment(time), code(hash.slice(-8))], result: i === at }));
  return h("details", {}, h("summary", {}, "See every block that was checked"), table(["Block", "Stamped", "Hash ends"], rows));
}
