// Duels with player seeds, and the player's check of her receipts, through the real daemon.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { FairplayClient, checkReceipt, commitmentDigest, duelSeed, playerDigest, verifyCommitment } from "fairplay-client";
import { openFileJournal } from "fairplay-client/file-journal";
import { World, daysAgo, madeUpRun, until } from "./world.js";

const world = new World();
before(() => world.open({ announced: true }));
after(() => world.close());

const bytes = (name) => createHash("sha256").update(name).digest();

function round(name, players) {
  const [secret, playerSeeds] = [bytes(name), Array.from({ length: players }, (_, i) => bytes(`${name} ${i}`))];
  return { secret, playerSeeds, digest: commitmentDigest(secret), player_digests: playerSeeds.map(playerDigest) };
}

const verdictOn = async (receipt) => (await checkReceipt(receipt, { contract: world.contract, node: world.network.stacks[1] })).code;
const holds = (record) => verifyCommitment(record, record.receipt.key, { contract: world.contract });

test("the receipts for a run of today and of yesterday bind the game", async () => {
  const days = await Promise.all([0, 1].map((age) => world.client.day(daysAgo(age))));
  const replies = await world.client.postRuns(days.map((day) => madeUpRun(day, 7, { player: "é" })));
  for (const { receipt } of replies) assert.equal(await verdictOn(receipt), "binds");
});

test("a duel opens only with each player's seed, in order, and its dice follow from them", async () => {
  const { client } = world;
  const { secret, playerSeeds, digest, player_digests } = round("two players", 2);
  const committed = await client.commit(digest, { player_digests });
  assert.deepEqual([committed.receipt.player_digests, await verdictOn(committed.receipt), holds(committed)], [player_digests, "binds", true]);
  await assert.rejects(client.commit(digest, { player_digests: player_digests.toReversed() }), { code: "conflict" });

  for (const wrong of [undefined, playerSeeds.slice(1), playerSeeds.toReversed(), [...playerSeeds, secret]]) {
    await assert.rejects(client.reveal(secret, { playerSeeds: wrong }), { status: 422, code: "wrong_secret", field: "player_seeds" });
  }
  const revealed = await client.reveal(secret, { playerSeeds });
  assert.deepEqual([revealed.dice_seed, holds(revealed)], [duelSeed(secret, undefined, playerSeeds), true]);
});

test("after a restore and a resend, duels have their first receipts, seeds and dice, and are sealed", async () => {
  const journal = await openFileJournal(join(world.folder, "journal"));
  const client = new FairplayClient(world.url, { token: world.token, journal });
  const [old, future, waiting] = [round("old", 16), round("future", 2), round("waiting", 1)];
  const commit = ({ digest, player_digests }, terms) => client.commit(digest, { player_digests, ...terms });
  const reveal = ({ secret, playerSeeds }) => client.reveal(secret, { playerSeeds });
  await world.fairplay("backup", "backup.db");

  // This one arrives a day before it is sent again, so a receipt that was signed anew would show.
  await world.yesterday(() => commit(old).then(() => reveal(old)));
  await commit(waiting);
  const { height, time } = await world.control("/bitcoin/tip");
  await until("a fresh tip", () => commit(future, { height: height + 2 }));
  const { blocks } = await world.control("/bitcoin/mine", { times: [time + 1, time + 2, time + 3] });
  const { dice_seed } = await until("the block", () => reveal(future));
  assert.equal(dice_seed, duelSeed(future.secret, blocks[1].hash, future.playerSeeds));

  const records = () => Promise.all([old, future, waiting].map(({ digest }) => client.commitment(digest)));
  const lasting = ({ receipt, status, secret, player_seeds, dice_seed }) => ({ receipt, status, secret, player_seeds, dice_seed });
  const before = (await records()).map(lasting);

  await world.restore("backup.db");
  await assert.rejects(client.commitment(old.digest), { code: "not_found" });
  const resent = await client.resend(undefined, { signal: AbortSignal.timeout(60_000) });
  assert.deepEqual(resent, { runs: 0, commitments: 3, reveals: 2, refused: 0, refusals: [] });
  await world.fairplay("seal", "--restored");
  await world.seal(daysAgo(1));

  const restored = await records();
  assert.deepEqual(restored.map(lasting), before);
  assert.ok(restored[0].proof && restored.every(holds));
  assert.equal((await reveal(waiting)).status, "revealed");
});
