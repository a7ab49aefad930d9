import assert from "node:assert/strict";
import { test } from "node:test";
import { commitmentLeaf } from "../src/commitment.js";
import { FairplayClient, verifyCommitment, verifyPlace, verifyReceipt } from "../src/index.js";
import { receiptText } from "../src/receipt.js";
import { json, sha256Hex, vectors } from "./fixtures.js";

/** Each result of a vector's day, as the daemon serves it with its receipt. */
const standings = ({ chain_id, contract, day, results, manifest }) =>
  results.map(({ place, path, fingerprint, score, received_at, player }) => ({
    receipt: { chain_id, contract, day, fingerprint, score, received_at, player },
    place,
    manifest,
    proof: { index: place - 1, entries: results.length, path },
  }));
const sealOf = ({ manifest }) => ({ manifest: sha256Hex(manifest) });
const board = standings(vectors.results.at(-1));

test("receipt and commitment vectors", () => {
  for (const { receipt, text } of vectors.receipts) assert.deepEqual([receiptText(receipt), verifyReceipt(receipt, receipt.key)], [text, true]);
  for (const { receipt, item } of vectors.commitments) {
    assert.equal(commitmentLeaf(receipt), item);
    assert.equal(verifyCommitment({ digest: receipt.digest, day: receipt.day, status: "committed", receipt }, receipt.key), true);
  }
});

test("every result in the vectors has its own place, and no other", () => {
  for (const day of vectors.results) {
    const all = standings(day);
    for (const mine of all) {
      for (const other of all) assert.equal(verifyPlace({ ...other, receipt: mine.receipt }, sealOf(day)), mine === other);
    }
  }
  assert.equal(verifyPlace(board[0], { manifest: `0x${sealOf(board[0]).manifest.toUpperCase()}` }), true);
});

test("a server cannot prove another place, score or board than the sealed one", () => {
  const [mine, last] = [board[4], board.at(-1)];
  const [alone] = standings(vectors.results[1]);
  const lies = [
    { ...mine, place: 1 },
    { ...mine, place: String(mine.place) },
    { ...mine, place: 1, proof: { ...mine.proof, index: 0 } },
    // The last leaf's path also leads to the root from the fourth place of a tree of four.
    { ...last, place: 4, proof: { ...last.proof, index: 3, entries: 4 } },
    { ...last, place: 4, proof: { ...last.proof, index: 3, entries: 4 }, manifest: last.manifest.replace(/results=\d+/, "results=4") },
    alone,
    ...[{ score: 501 }, { player: "eve" }, { received_at: 1 }, { chain_id: 1 }].map((change) => ({ ...mine, receipt: { ...mine.receipt, ...change } })),
  ];
  for (const lie of lies) assert.equal(verifyPlace(lie, sealOf(mine)), false, JSON.stringify(lie));
});

test("a sealed manifest proves no place if it is another day's, lacks results or can be read two ways", () => {
  const { manifest } = board[0];
  const texts = [manifest.replace("10-24", "10-25"), vectors.manifests[0].text, `${manifest}results=13\n`, manifest.replace("results=13", "results=0xd")];
  for (const text of texts) assert.equal(verifyPlace({ ...board[0], manifest: text }, sealOf({ manifest: text })), false, text);
});

test("a malformed standing or seal is false", () => {
  const [mine] = board;
  for (const bad of [undefined, null, "", 0, [], {}, [mine.manifest]]) {
    assert.equal(verifyPlace(bad, sealOf(mine)), false);
    assert.equal(verifyPlace(mine, bad), false);
    assert.equal(verifyPlace(mine, { manifest: bad }), false);
    for (const field of Object.keys(mine)) assert.equal(verifyPlace({ ...mine, [field]: bad }, sealOf(mine)), false);
  }
  // A day's record has the text where a seal has the hash, and it is the server's own word.
  assert.equal(verifyPlace(mine, { manifest: mine.manifest }), false);
});

function clientOf(answer) {
  const asked = [];
  return { asked, client: new FairplayClient("http://127.0.0.1", { fetch: async (url) => json(answer(asked[asked.push(url) - 1])) }) };
}

test("a player's id stays text in every query", async () => {
  const player = "a b+c&limit=1#?/../%41 🎲";
  const receipt = { ...board[0].receipt, player };
  const { day, fingerprint, score, received_at } = receipt;
  const { asked, client } = clientOf(() => ({ receipt }));
  await client.results(day, { player, limit: 5 });
  await client.receipt(fingerprint, player);
  await client.resultProof(receipt);
  await client.resultProof({ ...receipt, player: undefined, score: 0 });
  assert.deepEqual(asked.map((url) => [url.pathname, Object.fromEntries(url.searchParams)]), [
    [`/v1/days/${day}/results`, { limit: "5", player }],
    [`/v1/runs/${fingerprint}/receipt`, { player }],
    [`/v1/days/${day}/results/proof`, { fingerprint, score: `${score}`, received_at: `${received_at}`, player }],
    [`/v1/days/${day}/results/proof`, { fingerprint, score: "0", received_at: `${received_at}` }],
  ]);
});

test("a bad query is named and not sent", async () => {
  const { asked, client } = clientOf(() => ({}));
  const queries = [{ limit: 0 }, { limit: 1001 }, { around: 0 }, { around: 3, player: "p" }, { around: 3, after: "x" }, { after: 5 }, { player: 17 }];
  for (const query of queries) await assert.rejects(client.results("2026-10-24", query), new RegExp(`^TypeError: ${Object.keys(query)[0]} `));
  await assert.rejects(client.results("../x"), /day must be/);
  await assert.rejects(client.resultProof(), /fingerprint must be/);
  assert.deepEqual(asked, []);
});

test("a server cannot pass off another player's standing as the one that was asked for", async () => {
  const [winner, mine] = [board[5], board[6]];
  const { client } = clientOf(() => winner);
  assert.equal((await client.receipt(winner.receipt.fingerprint)).place, 6);
  await assert.rejects(client.receipt(mine.receipt.fingerprint, mine.receipt.player), /receipt of this run and player/);
  await assert.rejects(client.receipt(board[0].receipt.fingerprint), /receipt of this run and player/);
  assert.equal(verifyPlace({ receipt: mine.receipt, ...(await client.resultProof(mine.receipt)) }, sealOf(mine)), false);
});

test("allResults follows the cursor to the last page", async () => {
  const pages = { null: { results: [{ place: 1 }, { place: 2 }], next: "a&b" }, "a&b": { results: [{ place: 3 }] } };
  const places = [];
  for await (const { place } of clientOf((url) => pages[url.searchParams.get("after")]).client.allResults("2026-10-24")) places.push(place);
  assert.deepEqual(places, [1, 2, 3]);
});
