import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { FairplayClient, commitmentDigest, verifyCommitment, verifyPlace } from "fairplay-client";
import { openFileJournal } from "fairplay-client/file-journal";
import { World, daysAgo, madeUpRun, until } from "./world.js";

async function openWorld(t) {
  const world = new World();
  t.after(() => world.close());
  await world.open();
  return { world, day: await world.client.day(daysAgo(1)) };
}

test("two players with the same moves each prove their place against the contract", async (t) => {
  const { world, day } = await openWorld(t);
  const { client } = world;
  // The twins are in the order of their bytes, so they keep it whether or not they arrive in the same second.
  const twins = ["a b+c&d=é", "🎲"];
  const runs = [madeUpRun(day, 900, { player: "best" }), ...twins.map((player) => madeUpRun(day, 500, { player })), madeUpRun(day, 100)];
  const receipts = (await client.postRuns(runs)).map(({ receipt }) => receipt);
  assert.deepEqual(receipts.map(({ player }) => player), ["best", ...twins, undefined]);
  assert.equal(receipts[1].fingerprint, receipts[2].fingerprint);
  assert.deepEqual(await client.receipt(receipts[2].fingerprint, twins[1]), { receipt: receipts[2], place: 3 });
  await assert.rejects(client.receipt(receipts[2].fingerprint, "best"), { code: "not_found" });
  await assert.rejects(client.resultProof(receipts[2]), { code: "not_ready" });

  const sealed = await world.seal(day.day);
  assert.deepEqual([sealed.entries, sealed.results], [3, 4]);
  const seal = { manifest: await world.manifestOnChain(day.day) };
  for (const [i, receipt] of receipts.entries()) {
    const standing = await client.receipt(receipt.fingerprint, receipt.player);
    assert.deepEqual([standing.receipt, standing.place, verifyPlace(standing, seal)], [receipt, i + 1, true]);
    assert.equal(verifyPlace({ ...(await client.resultProof(receipt)), receipt }, seal), true);
  }
  assert.equal(verifyPlace({ ...(await client.resultProof(receipts[1])), receipt: receipts[2] }, seal), false);

  const { absence } = await client.resultProof({ ...receipts[1], score: 700 });
  assert.deepEqual([absence.ahead.player, absence.behind.player, absence.instead.score], ["best", twins[0], 500]);

  const places = async (query) => (await client.results(day.day, query)).results.map(({ place }) => place);
  const { next } = await client.results(day.day, { limit: 2 });
  assert.deepEqual(await places({ after: next }), [3, 4]);
  assert.deepEqual(await places({ player: twins[0] }), [2]);
  assert.deepEqual(await places({ around: 3, limit: 3 }), [2, 3, 4]);
  const players = [];
  for await (const { player } of client.allResults(day.day)) players.push(player);
  assert.deepEqual(players, ["best", ...twins, undefined]);
});

test("after a restore and a resend, every first receipt is served unchanged and is sealed", async (t) => {
  const { world, day } = await openWorld(t);
  const journal = await openFileJournal(join(world.folder, "journal"));
  const client = new FairplayClient(world.url, { token: world.token, journal });
  const [, key] = /0x([0-9a-f]{64})/.exec(await world.read("get-receipt-key", "u0"));
  const post = async (...runs) => (await client.postRuns(runs)).map(({ receipt }) => receipt);
  const [old, future, ...pair] = ["old", "future", "one", "two"].map((name) => Buffer.from(`the secret that is called ${name}`));
  const commit = (secret, terms) => client.commit(commitmentDigest(secret), terms);

  const receipts = await post(madeUpRun(day, 300, { player: "p-1" }));
  await world.fairplay("backup", "backup.db");

  // These arrive a day before they are sent again, so a receipt that was signed anew would show.
  await world.yesterday(async () => {
    const bare = { day: day.day, fingerprint: "ab".repeat(32), score: 200 };
    receipts.push(...(await post(madeUpRun(day, 300, { player: "p-2" }), madeUpRun(day, 400, { player: "é" }), bare)));
    await commit(old);
    await client.reveal(old);
  });
  const [todays] = await post(madeUpRun(await client.day(), 7, { player: "p-1" }));
  for (const secret of pair) await commit(secret, { group: "match-1", group_size: 2 });
  await client.reveal(pair[0]);
  const { height, time } = await world.control("/bitcoin/tip");
  await until("a fresh tip", () => commit(future, { height: height + 2 }));
  await world.control("/bitcoin/mine", { times: [time + 1, time + 2, time + 3] });
  await until("the block", () => client.reveal(future));

  const duels = () => Promise.all([old, future, ...pair].map((secret) => client.commitment(commitmentDigest(secret))));
  const lasting = ({ receipt, status, secret, dice_seed }) => ({ receipt, status, secret, dice_seed });
  const before = (await duels()).map(lasting);

  await world.restore("backup.db");
  await assert.rejects(client.receipt(receipts[2].fingerprint, "é"), { code: "not_found" });
  const resend = () => client.resend(undefined, { signal: AbortSignal.timeout(60_000) });
  const everything = { runs: 5, commitments: 4, reveals: 3, refused: 0, refusals: [] };
  assert.deepEqual(await resend(), everything);
  await world.fairplay("seal", "--restored");
  await world.seal(day.day);

  const seal = { manifest: await world.manifestOnChain(day.day) };
  for (const receipt of receipts) {
    const standing = await client.receipt(receipt.fingerprint, receipt.player);
    assert.deepEqual([standing.receipt, verifyPlace(standing, seal)], [receipt, true]);
  }
  assert.deepEqual((await client.receipt(todays.fingerprint, todays.player)).receipt, todays);
  const after = await duels();
  assert.deepEqual(after.map(lasting), before);
  assert.ok(after[0].proof && after.every((duel) => verifyCommitment(duel, key)));

  assert.deepEqual(await resend(), everything, "a sealed day still answers for what it holds");
  assert.deepEqual(await client.prune({ keepDays: 0 }), []);
  await world.control("/stacks/advance", { tenures: 7 });
  await world.reach(day.day, "final");
  assert.deepEqual(await client.prune({ keepDays: 0 }), [day.day]);
});
