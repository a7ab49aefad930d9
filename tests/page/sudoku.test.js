// The example game on two phones, through a midnight.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import AxeBuilder from "@axe-core/playwright";
import { checkReceipt } from "fairplay-client";
import { LEVELS, makePuzzle } from "../../examples/sudoku/engine.js";
import { startSudoku } from "../js/sudoku.js";
import { launch, skip } from "./browser.js";
import { expectVerdict } from "./steps.js";

test("two players solve the day's sudoku on either side of midnight, and the winner proves her place", { skip }, async (t) => {
  const { url, devnet, client } = await startSudoku(t);
  const browser = await launch();
  t.after(() => browser.close());
  const errors = [];
  async function phone() {
    const page = await (await browser.newContext({ viewport: { width: 360, height: 720 }, hasTouch: true, isMobile: true })).newPage();
    page.on("pageerror", (error) => errors.push(error.message));
    await page.goto(url);
    await page.tap("#ranked");
    await shows(page, "#kind", `Ranked, ${day}`);
    return page;
  }
  const shows = (page, selector, text) => page.locator(selector, { hasText: text }).waitFor();
  async function enter(page, cell, key) {
    await page.locator("#grid button").nth(cell).tap();
    await page.locator("#keys button", { hasText: `${key}` }).tap();
  }
  /** Clicks without the pauses of a finger, since forty taps would take seconds. */
  const enterAll = (page, taps) =>
    page.evaluate((taps) => {
      for (const [cell, key] of taps) for (const button of [document.querySelector("#grid").children[cell], document.querySelector("#keys").children[key - 1]]) button.click();
    }, taps);

  const { day, seed } = await client.day();
  const { clues, solution } = makePuzzle(seed, LEVELS.get("easy"));
  const [last, ...others] = [...clues.keys()].filter((cell) => !clues[cell]).map((cell) => [cell, solution[cell]]);
  const [winner, owl] = [await phone(), await phone()];
  const { width, bottom } = await winner.$eval("#keys", (keys) => ({ width: document.documentElement.scrollWidth, bottom: keys.getBoundingClientRect().bottom }));
  assert.ok(width <= 360 && bottom <= 720, "the grid and its keys fit the screen");

  await Promise.all([enterAll(winner, others), enterAll(owl, others)]);
  await enter(owl, last[0], (last[1] % 9) + 1);
  await shows(owl, "#mistakes", "Mistakes: 1");
  await enter(winner, ...last);
  await shows(winner, "#outcome", "It is on the leaderboard.");
  const [download] = await Promise.all([winner.waitForEvent("download"), winner.tap("#receipt")]);
  const receipt = JSON.parse(await readFile(await download.path(), "utf8"));
  assert.deepEqual([receipt.day, (await checkReceipt(receipt, devnet)).code], [day, "binds"]);
  await shows(winner, `#board-${day} .own`, "You");
  assert.deepEqual((await new AxeBuilder({ page: winner }).analyze()).violations.map(({ id }) => id), []);

  await devnet.endDay({ until: "pending" });
  await winner.tap("#ranked");
  await shows(winner, "#message", "waiting for its Bitcoin block");
  await winner.tap("#practice");
  await shows(winner, "#kind", "Practice");
  await enterAll(winner, Array.from({ length: 81 }, (_, cell) => [cell, 10]));
  await shows(winner, "#outcome", "Practice is never ranked.");

  await devnet.endDay({ until: "open" });
  await owl.goto(url);
  await owl.locator(`#board-${day}`).getByText("Your game and receipt").tap();
  await shows(owl, "#kind", `Ranked, ${day}`);
  // The server gets her last tap, and its reply is lost.
  await owl.route("**/api/sessions/*", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await enter(owl, ...last);
  await shows(owl, "#outcome", "It is on the leaderboard.");

  assert.equal((await devnet.endDay()).results, 2);
  const next = await client.day();
  assert.equal(next.results, 0);
  await owl.tap("#ranked");
  await shows(owl, "#kind", `Ranked, ${next.day}`);
  await shows(winner, `#board-${day} h2`, "locked");
  const links = await winner.locator(`#board-${day} li a`).evaluateAll((all) => all.map(({ href }) => href));
  assert.deepEqual(links, (await client.results(day)).results.map(({ fingerprint, player }) => `${devnet.url}/#day=${day}&run=${fingerprint}&player=${player}`));

  await winner.tap(`#board-${day} .own a`);
  await expectVerdict(winner, "#summary", "unknown", "1st of 2");
  await winner.tap("#check-all");
  await expectVerdict(winner, "#summary", "pass", "1st of 2, locked");
  assert.deepEqual(errors, []);
});
