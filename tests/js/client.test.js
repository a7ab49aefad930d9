import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { after, before, test } from "node:test";
import * as fairplay from "fairplay-client";
import { play } from "../../examples/sudoku/bot.js";
import { World, daysAgo, inRepo, until } from "./world.js";

const { commitmentDigest, duelSeed, fingerprint, seeds, verifyCommitment, verifyProof, verifyReceipt } = fairplay;
const ENGINE = inRepo("examples/sudoku/engine.js");
const world = new World();
let client, key;

before(async () => {
  const settings = {
    "game.id": "sudoku/v1",
    "game.engine_module": ENGINE,
    "rules.first_run_only": "true",
  };
  await world.open({ settings });
  client = world.client;
  [, key] = /0x([0-9a-f]{64})/.exec(await world.read("get-receipt-key", "u0"));
});
after(() => world.close());

test("today's numbers follow from its block, and it names the engine's hash", async () => {
  const { hash, game, map_number, seed, dice_seed } = await client.waitForToday();
  assert.deepEqual(seeds(hash, game), { map_number, seed, dice_seed });
  assert.equal(game.engine, createHash("sha256").update(await readFile(ENGINE)).digest("hex"));
});

test("a true sudoku run is accepted, and a forged, unfinished or second one is refused", async (t) => {
  const today = await client.waitForToday();
  const run = play(today, { path: "medium", mistakes: 2, hints: 1 });
  const outcomes = [];
  const sender = new fairplay.RunSender(client, {
    outbox: new fairplay.MemoryOutbox(),
    onAccepted: (_, reply) => outcomes.push(reply.fingerprint),
    onRefused: (_, { code }) => outcomes.push(code),
  });
  t.after(() => sender.close());
  const runs = [{ ...run, score: run.score + 1 }, { ...run, taps: run.taps.slice(0, run.taps.lastIndexOf(",")) }, run, play(today)];
  for (const each of runs) await sender.submit({ ...each, player: "p-1" });
  await sender.flush();
  assert.deepEqual(outcomes, ["replay_mismatch", "replay_refused", fingerprint("sudoku/v1", run), "already_played"]);
  assert.equal((await client.postRuns([{ ...runs[0], player: "p-2" }]))[0].field, "score");
});

test("a secret seed is committed and revealed", async () => {
  const secret = Buffer.from("a seed against a bot");
  assert.equal(verifyCommitment(await client.commit(commitmentDigest(secret)), key), true);
  const revealed = await client.reveal(secret);
  assert.equal(verifyCommitment(revealed, key), true);
  assert.equal(revealed.dice_seed, duelSeed(secret));
});

test("a round tied to a future block gets its dice from that block", async () => {
  const secret = Buffer.from("a round on a future block");
  const height = (await world.control("/bitcoin/tip")).height + 2;
  await until("a fresh tip", () => client.commit(commitmentDigest(secret), { height }));
  await assert.rejects(client.reveal(secret), { code: "too_early" });
  const { time } = await world.control("/bitcoin/tip");
  const { blocks } = await world.control("/bitcoin/mine", { times: [time + 1, time + 2, time + 3] });
  await until("the block", async () => (await client.commitment(commitmentDigest(secret))).block_hash);
  const revealed = await client.reveal(secret);
  assert.equal(verifyCommitment(revealed, key), true);
  assert.equal(revealed.dice_seed, duelSeed(secret, blocks[1].hash));
});

test("sealed scores open only once the group is in", async () => {
  const secrets = ["1200", "900"].map((score) => Buffer.from(`${score}|a salt of some length`));
  const terms = { group: "match-1", group_size: 2 };
  await client.commit(commitmentDigest(secrets[0]), terms);
  await assert.rejects(client.reveal(secrets[0]), { code: "too_early" });
  await client.commit(commitmentDigest(secrets[1]), terms);
  for (const secret of secrets) assert.equal(verifyCommitment(await client.reveal(secret), key), true);
});

test("receipts pass with the contract's key, and proofs with its root", async () => {
  const day = await client.day(daysAgo(1));
  const replies = await client.postRuns([3, 4, 5, 6, 7].map((pace) => ({ ...play(day, { pace }), player: `é-${pace}` })));
  for (const { receipt } of replies) assert.equal(verifyReceipt(receipt, key), true);
  await assert.rejects(client.proof(replies[0].fingerprint), { code: "not_ready" });

  const digest = commitmentDigest(Buffer.from("a round of yesterday's"));
  await world.yesterday(() => client.commit(digest));

  await world.seal(day.day);
  const commitment = await client.commitment(digest);
  assert.equal(commitment.proof.entries, 1);
  assert.equal(verifyCommitment(commitment, key), true);
  const seal = await world.sealOnChain(day.day);
  for (const reply of replies) {
    assert.equal(fingerprint("sudoku/v1", await client.run(reply.fingerprint)), reply.fingerprint);
    assert.equal(verifyProof(reply.fingerprint, await client.proof(reply.fingerprint), seal), true);
  }
  assert.equal((await client.postRuns([{ ...play(day, { pace: 8 }), player: "late" }]))[0].code, "day_frozen");
});
