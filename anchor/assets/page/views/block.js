// Steps 1 and 2.
import { firstOfDay, readHeaders } from "../checks/block.js";
import { known } from "../checks/report.js";
import { mixPieces } from "../client/seed.js";
import { drawOnChange, fill, h, outLink } from "../dom.js";
import { clockTime, dayOf, moment, shortDate } from "../format.js";
import { banner, checkList, code, table, toneOf } from "./parts.js";

/** @import { Block } from "../checks/block.js" */

const TITLES = { pass: "This is the day’s first block", fail: "This is not shown to be the first block", unknown: "This block is not fully checked" };

/** @type {(findings: import("../inquiry.js").Findings | undefined, checks: import("../checks/report.js").Check[]) => void} */
export function showBlock(findings, checks) {
  const day = findings?.ground.record;
  const evidence = known(findings?.facts.evidence);
  drawOnChange("block", [Boolean(findings), day?.day, day?.hash, evidence, checks], () => {
    if (!day?.hash) {
      fill("block", findings && banner(day ? "live" : "note", "No block to check", day ? "It appears here once Bitcoin has confirmed it." : "Pick another day."));
      return fill("pieces", findings && h("p", { class: "quiet" }, "There is no hash for this day. You can try any other in step 3."));
    }
    const { blocks = [] } = evidence ? readHeaders(evidence) : {};
    const at = firstOfDay(blocks, day.day);
    const link = h("div", { class: "actions" }, outLink(`https://mempool.space/block/${day.hash}`, "Look it up on mempool.space", { class: "button" }));
    fill("block", at >= 0 && timeline(blocks, at), banner(toneOf(checks), TITLES[toneOf(checks)]), checkList(checks), link, evidence && allBlocks(blocks, at));
    fill(
      "pieces",
      h("ol", { class: "pieces" }, ...mixPieces(day.hash).map(({ piece }) => h("li", {}, code(piece)))),
      h("p", { class: "quiet" }, `Read in order, these are the hash of block ${day.height}. Compare them with the explorer’s.`),
    );
  });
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
  return h("ol", { class: "timeline", "aria-label": "The blocks around midnight UTC" }, ...items);
}

/** @type {(blocks: Block[], at: number) => HTMLElement} */
function allBlocks(blocks, at) {
  const rows = blocks.map(({ height, time, hash }, i) => ({ cells: [String(height), moment(time), code(hash.slice(-8))], result: i === at }));
  return h("details", {}, h("summary", {}, "See every block that was checked"), table(["Block", "Stamped, in UTC", "Hash ends"], rows));
}
