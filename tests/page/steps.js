// What a player does on the page, each with the verdict that must follow.
// These use only what Playwright and Puppeteer have in common, so that they serve in Firefox too.
import assert from "node:assert/strict";
import { until } from "../js/world.js";
import { launchFirefox } from "./browser.js";

const PHONE = { width: 360, height: 720 };

/** The test fails on any script error, or any breach of the page's own policy. An engine's attempts name the `leak`. */
async function load(t, page, address, close) {
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => /Content.Security.Policy|^\w*Error/.test(message.text()) && errors.push(message.text()));
  t.after(async () => {
    await close();
    assert.deepEqual(errors.filter((text) => !text.includes("/leak")), []);
  });
  await page.goto(address);
  await settled(page);
  return page;
}

/** Opens the page on a phone. */
export async function open(t, browser, address, { prepare, ...options } = {}) {
  const context = await browser.newContext({ viewport: PHONE, ...options });
  const page = await context.newPage();
  await prepare?.(page);
  return load(t, page, address, () => context.close());
}

export async function openInFirefox(t, address) {
  const firefox = await launchFirefox();
  const page = await firefox.newPage();
  await page.setViewport(PHONE);
  return load(t, page, address, () => firefox.close());
}

export const settled = (page) => page.waitForSelector('#summary[aria-busy="false"]');
export const textOf = (page, selector) => page.$eval(selector, (element) => element.innerText);
export const countOf = (page, selector) => page.$$eval(selector, (elements) => elements.length);

/** Waits until the page is at rest, an area's headline has this tone, and the area this text. */
export async function expectVerdict(page, area, tone, text = "") {
  await settled(page);
  await until(`${area} to be ${tone} with "${text}"`, async () => {
    const shown = await textOf(page, area);
    assert.ok((await countOf(page, `${area} .verdict.${tone}`)) && shown.includes(text), `it says: ${shown}`);
    return true;
  });
}

export async function find(page, value, tone = "unknown", text = "") {
  await page.$eval("#paste", (box, pasted) => (box.value = pasted), typeof value === "string" ? value : JSON.stringify(value, null, 2));
  await page.click("#check");
  await expectVerdict(page, "#summary", tone, text);
}

/** Step 5 must say what the verdict says. */
export async function checkAll(page, tone, text) {
  await page.click("#ask");
  await expectVerdict(page, "#seal-verdict", tone);
  await expectVerdict(page, "#summary", tone, text);
}

export async function expectInView(page, selector) {
  const { top, bottom } = await page.$eval(selector, (element) => element.getBoundingClientRect().toJSON());
  assert.ok(top >= 0 && bottom > top && bottom <= PHONE.height, `${selector} is from ${top} to ${bottom}`);
}
