// The five steps, on a game that has no engine and no announced terms.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import { commitmentDigest, duelSeed, playerDigest } from "fairplay-client";
import { World, daysAgo, madeUpRun, until } from "../js/world.js";
import { LAN_HOST, launch, skip } from "./browser.js";
import { serveFolder } from "./static.js";
import { checkAll, expectInView, expectVerdict, find, open, settled } from "./steps.js";

const MARKUP = `<img src=x onerror="document.title='owned'"><b id="owned">hi</b>`;
const STRANGER = "ST1PQHQKV0RJXZFY1DGX8MNSNYVE3VGZJSRTPGZGM";
const SECRET = Buffer.from("a seed against a bot");
const SEEDED = Buffer.from("a secret against two players");
const TIED = Buffer.from("a secret that waits for a block");
const SCORES = ["p-17|1200|a long salt", "p-18|900|another salt"].map((text) => Buffer.from(text));
const PLAYER_SEEDS = ["11", "22"].map((byte) => byte.repeat(32));
const UNREVEALED = "ef".repeat(32);
const KNOWN_HASH = "000000000000000000009d3d02bcbc8257429485e4026d15ddf82f85cfa36d63";

describe("the checking page", { skip }, () => {
  const world = new World();
  let browser, day, earlier, runs, replies, earlierReply, duel, seeded, tied;

  before(async () => {
    // The page suggests Hiro's API by default. plain-node.test.js has a node without it.
    await world.open({ pastDays: 3, flags: ["--hiro"], settings: { "game.replay_url": "https://game.example/replay/{day}/{fingerprint}" } });
    day = await world.client.day(daysAgo(1));
    earlier = await world.client.day(daysAgo(2));
    runs = Array.from({ length: 10 }, (_, i) => madeUpRun(day, 18250 - i, { player: `p-${i}` }));
    runs.push(madeUpRun(day, 1, { path: MARKUP, end: MARKUP, state: MARKUP, taps: `</textarea>${MARKUP}`, player: MARKUP }));
    runs.push({ day: day.day, fingerprint: "ab".repeat(32), score: 2 });
    runs.push(madeUpRun(day, 3, { taps: "12L 40J ", player: "Ann Lee" }));
    runs.push({ ...runs[3], player: "the-second" });
    replies = await world.client.postRuns(runs);
    [earlierReply] = await world.client.postRuns([madeUpRun(earlier, 5)]);
    const players = { player_digests: PLAYER_SEEDS.map(playerDigest) };
    await world.yesterday(async () => {
      for (const digest of [commitmentDigest(SECRET), UNREVEALED]) await world.client.commit(digest);
      duel = await world.client.reveal(SECRET);
      await world.client.commit(commitmentDigest(SEEDED), players);
      seeded = await world.client.reveal(SEEDED, { playerSeeds: PLAYER_SEEDS });
      for (const score of SCORES) await world.client.commit(commitmentDigest(score), { group: "match-1", group_size: 2 });
      await world.client.reveal(SCORES[0]);
      await world.client.commit(commitmentDigest(TIED), { ...players, height: seeded.receipt.tip_height + 2 });
    });
    await world.control("/bitcoin/mine", { until: Math.floor(Date.now() / 1000) + 5400 });
    tied = await until("the duel's block", () => world.client.reveal(TIED, { playerSeeds: PLAYER_SEEDS }));
    day = await world.seal(day.day);
    await world.reach(earlier.day, "sealed");
    browser = await launch();
  });
  after(() => Promise.all([browser?.close(), world.close()]));

  const visit = (t, fragment = `#day=${day.day}`, { base = world.url, ...options } = {}) => open(t, browser, `${base}/${fragment}`, options);

  /** Stands in for a dishonest server, by changing one of the daemon's replies on its way. */
  const altering = (path, change) => (page) =>
    page.route(`${world.url}/${path}`, async (route) => route.fulfill({ json: change(await (await route.fetch()).json()) }));

  async function walkTheSteps(page) {
    const glance = await page.innerText("#glance");
    for (const fact of [day.map_number, day.seed, "18,250"]) assert.ok(glance.includes(fact), `${fact} in ${glance}`);
    assert.match(await page.innerText(".timeline .anchor"), new RegExp(`${day.height}$`));
    assert.equal(await page.getAttribute("#block a", "href"), `https://mempool.space/block/${day.hash}`);
    assert.deepEqual(await page.locator(".pieces code").allInnerTexts(), day.hash.match(/.{8}/g));
    await page.getByRole("link", { name: "Try the best run" }).click();
    await expectVerdict(page, "#subject-verdict", "unknown", "13 runs");
    assert.equal(await page.getAttribute(".path .root code", "title"), (await world.sealOnChain(day.day)).root);
    await checkAll(page, "pass", "1st of 14, locked");
    for (const step of ["#block", "#mix-verdict", "#subject-verdict"]) await expectVerdict(page, step, "pass");
    assert.match(await page.innerText("#summary"), /no replay engine[^]*came from 127\.0\.0\.1:\d+ and 127[^]*The game chose them/);
  }

  test("the five steps pass, with no request elsewhere before the tap, in under 100 KB", async (t) => {
    const requests = [];
    const files = [];
    const prepare = (page) => {
      page.on("request", (request) => requests.push(request.url()));
      page.on("response", (response) => /document|script|stylesheet|image|font/.test(response.request().resourceType()) && files.push(response.body()));
    };
    const page = await visit(t, undefined, { prepare });
    await find(page, replies[0].receipt);
    const elsewhere = () => requests.filter((url) => !url.startsWith(`${world.url}/`));
    assert.deepEqual(elsewhere(), []);
    assert.equal(await page.locator(":is(#summary, #glance, #calendar, #leaderboard) .pass, :is(#step-1, #step-4, #step-5) .verdict.pass").count(), 0);
    await page.goBack();
    await settled(page);
    await walkTheSteps(page);
    assert.deepEqual(new Set(elsewhere().map((url) => new URL(url).origin)), new Set([world.network.stacks[0], new URL(world.network.esplora[0]).origin]));
    assert.equal(await page.getAttribute("#watch", "href"), `https://game.example/replay/${day.day}/${day.best}`);

    files.push((await page.request.get(`${world.url}/assets/sandbox/frame.html`)).body());
    const bytes = (await Promise.all(files)).reduce((sum, body) => sum + gzipSync(body).length, 0);
    t.diagnostic(`${files.length} files, ${bytes} bytes with gzip`);
    assert.ok(files.length > 3 && bytes < 100_000);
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
    await checkAll(page, "fail", "something here is false");
    await page.getByRole("button", { name: "Put it back" }).click();
    await expectVerdict(page, "#summary", "pass");
    await page.fill("#taps", "a|b");
    await expectVerdict(page, "#subject-verdict", "fail", "No run can look like this");
  });

  test("each kind of pasted text gets its due, and step 5 is green only where the whole check is", async (t) => {
    const page = await visit(t);
    await checkAll(page, "pass");
    const [run, { receipt }] = [runs[3], replies[3]];
    const fields = (it) => ["blockrun/v1", it.day, it.block, it.hash, it.path, it.steps, it.end, it.score, it.state, it.taps].join("|");
    const mailed = (value) => `Hi {you},\n> ${JSON.stringify(value, null, 2).replace(/"(.*?)"/g, "“$1”").replaceAll(" ", "\u00a0")}\nThanks :}`;
    for (const [text, tone, words] of [
      [`0X${receipt.fingerprint.toUpperCase().replace(/.{20}/g, "$&\n ")}`, "pass", "4th of 14"],
      [`Look: ${world.url}/#day=${day.day}&run=${receipt.fingerprint}&player=the-second.`, "pass", "5th of 14"],
      [run, "pass", "4th of 14"],
      [replies[13], "pass", "5th of 14"],
      [`${fields(run)} \n`, "pass", "4th of 14"],
      [fields(runs[12]), "pass", "Ann Lee"],
      [mailed(replies[12].receipt), "pass", "Ann Lee"],
      [`\`${fields(run)}\` thanks.`, "pass", "4th of 14"],
      [{ fingerprint: receipt.fingerprint, place: 1, score: run.score }, "pass", "another place or arrival"],
      [{ fingerprint: receipt.fingerprint, place: 1, score: 99999 }, "fail", "in its score"],
      [{ ...run, score: 99999, player: "eve", receipt }, "fail", "in its score, player"],
      [{ ...run, fingerprint: receipt.fingerprint, steps: 9, taps_withheld: true }, "fail", "in its steps"],
      [runs[11], "pass", "only a fingerprint"],
      [{ ...runs[11], score: 7777 }, "fail", "a score of 2, and not 7,777"],
      [{ ...run, player: "eve" }, "fail", "no result of this player"],
      [{ ...run, score: 99999 }, "fail", "not among the day’s runs"],
      [{ ...run, score: 99999, fingerprint: receipt.fingerprint }, "fail", "was changed"],
      [{ ...receipt, score: 99999 }, "fail", "signature does not fit"],
      [await world.sign({ ...replies[11].receipt, score: 7777 }), "fail", "with 2, and its receipt says 7,777"],
      [{ ...duel, secret: "00".repeat(16) }, "fail", "not the one that was promised"],
    ]) {
      await find(page, text, tone, words);
      await expectVerdict(page, "#seal-verdict", tone);
      await expectInView(page, "#verdict .verdict");
    }
    for (const [text, words] of [["cd".repeat(32), "No player, run or duel"], ['{"day": "2026-', "cut short"], [{ ...run, score: 1.5 }, "must be a whole number"], [" ", "box is empty"]]) {
      await find(page, text, "unknown", words);
      assert.equal(await page.locator("main .pass").count(), 0);
    }
  });

  test("Back and a reload show what was asked, and never an earlier tick", async (t) => {
    const page = await visit(t);
    await find(page, replies[0].receipt, "unknown", "1st of 14");
    await find(page, { ...replies[1].receipt, score: 9 }, "fail");
    await find(page, "cd".repeat(32), "unknown", "Not found");
    for (const [go, tone, words] of [["reload", "unknown", "Not found"], ["goBack", "fail", "forged"], ["reload", "fail", "forged"], ["goBack", "unknown", "1st of 14"], ["goBack", "unknown", "13 runs"]]) {
      await page[go]();
      await expectVerdict(page, "#summary", tone, words);
    }
  });

  test("a duel commitment is followed to the chain", async (t) => {
    const page = await visit(t, `#commitment=${duel.digest}`);
    assert.ok((await page.innerText("#subject")).includes(duel.dice_seed));
    await checkAll(page, "pass", "could have tried secrets");
    await find(page, UNREVEALED, "unknown", "without revealing");
    await find(page, duel.receipt, "pass");
    await page.click("summary:has-text('For contests')");
    await page.check("#strict");
    await checkAll(page, "unknown", "could have tried secrets");
  });

  test("a duel with player seeds shows each, and fails on one that the game chose", async (t) => {
    const page = await visit(t, `#commitment=${seeded.digest}`);
    await checkAll(page, "pass");
    assert.doesNotMatch(await page.innerText("#summary"), /tried secrets/);
    const shown = await page.innerText("#subject");
    for (const fact of [...PLAYER_SEEDS, ...seeded.receipt.player_digests, seeded.dice_seed]) assert.ok(shown.includes(fact), fact);
    const player_seeds = [PLAYER_SEEDS[0], "33".repeat(32)];
    await find(page, { ...seeded, player_seeds, dice_seed: duelSeed(SEEDED, undefined, player_seeds) }, "fail", "seeds are not the ones");
    await find(page, { ...seeded.receipt, player_digests: [] }, "fail", "signature does not fit");
  });

  test("a duel's block is held to Bitcoin, so a made-up one with dice to match gets no tick", async (t) => {
    const page = await visit(t);
    const madeUp = { ...tied, block_hash: KNOWN_HASH, dice_seed: duelSeed(TIED, KNOWN_HASH, PLAYER_SEEDS) };
    await find(page, madeUp, "unknown", "not been asked about the duel’s block");
    assert.match(await page.innerText("#subject"), /Block \d+, not proved[^]*Dice seed, not proved/);
    await checkAll(page, "fail", "another than the duel names");
    await find(page, { ...madeUp, evidence: undefined }, "unknown", "Nothing shows that the named one was ever mined");
    await find(page, tied, "pass");
  });

  test("a sealed score is shown as text, beside an opponent who never revealed", async (t) => {
    const page = await visit(t, `#commitment=${commitmentDigest(SCORES[0])}`);
    assert.match(await page.innerText("#subject"), /What it sealed\s+p-17\|1200\|a long salt\s+Opponent 1, not proved\s+Not revealed/);
    await checkAll(page, "pass", "1 of the others has not revealed");
    assert.doesNotMatch(await page.innerText("#step-4"), /complete|played as promised|Dice seed/);
    await page.getByRole("link", { name: "Opponent 1" }).click();
    await expectVerdict(page, "#summary", "unknown", "without revealing");
    assert.match(await page.innerText("#subject"), /Opponent 1\s+p-17\|1200/);
  });

  test("an opponent whom the seal does not have is not proved", async (t) => {
    const secret = Buffer.from("p-18|999999|an invented salt");
    const [own, other, invented] = [...SCORES, secret].map(commitmentDigest);
    const real = await world.client.commitment(other);
    const record = { ...real, digest: invented, receipt: { ...real.receipt, digest: invented }, status: "revealed", secret: secret.toString("hex") };
    const prepare = async (page) => {
      await altering(`v1/commitments/${own}`, (mine) => ({ ...mine, members: [own, invented] }))(page);
      await page.route(`${world.url}/v1/commitments/${invented}`, (route) => route.fulfill({ json: record }));
    };
    const page = await visit(t, `#commitment=${own}`, { prepare });
    await checkAll(page, "pass", "1 of the others is not shown to be among");
    assert.match(await page.innerText("#step-4"), /Opponent 1, not proved[^]*with the limits below/);
  });

  test("a change to step 5 takes away an answer that is still on its way", async (t) => {
    const page = await visit(t);
    const held = new Promise((resolve) => page.route(/contracts\/source/, resolve, { times: 1 }));
    await page.click("#ask");
    const route = await held;
    await page.fill("#contract", `${STRANGER}.absent`);
    const lastQuestion = page.waitForResponse(/receipt-key-covers/);
    await route.continue();
    await (await lastQuestion).finished();
    await find(page, replies[0].receipt, "unknown", "has not been asked yet");
  });

  test("markup in a run's fields stays text", async (t) => {
    const page = await visit(t, `#run=${replies[10].fingerprint}`);
    await checkAll(page, "pass", MARKUP);
    assert.equal(await page.locator("#subject dd").getByText(MARKUP, { exact: true }).count(), 4);
    assert.equal(await page.inputValue("#taps"), runs[10].taps);
    await page.locator(".places", { hasText: MARKUP }).waitFor();
    assert.equal(await page.locator("img, #owned").count(), 0);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  });

  test("a withheld run is explained, and its notice stays text", async (t) => {
    const withhold = ({ day, fingerprint, score, player }) => ({ day, fingerprint, score, player, notice: { fingerprint, reason: MARKUP, flagged_at: 1, withheld: true } });
    const page = await visit(t, `#run=${day.best}`, { prepare: altering(`v1/runs/${day.best}`, withhold) });
    await checkAll(page, "pass", "has withheld this run’s text");
    assert.ok((await page.innerText("#summary")).includes(MARKUP));
    assert.doesNotMatch(await page.innerText("#subject-verdict"), /tap for tap/);
  });

  test("a link from the server must be a web address", async (t) => {
    const links = { replay_url: "javascript:alert('{day}')", home_url: "javascript:alert(1)" };
    const page = await visit(t, `#run=${day.best}`, { prepare: altering("site.json", (site) => ({ ...site, ...links })) });
    assert.equal(await page.locator("a[href^=javascript], #watch, #game a").count(), 0);
  });

  test("a server that lies is caught by the step that covers the lie", async (t) => {
    const record = (change) => altering(`v1/days/${day.day}`, (real) => ({ ...real, ...change }));
    const headers = (change) => altering(`v1/days/${day.day}/headers`, change);
    const [next] = (await world.control("/bitcoin/blocks", { from: day.height + 1, to: day.height + 1 })).blocks;
    const lesser = replies[5].fingerprint;
    for (const [prepare, area, text, run = ""] of [
      [record({ height: next.height, hash: next.hash, time: next.time }), "#block", "The game names another"],
      [headers((real) => ({ first_height: real.first_height + 1, headers: real.headers.toSpliced(-4, 1) })), "#block", "unbroken"],
      [headers((real) => ({ first_height: day.height - 1, headers: real.headers.slice(-3) })), "#block", "do not reach back"],
      [record({ seed: (day.seed ^ 1) >>> 0 }), "#mix-verdict", "other numbers"],
      [record({ root: "00".repeat(32) }), "#seal-verdict", "another root"],
      [record({ top_score: 1 }), "#seal-verdict", "the contract does not"],
      [record({ game: { ...day.game, engine: KNOWN_HASH } }), "#seal-verdict", "than its own summary"],
      [record({ manifest: day.manifest.replace("results=14", "results=15") }), "#seal-verdict", "other settings"],
      [record({ best: lesser }), "#seal-verdict", "another run as the best"],
      [record({ best: lesser }), "#subject-verdict", "names this as its best run", lesser],
      [altering(`v1/runs/${"ab".repeat(32)}`, (real) => ({ ...real, score: 7777 })), "#subject-verdict", "a score of 7,777, and not 2", "ab".repeat(32)],
    ]) {
      const page = await visit(t, `#day=${day.day}&run=${run}`, { prepare });
      if (area !== "#seal-verdict") await expectVerdict(page, area, "fail", text);
      await checkAll(page, "fail");
      await expectVerdict(page, area, "fail", text);
      await page.close();
    }
  });

  test("a false leaderboard gets no place proved, and gives way to the locked one", async (t) => {
    const prepare = altering(`v1/days/${day.day}/results?*`, ({ results }) => ({ results: results.with(0, { ...results[0], player: "eve" }) }));
    const page = await visit(t, undefined, { prepare });
    await page.locator(".places a", { hasText: "eve" }).click();
    await expectVerdict(page, "#summary", "fail", "no result of this player");
    await page.goBack();
    await checkAll(page, "pass");
    assert.match(await page.innerText("#places"), /checked against the lock[^]*\n1\s+p-0\s/);
  });

  test("a node or a source that is down or unsure gives neither a tick nor a cross", async (t) => {
    const page = await visit(t);
    const undecided = async (text) => {
      await checkAll(page, "unknown", text);
      assert.equal(await page.locator("#summary :is(.pass, .fail)").count(), 0);
    };
    for (const server of ["stacks0", "esplora0"]) {
      t.after(() => world.control("/fault", { server }));
      for (const fault of ["down", "rate_limit", "html"]) {
        await world.control("/fault", { server, fault });
        await undecided("That says nothing about the game");
      }
      await world.control("/fault", { server });
    }
    await page.fill("#node", world.network.stacks.join(", "));
    await checkAll(page, "pass");
    await page.fill("#contract", `${STRANGER}.absent`);
    await expectVerdict(page, "#summary", "unknown", "has not been asked yet");
    await undecided("does not know this contract");
    await page.fill("#contract", "../../v2/info");
    await undecided("no contract id");
  });

  test("a secure page says why it cannot ask an http:// node", async (t) => {
    const base = "https://game.test";
    const prepare = (page) => page.route(`${base}/**`, async (route) => route.fulfill({ response: await route.fetch({ url: route.request().url().replace(base, world.url) }) }));
    const page = await visit(t, undefined, { base, prepare });
    await page.fill("#node", world.network.stacks[0].replace("127.0.0.1", LAN_HOST));
    await checkAll(page, "unknown", "enter a node that starts with https://");
    await page.unrouteAll({ behavior: "ignoreErrors" });
  });

  test("another's contract gets a tick only once its source is trusted, and only as far as it goes", async (t) => {
    const contract = `${STRANGER}.fairplay-board`;
    await world.control("/stacks/deploy", { sender: STRANGER, board: "four-function" });
    const page = await visit(t);
    await page.fill("#contract", contract);
    await checkAll(page, "unknown", "this node has no lock");
    const args = [`=u${day.day.replaceAll("-", "")}`, `=0x${day.root}`, `=u${day.entries}`, `=u${day.top_score}`];
    await world.control("/stacks/call", { sender: STRANGER, contract, function: "seal-week", args });
    await checkAll(page, "unknown", "code is not fairplay’s own");
    const [, hash] = /Its hash is (\w+)/.exec(await page.innerText("#summary"));
    await page.click("summary:has-text('For contests')");
    await page.fill("#trusted-source", hash);
    await checkAll(page, "pass", "locked without its block, salts, places and duels");
    await find(page, "p-0", "pass", "players and places are the game’s word");
    assert.equal(await page.locator("#place").count(), 0);
    await find(page, replies[0].receipt, "fail", "for another game’s contract");
  });

  test("today updates by one request at a time, none of which stays open", async (t) => {
    const inFlight = new Set();
    let most = 0;
    const prepare = (page) => {
      page.on("request", (request) => (most = Math.max(most, inFlight.add(request).size)));
      for (const end of ["requestfinished", "requestfailed"]) page.on(end, (request) => inFlight.delete(request));
      return page.clock.install();
    };
    const page = await visit(t, "", { prepare });
    await page.locator("#calendar .date").first().waitFor();
    await until("the page to rest", () => inFlight.size === 0);
    most = 0;
    await world.client.postRuns([madeUpRun(await world.client.day(), 4321, { player: "late" })]);
    await page.clock.fastForward(10_000);
    await page.locator("#glance", { hasText: "4,321" }).waitFor();
    await page.locator(".places", { hasText: "late" }).waitFor();
    await until("the page to rest", () => inFlight.size === 0);
    assert.equal(most, 1);
  });

  test("a day that becomes final keeps its verdict", async (t) => {
    const page = await visit(t, undefined, { prepare: (page) => page.clock.install() });
    await checkAll(page, "pass");
    await world.control("/stacks/advance", { tenures: 7 });
    await world.reach(day.day, "final");
    await page.clock.fastForward(10_000);
    await page.locator("#glance .pill", { hasText: "Final" }).waitFor();
    await expectVerdict(page, "#summary", "pass");
  });

  test("a pending, held, delayed, orphaned or missing day is explained in a player's words", async (t) => {
    const forOperators = { problem: "run `fairplay seal DAY`: os error 104", waiting: "os error 104" };
    for (const [record, label, text] of [
      [{ day: day.day, status: "pending", waiting: forOperators.waiting }, "Gap", "ended without a map"],
      [{ ...day, status: "frozen", hold: "restored", ...forOperators }, "Held", "put back from a backup"],
      [{ ...day, status: "frozen", ...forOperators }, "Delayed", "keeps trying"],
      [{ ...day, orphaned: { replacement_hash: KNOWN_HASH } }, "Replaced block", KNOWN_HASH],
      [undefined, "Gap", "no record of this day"],
    ]) {
      const prepare = async (page) => {
        await page.route(`${world.url}/v1/days/${day.day}`, (route) => route.fulfill(record ? { json: record } : { status: 404 }));
        await page.route(/v1\/days\?/, (route) => route.fulfill({ json: { days: record ? [record] : [] } }));
      };
      const page = await visit(t, undefined, { prepare });
      await expectVerdict(page, "#glance", "unknown", text);
      assert.ok((await page.getAttribute(`#date-${day.day}`, "aria-label")).endsWith(`: ${label}`));
      assert.doesNotMatch(await page.innerText("body"), /fairplay seal|os error/);
      await page.close();
    }
  });

  test("the keyboard moves through the calendar without losing its place", async (t) => {
    const page = await visit(t);
    const sameMonth = earlier.day.slice(0, 7) === day.day.slice(0, 7) ? earlier : await world.client.day();
    await page.press(`#date-${sameMonth.day}`, "Enter");
    await page.locator(`#date-${sameMonth.day}[aria-current]`).waitFor();
    assert.ok((await page.innerText("#glance")).includes(sameMonth.seed));
    assert.equal(await page.evaluate(() => document.activeElement.id), `date-${sameMonth.day}`);
    await page.goBack();
    await page.locator("#glance", { hasText: `${day.seed}` }).waitFor();
  });

  // Last, because it stops the daemon.
  test("an export works as a static mirror, under a path prefix, with the daemon gone", async (t) => {
    const live = await visit(t);
    await world.kill();
    await find(live, day.best, "unknown", "did not answer");
    await find(live, await world.sign({ day: day.day, fingerprint: KNOWN_HASH, score: 99_999 }));
    await checkAll(live, "fail", "The game dropped");

    await world.fairplay("export", "mirror");
    const mirror = await serveFolder(join(world.folder, "mirror"));
    t.after(mirror.close);
    const page = await visit(t, undefined, { base: mirror.url });
    await walkTheSteps(page);
    await find(page, tied.digest, "pass", "checked this duel");
    await find(page, commitmentDigest(SCORES[0]), "pass", "1 of the others has not revealed");
    await find(page, earlierReply.fingerprint, "unknown", "Not found on");
    await page.getByRole("button", { name: "Search every day" }).click();
    await expectVerdict(page, "#subject-verdict", "unknown", "1 run.");
    assert.ok((await page.innerText("#glance")).includes(earlier.seed));
  });
});
