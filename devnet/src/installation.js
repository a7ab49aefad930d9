// An operator's folder, which lasts as long as the devnet, and the `fairplay` processes that run on it.
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { stringify } from "smol-toml";
import { TOKEN } from "./remote.js";

/** @import { ChildProcess } from "node:child_process" */
/** @import { GameSettings } from "./settings.js" */

/** A key that anyone can work out, so that the board's id is always the same. It must never hold real funds. */
const SEALER_KEY = `${createHash("sha256").update("fairplay-devnet").digest("hex")}01`;
const LOG_TAIL_CHARACTERS = 4000;

export class Installation {
  #folder = mkdtempSync(join(tmpdir(), "fairplay-devnet-"));
  #program;
  #own;
  /** @type {Set<ChildProcess>} */
  #running = new Set();
  /** @type {ChildProcess | undefined} */
  #daemon;
  /** The end of what the latest daemon has logged. */
  log = "";

  /**
   * @param {string} program
   * @param {GameSettings} own
   */
  constructor(program, own) {
    this.#program = program.includes("/") ? resolve(program) : program;
    this.#own = own;
    // An engine command runs in the settings file's folder, so then that must be the game's.
    this.config = own.game.engine ? join(own.folder, `.${basename(this.#folder)}.toml`) : this.#path("fairplay.toml");
  }

  /** @param {{url: string, firstDay: string, node: string, esplora: string}} network */
  configure({ url, firstDay, node, esplora }) {
    const { game, rules, page, seal, folder } = this.#own;
    const module = typeof game.engine_module === "string" ? { engine_module: resolve(folder, game.engine_module) } : {};
    const settings = {
      first_day: firstDay,
      data_dir: this.#path("data"),
      // A new board has no days of earlier engines.
      game: { ...game, ...module, retired_engines: undefined },
      rules,
      page: { ...page, esplora },
      http: { listen: new URL(url).host, public_url: url, token_file: this.#path("api-token") },
      bitcoin: { network: "regtest", sources: [{ kind: "esplora", url: esplora }], poll_interval: "100ms" },
      stacks: { network: "testnet", nodes: [node], public_node: node, key_file: this.#path("sealer.key"), poll_interval: "100ms" },
      receipts: { key_file: this.#path("receipt.key") },
      // To the daemon a jump of the clock is an outage, after which it would wait out the grace.
      seal: { ...seal, grace: "0s" },
      dev: { clock_file: this.#path("clock") },
    };
    for (const [path, content] of [[this.config, stringify(settings)], [settings.http.token_file, TOKEN], [settings.stacks.key_file, SEALER_KEY]]) {
      writeFileSync(path, `${content}\n`, { mode: 0o600 });
    }
  }

  /** @param {number} offset Seconds from the real time. Every process follows it at once. */
  setClock(offset) {
    writeFileSync(this.#path("clock.new"), String(offset));
    renameSync(this.#path("clock.new"), this.#path("clock"));
  }

  /**
   * Runs a command, and gives the JSON that it prints. An audit prints that whatever its verdict.
   * @param {string[]} args
   * @returns {Promise<any>}
   */
  async run(...args) {
    const child = await this.#spawn("--json", ...args);
    const [output, errors] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    if (!output.startsWith("{")) throw this.#failure(args[0], errors);
    return JSON.parse(output);
  }

  /** @param {string} day */
  audit(day) {
    const { engine, engine_file, engine_module } = this.#own.game;
    // The command is split as a shell would split it, and never given to one.
    const line = Array.isArray(engine) ? engine.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ") : engine;
    const flags = Object.entries({ engine: line, "engine-file": line && engine_file, "engine-module": engine_module });
    return this.run("audit", "day", ...flags.filter(([, value]) => value).map(([name, value]) => `--${name}=${value}`), "--", day);
  }

  get isDaemonUp() {
    return this.#daemon !== undefined && this.#running.has(this.#daemon);
  }

  /** @param {boolean} showsLog */
  async startDaemon(showsLog) {
    const daemon = (this.#daemon = await this.#spawn("run"));
    this.log = "";
    daemon.stderr.setEncoding("utf8").on("data", (part) => {
      this.log = (this.log + part).slice(-LOG_TAIL_CHARACTERS);
      if (showsLog) process.stderr.write(part);
    });
    // Its only output is a line that says where it listens.
    await Promise.race([once(daemon.stdout, "data"), once(daemon, "close")]);
    if (!this.isDaemonUp) throw this.#failure("run", this.log);
  }

  async stopDaemon() {
    if (this.#daemon && this.isDaemonUp) await kill(this.#daemon);
  }

  async remove() {
    while (this.#running.size) await Promise.all([...this.#running].map(kill));
    for (const path of [this.config, this.#folder]) rmSync(path, { recursive: true, force: true });
  }

  /** @param {string} name */
  #path(name) {
    return join(this.#folder, name);
  }

  /** @param {string[]} args */
  async #spawn(...args) {
    // A developer's own variables would win over the file, and could name a real chain or database.
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^FAIRPLAY_/i.test(name)));
    const child = spawn(this.#program, ["--config", this.config, ...args], { env, cwd: this.#own.folder, stdio: ["ignore", "pipe", "pipe"] });
    if (child.pid) this.#running.add(child.on("exit", () => this.#running.delete(child)));
    try {
      await once(child, "spawn");
    } catch (cause) {
      const { code } = /** @type {NodeJS.ErrnoException} */ (cause);
      throw new Error(`cannot run "${this.#program}" (${code}): put the fairplay program on the PATH, or give its path as the option "program"`, { cause });
    }
    return child;
  }

  /** @type {(command: string, errors: string) => Error} The file that the program names is gone by the time that anyone reads this. */
  #failure(command, errors) {
    return new Error(`fairplay ${command} failed: ${errors.replaceAll(this.config, "the settings").replace(/^(error|fairplay): /, "").trim()}`);
  }
}

/** @param {ChildProcess} child */
async function kill(child) {
  child.kill("SIGKILL");
  await once(child, "exit");
}
