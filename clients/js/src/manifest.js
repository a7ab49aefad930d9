import { dayField } from "./fields.js";
import { Lines } from "./lines.js";

/**
 * A day's manifest. Throws a `TypeError` on another format, or on a known line that is missing, malformed or given twice.
 * @param {string} text
 */
export function readManifest(text) {
  const lines = new Lines(text, "fairplay-manifest/v1");
  /** @param {string} name */
  const tree = (name) => ({ entries: lines.number(name, 64), root: lines.hash(`${name}_root`) });
  // A day that the first release froze has neither line.
  const results = lines.has("results") || lines.has("results_root") ? tree("results") : undefined;
  return { day: dayField(lines.text("day")), game: lines.game(), commitments: tree("commitments"), results };
}
