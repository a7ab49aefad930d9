import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import {
  Cl,
  TransactionSigner,
  createSmartContractPayload,
  getAddressFromPrivateKey,
  makeContractCall,
  makeUnsignedContractDeploy,
  privateKeyToPublic,
} from "@stacks/transactions";
import { launch, post } from "./launch.js";

const NOON = Date.UTC(2024, 5, 15, 12) / 1000;
const senderKey = `${"11".repeat(32)}01`;
const sender = getAddressFromPrivateKey(senderKey, "testnet");
const stranger = getAddressFromPrivateKey("22".repeat(32), "testnet");
const contract = `${sender}.fairplay-board`;
const board = `${sender}/fairplay-board`;
const source = readFileSync(new URL("../../../contracts/contracts/fairplay-board.clar", import.meta.url), "utf8");
const hash = Cl.bufferFromHex("ab".repeat(32));

const net = await launch("--stacks-time", `${NOON}`, "--hiro");
after(() => net.stop());
await net.tell("/stacks/mining", { mode: "instant" });

const get = async (path, node = 0) => (await fetch(net.stacks[node] + path)).json();
const nextNonce = async () => (await get(`/v2/accounts/${sender}?proof=0`)).nonce;
const sealArgs = (day) => [Cl.uint(day), hash, Cl.uint(1), Cl.uint(5)];
const seal = async (day, more) =>
  makeContractCall({
    contractAddress: sender,
    contractName: "fairplay-board",
    functionName: "seal-week",
    functionArgs: sealArgs(day),
    senderKey,
    network: "testnet",
    fee: 1000,
    nonce: await nextNonce(),
    ...more,
  });

async function send(transaction, node = net.stacks[0], headers = {}) {
  const response = await fetch(`${node}/v2/transactions`, {
    method: "POST",
    headers: { "content-type": "application/octet-stream", ...headers },
    body: (await transaction).serializeBytes(),
  });
  return response.status === 502 ? 502 : response.json();
}

async function read(name, args, { as = sender, node = 0 } = {}) {
  const url = `${net.stacks[node]}/v2/contracts/call-read/${board}/${name}`;
  const reply = await (await post(url, { sender: as, arguments: args.map(Cl.serialize) })).json();
  return reply.okay ? Cl.prettyPrint(Cl.deserialize(reply.result)) : reply.cause;
}
const isSealed = async (day, node) => (await read("check-week", [Cl.uint(day), hash], { node })) === "true";

test("a funded deployment is mined and served as it was sent", async () => {
  const publicKey = privateKeyToPublic(senderKey);
  const options = { contractName: "fairplay-board", codeBody: source, publicKey, network: "testnet" };
  const deployment = await makeUnsignedContractDeploy({ ...options, fee: 20_000, nonce: 0 });
  deployment.payload = createSmartContractPayload("fairplay-board", source);
  new TransactionSigner(deployment).signOrigin(senderKey);
  assert.equal(deployment.serializeBytes()[115], 0x01, "the unversioned payload");
  assert.equal((await send(deployment)).reason, "NotEnoughFunds");
  await net.tell("/stacks/fund", { address: sender, amount: 1_000_000 });
  assert.equal(await send(deployment), deployment.txid());
  assert.deepEqual(await net.tell("/stacks/account", { address: sender }), { nonce: 1, balance: 980_000 });
  assert.equal((await get(`/v2/contracts/source/${board}`)).source, source);
  const abi = await get(`/v2/contracts/interface/${board}`);
  const served = abi.functions.filter(({ access }) => access === "public").map(({ name }) => name);
  const defined = [...source.matchAll(/^\(define-public \(([\w-]+)/gm)].map(([, name]) => name);
  assert.ok(defined.includes("seal-day"));
  assert.deepEqual(served.sort(), defined.sort());
  assert.equal(abi.clarity_version, "Clarity6");
});

test("call-read runs a public function without effect", async () => {
  assert.equal(await read("seal-week", sealArgs(20240614), { as: stranger }), "(err u100)");
  assert.equal(await read("seal-week", sealArgs(20240615)), "(err u104)");
  assert.equal(await read("seal-week", sealArgs(20240614)), "NotReadOnly");
  const best = Cl.tuple({ run: Cl.buffer(new Uint8Array(32768)), index: Cl.uint(0), path: Cl.list([]) });
  assert.equal(await read("seal-day", [...sealArgs(20240614), Cl.uint(1), hash, hash, Cl.some(best)]), "(err u105)");
  assert.equal(await read("set-sealer", [Cl.principal(stranger)]), "NotReadOnly");
  assert.equal(await isSealed(20240614), false);
  await net.tell("/stacks/time", { time: NOON + 12 * 3600 });
  assert.equal(await read("seal-week", sealArgs(20240615)), "NotReadOnly");
});

test("bad transactions get a node's reasons", async () => {
  const forged = await seal(20240601);
  forged.setFee(2000);
  assert.equal((await send(forged)).reason, "SignatureValidation");
  for (const [reason, change] of Object.entries({
    BadTransactionVersion: { network: "mainnet" },
    FeeTooLow: { fee: 10 },
    BadNonce: { nonce: 0 },
    TooMuchChaining: { nonce: 28 },
    NoSuchContract: { contractName: "other" },
    NoSuchPublicFunction: { functionName: "dry-run--seal-week" },
    BadFunctionArgument: { functionArgs: [] },
  })) {
    assert.equal((await send(seal(20240601, change))).reason, reason);
  }
});

test("a call with the largest best run passes the argument check", async () => {
  const path = Cl.list([hash]);
  const best = Cl.some(Cl.tuple({ run: Cl.buffer(new Uint8Array(32768)), index: Cl.uint(0), path }));
  const functionArgs = [...sealArgs(20240501), Cl.uint(1), hash, hash, best];
  const txid = await send(seal(0, { functionName: "seal-day", functionArgs, fee: 40_000 }));
  const { status, result } = await get(`/extended/v3/transactions/${txid}?include=result`);
  assert.deepEqual([status, result.repr], ["abort_by_response", "(err u105)"]);
});

test("a higher fee replaces, and the replaced version can still be mined", async () => {
  await net.tell("/stacks/mining", { mode: "min_fee", min_fee: 5000 });
  const first = await send(seal(20240601));
  assert.equal((await send(seal(20240602))).reason, "ConflictingNonceInMempool");
  const second = await send(seal(20240601, { fee: 1001 }));
  assert.equal((await get(`/extended/v1/tx/0x${second}`)).tx_status, "pending");
  await net.tell("/stacks/mine", { txid: first });
  assert.equal((await get(`/extended/v1/tx/0x${second}`)).tx_status, "dropped_replace_by_fee");
  const url = `${net.stacks[0]}/v2/map_entry/${board}/seals`;
  const { data } = await (await post(url, Cl.serialize(Cl.uint(20240601)))).json();
  assert.match(Cl.prettyPrint(Cl.deserialize(data)), /^\(some \{ details: none, entries: u1/);
  await net.tell("/stacks/mining", { mode: "instant" });
});

test("broadcasts can mislead, abort or be blocked", async () => {
  await net.tell("/stacks/broadcast-fault", { mode: "discard" });
  assert.match(await send(seal(20240602)), /^[0-9a-f]{64}$/);
  await net.tell("/stacks/abort");
  await send(seal(20240602));
  await net.tell("/stacks/foreign", { address: sender });
  assert.equal((await send(seal(20240602))).reason, "ConflictingNonceInMempool");
  await net.tell("/stacks/mine");
  assert.equal(await isSealed(20240602), false);
  await net.tell("/stacks/broadcast-fault", { mode: "accept_then_error" });
  assert.equal(await send(seal(20240602)), 502);
  const { mined } = await net.tell("/stacks/transactions");
  assert.deepEqual(mined.slice(-3).map(({ kind, result }) => `${kind} ${result.repr}`), [
    "call (err u999)",
    "transfer (ok true)",
    "call (ok true)",
  ]);
});

test("a lagging node, a fork and a reset each lose what they should", async () => {
  const record = await read("get-day", [Cl.uint(20240601)]);
  const nonce = await nextNonce();
  await net.tell("/stacks/advance", { tenures: 3, burn_blocks: 6 });
  await net.tell("/stacks/node", { node: "stacks1", lag: 1 });
  assert.deepEqual([await isSealed(20240602, 0), await isSealed(20240602, 1)], [true, false]);
  assert.equal((await get("/v2/info", 0)).tenure_height - (await get("/v2/info", 1)).tenure_height, 3);

  await net.tell("/stacks/fork");
  assert.deepEqual([await isSealed(20240602), await nextNonce()], [false, nonce - 1]);
  assert.equal(await read("get-day", [Cl.uint(20240601)]), record);

  await net.tell("/stacks/reset");
  assert.equal(await nextNonce(), 0);
  const { results } = await net.tell("/stacks/read", { contract, calls: [{ function: "get-owner" }] });
  assert.match(results[0].error, /NoSuchContract/);
});

test("mainnet mode takes an uncompressed key, the real clock and an API key", async (t) => {
  const main = await launch("--stacks-network", "mainnet", "--api-key", "k");
  t.after(() => main.stop());
  const key = "33".repeat(32);
  const address = getAddressFromPrivateKey(key, "mainnet");
  await main.tell("/stacks/mining", { mode: "instant" });
  await main.tell("/stacks/fund", { address });
  const { contract, block_time } = await main.tell("/stacks/deploy", { sender: address, board: "four-function" });
  assert.ok(Math.abs(block_time - Date.now() / 1000) < 600);
  const call = seal(7, { contractAddress: address, senderKey: key, network: "mainnet", nonce: 1 });
  assert.equal((await send(call, main.stacks[0])).message, "Unauthorized");
  await send(call, main.stacks[0], { "x-api-key": "k" });
  const calls = [{ function: "check-week", args: ["=u7", Cl.serialize(hash)] }];
  assert.deepEqual((await main.tell("/stacks/read", { contract, calls })).results, [{ hex: "0x03", repr: "true" }]);
});
