#!/usr/bin/env node
// The `fairplay-devnet` command.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { parseArgs } from "node:util";
import { startDevnet } from "./index.js";
import { DEFAULT_PORT, ask, onLoopback } from "./remote.js";
import { settingsIn } from "./settings.js";

const HELP = `Bitcoin, Stacks, a deployed board and the fairplay daemon, all on loopback.

Usage: fairplay-devnet [OPTIONS]               Run until Ctrl-C
       fairplay-devnet [OPTIONS] -- COMMAND    Run while COMMAND does, and exit as it does
       fairplay-devnet CALL [--port PORT]      Ask a running devnet, and print its JSON

Options:
  --config FILE    Take the game's settings from here [default: fairplay.toml, if there is one]
  --day DATE       Start at noon of this date, and not at the real time
  --port PORT      The daemon's. Calls go to the next one [default: ${DEFAULT_PORT}]
  --program FILE   The fairplay program [default: the one on the PATH]

Calls:
  end-day [--until pending|open]   Pass midnight, and wait for the seal
  audit [DAY]                      Audit a day [default: the one that ended last]
  stop-daemon, start-daemon        Make an outage, and end it
  addresses                        Show where everything is`;

const TEXT = /** @type {const} */ ({ type: "string" });
/** @type {Record<string, string[]>} The flags of each call, beside `--port`. */
const CALLS = { "end-day": ["until"], audit: [], "stop-daemon": [], "start-daemon": [], addresses: [] };
/** @type {Record<string, number>} As for `fairplay audit`. */
const VERDICT_STATUS = { fail: 1, "cannot-tell": 3 };

class UsageError extends Error {}

/** @type {(args: string[]) => Promise<number>} Gives the exit status. */
async function main(args) {
  const split = args.includes("--") ? args.indexOf("--") : args.length;
  const command = args.slice(split + 1);
  const { values, positionals } = parseArgs({
    args: args.slice(0, split),
    allowPositionals: true,
    options: { config: TEXT, day: TEXT, port: TEXT, program: TEXT, until: TEXT, help: { type: "boolean", short: "h" } },
  });
  if (values.help) return show(HELP);
  const [call, ...words] = positionals;
  if (call !== undefined && !Object.hasOwn(CALLS, call)) throw new UsageError(`there is no call "${call}". To run a command, put -- before it`);
  const allowed = ["port", ...(call ? CALLS[call] : ["config", "day", "program"])];
  const stray = Object.keys(values).find((flag) => !allowed.includes(flag));
  if (stray) throw new UsageError(`--${stray} does not go with ${call ?? "starting a devnet"}`);
  if (call && (command.length > 0 || words.length > (call === "audit" ? 1 : 0))) throw new UsageError(`too many arguments for ${call}`);
  if (values.port !== undefined && !/^\d+$/.test(values.port)) throw new UsageError("--port takes a whole number");
  const port = Number(values.port ?? DEFAULT_PORT);

  if (!call) {
    const { config = existsSync("fairplay.toml") ? "fairplay.toml" : undefined, day, program } = values;
    const devnet = await startDevnet({ ...settingsIn(process.env), config, day, port, program, log: command.length === 0 });
    return (command.length > 0 ? runBeside(devnet, command) : runAlone(devnet, port)).finally(devnet.close);
  }
  // Under `fairplay-devnet -- COMMAND`, the calls find their own devnet, whatever its port.
  const inherited = values.port === undefined && /^http:\/\/127\.0\.0\.1:\d+$/.exec(process.env.FAIRPLAY_DEVNET ?? "")?.[0];
  const reply = await ask(inherited || onLoopback(port + 1), call, { until: values.until, day: words[0] });
  return show(JSON.stringify(reply, null, 2), VERDICT_STATUS[reply.verdict]);
}

/** @param {import("./index.js").Devnet} devnet What a game's server or test needs to know. */
const variablesOf = ({ url, token, contract, node, control, config }) => ({
  FAIRPLAY_URL: url,
  FAIRPLAY_TOKEN: token,
  FAIRPLAY_CONTRACT: contract,
  FAIRPLAY_NODE: node,
  FAIRPLAY_DEVNET: control,
  FAIRPLAY_CONFIG: config,
});

/** @type {(devnet: import("./index.js").Devnet, port: number) => Promise<number>} */
async function runAlone(devnet, port) {
  const stopped = Promise.race(["SIGINT", "SIGTERM"].map((signal) => once(process, signal)));
  const { day, game } = await (await fetch(`${devnet.url}/v1/days/today`)).json();
  const exports = Object.entries(variablesOf(devnet)).map(([name, value]) => `  export ${name}='${value.replaceAll("'", "'\\''")}'`);
  const flag = port === DEFAULT_PORT || port === 0 ? "" : ` --port ${port}`;
  show(`\n${day} is open for ${game.id}, ${game.engine ? "with its" : "with no"} engine. The checking page is at ${devnet.url}\n`);
  show(`${exports.join("\n")}\n\n\`fairplay-devnet end-day${flag}\` seals the day. Ctrl-C stops the devnet, and deletes its data.\n`);
  if (!(await Promise.race([stopped, devnet.closed]))) throw new Error("the devnet has ended");
  return 0;
}

/** @type {(devnet: import("./index.js").Devnet, command: string[]) => Promise<number>} */
async function runBeside(devnet, [program, ...args]) {
  // Settings in the environment would win over FAIRPLAY_CONFIG, and could lead the command's `fairplay` to a real chain.
  const others = Object.entries(process.env).filter(([name]) => !/^FAIRPLAY_(.*__|DATA_DIR$|DATABASE_|EXPORT_DIR$|FIRST_DAY$)/i.test(name));
  const child = spawn(program, args, { stdio: "inherit", env: { ...Object.fromEntries(others), ...variablesOf(devnet) } });
  // The terminal sends Ctrl-C to the command too, and a second one could cut its clean-up short.
  process.on("SIGINT", () => {}).on("SIGTERM", () => child.kill("SIGTERM"));
  const [status, signal] = await once(child, "exit").catch((cause) => {
    throw new UsageError(`cannot run "${program}" (${cause.code})`);
  });
  return status ?? 128 + constants.signals[/** @type {NodeJS.Signals} */ (signal)];
}

/** @type {(text: string, status?: number) => number} */
function show(text, status = 0) {
  console.log(text);
  return status;
}

process.exitCode = await main(process.argv.slice(2)).catch((error) => {
  console.error(`fairplay-devnet: ${error.message}`);
  return error instanceof UsageError || error instanceof TypeError ? 2 : 1;
});
