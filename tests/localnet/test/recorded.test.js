// Puts each recorded request to the local network, in the state that the real server was in, and
// compares the replies. So the local network cannot become kinder than the real thing unnoticed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Cl, deserializePayload } from "@stacks/transactions";
import { launch } from "./launch.js";
import { names, recording, skip } from "./recorded/files.js";
import { shapeOf } from "./recorded/shape.js";

/** Recordings that are not put to the local network, each with the reason. */
const NOT_COMPARED = {
  "stacks/mined-receipts": "It is no exchange, but the costs that the node reported. contracts/tests/costs.js reads it.",
};

/** The recordings seal days up to the one before this, and try that day itself too early. */
const RECORDED_AT = Date.UTC(2026, 11, 25, 15) / 1000;
const RECORDED_TIP = 849;

const compared = new Set();

/** Gives a function that compares the named recordings of one folder, in order, each as a test of its own. */
function comparing(t, folder, base, { headers = {}, rewrite = (text) => text } = {}) {
  return async (...list) => {
    for (const name of list.map((short) => `${folder}/${short}`)) {
      compared.add(name);
      await t.test(name, async () => {
        const real = recording(name);
        const [method, path] = rewrite(real.route).split(" ");
        const body = real.request_type === "application/octet-stream" ? Buffer.from(real.request, "hex") : rewrite(real.request);
        const response = await fetch(base + path, {
          method,
          headers: real.request_type ? { ...headers, "content-type": real.request_type } : headers,
          body: real.request_type ? body : undefined,
        });
        const local = { status: response.status, headers: Object.fromEntries(response.headers), body: await response.text() };
        assert.deepEqual(shapeOf(local), shapeOf(real));
      });
    }
  };
}

async function start(t, ...flags) {
  const net = await launch(...flags);
  t.after(() => net.stop());
  return net;
}

/** A Stacks chain that mines only when told to, so that each step decides what is pending. */
async function startStacks(t, ...flags) {
  const net = await start(t, "--stacks-time", `${RECORDED_AT - 2 * 86_400}`, ...flags);
  // The VM mines a burn block for every ten minutes that pass, and one read asks for the 200th.
  await net.tell("/stacks/time", { time: RECORDED_AT });
  await net.tell("/stacks/mining", { mode: "manual" });
  const { source } = JSON.parse(recording("stacks/source").body);
  return {
    ...net,
    same: comparing(t, "stacks", net.stacks[0]),
    mine: async () => assert.notDeepEqual((await net.tell("/stacks/mine")).mined, []),
    spendNonce: (address) => net.tell("/stacks/foreign", { address, mined: true }),
    async deploy(sender, board) {
      await net.tell("/stacks/fund", { address: sender });
      return (await net.tell("/stacks/deploy", board ? { sender, board } : { sender, source })).contract;
    },
  };
}

test("a Stacks node answers the probes as recorded", { skip }, async (t) => {
  const sender = "ST2BHKT3BYXMY6M02FQG0PAEVPJKN5N69ADQZTYYB";
  const { tell, same, mine, deploy } = await startStacks(t, "--txindex");
  const contract = await deploy(sender);
  await tell("/stacks/call", { sender, contract, function: "add-receipt-key", args: [`=0x${"07".repeat(32)}`] });

  await same("info", "cors-preflight", "extended-v1", "extended-v3");
  await same("account-funded", "account-unused", "account-mainnet-address", "account-bad-address");
  await same("interface", "interface-missing", "interface-unknown-tip", "source", "source-missing", "source-unknown-tip");
  await same("read-get-owner", "read-get-day-none", "read-bitcoin-block-hash");
  await same("read-no-contract", "read-no-function", "read-private-function", "read-wrong-count", "read-wrong-type");
  await same("rehearse-ok", "rehearse-seal-week-ok", "rehearse-set-sealer", "rehearse-add-receipt-key");
  await same("rehearse-u100", "rehearse-u103", "rehearse-u104");
  await same("fee-deploy", "fee-bad-payload", "fee-seal-day-never-mined");
  await same("tx-cut", "tx-bad-signature", "tx-other-chain-id", "tx-mainnet", "tx-mainnet-contract-address");
  await same("tx-bad-nonce", "tx-too-much-chaining", "tx-fee-too-low", "tx-not-enough-funds");
  await same("tx-no-contract", "tx-no-function", "tx-read-only-function", "tx-bad-argument", "tx-contract-exists");
  await same("tx-pending", "tx-pending-again", "tx-conflicting-nonce", "tx-replace-by-one", "tx-replaced-again");

  // The largest seal took the nonce that the pending call was waiting for. Only its fee request is recorded.
  const largest = deserializePayload(JSON.parse(recording("stacks/fee-seal-day-32k").request).transaction_payload);
  await tell("/stacks/call", { sender, contract, function: "seal-day", args: largest.functionArgs.map(Cl.serialize) });
  await mine();
  await same("tx-mined-again", "v3-transaction", "fee-seal-day", "fee-seal-day-32k", "rehearse-u101");
  await same("read-get-day", "read-get-week", "read-get-best-run-32k", "read-verify-run-32-deep");
  await same("tx-will-abort");
  await mine();
  await same("v3-transaction-aborted", "tx-seal-week");

  await tell("/stacks/fee", { unavailable: "disabled" });
  await same("fee-estimation-disabled");
  await tell("/stacks/node", { node: "stacks0", lag: 5 });
  await same("info-lagging-node");
});

test("a Stacks node answers the daemon's own requests as recorded", { skip }, async (t) => {
  const { tell, same, mine, deploy, spendNonce } = await startStacks(t);
  const own = (...list) => same(...list.map((name) => `fairplay-${name}`));
  await same("v3-transaction-no-index");

  const first = "ST3PFRYD06XW5820ANFPGD80NESKXRCQN48WWQKRD";
  await own("info-200", "accounts-200", "interface-404", "source-404", "fees-transaction-200");
  await tell("/stacks/fund", { address: first });
  await own("transactions-deploy-200");
  await mine();
  // The real deployment aborted in an epoch that is not simulated, and its repetition took a second nonce.
  await spendNonce(first);
  await own("extended-v1-tx-404", "extended-v3-transactions-404", "source-200");
  await own("call-read-get-owner-value-200", "call-read-get-sealer-value-200", "call-read-receipt-key-covers-false-200");
  await own("fees-transaction-400", "transactions-add-receipt-key-200");
  await mine();
  await own("call-read-receipt-key-covers-true-200", "call-read-get-receipt-key-some-200", "call-read-get-receipt-key-none-200");
  await tell("/stacks/node", { node: "stacks0", fail_reads: 1 });
  await same("read-over-cost-limit");
  await own("interface-200");

  await deploy("ST3H9STZ4788V2YK78AWQ389T7849Y94F7VTJGYGW");
  await own("call-read-get-day-none-200", "call-read-seal-day-NotReadOnly-200", "transactions-seal-day-200");
  await mine();
  await own("call-read-get-day-some-200", "call-read-get-best-run-some-200", "call-read-get-best-run-none-200");

  await deploy("ST3MNGSW5Q3SHTKRTBG4YB299QC91R7Q2YEY33BRE");
  await own("call-read-seal-day-err-200");

  await deploy("STVBGAD8R7BD8PK5ZZ76J93ZCXC2FJSGYFJ4D5H9", "four-function");
  await own("call-read-get-week-none-200", "call-read-seal-week-NotReadOnly-200", "transactions-seal-week-200");
  await mine();
  await own("call-read-get-week-some-200");

  const rotating = "ST2X92XJ8803DC0H6SJCNHH4PAE53Z59AYZCQC9MF";
  await deploy(rotating);
  for (let nonce = 1; nonce < 4; nonce++) await spendNonce(rotating);
  await own("transactions-set-sealer-200", "transactions-set-owner-200");
});

test("Core and Esplora answer as recorded", { skip }, async (t) => {
  const net = await start(t, "--genesis-time", `${RECORDED_AT - RECORDED_TIP * 600}`);
  const { blocks } = await net.tell("/bitcoin/mine", { until: RECORDED_AT });
  await net.tell("/bitcoin/fork", { branch: "stale", height: RECORDED_TIP - 1 });
  const { tip: stale } = await net.tell("/bitcoin/mine", { branch: "stale", time: RECORDED_AT });

  // The requests name blocks of the recorded chain, so each is exchanged for one of the same standing.
  const hashIn = (name) => /[0-9a-f]{64}/.exec(recording(name).route)[0];
  const unknown = hashIn("esplora/header-unknown");
  const special = { [unknown]: unknown, [hashIn("esplora/header-stale")]: stale.hash };
  const rewrite = (text) => text.replace(/[0-9a-f]{64}/g, (hash) => special[hash] ?? blocks[2].hash);

  const esplora = comparing(t, "esplora", net.esplora[0], { rewrite });
  await esplora("blocks", "blocks-from", "blocks-genesis", "blocks-above-tip", "fairplay-blocks-200", "fairplay-blocks-n-200");
  await esplora("block-height", "block-height-above-tip", "wrong-prefix");
  await esplora("header", "header-stale", "header-unknown", "header-bad-hash");

  const as = (password) => comparing(t, "core", net.core.url, { rewrite, headers: { authorization: `Basic ${btoa(`${net.core.user}:${password}`)}` } });
  const core = as(net.core.password);
  await core("chaininfo", "hashes-one-out-of-range", "headers-known-unknown-stale", "no-such-method", "wrong-path");
  await core("fairplay-getblockchaininfo-200", "fairplay-getblockhash-200", "fairplay-getblockheader-200");
  await core("fairplay-get-404", "fairplay-getblockchaininfo-404");
  await as("wrong")("wrong-password", "fairplay-getblockchaininfo-401");
  for (const [settings, name] of [
    [{ forbidden: true }, "403"],
    [{ warming_up: true }, "error-28-200"],
    [{ syncing: true, frozen_at: 0 }, "initial-download-200"],
  ]) {
    await net.tell("/bitcoin/source", { source: "core", ...settings });
    await core(`fairplay-getblockchaininfo-${name}`);
  }
});

// Last, because it counts what the tests above have compared.
test("every recording is either compared or listed with a reason", { skip }, () => {
  assert.deepEqual([...compared, ...Object.keys(NOT_COMPARED)].sort(), names());
});
