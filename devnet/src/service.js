// The devnet's process. It gets its order from the parent, and clears up when the parent has gone.
import { once } from "node:events";
import { createServer } from "node:net";
import { Days, STAGES } from "./days.js";
import { Installation } from "./installation.js";
import { action, controlApi, pick } from "./network/control.js";
import { Refusal, json } from "./network/http/reply.js";
import { Server } from "./network/http/server.js";
import { TOKEN, onLoopback } from "./remote.js";

/**
 * @typedef {object} Order
 * @property {import("./settings.js").GameSettings} own
 * @property {string} [day]
 * @property {number} port
 * @property {string} program
 * @property {boolean} log
 */

/** Quick enough for a duel on a future block, and for a seal to become final while one watches. */
const BLOCK_MS = 5000;

/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/**
 * Runs one job at a time, so that no block is mined halfway through a midnight.
 * @type {<T>(job: () => T | Promise<T>) => Promise<T>}
 */
function inTurn(job) {
  const result = queue.then(job);
  queue = result.catch(() => {});
  return result;
}

/**
 * @param {Order} order
 * @param {Installation} installation
 * @returns {Promise<import("./index.js").Addresses>}
 */
async function start({ day, port, log }, installation) {
  // The board names the daemon's address before the daemon runs, so its port is held until then.
  const holder = createServer((socket) => socket.destroy());
  await listening(port, once(holder.listen(port, "127.0.0.1"), "listening"));
  const url = onLoopback(/** @type {import("node:net").AddressInfo} */ (holder.address()).port);
  const { days, contract } = await Days.begin(installation, url, day);

  async function startDaemon() {
    if (!installation.isDaemonUp) await installation.startDaemon(log);
    await days.awaitSeed();
  }
  const calls = controlApi({
    "/addresses": action("", () => addresses),
    "/end-day": action("until:string?", ({ until = "sealed" }) => days.end(pick("stage", STAGES, until))),
    "/stop-daemon": action("", () => installation.stopDaemon()),
    "/start-daemon": action("", startDaemon),
    "/audit": action("day:string?", ({ day = days.lastEnded }) => {
      if (day === undefined) throw new Refusal("no day has ended yet: end one, or name the day to audit", 409);
      return installation.audit(day);
    }),
  });
  const control = new Server(async (request) => {
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return json({ error: `send the header "Authorization: Bearer ${TOKEN}"` }, 401);
    if (request.method !== "POST") return json({ error: "every call is a POST" }, 405);
    return inTurn(() => calls(request)).catch((error) => json({ error: error.message }, 500));
  });
  const controlPort = port && port + 1;
  await listening(controlPort, control.listen(controlPort));
  const { node, esplora } = days.chains;
  const addresses = { url, token: TOKEN, contract, node, esplora, control: control.url, config: installation.config };

  await once(holder.close(), "close");
  await startDaemon();
  setInterval(() => inTurn(() => (days.isBitcoinPaused ? undefined : days.chains.mine())), BLOCK_MS);
  return addresses;
}

/** @type {(port: number, attempt: Promise<unknown>) => Promise<unknown>} */
const listening = (port, attempt) =>
  attempt.catch((cause) => {
    throw new Error(`cannot listen on port ${port} (${cause.code}): stop the daemon or devnet that has it, or choose another port`, { cause });
  });

const [order] = /** @type {[Order]} */ (await once(process, "message"));
const installation = new Installation(order.program, order.own);
const end = () => installation.remove().finally(() => process.exit());
for (const event of ["disconnect", "SIGINT", "SIGTERM", "SIGHUP"]) process.on(event, end);
// The parent may be gone, and with it whatever read the log.
process.stderr.on("error", () => {});
process.on("uncaughtException", (error) => {
  console.error(error);
  process.exitCode = 1;
  end();
});

const outcome = await inTurn(() => start(order, installation)).then(
  (addresses) => ({ addresses }),
  (error) => ({ error: error.message }),
);
if (process.connected) process.send?.(outcome);
else end();
