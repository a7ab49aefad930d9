// Duels to which the players add seeds.
import assert from "node:assert/strict";
import { test } from "node:test";
import { commitmentChecks, commitmentLeaf, commitmentText } from "../src/commitment.js";
import { FairplayClient, duelSeed, playerDigest, treeProof, treeRoot, verifyCommitment, verifyReceipt } from "../src/index.js";
import { json, noise, sha256Hex, vectors } from "./fixtures.js";

function revealed({ receipt, item, duel_secret, player_seeds, block_hash, dice_seed }) {
  const { digest, day } = receipt;
  const leaves = [item, sha256Hex("another commitment")];
  const manifest = vectors.manifests[0].text.replace(/commitments=.*/s, `commitments=2\ncommitments_root=${treeRoot(leaves)}\n`);
  const members = receipt.group && [digest, sha256Hex("another member")];
  return { digest, day, status: "revealed", receipt, members, block_hash, secret: duel_secret, player_seeds, dice_seed, manifest, proof: treeProof(leaves, item) };
}

const pair = revealed(vectors.duels.find(({ player_seeds }) => player_seeds.length === 2));
const { key } = pair.receipt;

test("duel vectors", () => {
  for (const duel of vectors.duels) {
    const { receipt, text, item, duel_secret, player_seeds, block_hash, dice_seed } = duel;
    assert.deepEqual([commitmentText(receipt), commitmentLeaf(receipt)], [text, item]);
    assert.deepEqual(player_seeds.map(playerDigest), receipt.player_digests);
    assert.equal(duelSeed(duel_secret, block_hash, player_seeds), dice_seed);
    assert.equal(duelSeed(duel_secret, block_hash, player_seeds.map((seed) => Buffer.from(seed, "hex"))), dice_seed);
    assert.equal(verifyCommitment(revealed(duel), receipt.key), true);
  }
});

test("a seed has 32 bytes, and a duel at most 16", () => {
  for (const seed of [noise(0, 31), noise(0, 33), "ab".repeat(31), undefined]) assert.throws(() => playerDigest(seed), /TypeError: a player seed must/);
  for (const seeds of [Array(17).fill(noise(0, 32)), noise(0, 32), "ab".repeat(32)]) {
    assert.throws(() => duelSeed(pair.secret, undefined, seeds), /TypeError: player_seeds must/);
  }
});

test("the signature covers the digests, their order and their presence", () => {
  const [first, second] = pair.receipt.player_digests;
  for (const player_digests of [[second, first], [first], [first, second, second], [], undefined]) {
    assert.equal(commitmentChecks({ ...pair, receipt: { ...pair.receipt, player_digests } }, key).signed, false);
  }
});

test("seeds that are missing, surplus, swapped or wrong fail, though the dice follow from them", () => {
  const [first, second] = pair.player_seeds;
  for (const player_seeds of [undefined, [], [first], [second, first], [first, second, first], [first, sha256Hex("chosen")]]) {
    const record = { ...pair, player_seeds, dice_seed: duelSeed(pair.secret, undefined, player_seeds) };
    const { seeds, dice } = commitmentChecks(record, key);
    assert.deepEqual([seeds, dice, verifyCommitment(record, key)], [false, true, false]);
  }
  for (const player_seeds of [first, [first, null], [first, 7], { 0: first, 1: second }]) assert.equal(verifyCommitment({ ...pair, player_seeds }, key), false);
  assert.equal(verifyCommitment({ ...pair, dice_seed: duelSeed(pair.secret) }, key), false);
});

test("seeds are not due before the reveal, and cannot be added to a version 1 duel", () => {
  const waiting = { digest: pair.digest, day: pair.day, status: "committed", receipt: pair.receipt };
  for (const player_seeds of [undefined, null, [], {}]) assert.equal(verifyCommitment({ ...waiting, player_seeds }, key), true);

  const [{ receipt, item }] = vectors.commitments;
  const duel_secret = Buffer.from("the secret of duel 0").toString("hex");
  const opened = (player_seeds) => revealed({ receipt, item, duel_secret, player_seeds, dice_seed: duelSeed(duel_secret, undefined, player_seeds) });
  assert.deepEqual([[], pair.player_seeds].map((seeds) => verifyCommitment(opened(seeds), receipt.key)), [true, false]);
});

test("with a contract, the checks refuse a receipt for its twin", () => {
  const [{ receipt }] = vectors.receipts;
  const verdicts = (contract) => [verifyReceipt(receipt, receipt.key, { contract }), verifyCommitment(pair, key, { contract })];
  assert.deepEqual(verdicts(receipt.contract), [true, true]);
  for (const contract of [`${receipt.contract}-2`, "", null]) assert.deepEqual(verdicts(contract), [false, false]);
  const elsewhere = vectors.limits.find(({ kind, note }) => kind === "receipt" && note === "chain_id is 4294967295").value;
  assert.equal(verifyReceipt(elsewhere, elsewhere.key, { contract: elsewhere.contract }), false);
});

test("a reveal posts its seeds as hex, and leaves the field out if it has none", async () => {
  const bodies = [];
  const fetch = async (url, { body }) => (bodies.push(JSON.parse(body)), json(pair));
  const client = new FairplayClient("http://127.0.0.1:1", { token: "token", fetch });
  const { secret, player_seeds } = pair;
  await client.reveal(secret, { playerSeeds: [Buffer.from(player_seeds[0], "hex"), `0x${player_seeds[1].toUpperCase()}`] });
  await client.reveal(secret, { playerSeeds: [] });
  await assert.rejects(client.reveal(secret, { playerSeeds: ["00"] }), TypeError);
  assert.deepEqual(bodies, [{ secret, player_seeds }, { secret }]);
});
