import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { BINARY, freePort, inRepo, kill, until } from "../../tests/js/world.js";
import { scratch } from "./fixtures.js";

const CLI = inRepo("devnet/src/cli.js");
const launch = (args, options) => spawn(process.execPath, [CLI, ...args], { env: { PATH: process.env.PATH }, ...options });

async function run(args, options) {
  const child = launch(args, options);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  return { stdout, stderr, status };
}

test("it serves the folder's game on the port that was asked for, takes calls, and leaves nothing after SIGKILL", async (t) => {
  const cwd = await scratch(t);
  await writeFile(join(cwd, "fairplay.toml"), '[game]\nid = "overridden"\nseed_salt = 0x10\n');
  // Tests beside this one take ports that the system hands out, and those begin far above.
  const port = 10_000 + ((await freePort()) % 10_000) * 2;
  const at = ["--port", `${port}`];
  const env = { PATH: process.env.PATH, FAIRPLAY_GAME__ID: "2048", FAIRPLAY_RULES__FIRST_RUN_ONLY: "true", FAIRPLAY_GAME__ENGINE: "" };
  const devnet = launch([...at, "--program", BINARY], { cwd, env, stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => kill(devnet));
  for await (const line of createInterface(devnet.stdout)) if (line.includes("Ctrl-C")) break;

  const { url, token, control, config } = JSON.parse((await run(["addresses", ...at])).stdout);
  assert.deepEqual([url, token, control], [`http://127.0.0.1:${port}`, "devnet", `http://127.0.0.1:${port + 1}`]);
  const today = await (await fetch(`${url}/v1/days/today`)).json();
  assert.match(today.terms, /game=2048\nseed_salt=16\n[^]*first_run_only=true/);
  assert.match((await run([...at, "--program", BINARY])).stderr, new RegExp(`cannot listen on port ${port} \\(EADDRINUSE\\)`));

  assert.equal((await fetch(`${control}/end-day`, { method: "POST" })).status, 401);
  assert.equal((await run(["audit", today.day, ...at])).status, 3);
  const overHttp = await fetch(`${control}/end-day`, { method: "POST", headers: { authorization: `Bearer ${token}` } });
  assert.equal((await overHttp.json()).day, today.day);
  assert.equal((await run(["stop-daemon", ...at])).status, 0);
  const refused = await run(["end-day", ...at]);
  assert.deepEqual([refused.status, /not running/.test(refused.stderr)], [1, true]);
  assert.equal((await run(["start-daemon", ...at])).status, 0);
  assert.equal((await run(["audit", ...at])).status, 0);

  await kill(devnet);
  await until("its folder to go", () => !existsSync(config));
  await assert.rejects(fetch(url));
});

test("beside a command, it hands over its addresses and exits as that does", async (t) => {
  const script = 'node "$0" end-day && "$1" audit range 2026-10-24 2026-10-24 && echo "$FAIRPLAY_CONFIG" && exit 7';
  const env = { PATH: process.env.PATH, FAIRPLAY_STACKS__NODES: '["http://127.0.0.1:1"]' };
  const { status, stdout, stderr } = await run(["--port", "0", "--program", BINARY, "--day", "2026-10-24", "--", "sh", "-c", script, CLI, BINARY], { env, cwd: await scratch(t) });
  assert.equal(status, 7, stdout + stderr);
  assert.equal(existsSync(stdout.trim().split("\n").at(-1)), false);
});

test("help and mistakes start nothing", async () => {
  assert.match((await run(["--help"])).stdout, /^Usage: fairplay-devnet/m);
  for (const [args, why] of [
    [["pytest"], /no call "pytest"/],
    [["--prot", "1"], /--prot/],
    [["--port", "x"], /--port takes a whole number/],
    [["end-day", "--day", "2026-10-24"], /--day does not go with end-day/],
    [["end-day", "2026-10-24"], /too many arguments/],
  ]) {
    const { status, stderr } = await run(args);
    assert.deepEqual([status, why.test(stderr)], [2, true], stderr);
  }
});
