// The example game's server, beside a devnet with its settings.
import { spawn } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { FairplayClient } from "fairplay-client";
import { startDevnet } from "fairplay-devnet";
import { BINARY, inRepo, kill } from "./world.js";

export async function startSudoku(t) {
  const devnet = await startDevnet({ program: BINARY, port: 0, config: inRepo("examples/sudoku/fairplay.toml") });
  const env = { FAIRPLAY_URL: devnet.url, FAIRPLAY_TOKEN: devnet.token, PORT: "0", GAME_DATA: await mkdtemp(join(tmpdir(), "fairplay-sudoku-")) };
  let server;
  t.after(() => Promise.all([kill(server), devnet.close()]).then(() => rm(env.GAME_DATA, { recursive: true })));
  const game = {
    devnet,
    env,
    client: new FairplayClient(devnet.url),
    /** Kills the server, if it runs, and starts it on another port. */
    async restart() {
      await kill(server);
      server = spawn(process.execPath, [inRepo("examples/sudoku/server.js")], { env, stdio: ["ignore", "pipe", "ignore"] });
      for await (const line of createInterface(server.stdout)) return void (game.url = line.split(" ").at(-1));
      throw new Error("the game's server ended before it listened");
    },
  };
  await game.restart();
  return game;
}
