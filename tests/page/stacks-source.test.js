// The page's two ways of reading a board, without a browser.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { Cl } from "@stacks/transactions";
import { calledBoard } from "../../anchor/assets/page/client/board/calls.js";
import { NotForBrowsers, NotOnBoard } from "../../anchor/assets/page/client/board/node.js";
import { boardAt } from "../../anchor/assets/page/client/board/stacks.js";
import { storedBoard } from "../../anchor/assets/page/client/board/storage.js";
import { inRepo } from "../js/world.js";
import { launch } from "../localnet/test/launch.js";
import { recording, skip } from "../localnet/test/recorded/files.js";

const sender = "ST1PQHQKV0RJXZFY1DGX8MNSNYVE3VGZJSRTPGZGM";

test("a board's storage gives what its functions give, and a decoy's is not believed", async (t) => {
  const at = (day, hour) => Date.UTC(2024, 5, day, hour) / 1000;
  const net = await launch("--stacks-time", `${at(10, 12)}`);
  t.after(() => net.stop());
  const node = { url: new URL(net.stacks[0]) };
  const { contract } = await net.tell("/stacks/deploy", { sender });
  async function call(name, ...args) {
    const { status } = await net.tell("/stacks/call", { sender, contract, function: name, args: args.map((it) => `=${it}`) });
    assert.equal(status, "success");
  }

  // The last supersedes the one before it, whose entry then lies beyond the timeline's end.
  for (const day of [20240611, 20240613, 20240614, 20240615, 20240614]) {
    const args = [`=u${day}`, Cl.serialize(Cl.stringUtf8(`é\n${day}`))];
    assert.equal((await net.tell("/stacks/call", { sender, contract, function: "announce", args })).status, "success");
  }
  // The first rotation comes before the last two hours of a day, and the second within them.
  const keys = ["01", "02", "03", "04"].map((byte) => byte.repeat(32));
  for (const [i, time] of [at(10, 12), at(11, 21), at(13, 23)].entries()) {
    await net.tell("/stacks/time", { time });
    await call("add-receipt-key", `0x${keys[i]}`);
  }
  await call("seal-week", "u20240611", `0x${keys[0]}`, "u3", "u50");
  await call("seal-day", "u20240612", `0x${keys[1]}`, "u4", "u60", "u7", `0x${keys[2]}`, `0x${keys[3]}`, "none");

  await call("set-site", '"https://fair.example"');

  async function facts(board) {
    const seal = await board.seal();
    const held = seal && [seal.root, seal.entries, seal["top-score"], seal["sealed-at"]];
    const more = [await board.bestRun(), await board.site(), await board.keyCount(), await board.key(1)];
    return { held, more, record: await board.record(), terms: (await board.terms()).announcement, covered: await Promise.all(keys.map(board.covers)) };
  }
  const [covering, announced] = [[], []];
  for (const date of ["09", "10", "11", "12", "13", "14", "15"]) {
    const stored = await facts(await storedBoard(node, contract, `2024-06-${date}`));
    assert.deepEqual(stored, await facts(calledBoard(node, contract, `2024-06-${date}`)), date);
    covering.push(stored.covered.map(Number).join(""));
    announced.push(stored.terms?.terms.replace("é\n202406", "") ?? "-");
  }
  assert.equal(announced.join(" "), "- - 11 11 13 14 14");
  const { "as-of": time } = await (await storedBoard(node, contract, "2024-06-15")).terms();
  assert.ok(time >= at(13, 23) && time < at(14, 0));
  const first = await net.tell("/stacks/deploy", { sender, name: "first", board: "first-edition" });
  for (const read of [storedBoard, calledBoard]) await assert.rejects((await read(node, first.contract, "2024-06-11")).terms(), NotOnBoard);
  assert.deepEqual(covering, ["1000", "1000", "1100", "0100", "0110", "0110", "0010"]);

  const honest = readFileSync(inRepo("contracts/contracts/fairplay-board.clar"), "utf8");
  const source = honest.replace("root: (get root seal), entries", "root: (sha256 (get root seal)), entries");
  const decoy = await net.tell("/stacks/deploy", { sender, name: "decoy", source });
  await assert.rejects(storedBoard(node, decoy.contract, "2024-06-11"), NotForBrowsers);
});

describe("the replies of a real node", { skip }, () => {
  const real = (name) => recording(`stacks/${name}`);
  const board = () => boardAt({ url: new URL("http://node.test") }, `${sender}.fairplay-board`, "2020-01-01");
  const resultOf = (name) => Cl.deserialize(JSON.parse(real(name).body).result).value.value;

  /** A board whose requests get these replies in turn, each named or given whole. Nothing goes to the network. */
  function answering(t, ...replies) {
    t.mock.method(globalThis, "fetch", async () => {
      const next = replies.shift();
      const { route, status, headers, body } = typeof next === "string" ? real(next) : next;
      // This is all that a browser lets a page know of a refused preflight.
      if (route?.startsWith("OPTIONS") && status >= 300) throw new TypeError("Failed to fetch");
      return new Response(body, { status, headers });
    });
    return board();
  }

  for (const name of ["read-get-week", "fairplay-call-read-get-week-some-200"]) {
    test(`${name} is a seal`, async (t) => {
      const fields = Object.entries(resultOf(name)).map(([field, { value }]) => [field, value]);
      assert.deepEqual(await answering(t, name).seal(), Object.fromEntries(fields));
    });
  }

  for (const name of ["read-get-day", "fairplay-call-read-get-day-some-200"]) {
    test(`${name} has details`, async (t) => {
      const fields = Object.entries(resultOf(name).details.value.value).map(([field, { value }]) => [field, value]);
      assert.deepEqual((await answering(t, name).record()).details, Object.fromEntries(fields));
    });
  }

  for (const [name, question, expected] of [
    ["fairplay-call-read-get-week-none-200", "seal", null],
    ["fairplay-call-read-get-day-none-200", "record", null],
    ["read-get-day-none", "record", null],
    ["fairplay-call-read-receipt-key-covers-true-200", "covers", true],
    ["fairplay-call-read-receipt-key-covers-false-200", "covers", false],
  ]) {
    test(`${name} gives ${expected}`, async (t) => assert.equal(await answering(t, name)[question]("ab".repeat(32)), expected));
  }

  for (const [replies, error] of [
    [["read-no-contract"], /does not know this contract/],
    [["read-no-function"], NotOnBoard],
    [["read-private-function"], NotOnBoard],
    [["read-over-cost-limit"], /said “RuntimeCheck\(CostBalanceExceeded/],
    [["read-wrong-count"], /said “RuntimeCheck\(IncorrectArgumentCount/],
    [["read-wrong-type"], /said “RuntimeCheck\(TypeValueError/],
    [["extended-v1"], /answered with error 404/],
    [["cors-preflight", "account-unused"], /did not answer like a Stacks node/],
    [["cors-preflight", "info-lagging-node", "source-missing"], /does not know this contract/],
    [["cors-preflight", "fairplay-info-200", "fairplay-source-404"], /does not know this contract/],
    [["cors-preflight", "info", "source-unknown-tip"], /answered with error 404/],
    // The last is how a node answers a route that it does not have, which must not pass for "not sealed".
    [["cors-preflight", "info", "source", "extended-v1"], NotForBrowsers],
  ]) {
    test(`${replies.join(", ")} is an error, and no answer`, (t) => assert.rejects(answering(t, ...replies).seal(), error));
  }

  test("a real board's source is known, and its record is read from storage", async (t) => {
    // `get-day` returns the map's entry as it is, so its result is also the stored value.
    const stored = { status: 200, body: JSON.stringify({ data: JSON.parse(real("read-get-day").body).result }) };
    const seal = await answering(t, "cors-preflight", "info", "fairplay-source-200", stored).seal();
    assert.equal(seal.root, resultOf("read-get-week").root.value);
  });
});
