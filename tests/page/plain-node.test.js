// Step 5 against a node with nothing in front of it, which refuses a browser's preflight.
// No test here may intercept requests: Playwright would then grant every preflight by itself.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { after, before, describe, test } from "node:test";
import { World, daysAgo, inRepo, madeUpRun } from "../js/world.js";
import { launch, skip } from "./browser.js";
import { skip as noProxy, startProxy } from "./nginx.js";
import { checkAll, find, open } from "./steps.js";

const STRANGER = "ST1PQHQKV0RJXZFY1DGX8MNSNYVE3VGZJSRTPGZGM";

describe("the checking page and a plain node", { skip }, () => {
  const world = new World();
  let browser, day, reply, otherBoard;

  before(async () => {
    await world.open({ announced: true });
    day = await world.client.day(daysAgo(1));
    [reply] = await world.client.postRuns([madeUpRun(day, 5)]);
    day = await world.seal(day.day);
    // The second node is left to the browser, so that its log shows only what the page has asked.
    await world.kill();
    await world.start({ "stacks.nodes": JSON.stringify([world.network.stacks[0]]) });
    ({ contract: otherBoard } = await world.control("/stacks/deploy", { sender: STRANGER, board: "four-function" }));
    const args = [`=u${day.day.replaceAll("-", "")}`, `=0x${day.root}`, `=u${day.entries}`, `=u${day.top_score}`];
    await world.control("/stacks/call", { sender: STRANGER, contract: otherBoard, function: "seal-week", args });
    browser = await launch();
  });
  after(() => Promise.all([browser?.close(), world.close()]));

  /** Opens a day with the second node filled in. The test's own proxy has a self-signed certificate. */
  async function visit(t, date = day.day) {
    const page = await open(t, browser, `${world.url}/#day=${date}`, { ignoreHTTPSErrors: true });
    await page.fill("#node", world.network.stacks[1]);
    return page;
  }

  const requests = async () => (await world.control("/requests", { server: "stacks1", clear: true })).log;

  test("the seal, its details, its terms and a receipt's key are all read, though the preflight is refused", async (t) => {
    const page = await visit(t);
    await find(page, reply.receipt);
    await requests();
    await checkAll(page, "pass", "1st of 1, locked");
    const shown = await page.innerText("#seal-verdict");
    for (const fact of [day.root, "It names the block from step 1", "run that the game shows as the best", "before its block"]) assert.ok(shown.includes(fact), fact);
    assert.deepEqual(new Set((await requests()).map(({ method }) => method)), new Set(["GET", "OPTIONS"]));
  });

  test("a game's own page checks a receipt with the client, though the preflight is refused", async (t) => {
    const site = createServer(async (request, response) => {
      const { pathname } = new URL(request.url, "http://game.test");
      const script = pathname.endsWith(".js") && (await readFile(inRepo(`clients/js/src${pathname}`)));
      response.writeHead(200, { "content-type": script ? "text/javascript" : "text/html" }).end(script || "<title>A game</title>");
    }).listen(0, "127.0.0.1");
    t.after(() => site.close());
    await once(site, "listening");
    const page = await browser.newPage();
    t.after(() => page.close());
    await page.goto(`http://127.0.0.1:${site.address().port}/`);
    await requests();
    const asked = [reply.receipt, { contract: world.contract, node: world.network.stacks[1] }];
    const { code, reason } = await page.evaluate(async (args) => (await import("/index.js")).checkReceipt(...args), asked);
    assert.equal(code, "binds", reason);
    assert.deepEqual(new Set((await requests()).map(({ method }) => method)), new Set(["GET", "OPTIONS"]));
  });

  test("a day without a seal and a contract that is not there are told apart", async (t) => {
    const page = await visit(t, daysAgo(0));
    await checkAll(page, "unknown", "Not locked yet");
    assert.match(await page.innerText("#seal-verdict"), /salts, engine and rules were fixed on/);
    await page.fill("#contract", `${STRANGER}.absent`);
    await checkAll(page, "unknown", "does not know this contract");
  });

  test("for another kind of board, the page says why the node cannot be asked and what to use", async (t) => {
    const page = await visit(t);
    await page.fill("#contract", otherBoard);
    await checkAll(page, "unknown", "is running, but like any plain Stacks node");
    const shown = await page.innerText("#seal-verdict");
    assert.match(shown, /https:\/\/api\.testnet\.hiro\.so/);
    assert.doesNotMatch(shown, /did not answer|Try again/);
  });

  test("a node that is down is not taken for a plain one", async (t) => {
    const page = await visit(t);
    await world.control("/fault", { server: "stacks1", fault: "down" });
    t.after(() => world.control("/fault", { server: "stacks1" }));
    await checkAll(page, "unknown", "did not answer");
  });

  test("behind the sample proxy, any board can be asked", { skip: noProxy }, async (t) => {
    const page = await visit(t);
    await page.fill("#node", await startProxy(t, world.network.stacks[1]));
    await page.fill("#contract", otherBoard);
    await checkAll(page, "unknown", "code is not fairplay’s own");
    assert.match(await page.innerText("#seal-verdict"), /holds the same root/);
    await page.fill("#contract", world.contract);
    await find(page, reply.receipt);
    await checkAll(page, "pass", "1st of 1, locked");
  });

  test("the sample proxy passes on nothing but a player's questions", { skip: noProxy }, async (t) => {
    const { request } = await visit(t);
    const proxy = await startProxy(t, world.network.stacks[1]);
    const calls = `/v2/contracts/call-read/${world.contract.replace(".", "/")}`;
    await requests();
    for (const [method, path, status] of [
      ["POST", "/v2/transactions", 404],
      ["POST", `${calls}/seal-day`, 404],
      ["POST", `${calls}/get-day/more`, 404],
      ["GET", "/v2/pox", 404],
      ["POST", "/v2/info", 403],
      ["GET", `${calls}/get-day`, 403],
      ["OPTIONS", `${calls}/get-day`, 204],
    ]) {
      assert.equal((await request.fetch(proxy + path, { method })).status(), status, `${method} ${path}`);
    }
    await request.post(`${proxy}${calls}/get-day?tip=latest`, { data: {} });
    assert.deepEqual((await requests()).map(({ method, path }) => `${method} ${path}`), [`POST ${calls}/get-day`]);
    for (const [path, field] of [["/v2/info", "network_id"], [`/v2/contracts/source/${world.contract.replace(".", "/")}`, "source"]]) {
      assert.ok(field in (await (await request.get(proxy + path)).json()), path);
    }
  });
});
