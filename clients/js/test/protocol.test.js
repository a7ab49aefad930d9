import assert from "node:assert/strict";
import { sign } from "node:crypto";
import { test } from "node:test";
import * as fairplay from "../src/index.js";
import { keyPair, noise, sha256Hex, vectors } from "./fixtures.js";

const { commitmentDigest, duelSeed, fingerprint, mulberry32, seeds } = fairplay;
const { treeProof, treeRoot, verifyCommitment, verifyProof, verifyReceipt } = fairplay;
const numbered = (count) => Array.from({ length: count }, (_, i) => sha256Hex(String(i)));
const shouted = (hash) => ` 0X${hash.toUpperCase()}\n`;

test("seed vectors", () => {
  for (const { hash, map_number, seed, dice_seed } of vectors.seeds) {
    assert.deepEqual(seeds(hash), { map_number, seed, dice_seed });
    assert.deepEqual(seeds(shouted(hash), { seed_salt: 0, dice_salt: 0 }), { map_number, seed: map_number, dice_seed: map_number });
  }
});

test("generator vectors", () => {
  const draw = (seed, like) => Array.from(like, mulberry32(seed)).map((value) => value * 2 ** 32);
  for (const { seed, map, dice } of vectors.generators) {
    assert.deepEqual(draw(seed, map), map);
    assert.deepEqual(draw((seed ^ 0x6a3d0f21) >>> 0, dice), dice);
  }
});

test("a missing or signed seed is an error, not another map", () => {
  for (const seed of [undefined, -1, 2 ** 32, 1.5, "7"]) assert.throws(() => mulberry32(seed), /seed must be/);
});

test("fingerprint vectors", () => {
  for (const { run, fingerprint: expected } of vectors.fingerprints) {
    assert.equal(fingerprint("blockrun/v1", run), expected);
    assert.equal(fingerprint("blockrun/v1", { ...run, hash: shouted(run.hash), player: "p" }), expected);
  }
});

test("a field that breaks a rule is named", () => {
  const bad = {
    score: [1.5, -1, 2 ** 53, "1"],
    day: ["2026-02-30", "2026-1-1", "today", 20261024],
    hash: ["00", "g".repeat(64), undefined],
    taps: ["a|b", "a\n", "\u0085", "\ud800", undefined],
  };
  for (const [field, values] of Object.entries(bad)) {
    for (const value of values) {
      assert.throws(() => fingerprint("g", { ...vectors.fingerprints[0].run, [field]: value }), new RegExp(`TypeError: ${field} must`));
    }
  }
});

test("tree vectors, in any order and with repeats", () => {
  for (const { entries, root, proofs } of vectors.trees.cases) {
    const leaves = numbered(entries);
    assert.equal(treeRoot(leaves), root);
    assert.equal(treeRoot([...leaves.toReversed(), ...leaves.map(shouted)]), root);
    assert.equal(treeProof(leaves, sha256Hex("absent")), undefined);
    for (const { index, fingerprint, path } of proofs) {
      assert.deepEqual(treeProof(leaves, fingerprint), { index, entries, path });
      assert.equal(verifyProof(fingerprint, { index, entries, path }, { root, entries }), true);
    }
  }
});

test("every proof of a small tree passes, and no bent one does", () => {
  for (let entries = 2; entries <= 17; entries++) {
    const leaves = numbered(entries);
    const seal = { root: treeRoot(leaves), entries };
    for (const leaf of leaves) {
      const proof = treeProof(leaves, leaf);
      assert.equal(verifyProof(leaf, proof, seal), true);
      const bends = [
        ...[(proof.index + 1) % entries, entries, -1, 0.5].map((index) => ({ index })),
        ...[proof.path.slice(1), [...proof.path, leaf], proof.path.with(0, "zz"), null].map((path) => ({ path })),
        { entries: entries + 1 },
      ];
      for (const bend of bends) assert.equal(verifyProof(leaf, { ...proof, ...bend }, seal), false);
      assert.equal(verifyProof(leaf, null, seal), false);
    }
  }
});

test("an inner node does not pass as a leaf", () => {
  const leaves = numbered(4).sort();
  const [left, right] = [treeRoot(leaves.slice(0, 2)), treeRoot(leaves.slice(2))];
  assert.equal(verifyProof(left, { index: 0, entries: 2, path: [right] }, { root: treeRoot(leaves), entries: 2 }), false);
});

const { secret: signer, key } = keyPair("operator");
const common = { chain_id: 2147483648, contract: "ST1.board", day: "2026-10-24", received_at: 1792801000, key };
const signature = (text) => sign(null, Buffer.from(text), signer).toString("hex");

/** Copies of a receipt, each with one field changed. */
const forgeries = (receipt) =>
  Object.entries(receipt).map(([field, value]) => ({
    ...receipt,
    [field]: typeof value === "number" ? value + 1 : value.slice(0, -1) + (value.endsWith("1") ? "2" : "1"),
  }));

test("a receipt binds each of its fields, and its key", () => {
  const run = sha256Hex("run");
  const text = (player) => `fairplay-receipt/v1|2147483648|ST1.board|2026-10-24|${run}|18250|${player}|1792801000`;
  const anonymous = { ...common, fingerprint: run, score: 18250, signature: signature(text("")) };
  const receipt = { ...anonymous, player: "p-é", signature: signature(text("p-é")) };
  assert.equal(verifyReceipt(anonymous, key), true);
  assert.equal(verifyReceipt(receipt, key), true);
  assert.equal(verifyReceipt(receipt, keyPair("stranger").key), false);
  for (const forged of [...forgeries(receipt), {}, null]) assert.equal(verifyReceipt(forged, key), false);
});

const secret = noise("secret", 32);
const digest = sha256Hex(secret);
const [tip, block] = [sha256Hex("tip"), sha256Hex("block")];
const diceFrom = (hash) => parseInt(sha256Hex(Buffer.concat([Buffer.from(hash, "hex"), secret])).slice(0, 8), 16);

function revealedCommitment(terms, rest) {
  const { height = "", group = "", group_size = "" } = terms;
  const text = `fairplay-commitment/v1|2147483648|ST1.board|2026-10-24|${digest}|100|${tip}|${height}|${group}|${group_size}|1792887400|1792801000`;
  const leaves = [sha256Hex(text), ...numbered(2)];
  return {
    digest,
    day: common.day,
    status: "revealed",
    receipt: { ...common, ...terms, digest, tip_height: 100, tip_hash: tip, deadline: 1792887400, signature: signature(text) },
    secret: secret.toString("hex"),
    dice_seed: diceFrom("00".repeat(32)),
    manifest: `fairplay-manifest/v1\nday=2026-10-24\ngame=g\nseed_salt=1\ndice_salt=2\nengine=none\nlater=fact\ncommitments=3\ncommitments_root=${treeRoot(leaves)}\n`,
    proof: treeProof(leaves, leaves[0]),
    ...rest,
  };
}

test("digests and duel dice", () => {
  assert.equal(commitmentDigest(secret), digest);
  assert.equal(duelSeed(secret), diceFrom("00".repeat(32)));
  assert.equal(duelSeed(secret.toString("hex"), block), diceFrom(block));
  for (const length of [15, 1025]) assert.throws(() => commitmentDigest(noise(0, length)), /16 to 1,024 bytes/);
});

test("each kind of commitment passes, and fails once any part is untrue", () => {
  const alone = revealedCommitment({});
  const future = revealedCommitment({ height: 102 }, { block_hash: block, dice_seed: diceFrom(block) });
  const grouped = revealedCommitment({ group: "m-1", group_size: 2 }, { members: [digest, tip] });
  for (const record of [alone, future, grouped]) {
    assert.equal(verifyCommitment(record, key), true);
    for (const receipt of forgeries(record.receipt)) assert.equal(verifyCommitment({ ...record, receipt }, key), false);
  }
  const untrue = [
    { ...alone, secret: "00".repeat(32), dice_seed: duelSeed("00".repeat(32)) },
    { ...alone, secret: undefined },
    { ...alone, dice_seed: 1 },
    { ...alone, digest: tip },
    { ...alone, block_hash: block, dice_seed: diceFrom(block) },
    { ...alone, manifest: future.manifest },
    { ...alone, manifest: `${alone.manifest}commitments=3\n` },
    { ...future, block_hash: undefined, dice_seed: alone.dice_seed },
    revealedCommitment({ height: 101 }, { block_hash: block, dice_seed: diceFrom(block) }),
    { ...grouped, members: [digest, digest] },
    { ...grouped, members: [block, tip] },
    {},
  ];
  for (const [i, record] of untrue.entries()) assert.equal(verifyCommitment(record, key), false, `case ${i}`);
});

test("what Unity or Lua has written again means the same", () => {
  const record = revealedCommitment({});
  const receipt = { ...record.receipt, height: 0, group: "", group_size: 0 };
  assert.equal(verifyCommitment({ ...record, receipt, block_hash: "" }, key), true);
  assert.equal(verifyCommitment({ ...record, receipt, status: "committed", secret: "", dice_seed: 0 }, key), true);
  assert.equal(verifyCommitment({ ...record, receipt, secret: "" }, key), false);

  const [leaf] = numbered(1);
  const seal = { root: treeRoot([leaf]), entries: 1 };
  assert.equal(verifyProof(leaf, { index: 0, entries: 1, path: {} }, seal), true);
  assert.equal(verifyProof(leaf, { index: 0, entries: 1, path: { a: 1 } }, seal), false);
});
