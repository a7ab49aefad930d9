// The real daemon on the local network, with today's date, for the JavaScript tests.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { createPrivateKey, createPublicKey, sign } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { FairplayClient } from "fairplay-client";
import { receiptText } from "../../clients/js/src/receipt.js";

export const inRepo = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const BINARY = process.env.DAEMON_BINARY ?? inRepo("target/debug/fairplay");
const CLOCK_FILE = "clock-offset";
const DAY_MS = 86_400_000;
/** What stands before the 32 secret bytes in a private key's DER. */
const PKCS8_ED25519 = "302e020100300506032b657004220420";

export const daysAgo = (count) => new Date(Date.now() - count * DAY_MS).toISOString().slice(0, 10);

/** Polls until `probe` gives something truthy, and returns that. */
export async function until(what, probe) {
  let last = "";
  for (const deadline = Date.now() + 30_000; Date.now() < deadline; await sleep(50)) {
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      last = ` (${error.message})`;
    }
  }
  throw new Error(`gave up waiting for ${what}${last}`);
}

export async function kill(child) {
  if (!child || child.exitCode !== null || child.signalCode) return;
  child.kill("SIGKILL");
  await once(child, "exit");
}

/** Starts a Node program whose first line of output is JSON. */
export async function startNode(path, env = {}, args = []) {
  const child = spawn(process.execPath, [inRepo(path), ...args], { env: { ...process.env, ...env }, stdio: ["pipe", "pipe", "pipe"] });
  let errors = "";
  child.stderr.on("data", (chunk) => (errors += chunk));
  for await (const line of createInterface(child.stdout)) return { child, ready: JSON.parse(line) };
  throw new Error(`${path} ended before it was ready: ${errors}`);
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export class World {
  #network;
  #daemon;
  #settings;

  /**
   * Opens today and the `pastDays` before it. They all take runs until `seal` is called. `flags` are the local
   * network's. With `announced`, all those days have the settings as their terms on chain.
   */
  async open({ pastDays = 1, settings = {}, flags = [], announced = false } = {}) {
    assert.ok(existsSync(BINARY), `${BINARY} is missing: run "cargo build --workspace --bins", or set DAEMON_BINARY`);
    const untilMidnight = DAY_MS - (Date.now() % DAY_MS);
    if (untilMidnight < 180_000) await sleep(untilMidnight + 1000); // No test expects the date to change under it.

    this.folder = await mkdtemp(join(tmpdir(), "fairplay-js-"));
    const back = announced ? ((pastDays + 2) * DAY_MS) / 1000 : 0;
    const clock = announced ? ["--stacks-time", `${Math.floor(Date.now() / 1000) - back}`] : [];
    ({ child: this.#network, ready: this.network } = await startNode("tests/localnet/main.js", {}, ["--cors", ...flags, ...clock]));
    await this.control("/bitcoin/mine", { until: Math.floor(Date.now() / 1000) + 1800 });

    const listen = `127.0.0.1:${await freePort()}`;
    this.url = `http://${listen}`;
    this.#settings = {
      first_day: daysAgo(pastDays),
      "http.listen": listen,
      "bitcoin.network": "regtest",
      "bitcoin.poll_interval": "200ms",
      "bitcoin.sources": `[${this.network.esplora.map((url) => `{ kind = "esplora", url = "${url}" }`).join(", ")}]`,
      "stacks.nodes": JSON.stringify(this.network.stacks),
      "stacks.public_node": this.network.stacks[0],
      "page.esplora": this.network.esplora[0],
      "stacks.poll_interval": "200ms",
      "seal.schedule": "0 0 * * *",
      "seal.grace": "1h",
      ...settings,
    };
    const { address, contract, receipt_key } = JSON.parse((await this.fairplay("init", "--json")).stdout);
    this.contract = contract;
    this.token = /^[^#\s]+/m.exec(await readFile(join(this.folder, "api-token"), "utf8"))[0];
    this.client = new FairplayClient(this.url, { token: this.token });
    await this.control("/stacks/fund", { address });
    await this.control("/stacks/deploy", { sender: address });
    await this.control("/stacks/call", { sender: address, contract, function: "add-receipt-key", args: [`=0x${receipt_key}`] });
    if (announced) {
      await writeFile(join(this.folder, CLOCK_FILE), String(-back));
      this.#settings["dev.clock_file"] = CLOCK_FILE;
      await this.fairplay("announce", "--from", daysAgo(pastDays));
      delete this.#settings["dev.clock_file"];
      await this.control("/stacks/time", { forward: back });
    }
    await this.start();
    for (let age = pastDays; age >= 0; age--) await this.reach(daysAgo(age), "open");
  }

  async close() {
    await Promise.all([kill(this.#daemon), kill(this.#network)]);
    if (this.folder) await rm(this.folder, { recursive: true, force: true });
  }

  async control(path, fields = {}) {
    const response = await fetch(this.network.control + path, { method: "POST", body: JSON.stringify(fields) });
    const reply = await response.json();
    assert.equal(response.status, 200, reply.error);
    return reply;
  }

  get #options() {
    const variables = Object.entries(this.#settings).map(([key, value]) => [`FAIRPLAY_${key.replace(".", "__").toUpperCase()}`, value]);
    // None of the developer's own FAIRPLAY_ variables, which could name real servers.
    return { cwd: this.folder, env: { PATH: process.env.PATH, ...Object.fromEntries(variables) } };
  }

  fairplay(...args) {
    return promisify(execFile)(BINARY, args, this.#options);
  }

  async start(settings = {}) {
    Object.assign(this.#settings, settings);
    this.#daemon = spawn(BINARY, ["run"], { ...this.#options, stdio: ["ignore", "ignore", "pipe"] });
    let log = "";
    this.#daemon.stderr.on("data", (chunk) => (log += chunk));
    await until("the daemon", async () => this.#daemon.exitCode !== null || (await fetch(`${this.url}/readyz`)).ok);
    assert.equal(this.#daemon.exitCode, null, log);
  }

  kill() {
    return kill(this.#daemon);
  }

  /** A receipt for any run, as a dishonest operator could make with his key. */
  async sign(fields) {
    const [secret] = /^[0-9a-f]{64}/m.exec(await readFile(join(this.folder, "receipt.key"), "utf8"));
    const privateKey = createPrivateKey({ key: Buffer.from(PKCS8_ED25519 + secret, "hex"), format: "der", type: "pkcs8" });
    const key = Buffer.from(createPublicKey(privateKey).export({ format: "jwk" }).x, "base64url").toString("hex");
    const receipt = { chain_id: 0x80000000, contract: this.contract, received_at: Date.parse(fields.day) / 1000 + 7200, ...fields, key };
    return { ...receipt, signature: sign(null, Buffer.from(receiptText(receipt)), privateKey).toString("hex") };
  }

  /** Runs `action` against the daemon, with its clock a day behind. */
  async yesterday(action) {
    await this.kill();
    await writeFile(join(this.folder, CLOCK_FILE), String(-DAY_MS / 1000));
    await this.start({ "dev.clock_file": CLOCK_FILE });
    await action();
    await this.kill();
    delete this.#settings["dev.clock_file"];
    await this.start();
  }

  /** Loses the database, and starts again from a backup. */
  async restore(file) {
    await this.kill();
    await rename(join(this.folder, "data"), join(this.folder, "lost-data"));
    await this.fairplay("restore", file);
    await this.start();
  }

  reach(day, status) {
    return until(`${day} to be ${status}`, async () => {
      const record = await this.client.day(day);
      assert.equal(record.status, status, JSON.stringify(record));
      return record;
    });
  }

  /** Ends the grace period of every past day, and waits for this one's seal. */
  async seal(day) {
    await this.kill();
    await this.start({ "seal.grace": "1s" });
    return this.reach(day, "sealed");
  }

  /** A read-only call, answered by the contract and not by the daemon. */
  async read(name, ...args) {
    const calls = [{ function: name, args: args.map((literal) => `=${literal}`) }];
    return (await this.control("/stacks/read", { contract: this.contract, calls })).results[0].repr;
  }

  async sealOnChain(day) {
    const text = await this.read("get-week", `u${day.replaceAll("-", "")}`);
    return { root: /0x([0-9a-f]{64})/.exec(text)[1], entries: Number(/entries:? u(\d+)/.exec(text)[1]) };
  }

  /** The hash of a day's manifest, as the contract holds it. */
  async manifestOnChain(day) {
    return /manifest:? 0x([0-9a-f]{64})/.exec(await this.read("get-day", `u${day.replaceAll("-", "")}`))[1];
  }
}

/** A run of the default game, which has no engine to disagree with it. */
export const madeUpRun = ({ day, height, hash }, score, rest) =>
  ({ day, block: height, hash, path: "builder", steps: 3, end: "ko", score, state: "9f3a11c0", taps: `12L,40J,${score}R`, ...rest });
