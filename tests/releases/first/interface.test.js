// A program written against the release's JavaScript client. It uses every export, and is never edited.
import assert from "node:assert/strict";
import { cp, mkdtemp, readFile, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import * as fairplay from "fairplay-client";
import { openFileOutbox } from "fairplay-client/file-outbox";

const here = (name) => new URL(name, import.meta.url);
const load = async (name) => JSON.parse(await readFile(here(name), "utf8"));
const { days, runs, commitments } = await load("sqlite/served.json");
const routes = await load("routes.json");
const [day] = days;
const { key } = runs[0].reply.receipt;

/** Answers as the released daemon did. */
async function replay(url, { body, headers } = {}) {
  const path = new URL(url).pathname;
  const sent = body && JSON.parse(body);
  if (sent) assert.equal(new Headers(headers).get("authorization"), "Bearer token");
  if (path === "/v1/runs") {
    return Response.json(sent.map((run) => {
      const known = runs.find((stored) => JSON.stringify(stored.run) === JSON.stringify(run));
      return known ? { status: 200, ...known.reply } : { status: 422, code: "invalid", field: "day", detail: "no such day" };
    }));
  }
  const route = routes.find((route) => route.request === path && route.body?.secret === sent?.secret);
  return Response.json(route.answer, { status: route.status });
}

const client = new fairplay.FairplayClient("http://127.0.0.1:1", { token: () => "token", timeoutMs: 5000, fetch: replay });

test("the release's seeds, fingerprints and receipts hold", () => {
  const { map_number, seed, dice_seed } = day;
  assert.deepEqual(fairplay.seeds(day.hash), { map_number, seed, dice_seed });
  assert.equal(fairplay.seeds(day.hash, { seed_salt: 0, dice_salt: 0 }).seed, map_number);
  assert.equal(fairplay.mulberry32(2_830_589_732)(), 600_423_798 / 2 ** 32);
  assert.equal(fairplay.fingerprint(day.game.id, runs[1].run), runs[1].reply.fingerprint);
  assert.ok(runs.every(({ reply }) => fairplay.verifyReceipt(reply.receipt, key)));
  assert.equal(fairplay.verifyReceipt({ ...runs[0].reply.receipt, score: 1 }, key), false);
});

test("the release's trees and duels hold", async () => {
  const leaves = runs.slice(0, 3).map(({ reply }) => reply.fingerprint);
  assert.equal(fairplay.treeRoot(leaves), day.root);
  assert.deepEqual(fairplay.treeProof(leaves, leaves[1]).path, (await client.proof(leaves[1])).path);
  assert.ok(fairplay.verifyProof(leaves[1], await client.proof(leaves[1]), day));

  const duel = commitments[1];
  assert.equal(fairplay.commitmentDigest(duel.secret), duel.digest);
  assert.equal(fairplay.duelSeed(duel.secret, duel.block_hash), duel.dice_seed);
  assert.ok(fairplay.verifyCommitment(await client.commitment(duel.digest), key));
  assert.equal(fairplay.verifyCommitment({ ...duel, dice_seed: 0 }, key), false);
});

test("the client reads, commits and reveals", async () => {
  const today = await client.waitForToday({ signal: new AbortController().signal, onError: assert.fail });
  assert.deepEqual([today.seed, (await client.day()).seed], [days[4].seed, days[4].seed]);
  assert.equal((await client.day(day.day)).root, day.root);
  assert.equal((await client.run(runs[1].reply.fingerprint)).player, runs[1].run.player);

  const secret = new Uint8Array(16).fill(65);
  assert.equal((await client.commit(fairplay.commitmentDigest(secret), {})).status, "committed");
  assert.equal((await client.reveal(secret)).dice_seed, fairplay.duelSeed(secret));

  const error = await client.proof(runs[14].reply.fingerprint).catch((error) => error);
  assert.ok(error instanceof fairplay.FairplayError);
  assert.deepEqual([error.status, error.code, error.transient], [202, "not_ready", true]);
  const [accepted, refused] = await client.postRuns([runs[0].run, { day: "1970-01-01" }]);
  assert.deepEqual([accepted.receipt, refused.field], [runs[0].reply.receipt, "day"]);
  assert.equal(new fairplay.FairplayError({ status: 429, retry_after: 3 }).retryAfter, 3);
});

/** Empties `outbox` after adding one more run, and gives the fingerprints that were accepted. */
async function deliver(outbox) {
  const accepted = [];
  const onAccepted = (run, { receipt }) => accepted.push(receipt.fingerprint);
  const sender = new fairplay.RunSender(client, { outbox, onAccepted, onRefused: assert.fail, onError: assert.fail });
  await sender.submit(runs[12].run);
  await sender.flush();
  await sender.close();
  return accepted.sort();
}

test("the release's file outbox is delivered", async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "fairplay-outbox-"));
  t.after(() => rm(folder, { recursive: true }));
  await cp(here("outbox"), folder, { recursive: true });
  assert.equal((await readdir(folder)).length, 2);
  assert.deepEqual(await deliver(await openFileOutbox(folder)), runs.slice(12).map(({ reply }) => reply.fingerprint).sort());
  assert.deepEqual(Array.from((await openFileOutbox(folder)).entries()), []);
});

test("an outbox in memory, or one of the game's own, is delivered", async () => {
  const memory = new fairplay.MemoryOutbox();
  const own = { add: async (run) => memory.add(run), entries: () => memory.entries(), remove: async (ids) => memory.remove(ids) };
  for (const outbox of [memory, own]) assert.deepEqual(await deliver(outbox), [runs[12].reply.fingerprint]);
});
