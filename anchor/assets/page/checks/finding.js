/**
 * `unknown` is a check that could not be made. A `note` is a remark, and decides nothing.
 * @typedef {"pass" | "fail" | "unknown" | "note"} Outcome
 */

/** @typedef {{outcome: Outcome, text: string}} Finding */

/** @type {(holds: boolean, passed: string, failed: string) => Finding} */
export const finding = (holds, passed, failed) => (holds ? { outcome: "pass", text: passed } : { outcome: "fail", text: failed });

/** @type {(text: string) => Finding} */
export const failure = (text) => ({ outcome: "fail", text });

/** @type {(text: string) => Finding} */
export const unknown = (text) => ({ outcome: "unknown", text });

/** @type {(text: string) => Finding} */
export const note = (text) => ({ outcome: "note", text });

/**
 * One failure fails the lot, and nothing passes while a check is missing.
 * @param {Finding[]} findings
 */
export function overall(findings) {
  const gravestFirst = /** @type {const} */ (["fail", "unknown", "pass"]);
  return gravestFirst.find((outcome) => findings.some((each) => each.outcome === outcome)) ?? "unknown";
}
