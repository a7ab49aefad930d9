// The game's server. It alone has the daemon's token, and it alone says who played and when.
import { createHash, randomBytes, randomInt } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { FairplayClient, MemoryOutbox, RunSender } from "fairplay-client";
import { openFileJournal } from "fairplay-client/file-journal";
import { Refusal, Sessions, runOf, viewOf, withTap } from "./sessions.js";

/** @import { IncomingMessage, ServerResponse } from "node:http" */

const { FAIRPLAY_URL = "http://127.0.0.1:8124", FAIRPLAY_TOKEN, CHECK_URL = FAIRPLAY_URL } = process.env;
const { GAME_HOST = "127.0.0.1", PORT = "8200", GAME_DATA = "data/sudoku" } = process.env;
if (!FAIRPLAY_TOKEN) throw new Error("set FAIRPLAY_TOKEN, or start this under fairplay-devnet");

const sessions = new Sessions(`${GAME_DATA}/sessions`);
const client = new FairplayClient(FAIRPLAY_URL, { token: FAIRPLAY_TOKEN, journal: await openFileJournal(`${GAME_DATA}/journal`) });
/** A player does not wait long for a daemon that hangs. */
const soon = () => ({ signal: AbortSignal.timeout(3000) });

/** @type {(run: {day: string, player?: string}, answer: object) => void} */
function keepAnswer({ day, player = "" }, answer) {
  const session = sessions.find(day, player);
  if (session) sessions.save({ ...session, ...answer });
}

// A solved session is on disk until it has its answer, so this outbox can be in memory and be filled again
// after a crash. A game that stores no sessions uses `openFileOutbox`.
const sender = new RunSender(client, {
  outbox: new MemoryOutbox(),
  onAccepted: (run, { receipt }) => keepAnswer(run, { receipt }),
  onRefused: (run, error) => keepAnswer(run, { refusal: ["too_late", "day_frozen"].includes(`${error.code}`) ? "it arrived after its day had closed" : error.message }),
});
for (const run of sessions.unsent()) await sender.submit(run);
setInterval(() => client.prune().then((days) => days.forEach((day) => sessions.forget(day))).catch(console.error), 3_600_000);

/** @type {import("fairplay-client").Day | undefined} */
let latest = await client.day("today", soon()).catch(() => undefined);

/** @param {string} player A second start finds the first session, whose clock has kept running. */
async function startRanked(player) {
  try {
    latest = await client.day("today", soon());
  } catch (error) {
    // The daemon says which day it is. While it is away, its last answer serves until midnight by our own clock.
    const date = new Date().toISOString().slice(0, 10);
    if (!latest || latest.day < date) return sessions.find(date, player) ?? Promise.reject(error);
  }
  if (latest.seed === undefined) throw new Refusal(409, "Today's puzzle is waiting for its Bitcoin block. Try again in a few minutes.");
  const { day, height, hash, seed } = /** @type {import("fairplay-client").OpenDay} */ (latest);
  return sessions.find(day, player) ?? sessions.save({ id: day, player, seed, anchor: { day, block: height, hash }, startedAt: Date.now(), taps: [] });
}

/** @param {string} player Its seed is random, since a go at the day's own puzzle would give the solution away. */
const startPractice = (player) => sessions.save({ id: "practice", player, seed: randomInt(2 ** 32), startedAt: Date.now(), taps: [] });

/** @type {(day: string, run: {fingerprint: string, player?: string}) => string} */
const checkLink = (day, { fingerprint, player = "" }) => `${CHECK_URL.replace(/\/$/, "")}/#day=${day}&run=${fingerprint}&player=${encodeURIComponent(player)}`;

/** @param {string} player Today's and yesterday's top ten, and her own place. All of it comes from the daemon. */
async function leaderboards(player) {
  const { days } = await client.days({ limit: 2, ...soon() });
  latest = days[0];
  return Promise.all(
    days.map(async ({ day, status }) => {
      const [top, own] = await Promise.all([{ limit: 10 }, { player }].map((query) => client.results(day, { ...query, ...soon() })));
      const results = top.results.some((result) => result.player === player) ? top.results : [...top.results, ...own.results];
      const places = results.map((result) => ({ ...result, isOwn: result.player === player, link: checkLink(day, result) }));
      return { day, status, hasPlayed: sessions.find(day, player) !== undefined, results: places };
    }),
  );
}

/** @type {(request: IncomingMessage, player: string) => Promise<object>} */
async function api(request, player) {
  const route = `${request.method} ${request.url}`;
  if (route === "GET /api/leaderboards") return leaderboards(player);
  if (route === "POST /api/ranked") return show(await startRanked(player));
  if (route === "POST /api/practice") return show(startPractice(player));

  const [, method, id] = /^(GET|POST) \/api\/sessions\/(practice|\d{4}-\d\d-\d\d)$/.exec(route) ?? [];
  // Nothing is awaited between reading a session and saving it, so the body is read first.
  const tap = method === "POST" ? await readTap(request) : undefined;
  const session = id && sessions.find(id, player);
  if (!session) throw new Refusal(404, "You have no such game.");
  if (!tap) return show(session);
  const tapped = sessions.save(withTap(session, tap, Date.now()));
  const run = runOf(tapped);
  if (run) await sender.submit(run);
  return show(tapped);
}

/** @param {import("./sessions.js").Session} session */
const show = (session) => ({ ...viewOf(session, Date.now()), link: session.receipt && checkLink(session.id, session.receipt) });

/** @type {(request: IncomingMessage) => Promise<object>} */
async function readTap(request) {
  if (!(Number(request.headers["content-length"]) <= 1000)) throw new Refusal(413, "Give a Content-Length of at most 1,000 bytes.");
  return Object(await json(request).catch(() => Promise.reject(new Refusal(400, "A tap must be JSON."))));
}

const FILES = new Map([["/", ["index.html", "text/html"]], ["/app.js", ["app.js", "text/javascript"]], ["/style.css", ["style.css", "text/css"]]]);

/** @type {(request: IncomingMessage, response: ServerResponse) => Promise<[type: string, body: string | Buffer]>} */
async function answer(request, response) {
  // The cookie stands in for your own sign-in. A player's id is public, so it is a hash of that secret.
  const secret = /(?:^|; )sudoku=([0-9a-f]{32})/.exec(request.headers.cookie ?? "")?.[1];
  const [file, type] = FILES.get(request.url?.split("?")[0] ?? "") ?? [];
  if (file === "index.html" && request.method === "GET" && !secret) {
    response.setHeader("set-cookie", `sudoku=${randomBytes(16).toString("hex")}; Max-Age=31536000; HttpOnly; SameSite=Lax`);
  }
  if (file) return [`${type}; charset=utf-8`, await readFile(new URL(`page/${file}`, import.meta.url))];
  if (!secret) throw new Refusal(401, "Allow cookies, and load the page again.");
  return ["application/json", JSON.stringify(await api(request, `p-${createHash("sha256").update(secret).digest("hex").slice(0, 16)}`))];
}

const server = createServer(async (request, response) => {
  const [type, body] = await answer(request, response).catch((error) => {
    if (!(error instanceof Refusal)) console.error(String(error));
    const { status, message } = error instanceof Refusal ? error : new Refusal(503, "That is not available just now. Try again shortly.");
    response.statusCode = status;
    return ["application/json", JSON.stringify({ error: message })];
  });
  response.setHeader("content-type", type).setHeader("cache-control", "no-store").end(body);
});
server.listen(Number(PORT), GAME_HOST, () => console.log(`Play at http://${GAME_HOST}:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`));
