// What a player does on the page, each with the verdict that must follow.
import assert from "node:assert/strict";

/** @import { Page } from "playwright-core" */
/** @typedef {"pass" | "fail" | "unknown" | "note"} Outcome */

/**
 * Waits until an area's headline has this outcome, and the area this text.
 * @type {(page: Page, area: string, outcome: Outcome, text?: string) => Promise<void>}
 */
export async function expectVerdict(page, area, outcome, text = "") {
  await page.locator(area, { has: page.locator(`.verdict.${outcome}`), hasText: text }).waitFor().catch(async () => {
    assert.fail(`${area} is not ${outcome} with "${text}". It says: ${await page.innerText(area)}`);
  });
}

/** @type {(page: Page, value: unknown, outcome: Outcome, text?: string) => Promise<void>} */
export async function paste(page, value, outcome, text) {
  await page.fill("#paste", typeof value === "string" ? value : JSON.stringify(value, null, 2));
  await page.click("#check");
  await expectVerdict(page, "#subject-verdict", outcome, text);
}

/** @type {(page: Page, outcome: Outcome, text?: string) => Promise<void>} */
export async function askNode(page, outcome, text) {
  await page.getByRole("button", { name: "Ask the blockchain" }).click();
  await expectVerdict(page, "#seal-verdict", outcome, text);
}
