import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, beforeEach, test } from "node:test";
import { MAIN, launch, post } from "./launch.js";

const GENESIS = 1_700_000_000;
const folder = mkdtempSync(join(tmpdir(), "localnet-"));
const cookie = join(folder, ".cookie");
const net = await launch("--genesis-time", `${GENESIS}`, "--core-cookie", cookie);
await net.tell("/bitcoin/mine", { until: GENESIS + 30 * 600 });
const { blocks } = await net.tell("/bitcoin/blocks");

const get = (path, source = 0) => fetch(net.esplora[source] + path);
const text = async (...args) => (await get(...args)).text();
const json = async (...args) => (await get(...args)).json();
const heights = async (path) => (await json(path)).map((block) => block.height);
const set = (settings, source = "esplora0") => net.tell("/bitcoin/source", { source, ...settings });
const rpc = (body, secret = "fairplay:localnet") =>
  post(net.core.url, body, { authorization: `Basic ${btoa(secret)}` });
const sha256 = (bytes) => createHash("sha256").update(bytes).digest();
const idOf = (hex) => sha256(sha256(Buffer.from(hex, "hex"))).reverse().toString("hex");

beforeEach(() => set({}, "all"));
after(async () => {
  rmSync(folder, { recursive: true });
  assert.equal(await net.stop(), 0);
});

test("Esplora serves linked headers that meet their target", async () => {
  const page = await json("/blocks/20");
  assert.deepEqual(page.map((block) => block.height), [20, 19, 18, 17, 16, 15, 14, 13, 12, 11]);
  for (const block of page) {
    assert.equal(idOf(await text(`/block/${block.id}/header`)), block.id);
    assert.ok(block.id < "7fffff");
    assert.equal(block.previousblockhash, await text(`/block-height/${block.height - 1}`));
    assert.equal(block.mediantime, GENESIS + (block.height - 5) * 600);
  }
  assert.equal(await text("/blocks/tip/height"), "30");
  assert.equal((await get("/blocks/31")).status, 404);
  assert.equal((await get("/block/xyz")).status, 400);
});

test("a source can omit, lag and miscount", async () => {
  await set({ omit_in_lists: [2], omit: [1] });
  assert.deepEqual(await heights("/blocks/3"), [3, 0]);
  assert.equal(await text("/block-height/2"), blocks[2].hash);
  assert.equal(await text("/block-height/1"), "Block not found");
  await set({ lag: 5, tip_ahead: 2, height_offset: 100 });
  assert.equal(await text("/blocks/tip/height"), "127");
  assert.equal(await text("/blocks/tip/hash"), blocks[25].hash);
  assert.equal(await text("/blocks/tip/height", 1), "30");
  await set({ v1: true });
  assert.equal((await heights("/blocks")).length, 15);
  assert.deepEqual(await heights("/blocks/43"), [30, 29]);
  assert.equal((await get("/block-height/31")).status, 500);
});

test("a source can lie about headers", async () => {
  await set({ alter_time: { 5: 7 }, wrong_id: [6], easy_bits_from: 29 });
  const [wrong, altered] = await json("/blocks/6");
  assert.deepEqual([altered.timestamp, altered.id], [7, blocks[5].hash]);
  assert.notEqual(idOf(await text(`/block/${wrong.id}/header`)), wrong.id);
  const [tip, parent] = await json("/blocks");
  assert.deepEqual([tip.bits, tip.previousblockhash], [0x2100ffff, parent.id]);
});

test("a source can follow another branch, which Core calls stale", async () => {
  await net.tell("/bitcoin/fork", { branch: "b", height: 29 });
  const { tip } = await net.tell("/bitcoin/mine", { branch: "b", time: blocks[30].time });
  await set({ branch: "b" });
  assert.equal(await text("/block-height/30"), tip.hash);
  assert.equal((await json(`/block/${tip.hash}/status`, 1)).in_best_chain, false);
  const { result } = await (await rpc({ method: "getblockheader", params: [tip.hash] })).json();
  assert.equal(result.confirmations, -1);
});

test("Core checks credentials and reports errors by protocol version", async () => {
  const beyond = { id: 1, method: "getblockhash", params: [31] };
  const old = readFileSync(cookie, "utf8");
  assert.equal((await rpc(beyond, old)).status, 500);
  assert.equal((await rpc({ ...beyond, jsonrpc: "2.0" })).status, 200);
  await net.tell("/bitcoin/rotate-cookie");
  assert.equal((await rpc(beyond, old)).status, 401);
  const [count, missing] = await (await rpc([{ method: "getblockcount" }, beyond])).json();
  assert.deepEqual([count.result, missing.error.code], [30, -8]);
  await set({ warming_up: true }, "core");
  assert.equal((await (await rpc(beyond)).json()).error.code, -28);
});

test("a header file is replayed as far as it is revealed", async (t) => {
  const file = join(folder, "regtest-10-20.bin");
  writeFileSync(file, blocks.slice(10, 21).map((block) => block.header).join(""), "hex");
  const replay = await launch("--headers", file, "--reveal-height", "12");
  t.after(() => replay.stop());
  const status = async (height) => (await fetch(`${replay.esplora[0]}/blocks/${height}`)).status;
  assert.deepEqual(await Promise.all([9, 10, 12, 13].map(status)), [404, 200, 200, 404]);
  assert.deepEqual((await replay.tell("/bitcoin/reveal", { time: blocks[15].time })).tip, blocks[15]);
  assert.deepEqual((await replay.tell("/bitcoin/append", { headers: [blocks[16].header] })).tip, blocks[16]);
});

test("server faults last as long as asked, and are logged", async () => {
  const once = (fault, more) => net.tell("/fault", { server: "esplora0", fault, count: 1, ...more });
  await net.tell("/requests", { server: "all", clear: true });
  for (const fault of ["down", "cut"]) {
    await once(fault);
    await assert.rejects(text("/blocks"));
  }
  await once("rate_limit", { retry_after: 7 });
  assert.equal((await get("/blocks")).headers.get("retry-after"), "7");
  await once("html");
  assert.match(await text("/blocks"), /^<html>/);
  await once("endless");
  let received = 0;
  for await (const chunk of (await get("/blocks")).body) if ((received += chunk.length) > 5e6) break;
  assert.ok(received > 5e6);
  await once("delay", { ms: 1 });
  assert.equal(await text("/blocks/tip/height"), "30");
  const { log } = await net.tell("/requests", { server: "bitcoin" });
  assert.deepEqual(log.map((line) => line.fault), ["down", "cut", "rate_limit", "html", "endless", "delay"]);
});

test("mistakes are named", async () => {
  await assert.rejects(set({ omitt: [1] }), /no field .*omitt/);
  await assert.rejects(set({ omit: 1 }), /must be of type array/);
  const { status, stderr } = spawnSync(process.execPath, [MAIN, "--esplora", "x"]);
  assert.deepEqual([status, `${stderr}`], [2, 'localnet: --esplora takes a whole number, not "x"\n']);
});
