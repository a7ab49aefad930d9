// What a game's test imports. The devnet itself is another process, so that it is cleared away however
// the test ends, and so that the Clarity VM, which is under the GPL, is never loaded into the game's.
import { fork } from "node:child_process";
import { once } from "node:events";
import { DEFAULT_PORT, ask } from "./remote.js";
import { gameSettings } from "./settings.js";

/**
 * @typedef {object} DevnetOptions
 * @property {string | URL} [config] Your `fairplay.toml`. Only what describes the game is taken from it.
 * @property {Record<string, unknown>} [game] Settings of that section, which win over the file's.
 * @property {Record<string, unknown>} [rules]
 * @property {Record<string, unknown>} [page]
 * @property {string} [day] Starts at noon of this date, as YYYY-MM-DD, and not at the real time.
 * @property {number} [port] The daemon's. The default is 8124, and 0 picks a free one.
 * @property {string} [program] The default is `fairplay`, on the PATH.
 * @property {boolean} [log] Shows the daemon's log on standard error.
 */

/**
 * @typedef {object} Addresses
 * @property {string} url The daemon and its checking page.
 * @property {string} token For the daemon and for `control`.
 * @property {string} contract The board's id.
 * @property {string} node A Stacks node.
 * @property {string} esplora A Bitcoin source.
 * @property {string} control Takes the devnet's calls over HTTP.
 * @property {string} config A settings file with which any `fairplay` command works on this devnet.
 */

/**
 * @typedef {object} Calls
 * @property {(options?: {until?: "pending" | "open" | "sealed"}) => Promise<{day: string, status: string, [field: string]: any}>} endDay
 *   Moves every clock past midnight, and gives the record of the day that ended once it is sealed. With `until`, it stops
 *   while the next day is `pending` or just `open`, and a later call goes on from there.
 * @property {(day?: string) => Promise<{verdict: string, checks: {check: string, verdict: string, reason: string}[], [field: string]: any}>} audit
 *   The report of `fairplay audit day`, with every run replayed. The default is the day that ended last.
 * @property {() => Promise<void>} stopDaemon Kills the daemon, as a crash would.
 * @property {() => Promise<void>} startDaemon Starts it again, with its data and on its port.
 * @property {() => Promise<void>} close Stops everything, and deletes the data.
 * @property {Promise<void>} closed Resolves once the devnet has ended, for whatever reason.
 */

/** @typedef {Addresses & Calls} Devnet */

/**
 * Starts both chains, deploys a board with your terms, and resolves once the daemon has today's seed.
 * @param {DevnetOptions} [options]
 * @returns {Promise<Devnet>}
 */
export async function startDevnet(options = {}) {
  const { config, game, rules, page, day, port = DEFAULT_PORT, program = "fairplay", log = false, ...others } = options;
  const [unknown] = Object.keys(others);
  if (unknown) throw new TypeError(`startDevnet has no option "${unknown}"`);
  if (!Number.isInteger(port) || port < 0 || port > 65_534) throw new TypeError("port must be a whole number from 0 to 65534");
  if (day !== undefined && !isDay(day)) throw new TypeError("day must be a real date from 2000 to 2099, as YYYY-MM-DD");
  /** @type {import("./service.js").Order} */
  const order = { own: await gameSettings(config, { game, rules, page }), day, port, program, log };

  // A process group of its own keeps Ctrl-C from it. It ends when this channel closes.
  const service = fork(new URL("service.js", import.meta.url), { detached: true, execArgv: [], stdio: ["ignore", "ignore", "inherit", "ipc"] });
  const closed = once(service, "exit").then(() => {});
  const close = () => {
    if (service.connected) service.disconnect();
    return closed;
  };
  service.send(order);
  const [{ addresses, error }] = await Promise.race([once(service, "message"), closed.then(() => [{ error: "the devnet ended while it was starting" }])]);
  if (error) {
    await close();
    throw new Error(error);
  }

  const { control } = addresses;
  return {
    ...addresses,
    endDay: (fields) => ask(control, "end-day", fields),
    audit: (day) => ask(control, "audit", { day }),
    stopDaemon: async () => void (await ask(control, "stop-daemon")),
    startDaemon: async () => void (await ask(control, "start-daemon")),
    close,
    closed,
  };
}

/** @param {string} text The range keeps every block's time within a header's 32 bits. */
const isDay = (text) => /^20\d\d-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text);
