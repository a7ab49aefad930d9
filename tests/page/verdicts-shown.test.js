// The cases of audit/verdicts.json in a browser: what a player reads must be the verdict.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { inRepo } from "../js/world.js";
import { launch, skip } from "./browser.js";
import { DAY, named, stage, staged } from "./scene.js";
import { checkAll, countOf, expectInView, find, open, settled, textOf } from "./steps.js";

const HEADLINES = { pass: /^It holds/, "cannot-tell": /^(Could not check everything|Not locked yet)/, operator: /^(It fails: the game broke|The game dropped)/, file: /^It fails: something here is false/ };

describe("a verdict as the page shows it", { skip }, () => {
  let browser;
  before(async () => (browser = await launch()));
  after(() => browser?.close());

  /** Serves the page's source and whichever case is `current.each`. No request leaves the browser. */
  const serving = (current) => (page) =>
    page.route("**/*", (route) => {
      const request = route.request();
      const { pathname } = new URL(request.url());
      if (pathname === "/" || pathname.startsWith("/assets/")) return route.fulfill({ path: inRepo(`anchor/assets/page/${pathname.slice("/assets/".length) || "index.html"}`) });
      const reply = pathname === "/site.json" ? { json: current.each.site } : current.each.answer(request.url(), request.postData());
      return route.fulfill({ ...reply, headers: { "access-control-allow-origin": "*" } });
    });

  test("each case has its headline, in view on a phone", async (t) => {
    const current = { each: staged[0] };
    const page = await open(t, browser, current.each.base, { prepare: serving(current) });
    // A page is always on some site, so the cases in which the command has none to read are not for a browser.
    for (const [i, each] of staged.filter(({ readsAll }) => readsAll).entries()) {
      await t.test(each.note, async () => {
        current.each = each;
        await page.goto(`${each.base}?${i}#day=${DAY}`);
        await settled(page);
        await page.$eval("#strict", (box, isStrict) => (box.checked = isStrict), Boolean(each.flags.strict));
        await page.$eval("#trusted-source", (field, hash) => (field.value = hash), each.flags.trust_source ?? "");
        if (each.pasted) {
          await page.fill("#paste", each.pasted);
          await page.click("#check");
          await settled(page);
        }
        assert.equal(await countOf(page, "#summary .pass"), 0);
        await expectInView(page, "#verdict .verdict");
        await checkAll(page, each.verdict === "cannot-tell" ? "unknown" : each.verdict);
        assert.match(await textOf(page, "#verdict"), HEADLINES[each.blames ?? each.verdict]);
      });
    }
  });

  test("a mirror that has caught up since the page was opened is not blamed", async (t) => {
    const sealed = stage({ changes: { board: { time: 2_000_000_000 } }, audit: { day: DAY } });
    const index = { status: 200, body: JSON.stringify({ days: [{ day: DAY, status: "pending" }] }) };
    const current = { each: { ...sealed, answer: (url, body) => (url.endsWith("index.json") ? index : sealed.answer(url, body)) } };
    const page = await open(t, browser, sealed.base, { prepare: serving(current) });
    assert.match(await textOf(page, "#glance"), /The map arrives/);
    current.each = sealed;
    await checkAll(page, "pass");
  });

  test("the closing time is in the visitor's own zone, and is the contract's", async (t) => {
    const each = named("the last run comes in the last second");
    const page = await open(t, browser, each.base, { prepare: serving({ each }), timezoneId: "America/Los_Angeles" });
    await find(page, "bo");
    await checkAll(page, "pass", "2nd of 2, locked");
    assert.match(await textOf(page, "#glance"), /Runs are taken until\s+24 Oct 2026, 17:15 GMT-7[^]*were fixed\s+22 Oct 2026, 17:00 GMT-7/);
  });
});
