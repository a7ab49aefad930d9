import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { after, before, describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import AxeBuilder from "@axe-core/playwright";
import { commitmentDigest, duelSeed, fingerprint, playerDigest } from "fairplay-client";
import { World, daysAgo, madeUpRun, until } from "../js/world.js";
import { LAN_HOST, launch, skip } from "./browser.js";
import { askNode, expectVerdict, paste } from "./steps.js";

const MARKUP = `<img src=x onerror="document.title='owned'"><b id="owned">hi</b>`;
const STRANGER = "ST1PQHQKV0RJXZFY1DGX8MNSNYVE3VGZJSRTPGZGM";
const SECRET = Buffer.from("a seed against a bot");
const SEEDED = Buffer.from("a secret against two players");
const PLAYER_SEEDS = ["11", "22"].map((byte) => byte.repeat(32));
const UNREVEALED = "ef".repeat(32);
const KNOWN_HASH = "000000000000000000009d3d02bcbc8257429485e4026d15ddf82f85cfa36d63";

describe("the checking page", { skip }, () => {
  const world = new World();
  let browser, day, earlier, runs, replies, earlierReply, duel, seeded;

  before(async () => {
    // The page suggests Hiro's API by default. plain-node.test.js has a node without it.
    await world.open({ pastDays: 3, flags: ["--hiro"], settings: { "game.replay_url": "https://game.example/replay/{day}/{fingerprint}" } });
    day = await world.client.day(daysAgo(1));
    earlier = await world.client.day(daysAgo(2));
    runs = Array.from({ length: 10 }, (_, i) => madeUpRun(day, 18250 - i, { player: `p-${i}` }));
    runs.push(madeUpRun(day, 1, { path: MARKUP, end: MARKUP, state: MARKUP, taps: `</textarea>${MARKUP}`, player: MARKUP }));
    runs.push({ day: day.day, fingerprint: "ab".repeat(32), score: 2 });
    replies = await world.client.postRuns(runs);
    [earlierReply] = await world.client.postRuns([madeUpRun(earlier, 5)]);
    await world.yesterday(async () => {
      for (const digest of [commitmentDigest(SECRET), UNREVEALED]) await world.client.commit(digest);
      duel = await world.client.reveal(SECRET);
      await world.client.commit(commitmentDigest(SEEDED), { player_digests: PLAYER_SEEDS.map(playerDigest) });
      seeded = await world.client.reveal(SEEDED, { playerSeeds: PLAYER_SEEDS });
    });
    day = await world.seal(day.day);
    await world.reach(earlier.day, "sealed");
    browser = await launch();
  });
  after(() => Promise.all([browser?.close(), world.close()]));

  /** Opens the page on a phone. The test fails on any script error or breach of the page's policy. */
  async function visit(t, fragment = `#day=${day.day}`, { base = world.url, prepare, ...options } = {}) {
    const context = await browser.newContext({ viewport: { width: 360, height: 740 }, ...options });
    const page = await context.newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => /Content Security Policy/.test(message.text()) && errors.push(message.text()));
    t.after(async () => {
      await context.close();
      assert.deepEqual(errors, []);
    });
    await prepare?.(page);
    await page.goto(`${base}/${fragment}`);
    await page.locator("#app").waitFor();
    return page;
  }

  /** Stands in for a dishonest server, by changing one of the daemon's replies on its way. */
  const altering = (path, change) => (page) =>
    page.route(`${world.url}/${path}`, async (route) => route.fulfill({ json: change(await (await route.fetch()).json()) }));

  async function walkTheSteps(page) {
    const glance = await page.innerText("#glance");
    for (const fact of [day.hash, day.map_number, day.seed, "18,250"]) assert.ok(glance.includes(fact), `${fact} in ${glance}`);
    await expectVerdict(page, "#block", "pass");
    assert.match(await page.innerText(".timeline .anchor"), new RegExp(`${day.height}$`));
    assert.equal(await page.getAttribute("#block a", "href"), `https://mempool.space/block/${day.hash}`);
    assert.deepEqual(await page.locator(".pieces code").allInnerTexts(), day.hash.match(/.{8}/g));
    await expectVerdict(page, "#mix-verdict", "pass");
    await page.getByRole("button", { name: "Try the best run" }).click();
    await expectVerdict(page, "#subject-verdict", "pass", "12 runs");
    assert.equal(await page.getAttribute(".path .root code", "title"), (await world.sealOnChain(day.day)).root);
    await askNode(page, "pass", "The run in step 4 is under the sealed root");
  }

  test("the five steps pass, with no request elsewhere before the tap, in under 100 KB", async (t) => {
    const requests = [];
    const files = [];
    const prepare = (page) => {
      page.on("request", (request) => requests.push(request.url()));
      page.on("response", (response) => /document|script|stylesheet|image|font/.test(response.request().resourceType()) && files.push(response.body()));
    };
    const page = await visit(t, `#day=${day.day}&run=${day.best}`, { prepare });
    await expectVerdict(page, "#subject-verdict", "pass");
    await expectVerdict(page, "#block", "pass");
    const elsewhere = () => requests.filter((url) => !url.startsWith(`${world.url}/`));
    assert.deepEqual(elsewhere(), []);
    await walkTheSteps(page);
    assert.ok(elsewhere().length && elsewhere().every((url) => url.startsWith(`${world.network.stacks[0]}/v2/contracts/call-read/`)));
    assert.equal(await page.getAttribute("#best-replay", "href"), `https://game.example/replay/${day.day}/${day.best}`);

    const bytes = (await Promise.all(files)).reduce((sum, body) => sum + gzipSync(body).length, 0);
    t.diagnostic(`${files.length} files, ${bytes} bytes with gzip`);
    assert.ok(files.length > 3 && bytes < 100_000);
  });

  test("they pass on plain HTTP, where the browser hides crypto.subtle", async (t) => {
    const page = await visit(t, undefined, { base: world.url.replace("127.0.0.1", LAN_HOST) });
    assert.equal(await page.evaluate(() => typeof crypto.subtle), "undefined");
    await walkTheSteps(page);
    await paste(page, replies[0].receipt, "pass", "signature is sound");
  });

  test("any hash can be mixed, however it was copied", async (t) => {
    const page = await visit(t);
    await page.fill("#mix-hash", ` 0x${KNOWN_HASH.toUpperCase().replace(/.{16}/g, "$& \n")}`);
    assert.match(await page.innerText("#mix"), /2745670345\s+Seed\s+2830589732[^]*0\.140\s+0\.519[^]*0\.416\s+0\.382/);
    await page.fill("#mix-hash", KNOWN_HASH.slice(1));
    await expectVerdict(page, "#mix-verdict", "note", "This has 63");
    await page.getByRole("button", { name: "Back to the day’s hash" }).click();
    await expectVerdict(page, "#mix-verdict", "pass");
  });

  test("changing one tap breaks a run, here and against the chain", async (t) => {
    const page = await visit(t, `#run=${day.best}`);
    await page.getByRole("button", { name: "Change one tap" }).click();
    await expectVerdict(page, "#subject-verdict", "fail", "Something in the run was changed");
    assert.match(await page.innerText("figure.fail .root"), /A wrong root/);
    await askNode(page, "fail", "is not under this seal");
    await page.getByRole("button", { name: "Put it back" }).click();
    await expectVerdict(page, "#subject-verdict", "pass");
    assert.equal(await page.innerText("#seal-verdict"), "");
    await page.fill("#taps", "a|b");
    await expectVerdict(page, "#subject-verdict", "fail", "taps must not hold");
  });

  test("each kind of pasted text gets its due", async (t) => {
    const page = await visit(t, "");
    const [run, { receipt }] = [runs[3], replies[3]];
    const fields = ["blockrun/v1", run.day, run.block, run.hash, run.path, run.steps, run.end, run.score, run.state, run.taps];
    await paste(page, `0X${receipt.fingerprint.toUpperCase().replace(/.{20}/g, "$&\n ")}`, "pass");
    assert.equal(new URL(page.url()).hash, `#day=${day.day}&run=${receipt.fingerprint}`);
    await paste(page, page.url(), "pass");
    await paste(page, run, "pass");
    await paste(page, fields.join("|"), "pass");
    await paste(page, runs[11], "pass", "only a fingerprint");
    await paste(page, { ...run, score: 99999 }, "fail", "not among the day’s runs");
    await paste(page, { ...run, score: 99999, fingerprint: receipt.fingerprint }, "fail", "was changed");
    await paste(page, { ...receipt, score: 99999 }, "fail", "signature does not fit");
    await paste(page, "cd".repeat(32), "unknown", "No run or commitment");
    await paste(page, "abc", "note", "this has 3");
    await paste(page, '{"day": "2026-', "note", "cut short");
    await paste(page, { ...run, score: 1.5 }, "note", "must be a whole number");
    await paste(page, replies[3], "pass", "signature is sound");
    await askNode(page, "pass", "lists the key that signed the receipt");
  });

  test("a duel commitment is followed to the chain", async (t) => {
    const page = await visit(t, `#commitment=${duel.digest}`);
    await expectVerdict(page, "#subject-verdict", "pass", "root of the day’s commitments");
    assert.ok((await page.innerText("#subject")).includes(duel.dice_seed));
    assert.match(await page.innerText("#subject-verdict"), /the game alone chose/);
    await askNode(page, "pass", "The commitment in step 4 is among those duels");
    await paste(page, UNREVEALED, "unknown", "without revealing");
    await paste(page, duel.receipt, "pass");
    await paste(page, { ...duel, secret: "00".repeat(16) }, "fail", "not the one that was promised");
  });

  test("a duel with player seeds shows each, and fails on one that the game chose", async (t) => {
    const page = await visit(t, `#commitment=${seeded.digest}`);
    await expectVerdict(page, "#subject-verdict", "pass", "Each player’s seed");
    assert.doesNotMatch(await page.innerText("#subject-verdict"), /the game alone chose/);
    const shown = await page.innerText("#subject");
    for (const fact of [...PLAYER_SEEDS, ...seeded.receipt.player_digests, seeded.dice_seed]) assert.ok(shown.includes(fact), fact);
    await askNode(page, "pass", "The commitment in step 4 is among those duels");
    const player_seeds = [PLAYER_SEEDS[0], "33".repeat(32)];
    await paste(page, { ...seeded, player_seeds, dice_seed: duelSeed(SEEDED, undefined, player_seeds) }, "fail", "seeds are not the ones");
    await paste(page, seeded.receipt, "pass");
    await paste(page, { ...seeded.receipt, player_digests: [] }, "fail", "signature does not fit");
  });

  test("markup in a run's fields stays text", async (t) => {
    const page = await visit(t, `#run=${replies[10].fingerprint}`);
    await expectVerdict(page, "#subject-verdict", "pass");
    assert.equal(await page.locator("#subject dd").getByText(MARKUP, { exact: true }).count(), 4);
    assert.equal(await page.inputValue("#taps"), runs[10].taps);
    assert.equal(await page.locator("img, #owned").count(), 0);
  });

  test("the receipt of a run's second player does not fail, and the page says what it left out", async (t) => {
    const { fingerprint, receipt } = replies[3];
    const page = await visit(t, undefined, { prepare: altering(`v1/runs/${fingerprint}`, (run) => ({ ...run, player: "the-first" })) });
    await paste(page, receipt, "unknown", "its player was not checked");
    assert.match(await page.innerText("#subject"), /Player\s+p-3/i);
    await askNode(page, "pass", "under the sealed root");
  });

  test("a withheld run is explained, and its notice stays text", async (t) => {
    const withhold = ({ day, fingerprint, score }) => ({ day, fingerprint, score, notice: { fingerprint, reason: MARKUP, flagged_at: 1, withheld: true } });
    const page = await visit(t, undefined, { prepare: altering(`v1/runs/${day.best}`, withhold) });
    await paste(page, day.best, "unknown", "has withheld this run’s text");
    assert.ok((await page.innerText("#subject-verdict")).includes(MARKUP));
    await askNode(page, "pass", "under the sealed root");
    await paste(page, runs[0], "pass", "flagged this run");
  });

  test("a link from the server must be a web address", async (t) => {
    const page = await visit(t, undefined, { prepare: altering("site.json", (site) => ({ ...site, replay_url: "javascript:alert('{day}')" })) });
    await page.locator("#best").waitFor();
    assert.equal(await page.locator("#best-replay").count(), 0);
  });

  test("a server that lies is caught by the step that covers the lie", async (t) => {
    const record = (change) => altering(`v1/days/${day.day}`, (real) => ({ ...real, ...change }));
    const headers = (change) => altering(`v1/days/${day.day}/headers`, change);
    const [next] = (await world.control("/bitcoin/blocks", { from: day.height + 1, to: day.height + 1 })).blocks;
    const lies = [
      [record({ height: next.height, hash: next.hash, time: next.time }), "#block", "The game names another"],
      [headers((real) => ({ first_height: real.first_height + 1, headers: real.headers.toSpliced(-4, 1) })), "#block", "unbroken"],
      [headers((real) => ({ first_height: day.height - 1, headers: real.headers.slice(-3) })), "#block", "do not reach back"],
      [record({ seed: (day.seed ^ 1) >>> 0 }), "#mix-verdict", "other numbers"],
      [record({ root: "00".repeat(32) }), "#seal-verdict", "another root"],
      [record({ top_score: 1 }), "#seal-verdict", "the contract does not"],
      [record({ game: { ...day.game, seed_salt: 1 } }), "#seal-verdict", "other settings"],
    ];
    for (const [prepare, area, text] of lies) {
      const page = await visit(t, undefined, { prepare });
      if (area === "#seal-verdict") await page.click("#ask");
      await expectVerdict(page, area, "fail", text);
      await page.close();
    }
  });

  test("a node that is down or unsure gives neither a tick nor a cross", async (t) => {
    const page = await visit(t);
    const undecided = async (text) => {
      await askNode(page, "unknown", text);
      assert.equal(await page.locator("#seal-verdict :is(.pass, .fail)").count(), 0);
    };
    t.after(() => world.control("/fault", { server: "stacks0" }));
    for (const fault of ["down", "rate_limit", "html"]) {
      await world.control("/fault", { server: "stacks0", fault });
      await undecided("Could not check");
    }
    await page.fill("#node", world.network.stacks[1]);
    await askNode(page, "pass");
    await page.fill("#contract", `${STRANGER}.absent`);
    await undecided("does not know this contract");
    await page.fill("#contract", "../../v2/info");
    await undecided("not a contract id");
  });

  test("a secure page says why it cannot ask an http:// node", async (t) => {
    const base = "https://game.test";
    const prepare = (page) =>
      page.route(`${base}/**`, async (route) => {
        const url = route.request().url().replace(base, world.url);
        // The stream of events never ends, so it cannot be passed on whole.
        await (url.includes("/events") ? route.abort() : route.fulfill({ response: await route.fetch({ url }) }));
      });
    const page = await visit(t, undefined, { base, prepare });
    await page.locator("#glance .pill").waitFor();
    await page.fill("#node", world.network.stacks[0].replace("127.0.0.1", LAN_HOST));
    await askNode(page, "unknown", "enter a node that starts with https://");
    await page.unrouteAll({ behavior: "ignoreErrors" });
  });

  test("a board with only the four week functions is compared as far as it goes", async (t) => {
    const contract = `${STRANGER}.fairplay-board`;
    await world.control("/stacks/deploy", { sender: STRANGER, board: "four-function" });
    const page = await visit(t);
    await page.fill("#contract", contract);
    await askNode(page, "unknown", "this node has no seal");
    const args = [`=u${day.day.replaceAll("-", "")}`, `=0x${day.root}`, `=u${day.entries}`, `=u${day.top_score}`];
    await world.control("/stacks/call", { sender: STRANGER, contract, function: "seal-week", args });
    await askNode(page, "pass", "This kind of board does not record");
    await paste(page, replies[0].receipt, "pass");
    await askNode(page, "fail", "for another board");
  });

  test("today updates live, and its run waits for a root", async (t) => {
    const page = await visit(t, "", { prepare: (page) => page.clock.install() });
    await page.locator("#glance .pill", { hasText: "Open" }).waitFor();
    const run = madeUpRun(await world.client.day(), 4321);
    await world.client.postRuns([run]);
    await page.clock.fastForward(10_000);
    await page.locator("#glance", { hasText: "4,321" }).waitFor();
    await paste(page, fingerprint("blockrun/v1", run), "unknown", "no root yet");
    await askNode(page, "unknown", "no seal for this day yet");
  });

  test("a change of status arrives as an event, without polling", async (t) => {
    const page = await visit(t, undefined, { prepare: (page) => page.addInitScript(() => (window.setInterval = () => 0)) });
    await page.locator("#glance .pill", { hasText: "Sealed" }).waitFor();
    await world.control("/stacks/advance", { tenures: 7 });
    await page.locator("#glance .pill", { hasText: "Final" }).waitFor();
  });

  test("a pending, held, orphaned or missing day is shown and explained", async (t) => {
    const cases = [
      [{ day: day.day, status: "pending" }, "Gap", "The map arrives with the next"],
      [{ ...day, status: "frozen", hold: "conflict", problem: MARKUP }, "Held", MARKUP],
      [{ ...day, orphaned: { replacement_hash: KNOWN_HASH } }, "Orphaned block", KNOWN_HASH],
      [undefined, "Gap", "no record of this day"],
    ];
    for (const [record, label, text] of cases) {
      const prepare = async (page) => {
        await page.route(`${world.url}/v1/days/${day.day}`, (route) => route.fulfill(record ? { json: record } : { status: 404 }));
        await page.route(/v1\/days\?/, (route) => route.fulfill({ json: { days: record ? [record] : [] } }));
      };
      const page = await visit(t, undefined, { prepare });
      await expectVerdict(page, "#glance", "unknown", text);
      assert.ok((await page.getAttribute(`#date-${day.day}`, "aria-label")).endsWith(`: ${label}`));
      await page.close();
    }
  });

  test("the keyboard moves through the calendar without losing its place", async (t) => {
    const page = await visit(t);
    const sameMonth = earlier.day.slice(0, 7) === day.day.slice(0, 7) ? earlier : await world.client.day();
    await page.press(`#date-${sameMonth.day}`, "Enter");
    await page.locator("#glance", { hasText: sameMonth.hash }).waitFor();
    assert.equal(await page.evaluate(() => document.activeElement.id), `date-${sameMonth.day}`);
    await page.goBack();
    await page.locator("#glance", { hasText: day.hash }).waitFor();
  });

  for (const colorScheme of ["light", "dark"]) {
    test(`axe finds nothing in ${colorScheme}, and nothing overflows a phone`, async (t) => {
      const page = await visit(t, undefined, { colorScheme });
      const audit = async () => {
        const { violations } = await new AxeBuilder({ page }).analyze();
        assert.deepEqual(violations.map(({ id, nodes }) => [id, nodes.map(({ html }) => html)]), []);
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
      };
      await walkTheSteps(page);
      for (const summary of await page.locator("summary").all()) await summary.click();
      await audit();
      await paste(page, replies[10].fingerprint, "pass");
      await page.click("#tamper");
      await page.fill("#contract", "");
      await askNode(page, "unknown");
      await audit();
    });
  }

  // Last, because it stops the daemon.
  test("an export works as a static mirror, under a path prefix, with the daemon gone", async (t) => {
    const live = await visit(t);
    await world.kill();
    await paste(live, day.best, "unknown", "Could not check");

    const folder = join(world.folder, "mirror");
    await world.fairplay("export", folder);
    const types = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };
    const server = createServer(async ({ url }, response) => {
      const file = /^\/old\/game\/(.*)/.exec(url)?.[1];
      const body = file !== undefined && (await readFile(join(folder, file || "index.html")).catch(() => false));
      response.writeHead(body ? 200 : 404, { "content-type": types[extname(file || "index.html")] ?? "text/plain" }).end(body || "");
    }).listen(0, "127.0.0.1");
    t.after(() => server.close());
    await once(server, "listening");

    const page = await visit(t, undefined, { base: `http://127.0.0.1:${server.address().port}/old/game` });
    await walkTheSteps(page);
    await paste(page, duel.digest, "pass", "This commitment was kept");
    await paste(page, earlierReply.fingerprint, "unknown", "Not found on");
    await page.getByRole("button", { name: "Search every day" }).click();
    await expectVerdict(page, "#subject-verdict", "pass", "1 run.");
    await until("the page to move to the run's day", async () => (await page.innerText("#glance")).includes(earlier.hash));
  });
});
