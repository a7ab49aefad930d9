import assert from "node:assert/strict";
import { test } from "node:test";
import { FairplayClient, checkReceipt } from "fairplay-client";
import { startDevnet } from "fairplay-devnet";
import { replay } from "./engine.js";

test("a run is sealed at midnight, and an audit names its player as the winner", async (t) => {
  const devnet = await startDevnet({ config: "fairplay.toml", day: "2026-10-24", port: 0 });
  t.after(devnet.close);
  const client = new FairplayClient(devnet.url, { token: devnet.token });

  const { day, height, hash, seed } = await client.waitForToday();
  const taps = "HLHLHLHLHL";
  const run = { day, block: height, hash, path: "", taps, ...replay({ seed, taps }) };
  const [honest, forged] = await client.postRuns([{ ...run, player: "p-17" }, { ...run, player: "p-18", score: 11 }]);
  assert.equal(forged.code, "replay_mismatch");
  assert.equal((await checkReceipt(honest.receipt, { contract: devnet.contract, node: devnet.node })).binds, true);

  const sealed = await devnet.endDay();
  assert.deepEqual([sealed.day, sealed.results], [day, 1]);
  assert.equal((await client.receipt(honest.fingerprint, "p-17")).place, 1);
  assert.equal((await client.day()).day, "2026-10-25");

  const report = await devnet.audit();
  assert.equal(report.verdict, "pass");
  assert.equal(report.checks.find(({ check }) => check === "replay").verdict, "pass");
  assert.deepEqual([report.top[0].player, report.top[0].score], ["p-17", run.score]);
});
