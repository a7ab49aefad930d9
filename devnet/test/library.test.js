import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { copyFile, readFile, readdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { RunSender, checkReceipt } from "fairplay-client";
import { openFileOutbox } from "fairplay-client/file-outbox";
import { startDevnet } from "fairplay-devnet";
import { play } from "../../examples/sudoku/bot.js";
import { BINARY, inRepo, madeUpRun } from "../../tests/js/world.js";
import { open, scratch } from "./fixtures.js";

test("an outbox outlasts the daemon, and midnight comes in stages that keep the game's rules", async (t) => {
  const { devnet, client } = await open(t, { day: "2028-02-28", game: { id: "2048", seed_salt: 7 }, rules: { closes_after: "30m", first_run_only: true } });
  const today = await client.day();
  assert.deepEqual([today.day, today.announced, today.game.id, today.game.seed_salt], ["2028-02-28", true, "2048", 7]);
  await assert.rejects(devnet.audit(), /no day has ended yet/);

  const receipts = [];
  const outbox = await openFileOutbox(await scratch(t));
  const sender = new RunSender(client, { outbox, onAccepted: (_, { receipt }) => receipts.push(receipt), onRefused: assert.fail, onError() {} });
  t.after(() => sender.close());
  await devnet.stopDaemon();
  await assert.rejects(client.health(), /ECONNREFUSED|closed/);
  await assert.rejects(devnet.endDay(), /the daemon is not running/);
  await sender.submit(madeUpRun(today, 10, { player: "early" }));
  await devnet.startDaemon();
  await sender.flush();
  assert.equal((await checkReceipt(receipts[0], devnet)).code, "binds");

  assert.equal((await devnet.endDay({ until: "pending" })).status, "open");
  const pending = await client.day();
  assert.deepEqual([pending.day, pending.status], ["2028-02-29", "pending"]);
  assert.equal((await devnet.endDay({ until: "open" })).day, today.day);
  assert.equal((await client.day()).status, "open");
  await assert.rejects(devnet.endDay({ until: "pending" }), /is open already/);
  await assert.rejects(devnet.endDay({ until: "noon" }), /no stage "noon"/);
  const late = await client.postRuns(["late", "early"].map((player) => madeUpRun(today, 20, { player })));
  assert.deepEqual(late.map(({ isNew, code }) => code ?? isNew), [true, "already_played"]);

  const sealed = await devnet.endDay();
  assert.deepEqual([sealed.day, sealed.status, sealed.results], [today.day, "sealed", 2]);
  const report = await devnet.audit();
  assert.deepEqual([report.verdict, report.top.map(({ player }) => player)], ["pass", ["late", "early"]]);
  assert.equal((await devnet.audit("2028-02-29")).verdict, "cannot-tell");
  await assert.rejects(devnet.audit("--help"), /fairplay audit failed: .*YYYY-MM-DD/);
  assert.deepEqual((await Promise.all([devnet.endDay(), devnet.endDay()])).map(({ day }) => day).sort(), ["2028-02-29", "2028-03-01"]);

  await devnet.close();
  assert.equal(existsSync(dirname(devnet.config)), false);
  await assert.rejects(client.health());
  await assert.rejects(devnet.endDay(), /no devnet answers/);
});

test("a studio's own file gives the game and nothing else, and its engine command runs in its folder", async (t) => {
  const folder = await scratch(t);
  await copyFile(inRepo("examples/sudoku/engine.js"), join(folder, "rules.mjs"));
  await writeFile(join(folder, "it's an engine.mjs"), `import { createInterface } from "node:readline"; import { replay } from "./rules.mjs";
    for await (const line of createInterface(process.stdin)) console.log(JSON.stringify(replay(JSON.parse(line))));`);
  const text = `database_url = "postgres://u:hunter2@127.0.0.1:1/db"\nexport_dir = "public"
    [game]\nid = "sudoku/é"\nengine = ["node", "it's an engine.mjs"]\nretired_engines = ["./gone"]
    [rules]\ncloses_after = "25h"\n[seal]\nwithin = "100h"\ngrace = "10h"
    [stacks]\nnetwork = "mainnet"\nnodes = ["http://127.0.0.1:1"]\n[webhook]\nurl = "http://127.0.0.1:1/hunter2"\n`;
  const config = join(folder, "fairplay.toml");
  await writeFile(config, `\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");
  const before = await readdir(folder);

  process.env.FAIRPLAY_STACKS__NODES = '["http://127.0.0.1:1"]';
  const { devnet, client } = await open(t, { config }).finally(() => delete process.env.FAIRPLAY_STACKS__NODES);
  assert.doesNotMatch(await readFile(devnet.config, "utf8"), /hunter2|127\.0\.0\.1:1\b|export_dir|mainnet/);
  const today = await client.day();
  assert.match(today.terms, /game=sudoku\/é\n[^]*closes_after=90000\nseal_within=360000/);
  const outcomes = await client.postRuns([play(today), { ...play(today), score: 1 }]);
  assert.deepEqual(outcomes.map(({ isNew, code }) => code ?? isNew), [true, "replay_mismatch"]);

  await devnet.endDay();
  const { verdict, checks } = await devnet.audit();
  assert.deepEqual([verdict, checks.find(({ check }) => check === "replay").verdict], ["pass", "pass"]);
  await devnet.close();
  assert.deepEqual(await readdir(folder), before);
});

test("a mistake is named, and quotes no secret", async (t) => {
  const config = join(await scratch(t), "broken.toml");
  await writeFile(config, '\ndatabase_url = "postgres://u:hunter2@h\n');
  for (const [options, why] of [
    [{ prot: 1 }, /no option "prot"/],
    [{ port: "80" }, /port must be/],
    [{ day: "2026-02-30" }, /day must be a real date/],
    [{ rules: true }, /rules must be a table/],
    [{ config: "/no/such.toml" }, /cannot read the settings in \/no\/such.toml/],
    [{ config }, /^(?![^]*hunter2).*line 2/],
    [{ program: "no-such-fairplay" }, /cannot run "no-such-fairplay" \(ENOENT\)/],
    [{ rules: { first_run: true } }, /unknown field `first_run`/],
    [{ game: { engine_module: "gone.js" } }, /gone\.js/],
  ]) {
    await assert.rejects(startDevnet({ program: BINARY, port: 0, ...options }), ({ message }) => assert.match(message, why) ?? true);
  }
});
