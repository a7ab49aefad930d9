// A player of the sudoku finds her place and replays her run: on the daemon, and on a mirror with the daemon gone.
import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import AxeBuilder from "@axe-core/playwright";
import { fingerprint } from "fairplay-client";
import { play } from "../../examples/sudoku/bot.js";
import { World, daysAgo, inRepo } from "../js/world.js";
import { LAN_HOST, launch, noFirefox, skip } from "./browser.js";
import { serveFolder } from "./static.js";
import { checkAll, countOf, expectInView, expectVerdict, find, open, openInFirefox, settled, textOf } from "./steps.js";

const GAME = "sudoku/v1";
const TITLE = "Sudoku <b>du jour</b> & co";
const HER = "Zoë + “8”";

describe("a player of the sudoku", { skip }, () => {
  const world = new World();
  let browser, mirror, day, rigged, her, cheat, dropped, renamed;

  before(async () => {
    const settings = { "game.id": GAME, "game.engine_module": inRepo("examples/sudoku/engine.js"), "page.title": TITLE, "page.home_url": "https://game.example/play" };
    await world.open({ pastDays: 2, announced: true, flags: ["--hiro"], settings });
    [day, rigged] = await Promise.all([1, 2].map((age) => world.client.day(daysAgo(age))));
    const runs = Array.from({ length: 24 }, (_, i) => ({ ...play(day, { pace: 10 + i / 4 }), player: i === 7 ? HER : `p-${i + 1}` }));
    const replies = await world.client.postRuns([...runs, { ...play(day, { pace: 20 }), player: HER }]);
    her = { run: runs[7], ...replies[7] };
    await world.fairplay("flag", replies[1].fingerprint, "--reason", "a bot");
    await world.client.postRuns([{ ...play(await world.client.day()), player: "early" }]);

    // The operator lets a friend in past the engine, as a run that comes back with its receipt is not replayed.
    const run = { ...play(rigged), score: 999_999, player: "friend" };
    const receipt = await world.sign({ day: rigged.day, fingerprint: fingerprint(GAME, run), score: run.score, player: run.player });
    [cheat] = await world.client.postRuns([{ ...run, receipt }, { ...play(rigged, { pace: 9 }), player: "honest" }]);
    dropped = await world.sign({ day: day.day, fingerprint: "7e".repeat(32), score: 5, player: "ann" });
    renamed = await world.sign({ ...her.receipt, player: "ann" });

    day = await world.seal(day.day);
    await world.reach(rigged.day, "sealed");
    await world.fairplay("export", "mirror");
    mirror = await serveFolder(join(world.folder, "mirror"));
    browser = await launch();
  });
  after(() => Promise.all([browser?.close(), mirror?.close(), world.close()]));

  const rows = (page) => page.locator(".places a").evaluateAll((links) => links.map((link) => [...link.children].map((cell) => cell.textContent).join(" ")));

  async function mainPath(page) {
    await find(page, HER, "unknown", "8th of 25, by the game’s word");
    await page.click("#check-all");
    await expectVerdict(page, "#summary", "pass", "8th of 25, locked");
    await expectInView(page, "#verdict .verdict");
    assert.match(await textOf(page, "#summary"), /played every tap again/);
    const score = her.run.score.toLocaleString("en-GB");
    assert.match(await textOf(page, "#replayed"), new RegExp(`Score\\s+${score}\\s+${score}\\s+Steps\\s+${her.run.steps}\\s+${her.run.steps}\\s+Ending\\s+solved\\s+solved`));

    await page.click("#tamper");
    await expectVerdict(page, "#subject-verdict", "fail", "engine refuses these taps");
    assert.match(await textOf(page, "#replayed"), /not the solution/);
    await expectVerdict(page, "#seal-verdict", "fail");
    await page.click("#tamper");
    await expectVerdict(page, "#summary", "pass");

    await find(page, cheat.receipt);
    await checkAll(page, "fail", "the game broke its promise");
    assert.match(await textOf(page, "#summary"), /Its taps score [\d,]+, and it claims 999,999/);
    assert.equal(await countOf(page, "#replayed .differs"), 1);
  }

  for (const place of ["the daemon", "a mirror with the daemon gone"]) {
    describe(`on ${place}`, () => {
      const base = () => (place === "the daemon" ? world.url : mirror.url);
      const visit = (t, fragment = `#day=${day.day}`, options) => open(t, browser, `${base()}/${fragment}`, options);
      before(() => place === "the daemon" || world.kill());

      test("she finds her place, proves it and replays her run, and an impossible score fails", async (t) => mainPath(await visit(t)));

      test("so she does by plain HTTP, where the browser hides crypto.subtle", async (t) => {
        const page = await open(t, browser, `${base().replace("127.0.0.1", LAN_HOST)}/#day=${day.day}`);
        assert.equal(await page.evaluate(() => typeof crypto.subtle), "undefined");
        await mainPath(page);
      });

      test("and in Firefox", { skip: noFirefox }, async (t) => mainPath(await openInFirefox(t, `${base()}/#day=${day.day}`)));

      test("the engine is fetched only on a tap, and replays with no other server", async (t) => {
        const requests = [];
        const page = await visit(t, `#day=${day.day}&run=${her.fingerprint}`, { prepare: (page) => page.on("request", (request) => requests.push(request.url())) });
        assert.deepEqual(requests.filter((url) => url.includes("engines/") || url.includes("frame.html")), []);
        await expectVerdict(page, "#subject-verdict", "unknown", "has not been replayed");
        await page.click("#replay");
        await expectVerdict(page, "#subject-verdict", "unknown", "got the same score, steps, ending and state");
        await page.fill("#taps", her.run.taps.replace(/\d+(?=:\d+$)/, "3000"));
        assert.equal(await page.innerText("#replayed"), "");
        await page.click("#replay");
        await expectVerdict(page, "#subject-verdict", "fail", "Its taps score");
        assert.deepEqual(requests.filter((url) => url.startsWith("http") && !url.startsWith(base())), []);
      });

      test("the leaderboard turns its pages, shows notices, and links each place", async (t) => {
        const page = await visit(t);
        await page.locator(".places").waitFor();
        assert.match((await rows(page)).join("\n"), /^1 p-1 [\d,]+\n2 p-2 [\d,]+ Flagged by the game: a bot\n[^]*\n10 p-10 [\d,]+$/);
        for (const first of ["p-11", "p-21"]) {
          await page.click("#lower");
          await page.locator(".places li:first-child", { hasText: first }).waitFor();
        }
        assert.equal((await rows(page)).length, 5);
        assert.equal(await page.getAttribute("#lower", "aria-disabled"), "true");
        await page.click("#higher");
        await page.locator(".places a", { hasText: "p-13" }).click();
        await expectVerdict(page, "#summary", "unknown", "13th of 25");
        await expectInView(page, "#verdict .verdict");

        const friend = await open(t, browser, page.url());
        await expectVerdict(friend, "#summary", "unknown", "13th of 25");
        await expectInView(friend, "#check-all");
        await friend.locator(".places a[aria-current]", { hasText: "p-13" }).waitFor();
      });

      test("she is found by her id, her receipt and her fingerprint", async (t) => {
        const page = await visit(t);
        await find(page, ` ${HER}\n`, "unknown", "8th of 25");
        assert.deepEqual((await rows(page)).map((row) => row.split(" ")[0]), ["8", "25"]);
        await checkAll(page, "pass");
        for (const text of [her.receipt, her.fingerprint, her.run]) await find(page, text, "unknown", "8th of 25, locked");
        await page.locator("#check-all", { hasText: "Replay it here" }).click();
        await expectVerdict(page, "#summary", "pass");
        await find(page, "honest", "unknown", "Not found on");
        await page.getByRole("button", { name: /^Search/ }).click();
        await expectVerdict(page, "#summary", "unknown", "2nd of 2");
      });

      test("a whole day is read and replayed", async (t) => {
        const page = await visit(t);
        await expectVerdict(page, "#summary", "unknown", "25 runs have not been read or replayed");
        await checkAll(page, "pass", "played every tap again");
        assert.match(await page.innerText("#places"), /checked against the lock[^]*a bot/);
        await page.goto(`${base()}/#day=${rigged.day}`);
        await checkAll(page, "fail", "it claims 999,999");
      });

      test("a dropped run is called that, and its evidence convinces the command and the page", async (t) => {
        const page = await visit(t);
        for (const [receipt, format, title] of [[dropped, "v1", "The game dropped this run"], [renamed, "v2", "The game dropped or changed this run"]]) {
          await page.reload();
          await settled(page);
          await find(page, receipt, "unknown", "not listed as its receipt says");
          await checkAll(page, "fail", title);
          assert.match(await page.innerText("#next"), /Keep that file[^]*publish it/);
          const [download] = await Promise.all([page.waitForEvent("download"), page.click("#evidence")]);
          const evidence = await readFile(await download.path(), "utf8");
          assert.equal(JSON.parse(evidence).format, `fairplay-dropped/${format}`);
          await writeFile(join(world.folder, "evidence.json"), evidence);
          const { stdout } = await world.fairplay("audit", "receipt", "evidence.json", "--json").catch((failure) => failure);
          const { verdict, blames, dropped } = JSON.parse(stdout);
          assert.deepEqual({ verdict, blames, dropped }, { verdict: "fail", blames: "operator", dropped: true });

          const withheld = await visit(t, undefined, { prepare: (page) => page.route(/bundle|jsonl|results\/proof/, (route) => route.fulfill({ status: 404 })) });
          await find(withheld, evidence);
          await checkAll(withheld, "fail", title);
        }
        await find(page, { ...dropped, score: 6 }, "fail", "something here is false");
        await expectInView(page, "#verdict .verdict");
        assert.equal(await page.locator("#evidence, #place, #step-4 .pass").count(), 0);
      });

      test("an engine that is withheld or exchanged gives no tick", async (t) => {
        for (const [reply, tone, text] of [[{ status: 404 }, "unknown", "not checked here"], [{ body: "export const replay = () => ({})" }, "fail", "another engine"]]) {
          const page = await visit(t, `#day=${day.day}&run=${her.fingerprint}`, { prepare: (page) => page.route(/engines\//, (route) => route.fulfill(reply)) });
          await checkAll(page, tone, text);
          assert.equal(await page.locator("iframe").count(), 0);
        }
      });

      test("the page is the studio's, and gives the terms in her own time", async (t) => {
        const page = await visit(t, undefined, { timezoneId: "Asia/Kolkata" });
        assert.ok((await page.title()).endsWith(TITLE));
        assert.equal(await page.innerText(".brand"), TITLE);
        assert.equal(await page.getByRole("link", { name: "Back to the game" }).getAttribute("href"), "https://game.example/play");
        assert.match(await page.innerText("#glance"), /The day ends\s+\d+ \w+ \d+, 05:30 GMT\+5:30[^]*the game says/);
        await checkAll(page, "pass");
        assert.match(await page.innerText("#glance"), /were fixed\s+\d+ \w+ \d+, [\d:]+ GMT\+5:30, by the contract/);
      });

      for (const colorScheme of ["light", "dark"]) {
        test(`axe finds nothing in ${colorScheme}, and nothing overflows a phone`, async (t) => {
          const page = await visit(t, undefined, { colorScheme });
          const audit = async () => {
            const { violations } = await new AxeBuilder({ page }).exclude("iframe").analyze();
            assert.deepEqual(violations.map(({ id, nodes }) => [id, nodes.map(({ html }) => html)]), []);
            assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
          };
          await find(page, cheat.fingerprint.slice(1), "unknown");
          await audit();
          await find(page, "p-2");
          await checkAll(page, "pass");
          for (const summary of await page.locator("summary").all()) await summary.click();
          await audit();
          await find(page, dropped, "fail");
          await audit();
        });
      }

      test("today's run has a place so far, or is not in the copy", async (t) => {
        const page = await visit(t, `#day=${daysAgo(0)}`);
        if (place === "the daemon") {
          await find(page, "early", "unknown", "1st so far");
          await checkAll(page, "unknown", "Not locked yet");
          assert.match(await page.innerText("#subject-verdict"), /taps are hidden until the day is closed/);
        } else {
          await page.locator("#places", { hasText: "saved before the day was closed" }).waitFor();
          assert.equal(await page.locator("#best").count(), 0);
          await find(page, "early", "unknown", "saved before that day was closed");
          assert.match(await (await visit(t, "")).innerText("#glance"), new RegExp(`${day.seed}`));
        }
      });
    });
  }
});
