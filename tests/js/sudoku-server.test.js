import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { startSudoku } from "./sudoku.js";
import { BINARY, inRepo, until } from "./world.js";

async function newPlayer(game) {
  const [cookie] = (await fetch(game.url)).headers.get("set-cookie").split(";");
  async function ask(path, body) {
    const response = await fetch(`${game.url}/api/${path}`, { headers: { cookie }, ...(body && { method: "POST", body: JSON.stringify(body) }) });
    return { status: response.status, ...(await response.json()) };
  }
  /** Takes hints until `left` cells are empty. */
  async function fill(view, left = 0) {
    const empty = [...view.grid.keys()].filter((cell) => !view.grid[cell]);
    for (const cell of empty.slice(left)) view = await ask(`sessions/${view.id}`, { cell, entry: "?" });
    return view;
  }
  const receipt = (id) => until("a receipt", async () => (await ask(`sessions/${id}`)).receipt);
  return { ask, fill, receipt };
}

test("each player gets one ranked run, through outages of both servers and a restore", async (t) => {
  const game = await startSudoku(t);
  const { devnet, client } = game;
  const fairplay = (...args) => promisify(execFile)(BINARY, ["--config", devnet.config, ...args], { env: { PATH: process.env.PATH } });
  const backup = join(game.env.GAME_DATA, "backup.db");
  await fairplay("backup", backup);
  const [eager, patient, idle] = await Promise.all([1, 2, 3].map(() => newPlayer(game)));

  const almost = await eager.fill(await eager.ask("ranked", {}), 1);
  const { id } = almost;
  assert.deepEqual((await eager.ask("ranked", {})).grid, almost.grid, "a second start resumes the first");
  const cell = almost.grid.indexOf(0);
  for (const bad of [{ cell: 81, entry: "1" }, { cell, entry: 1 }, { cell, entry: "1,0:111" }, [], "text"]) assert.equal((await eager.ask(`sessions/${id}`, bad)).status, 400);
  assert.equal((await eager.ask(`sessions/${id}`, { cell, entry: "?", padding: " ".repeat(1000) })).status, 413);
  assert.deepEqual([(await idle.ask(`sessions/${id}`)).status, (await idle.ask("sessions/..%2Fjournal")).status], [404, 404]);
  const lastTaps = await Promise.all([1, 2, 3].map(() => eager.ask(`sessions/${id}`, { cell, entry: "?" })));
  assert.deepEqual(lastTaps.map(({ status }) => status).sort(), [200, 409, 409]);
  const first = await eager.receipt(id);
  assert.deepEqual((await eager.ask("ranked", {})).receipt, first);

  const practice = await idle.fill(await idle.ask("practice", {}));
  assert.ok(practice.score > 0);
  assert.notDeepEqual(practice.clues, almost.clues);

  await devnet.stopDaemon();
  const solved = await patient.fill(await patient.ask("ranked", {}));
  assert.deepEqual([solved.score > 0, solved.receipt, (await patient.ask("leaderboards")).status], [true, undefined, 503]);
  await game.restart();
  // With no word from the daemon the server goes by its own date, which the real midnight may have moved on.
  const resumed = await patient.ask("ranked", {});
  assert.ok(resumed.score === solved.score || id < new Date().toISOString().slice(0, 10), resumed.error);
  await devnet.startDaemon();
  const second = await patient.receipt(id);

  await devnet.stopDaemon();
  await rm(join(dirname(devnet.config), "data"), { recursive: true });
  await fairplay("restore", backup);
  await devnet.startDaemon();
  assert.equal((await client.day(id)).results, 0);
  const { stdout } = await promisify(execFile)(process.execPath, [inRepo("examples/sudoku/resend.js")], { env: game.env, timeout: 60_000 });
  assert.equal(JSON.parse(stdout).refused, 0);
  await fairplay("seal", "--restored");

  await devnet.endDay();
  const { verdict, top } = await devnet.audit();
  assert.deepEqual([verdict, top.map(({ player }) => player).sort()], ["pass", [first.player, second.player].sort()]);
  for (const kept of [first, second]) assert.deepEqual((await client.receipt(kept.fingerprint, kept.player)).receipt, kept);
});
