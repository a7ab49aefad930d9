import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFile, readdir } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { treeRoot } from "fairplay-client";
import { World, daysAgo, inRepo, kill, madeUpRun, startNode, until } from "./world.js";

test("the example game server takes runs through crashes and a restore, and every one ends in the sealed root", async (t) => {
  const world = new World();
  let game;
  t.after(() => kill(game?.child).then(() => world.close()));
  await world.open();

  const data = join(world.folder, "game");
  const startGame = async (token) => {
    await kill(game?.child);
    game = await startNode("examples/game-server/server.js", { FAIRPLAY_URL: world.url, FAIRPLAY_TOKEN: token, PORT: "0", GAME_DATA: data });
  };
  const ask = (path, body) => fetch(`http://127.0.0.1:${game.ready.port}${path}`, body && { method: "POST", body: JSON.stringify(body) });
  const lines = async (file) => (await readFile(join(data, file), "utf8")).trim().split("\n").map((line) => JSON.parse(line));

  const day = await world.client.day(daysAgo(1));
  const taken = [];
  let score = 0;
  async function playOne() {
    const response = await ask("/runs", madeUpRun(day, ++score, { player: `p-${score % 7}` }));
    assert.equal(response.status, 202);
    taken.push((await response.json()).fingerprint);
  }
  const play = (count) => Promise.all(Array.from({ length: count }, playOne));

  await world.fairplay("backup", "backup.db");
  await startGame(world.token);
  const today = await (await ask("/today")).json();
  assert.equal(today.seed, (await world.client.day()).seed);
  assert.equal((await ask("/runs", madeUpRun(day, 1.5))).status, 400);

  for (let crash = 0; crash < 2; crash++) {
    const before = (await world.client.day(day.day)).entries;
    const playing = play(40);
    await until("delivery to be under way", async () => (await world.client.day(day.day)).entries > before);
    await world.kill();
    await playing;
    await play(20);
    assert.deepEqual(await (await ask("/today")).json(), today);
    await world.start();
  }

  await startGame("a-token-that-is-wrong");
  await play(10);
  await ask("/runs", madeUpRun(day, 0, { block: day.height + 1 }));
  await startGame(world.token);
  await until("an empty outbox", async () => (await readdir(join(data, "outbox"))).length === 0);

  await world.restore("backup.db");
  const env = { FAIRPLAY_URL: world.url, FAIRPLAY_TOKEN: world.token, GAME_DATA: data };
  const { stdout } = await promisify(execFile)(process.execPath, [inRepo("examples/game-server/resend.js")], { env, timeout: 60_000 });
  assert.equal(JSON.parse(stdout).refused, 0);
  await world.fairplay("seal", "--restored");

  await world.seal(day.day);
  assert.deepEqual(await world.sealOnChain(day.day), { root: treeRoot(taken), entries: 130 });
  assert.deepEqual(new Set((await lines("receipts.jsonl")).map(({ fingerprint }) => fingerprint)), new Set(taken));
  assert.deepEqual((await lines("refused.jsonl")).map(({ code, run }) => [code, run.score]), [["invalid", 0]]);
});
