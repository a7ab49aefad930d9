// A game's server that takes runs whether or not the daemon is there.
import { appendFile } from "node:fs/promises";
import { createServer } from "node:http";
import { FairplayClient, RunSender, fingerprint } from "fairplay-client";
import { openFileJournal } from "fairplay-client/file-journal";
import { openFileOutbox } from "fairplay-client/file-outbox";

const { FAIRPLAY_URL = "http://127.0.0.1:8124", FAIRPLAY_TOKEN, GAME_ID = "blockrun/v1" } = process.env;
const { PORT = "8200", GAME_DATA = "data/game-server" } = process.env;

/** @type {(file: string, entry: object) => Promise<void>} */
const keep = (file, entry) => appendFile(`${GAME_DATA}/${file}`, `${JSON.stringify(entry)}\n`, { flush: true });

const client = new FairplayClient(FAIRPLAY_URL, { token: FAIRPLAY_TOKEN, journal: await openFileJournal(`${GAME_DATA}/journal`) });
setInterval(() => client.prune().catch((error) => console.error(String(error))), 3_600_000);
const sender = new RunSender(client, {
  outbox: await openFileOutbox(`${GAME_DATA}/outbox`),
  onAccepted: (_, { receipt }) => keep("receipts.jsonl", receipt),
  onRefused: (run, { code, message }) => keep("refused.jsonl", { code, message, run }),
});

/** @type {import("fairplay-client").OpenDay | undefined} */
let today;

/** @type {(request: import("node:http").IncomingMessage) => Promise<[status: number, body: object]>} */
async function handle(request) {
  if (request.method === "GET" && request.url === "/today") {
    // Remembered until midnight, so that new games can start during an outage.
    if (today?.day !== new Date().toISOString().slice(0, 10)) today = await client.waitForToday({ signal: AbortSignal.timeout(5000) });
    return [200, { day: today.day, height: today.height, hash: today.hash, seed: today.seed, dice_seed: today.dice_seed }];
  }
  if (request.method !== "POST" || request.url !== "/runs") return [404, { error: "use GET /today or POST /runs" }];
  if (!(Number(request.headers["content-length"]) <= 2 ** 20)) return [413, { error: "give a Content-Length of at most 1 MiB" }];

  let run;
  try {
    run = JSON.parse(Buffer.concat(await request.toArray()).toString());
    run.fingerprint = fingerprint(GAME_ID, run);
  } catch (error) {
    return [400, { error: String(error) }];
  }
  await sender.submit(run); // From here on the run is on disk, and survives a crash of either server.
  return [202, { fingerprint: run.fingerprint }];
}

const server = createServer(async (request, response) => {
  const [status, body] = await handle(request).catch((error) => {
    console.error(String(error));
    return /** @type {const} */ ([503, { error: "try again shortly" }]);
  });
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
});
server.listen(Number(PORT), "127.0.0.1", () => console.log(JSON.stringify(server.address())));
