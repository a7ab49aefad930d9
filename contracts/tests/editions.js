import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { ROOT, alice, bob, deploy, deployer, sealDayArgs, simnet } from "./board.js";

const first = () => deploy(readFileSync(new URL("../../tests/releases/first/fairplay-board.clar", import.meta.url), "utf8"));

test("every function of the first edition keeps its arguments and result", () => {
  const [then, now] = [first(), deploy()].map(({ id }) => simnet.getContractsInterfaces().get(id).functions);
  const offered = then.filter(({ access }) => access !== "private");
  assert.equal(offered.length, 16);
  for (const old of offered) assert.deepEqual(now.find(({ name }) => name === old.name), old);
});

test("the first edition's calls give the same results, errors and events", () => {
  const calls = [
    [alice, "seal-week", 20260101, ROOT, 1, 1],
    [deployer, "seal-week", 20260101, ROOT, 0, 0],
    [deployer, "seal-week", 20260101, ROOT, 1, 1],
    [deployer, "seal-day", ...sealDayArgs(20260101)],
    [deployer, "seal-day", ...sealDayArgs(20260102)],
    [deployer, "seal-day", ...sealDayArgs(20260230)],
    [deployer, "seal-day", ...sealDayArgs(99991231)],
    [deployer, "seal-day", ...sealDayArgs(20260103, { best: { run: ROOT, index: 0, path: [] } })],
    [deployer, "add-receipt-key", ROOT.subarray(1)],
    [deployer, "add-receipt-key", ROOT],
    [deployer, "add-receipt-key", ROOT],
    [deployer, "set-sealer", bob],
    [deployer, "set-owner", alice],
    [deployer, "set-owner", bob],
  ];
  const [then, now] = [first(), deploy()].map((board) => calls.map((call) => [board.callAs(...call), ...board.events()]));
  assert.deepEqual(now, then);
  assert.equal(new Set(then.map(([result]) => result)).size, 9, "success, and each of the eight errors");
});
