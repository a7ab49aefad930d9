import { climb } from "../client/tree.js";
import { h, svg } from "../dom.js";
import { counted } from "../format.js";

/** @type {(style: string, label: string, hash: string) => HTMLElement} */
const node = (style, label, hash) => h("div", { class: `node ${style}` }, h("small", {}, label), h("code", { title: hash }, hash.slice(0, 8)));

/** @param {boolean} onLeft */
const joint = (onLeft) =>
  svg(
    "svg",
    { class: "joint", viewBox: "0 0 300 20", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("path", { d: onLeft ? "M50 0C50 16 135 2 138 20" : "M250 0C250 16 165 2 162 20" }),
    svg("path", { class: "own", d: "M150 0V20" }),
  );

/**
 * Draws a proof, from the leaf down to the root that it gives. A malformed one draws nothing.
 * @param {"run" | "duel"} noun
 * @param {string} leaf
 * @param {import("fairplay-client").Proof} proof
 * @param {string} root Where it ought to end.
 */
export function drawPath(noun, leaf, proof, root) {
  let path;
  try {
    path = climb(leaf, proof);
  } catch {
    return undefined;
  }
  const arrives = path.root === root;
  const rows = path.steps.map(({ sibling, onLeft, covers }, i) =>
    h(
      "li",
      {},
      i === 0 ? node("", `This ${noun}`, leaf) : node("", "Together", path.steps[i - 1].hash),
      node(onLeft ? "left" : "right", counted(covers, "other"), sibling),
      joint(onLeft),
    ),
  );
  return h(
    "figure",
    { class: arrives ? "pass" : "fail" },
    h("figcaption", {}, "Its path to the root"),
    h(
      "ol",
      { class: "path" },
      ...rows,
      h("li", {}, node("root", arrives ? "The day’s root" : "A wrong root", path.root), !arrives && node("right", "The day’s root", root)),
    ),
  );
}
