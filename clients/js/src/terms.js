import { Lines } from "./lines.js";

/**
 * A day's terms. Throws a `TypeError` on another format, or on a known line that is missing, malformed or given twice.
 * @param {string} text
 */
export function readTerms(text) {
  const lines = new Lines(text, "fairplay-terms/v1");
  const closes_after = lines.text("closes_after") === "none" ? undefined : lines.number("closes_after");
  return {
    game: lines.game(),
    rules: { first_run_only: lines.flag("first_run_only"), closes_after, seal_within: lines.number("seal_within") },
    ended: lines.has("ended") && lines.flag("ended"),
  };
}
