// `checkReceipt` against the real contract, on the local network.
import assert from "node:assert/strict";
import { sign } from "node:crypto";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { Cl } from "@stacks/transactions";
import { launch } from "../../../tests/localnet/test/launch.js";
import { commitmentText } from "../src/commitment.js";
import { FairplayError, checkReceipt } from "../src/index.js";
import { receiptText } from "../src/receipt.js";
import { keyPair, sha256Hex, vectors } from "./fixtures.js";

const SENDER = "ST1PQHQKV0RJXZFY1DGX8MNSNYVE3VGZJSRTPGZGM";
const SOURCE = readFileSync(new URL("../../../contracts/contracts/fairplay-board.clar", import.meta.url), "utf8");
const REWRITABLE = `${SOURCE}(define-public (wipe (day uint)) (ok (map-delete seals day)))\n`;
const [retired, current, stranger] = ["retired", "current", "stranger"].map(keyPair);
const weak = vectors.signatures.find(({ note }) => note.startsWith("the neutral key")).receipt;

const at = (date, hour) => Date.UTC(2024, 5, date, hour) / 1000;
const [TODAY, NOW] = ["2024-06-12", at(12, 12)];
const board = (name) => `${SENDER}.${name}`;
let net;

before(async () => {
  net = await launch("--stacks-time", `${at(10, 12)}`);
  async function call(name, func, ...args) {
    assert.equal((await net.tell("/stacks/call", { sender: SENDER, contract: board(name), function: func, args })).status, "success");
  }
  const boards = { ours: {}, twin: {}, first: { board: "first-edition" }, rewritable: { source: REWRITABLE }, ended: {}, garbled: {} };
  for (const [name, kind] of Object.entries({ ...boards, weak: {}, bare: { board: "four-function" } })) {
    await net.tell("/stacks/deploy", { sender: SENDER, name, ...kind });
  }
  for (const name of Object.keys(boards)) for (const { key } of [retired, current]) await call(name, "add-receipt-key", `=0x${key}`);
  await call("weak", "add-receipt-key", `=0x${weak.key}`);
  const terms = { ours: vectors.terms[0].text, ended: vectors.terms.find(({ ended }) => ended).text, garbled: "no terms" };
  for (const [name, text] of Object.entries(terms)) await call(name, "announce", "=u20240612", Cl.serialize(Cl.stringUtf8(text)));
  await net.tell("/stacks/time", { time: NOW });
});
after(() => net.stop());

function signed(textOf, sample, { secret, key } = current, changes = {}) {
  const fields = { ...sample, contract: board("ours"), day: TODAY, received_at: NOW, key, ...changes };
  return { ...fields, signature: sign(null, Buffer.from(textOf(fields)), secret).toString("hex") };
}
const run = (changes, signer) => signed(receiptText, vectors.receipts[0].receipt, signer, changes);
const duel = (changes, signer) => signed(commitmentText, vectors.duels[1].receipt, signer, changes);

/** All that a browser lets a page know of a plain node's refusal of a preflight. */
const withoutPreflights = (url, init) => (init.method === "POST" ? Promise.reject(new TypeError("Failed to fetch")) : fetch(url, init));

const check = (receipt, options) => checkReceipt(receipt, { contract: board("ours"), node: net.stacks[0], ...options });
const setClock = (t, seconds) => t.mock.method(Date, "now", () => seconds * 1000);

async function expectCode(expected, receipt, options) {
  const { binds, code, reason } = await check(receipt, options);
  assert.deepEqual([code, binds], [expected, expected === "binds"], reason);
}

const failure = (code, transient) => (error) => {
  assert.ok(error instanceof FairplayError, error);
  assert.deepEqual([error.code, error.transient], [code, transient], error.message);
  return true;
};

for (const [way, fetch] of [["by calls", undefined], ["from storage", withoutPreflights]]) {
  for (const [name, contract] of [["second", board("ours")], ["first", board("first")]]) {
    test(`${way}, on the ${name} edition, a receipt binds only with a key that is sure to cover its day`, async (t) => {
      setClock(t, NOW);
      for (const [code, receipt] of [
        ["binds", run({ contract })],
        ["binds", duel({ contract })],
        ["binds", run({ contract, day: "2024-06-10" }, retired)],
        ["key_not_registered", run({ contract }, retired)],
        ["key_not_registered", duel({ contract }, stranger)],
        ["key_not_registered", run({ contract, day: "2024-06-09" })],
        // The contract says that the key covers this day, but its owner has ten more hours to change that.
        ["future_day", run({ contract, day: "2024-06-13" })],
      ]) {
        await expectCode(code, receipt, { contract, fetch });
      }
    });
  }

  test(`${way}, a day that its terms do not let be played binds nobody`, async () => {
    for (const contract of [board("ended"), board("garbled")]) {
      await expectCode("day_not_played", run({ contract }), { contract, fetch });
      await expectCode("binds", run({ contract, day: "2024-06-11" }), { contract, fetch });
    }
  });
}

test("a slow clock costs an honest receipt nothing, and a fast one passes no future day", async (t) => {
  const clock = setClock(t, at(1, 0));
  await expectCode("binds", run());
  clock.mock.mockImplementation(() => at(20, 0) * 1000);
  await assert.rejects(check(run({ day: "2024-06-13" })), failure("node_behind", true));
  clock.mock.mockImplementation(() => (at(12, 0) - 600) * 1000);
  await expectCode("binds", run({ contract: board("first") }), { contract: board("first") });
});

test("what is wrong on its face is refused with no request", async () => {
  const { digest, player_digests } = duel();
  for (const [code, receipt, contract = board("ours")] of [
    ...[undefined, null, "text", [], {}, { receipt: run() }, { ...run(), score: "1" }, { ...run(), key: "00" }].map((each) => ["malformed", each]),
    ["malformed", { ...duel(), fingerprint: run().fingerprint, score: 9000 }],
    ["malformed", { ...run(), digest }],
    ["malformed", { ...run(), player_digests }],
    ["forged", { ...run(), score: 1 }],
    ["forged", { ...duel(), player_digests: [digest] }],
    ["other_board", run({ contract: board("twin") })],
    ["other_board", duel({ chain_id: 1 })],
    ["bad_terms", duel({ height: duel().tip_height + 1 })],
    ["bad_terms", duel({ day: "2024-06-11" })],
    ["unusable_key", { ...weak, contract: board("weak"), day: TODAY }, board("weak")],
  ]) {
    await expectCode(code, receipt, { contract, fetch: () => assert.fail("a node was asked") });
  }
});

test("the empty fields that Unity or Lua adds make no difference", async () => {
  await expectCode("binds", { ...run(), digest: "", height: 0, player_digests: [] });
  await expectCode("binds", { ...duel({ player_digests: {} }), fingerprint: "", score: 0, player: null });
});

test("a look-alike contract counts only by the hash of its exact text", async () => {
  const contract = board("rewritable");
  const [receipt, trustSource] = [run({ contract }), sha256Hex(REWRITABLE)];
  await expectCode("unknown_source", receipt, { contract });
  await expectCode("unknown_source", receipt, { contract, fetch: withoutPreflights });
  await expectCode("unknown_source", receipt, { contract, trustSource: sha256Hex(REWRITABLE.trim()) });
  await expectCode("binds", receipt, { contract, trustSource });
  await expectCode("key_not_registered", run({ contract }, stranger), { contract, trustSource });
  await assert.rejects(check(receipt, { contract, trustSource, fetch: withoutPreflights }), failure("not_for_browsers", false));
});

test("a trusted board that lists no keys binds nobody", async () => {
  const trustSource = sha256Hex(readFileSync(new URL("../../../tests/localnet/four-function-board.clar", import.meta.url)));
  await expectCode("key_not_registered", run({ contract: board("bare") }), { contract: board("bare"), trustSource });
});

test("a node that fails is no verdict on the receipt", async (t) => {
  const heal = () => net.tell("/fault", { server: "stacks0" });
  t.after(heal);
  for (const fault of ["down", "html", "status", "rate_limit", "cut"]) {
    await net.tell("/fault", { server: "stacks0", fault });
    await assert.rejects(check(run()), failure("node_failed", true));
  }
  await net.tell("/fault", { server: "stacks0", fault: "status", path: "receipt-key-covers" });
  await assert.rejects(check(run()), failure("node_failed", true));
  await heal();
  await assert.rejects(check(run({ contract: board("absent") }), { contract: board("absent") }), failure("unknown_contract", true));
  const mainnet = vectors.receipts[2].receipt;
  await assert.rejects(check(mainnet, { contract: mainnet.contract }), failure("wrong_chain", false));
});

test("a signal ends the wait for a node with its own reason", async (t) => {
  await net.tell("/fault", { server: "stacks0", fault: "hang" });
  t.after(() => net.tell("/fault", { server: "stacks0" }));
  const [caller, reason] = [new AbortController(), new Error("the player left")];
  const checking = check(run(), { signal: caller.signal });
  caller.abort(reason);
  await assert.rejects(checking, (error) => error === reason);
});

test("a bad option is the caller's mistake, and is named", async () => {
  for (const [name, value] of [["contract", undefined], ["contract", `${board("ours")}/../x`], ["node", undefined], ["node", "127.0.0.1"], ["trustSource", "ab"]]) {
    await assert.rejects(check(run(), { [name]: value }), new RegExp(`TypeError: ${name} must`));
  }
});
