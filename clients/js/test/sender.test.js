import assert from "node:assert/strict";
import { test } from "node:test";
import { FairplayClient, MemoryOutbox, RunSender } from "../src/index.js";
import { json, sha256Hex, virtualClock } from "./fixtures.js";

const bare = (score, rest) => ({ day: "2026-10-24", fingerprint: sha256Hex(String(score)), score, ...rest });
const range = (count) => [...Array(count).keys()];
const accept = ({ day, fingerprint }) => ({ status: 201, day, fingerprint, receipt: { fingerprint } });

/** A sender over a filled outbox, whose daemon is `answer(runs, request number, request)`. */
function setUp(t, runs, answer, { token = "t", ...callbacks } = {}) {
  const clock = virtualClock(t);
  const outbox = new MemoryOutbox();
  for (const run of runs) outbox.add(run);
  const seen = { requests: [], accepted: [], refused: [], errors: [] };
  const fetch = async (_, init) => {
    const batch = JSON.parse(init.body);
    seen.requests.push({ at: clock.now, scores: batch.map((run) => run.score), bytes: Buffer.byteLength(init.body) });
    return answer(batch, seen.requests.length, init) ?? json(batch.map(accept));
  };
  const sender = new RunSender(new FairplayClient("http://127.0.0.1", { token, fetch }), {
    outbox,
    onAccepted: (run) => seen.accepted.push(run.score),
    onRefused: (run, error) => seen.refused.push([run.score, error.code]),
    onError: (error) => seen.errors.push(error),
    ...callbacks,
  });
  t.after(() => sender.close());
  return Object.assign(seen, { sender, outbox, clock, drain: () => clock.run(sender.flush()) });
}

test("batches stay within the daemon's limits on count and bytes", async (t) => {
  const runs = range(2500).map((i) => bare(i, i < 24 ? { taps: "é".repeat(450_000) } : {}));
  const seen = setUp(t, runs, () => {});
  await seen.drain();
  assert.deepEqual(seen.accepted, range(2500));
  assert.equal(Math.max(...seen.requests.map(({ scores }) => scores.length)), 1000);
  assert.ok(seen.requests.every(({ bytes }) => bytes < 16 * 2 ** 20));
});

test("no failure of a whole request loses or refuses a run", async (t) => {
  const failures = [
    () => Promise.reject(new TypeError("fetch failed")),
    () => new Response("<html>"),
    () => json([]),
    () => json([null]),
    ...[400, 403, 404, 413, 502].map((status) => () => new Response("a proxy's page", { status })),
    () => json({ code: "unauthorized" }, 401),
    () => json({ code: "store_unavailable" }, 503),
  ];
  const seen = setUp(t, [bare(1)], (_, n) => failures[n - 1]?.());
  await seen.drain();
  assert.deepEqual([seen.accepted, seen.refused, seen.errors.length], [[1], [], failures.length]);
});

test("delays grow to a cap, and new runs do not cut them short", async (t) => {
  const seen = setUp(t, [bare(0)], (_, n) => (n <= 12 ? json({}, 503) : undefined), {
    onError: () => void seen.sender.submit(bare(seen.requests.length)),
  });
  await seen.drain();
  const gaps = range(12).map((i) => seen.requests[i + 1].at - seen.requests[i].at);
  assert.ok(gaps[0] <= 300 && gaps[11] >= 15_000 && Math.max(...gaps) <= 30_100, String(gaps));
  assert.deepEqual(seen.accepted, range(13));
});

test("Retry-After is obeyed", async (t) => {
  const seen = setUp(t, [bare(1)], (_, n) => (n === 1 ? json({ code: "overloaded" }, 503, { "retry-after": "45" }) : undefined));
  await seen.drain();
  assert.ok(seen.requests[1].at >= 45_000);
});

test("runs wait out a wrong token until it is put right", async (t) => {
  let token = "old";
  const answer = (_, n, { headers }) => (headers.authorization === "Bearer new" ? undefined : json({ code: "unauthorized" }, 401));
  const seen = setUp(t, [bare(1)], answer, { token: () => token, onError: (error) => (token = error.status === 401 && "new\n") });
  await seen.drain();
  assert.deepEqual([seen.accepted, seen.requests.length], [[1], 2]);
});

test("a postponed run holds up its own player's later runs, and nobody else's", async (t) => {
  const runs = [bare(1, { player: "a" }), bare(2, { player: "a" }), bare(3, { player: "b" }), bare(4, { player: "b" }), bare(5)];
  const first = { 1: { status: 429, code: "rate_limited", retry_after: 20 }, 5: { status: 409, code: "day_frozen" } };
  const seen = setUp(t, runs, (batch, n) => (n === 1 ? json(batch.map((run) => first[run.score] ?? accept(run))) : undefined));
  await seen.drain();
  assert.deepEqual([seen.accepted, seen.refused], [[3, 4, 1, 2], [[5, "day_frozen"]]]);
  assert.ok(seen.requests.findLast(({ scores }) => scores.includes(1)).at >= 20_000);
});

test("a run that spoils its whole request is singled out", async (t) => {
  const answer = (batch) => (batch.some((run) => run.score === 37) ? json({ code: "malformed" }, 400) : undefined);
  const seen = setUp(t, range(100).map((i) => bare(i)), answer);
  await seen.drain();
  assert.deepEqual([seen.accepted, seen.refused], [range(100).toSpliced(37, 1), [[37, "malformed"]]]);
});

test("batches shrink to fit a proxy's limit", async (t) => {
  const seen = setUp(t, range(100).map((i) => bare(i)), (batch) => (batch.length > 9 ? new Response("", { status: 413 }) : undefined));
  await seen.drain();
  assert.deepEqual(seen.accepted, range(100));
});

test("a run stays until its callback has succeeded", async (t) => {
  let calls = 0;
  const onRefused = async () => assert.ok(++calls > 2, "the game's database is away");
  const seen = setUp(t, [bare(1)], () => json([{ status: 422, code: "invalid" }]), { onRefused });
  await seen.drain();
  assert.deepEqual([calls, seen.errors.length], [3, 2]);
});

test("closing keeps what has no answer", async (t) => {
  const seen = setUp(t, [], () => json({}, 503));
  await seen.drain();
  await seen.sender.submit(bare(1));
  const flushed = assert.rejects(seen.sender.flush(), /closed/);
  await seen.sender.close();
  await flushed;
  await assert.rejects(seen.sender.submit(bare(2)), /closed/);
  assert.deepEqual([...seen.outbox.entries()].map(({ run }) => run), [bare(1)]);
});

test("a sender cannot be made without somewhere to report refusals", () => {
  assert.throws(() => new RunSender(new FairplayClient("http://127.0.0.1"), { outbox: new MemoryOutbox() }), /onRefused/);
});
