// Habits of a real node that no single recorded exchange can show.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Cl, getAddressFromPrivateKey, makeContractCall, serializePayload } from "@stacks/transactions";
import { until } from "../../js/world.js";
import { sha512_256 } from "../../../devnet/src/network/stacks/transaction.js";
import { launch, post } from "./launch.js";

const senderKey = `${"11".repeat(32)}01`;
const sender = getAddressFromPrivateKey(senderKey, "testnet");
const board = `${sender}/fairplay-board`;

const net = await launch("--txindex");
after(() => net.stop());
const [node, lagging] = net.stacks;
await net.tell("/stacks/fund", { address: sender });
const { contract } = await net.tell("/stacks/deploy", { sender });

const get = async (url) => (await fetch(url)).json();
const mined = async () => (await net.tell("/stacks/transactions")).mined;
const seal = async (day) =>
  makeContractCall({
    contractAddress: sender,
    contractName: "fairplay-board",
    functionName: "seal-week",
    functionArgs: [Cl.uint(day), Cl.bufferFromHex("ab".repeat(32)), Cl.uint(1), Cl.uint(5)],
    senderKey,
    network: "testnet",
    fee: 1000,
    nonce: (await net.tell("/stacks/account", { address: sender })).nonce,
  });
const send = async (transaction) => (await post(`${node}/v2/transactions`, { tx: transaction.serialize() })).json();

async function estimate(length) {
  const reply = await post(`${node}/v2/fees/transaction`, { transaction_payload: serializePayload((await seal(1)).payload), estimated_len: length });
  const { estimations, reason } = await reply.json();
  return reason ?? estimations[1].fee;
}

test("a forced estimate is exact, even for a function that was never mined", async () => {
  assert.equal(await estimate(300), "NoEstimateAvailable");
  await net.tell("/stacks/fee", { estimate: 7 });
  assert.deepEqual([await estimate(300), await estimate(30_000)], [7, 7]);
  await net.tell("/stacks/fee");
  assert.equal(await estimate(300), "NoEstimateAvailable");
});

test("by default a transaction is pending for a moment, however often it is sent", async () => {
  const transaction = await seal(20240601);
  const started = performance.now();
  await until("the seal to be mined", async () => {
    assert.equal(await send(transaction), transaction.txid());
    return (await mined()).length === 2;
  });
  assert.ok(performance.now() - started > 290);
  assert.equal(await send(transaction), transaction.txid());
  assert.deepEqual([(await mined()).length, (await net.tell("/stacks/state")).pending], [2, 0]);
});

test("estimates grow with size once the function has been mined", async () => {
  assert.ok((await estimate(30_000)) > 5 * (await estimate(300)));
});

test("the index has a transaction once it is mined, and keeps it after a fork", async () => {
  await net.tell("/stacks/mining", { mode: "delayed", ms: 3_600_000 });
  const url = `${node}/v3/transaction/${await send(await seal(20240602))}`;
  assert.equal((await fetch(url)).status, 404);
  await net.tell("/stacks/mining", { mode: "instant" });
  assert.equal((await get(url)).is_canonical, true);
  await net.tell("/stacks/fork");
  const { result, is_canonical } = await get(url);
  assert.deepEqual([result, is_canonical], ["(ok true)", false]);
});

test("a node from before the deployment claims to be synced, and only peers show otherwise", async () => {
  const lag = (await mined()).length;
  await net.tell("/stacks/node", { node: "stacks1", lag });
  const [old, present] = [await get(`${lagging}/v2/info`), await get(`${node}/v2/info`)];
  assert.ok(old.is_fully_synced && old.stacks_tip_height < (await mined())[0].block_height);
  for (const part of ["source", "interface"]) assert.equal((await fetch(`${lagging}/v2/contracts/${part}/${board}`)).status, 404);
  assert.equal((await get(`${lagging}/v3/health`)).difference_from_max_peer, 0);

  await net.tell("/stacks/node", { node: "stacks1", lag, peers: true });
  assert.ok((await get(`${lagging}/v3/health`)).difference_from_max_peer >= present.stacks_tip_height - old.stacks_tip_height);
});

test("no content type that spares a browser its preflight is taken", async () => {
  for (const [path, body] of [
    [`/v2/contracts/call-read/${board}/get-owner`, { sender, arguments: [] }],
    [`/v2/map_entry/${board}/seals`, Cl.serialize(Cl.uint(1))],
  ]) {
    assert.equal((await post(node + path, body)).status, 200);
    for (const type of ["text/plain", "application/x-www-form-urlencoded", "multipart/form-data"]) {
      assert.equal((await post(node + path, body, { "content-type": type })).status, 400);
    }
  }
});

test("a map entry can be had by the hash of its key, with a plain GET", async () => {
  const key = (day) => Cl.serialize(Cl.uint(day));
  const url = (day) => `${node}/v2/clarity/marf/${sha512_256(`vm::${contract}::0::seals::${key(day)}`)}?proof=0`;
  const entry = await (await post(`${node}/v2/map_entry/${board}/seals`, key(20240601))).json();
  assert.match(entry.data, /^0x0a/);
  assert.deepEqual(await get(url(20240601)), entry);
  assert.equal((await fetch(url(20240602))).status, 404);
});
