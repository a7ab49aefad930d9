// Engines that behave on the game's server, and turn hostile in a player's browser.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { World, daysAgo, madeUpRun, until } from "../js/world.js";
import { launch, noFirefox, skip } from "./browser.js";
import { serveFolder } from "./static.js";
import { checkAll, countOf, expectVerdict, find, open, openInFirefox, textOf } from "./steps.js";

/** What the engine does in a browser for a run with this `path`, and what the page must then say. `LEAK` is a server of the test's. */
const TRICKS = {
  throw: ["throw new Error('os error 104')", "crashed"],
  garble: ["return { score: '<b>' }", "gave no usable answer"],
  long: ["return { steps: 3, end: 'ko', score: 5, state: 'x'.repeat(2 ** 24) }", "gave no usable answer"],
  fetch: ["try { await fetch(LEAK) } catch {}", "tried to reach the network"],
  socket: ["try { new WebSocket(LEAK.replace('http', 'ws')) } catch {}", "tried to reach the network"],
  storage: ["try { localStorage.setItem('secret', 'changed') } catch {}", "or this page’s storage"],
  database: ["try { indexedDB.deleteDatabase('kept') } catch {}", "or this page’s storage"],
};

/** A module whose `answer` export is WebAssembly that returns 3. */
const WASM = "0061736d010000000105016000017f03020100070a0106616e7377657200000a0601040041030b";

const engine = (leak) => `
const LEAK = ${JSON.stringify(leak)};
const { instance } = await WebAssembly.instantiate(Uint8Array.from("${WASM}".match(/../g), (byte) => parseInt(byte, 16)));
export async function replay({ path, taps }) {
  if (typeof location === "object") {
    if (path === "loop") for (;;);
    ${Object.entries(TRICKS).map(([name, [code]]) => `if (path === "${name}") { ${code} }`).join("\n")}
  }
  return taps ? { steps: instance.exports.answer(), end: "ko", score: parseInt(taps.split(",")[2]), state: "9f3a11c0" } : { refused: "no taps" };
}`;

/** The daemon would refuse this one. It goes round the worker's traps, so that only the browser stands in its way. */
const escapist = (leak) => `
const attempts = {
  fetch: () => WorkerGlobalScope.prototype.fetch.call(self, "${leak}", { mode: "no-cors" }),
  import: () => import("${leak}.js"),
  scripts: () => WorkerGlobalScope.prototype.importScripts.call(self, "${leak}.js"),
  font: () => new FontFace("x", "url(${leak})").load(),
  database: () => new Promise((resolve, reject) => {
    const request = Object.getOwnPropertyDescriptor(WorkerGlobalScope.prototype, "indexedDB").get.call(self).open("kept");
    Object.assign(request, { onsuccess: resolve, onerror: reject });
  }),
};
export async function replay() {
  const through = [];
  for (const [name, attempt] of Object.entries(attempts)) try { await attempt(); through.push(name); } catch {}
  return { refused: JSON.stringify({ origin: self.origin, through, hasFetch: typeof WorkerGlobalScope.prototype.fetch }) };
}`;

describe("a hostile engine", { skip }, () => {
  const world = new World();
  const leaked = [];
  const listener = createServer((request, response) => (leaked.push(request.url), response.writeHead(200, { "access-control-allow-origin": "*", "content-type": "text/javascript" }).end()));
  let browser, mirror, day, folder, leak;

  before(async () => {
    listener.on("connection", () => leaked.push("a connection"));
    await once(listener.listen(0, "127.0.0.1"), "listening");
    leak = `http://127.0.0.1:${listener.address().port}/leak`;
    folder = await mkdtemp(join(tmpdir(), "fairplay-engine-"));
    await writeFile(join(folder, "engine.js"), engine(leak));
    await world.open({ announced: true, flags: ["--hiro"], settings: { "game.engine_module": join(folder, "engine.js") } });
    day = await world.client.day(daysAgo(1));
    await world.client.postRuns(["honest", "loop", ...Object.keys(TRICKS)].map((path) => madeUpRun(day, 5, { path, player: path })));
    day = await world.seal(day.day);
    await world.fairplay("export", "mirror");
    mirror = await serveFolder(join(world.folder, "mirror"));
    browser = await launch();
  });
  after(() => Promise.all([browser?.close(), mirror?.close(), listener.close(), world.close(), folder && rm(folder, { recursive: true })]));

  async function survive(page) {
    await page.evaluate(() => localStorage.setItem("secret", "kept"));
    for (const [name, [, words]] of Object.entries(TRICKS)) {
      await find(page, name);
      await checkAll(page, "unknown", words);
      assert.match(await textOf(page, "#summary"), /of 9, locked[^]*Could not check the score/);
      assert.doesNotMatch(await textOf(page, "body"), /os error/);
      assert.equal(await countOf(page, "iframe"), 0);
    }
    const answer = await page.evaluate(async ([text, day]) => {
      const [{ Engine }, { hashOf }] = await Promise.all(["sandbox/engine.js", "client/sha2.js"].map((path) => import(new URL(`assets/${path}`, location.href))));
      const ending = new AbortController();
      const engine = new Engine({ engine: async () => new Blob([text]) }, { ...day, game: { ...day.game, engine: hashOf(text) } }, ending.signal);
      return engine.replay({ path: "", taps: "" }).finally(() => ending.abort());
    }, [escapist(leak), day]);
    assert.deepEqual(JSON.parse(answer.refused), { origin: "null", through: [], hasFetch: "function" });

    await find(page, "honest");
    await checkAll(page, "pass", "played every tap again");
    await until("the idle engine to be stopped", async () => (await countOf(page, "iframe")) === 0);
    assert.deepEqual([leaked, await page.evaluate(() => localStorage.getItem("secret"))], [[], "kept"]);
  }

  for (const place of ["the daemon", "a mirror with the daemon gone"]) {
    describe(`on ${place}`, () => {
      const address = () => `${place === "the daemon" ? world.url : mirror.url}/#day=${day.day}`;
      before(() => place === "the daemon" || world.kill());

      test("it reaches nothing and gets no tick, and the page goes on", async (t) => survive(await open(t, browser, address())));

      test("nor in Firefox", { skip: noFirefox }, async (t) => survive(await openInFirefox(t, address())));

      test("one that loops leaves the page alive, and is stopped", async (t) => {
        const page = await open(t, browser, `${address()}&player=loop`, { prepare: (page) => page.clock.install() });
        // The worker's second message is the run that it will never finish.
        await page.evaluate(() => {
          const send = MessagePort.prototype.postMessage;
          MessagePort.prototype.postMessage = function (message) {
            if (message?.request) document.body.dataset.playing = "";
            send.call(this, message);
          };
        });
        await page.click("#check-all");
        await page.locator("body[data-playing]").waitFor();
        await page.fill("#mix-hash", "abc");
        assert.match(await page.innerText("#mix-verdict"), /This has 3/);
        await page.clock.fastForward(20_000);
        await expectVerdict(page, "#summary", "unknown", "took too long");
        assert.equal(await page.locator("iframe").count(), 0);
        await find(page, "honest");
        await checkAll(page, "pass");
      });
    });
  }
});

test("a command's file is not run as a module, and the page says how to check the score", { skip }, async (t) => {
  const world = new World();
  const folder = await mkdtemp(join(tmpdir(), "fairplay-engine-"));
  const browser = await launch();
  t.after(() => Promise.all([world.close(), rm(folder, { recursive: true })]));
  const answer = `JSON.stringify({ steps: 3, end: "ko", score: 5, state: "9f3a11c0" })`;
  await writeFile(join(folder, "engine.mjs"), `import { createInterface } from "node:readline";\nfor await (const _ of createInterface(process.stdin)) console.log(${answer});\n`);
  await world.open({ flags: ["--hiro"], settings: { "game.engine": JSON.stringify([process.execPath, join(folder, "engine.mjs")]), "game.publish_engine": "true" } });
  const day = await world.client.day(daysAgo(1));
  await world.client.postRuns([madeUpRun(day, 5, { player: "ann" })]);
  await world.seal(day.day);
  try {
    await t.test("on the page", async (t) => {
      const page = await open(t, browser, `${world.url}/#day=${day.day}&player=ann`);
      assert.equal((await page.request.get(`${world.url}/v1/engines/${day.game.engine}`)).status(), 200);
      await checkAll(page, "unknown", "The score was not checked here");
      assert.match(await page.innerText("#summary"), new RegExp(`1st of 1, locked[^]*fairplay audit day ${day.day}`));
    });
  } finally {
    await browser.close();
  }
});
