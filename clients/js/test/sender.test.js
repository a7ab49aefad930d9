import assert from "node:assert/strict";
import { test } from "node:test";
import { FairplayClient, MemoryOutbox, RunSender } from "../src/index.js";
import { pause } from "../src/retry.js";
import { json, noise, sha256Hex, virtualClock } from "./fixtures.js";

const bare = (score, rest) => ({ day: "2026-10-24", fingerprint: sha256Hex(String(score)), score, ...rest });
const range = (count) => [...Array(count).keys()];
const accept = ({ day, fingerprint }) => ({ status: 201, day, fingerprint, receipt: { fingerprint } });

/** A sender over a filled outbox, whose daemon is `answer(runs, request number, request)`. */
function setUp(t, runs, answer, { token = "t", outbox = new MemoryOutbox(), ...callbacks } = {}) {
  const clock = virtualClock(t);
  let draws = 0;
  t.mock.method(Math, "random", () => noise(draws++, 1)[0] / 256);
  for (const run of runs) outbox.add(run);
  const seen = { requests: [], accepted: [], refused: [], errors: [], mostOut: 0 };
  let out = 0;
  const fetch = async (_, init) => {
    const batch = JSON.parse(init.body);
    seen.requests.push({ at: clock.now, scores: batch.map((run) => run.score), bytes: Buffer.byteLength(init.body) });
    seen.mostOut = Math.max(seen.mostOut, ++out);
    try {
      return (await answer(batch, seen.requests.length, init)) ?? json(batch.map(accept));
    } finally {
      out--;
    }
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

const UNAVAILABLE = { status: 503, code: "engine_unavailable", retry_after: 1 };
const byPlayers = (count, players) => range(count).map((i) => bare(i, { player: `p-${i % players}` }));
const sorted = (numbers) => numbers.toSorted((a, b) => a - b);
const timesOf = (seen, score) => seen.requests.filter(({ scores }) => scores.includes(score)).map(({ at }) => at);
const gapsOf = (times) => times.slice(1).map((at, i) => at - times[i]);

/** A daemon that replays an array's runs in turn, and stores each as it goes. A run with `hangs` times its engine out. */
function replaying(msPerRun = () => 0) {
  const stored = new Set();
  const tries = new Map();
  let isRetrying = false;
  let engine = Promise.resolve();
  async function replay(run) {
    if (run.hangs) {
      const earlier = tries.get(run.score) ?? 0;
      if (earlier === 3) return { status: 422, code: "replay_failed" };
      if (earlier && isRetrying) return UNAVAILABLE;
      if (earlier) isRetrying = true;
      await pause(5000);
      if (earlier) isRetrying = false;
      tries.set(run.score, earlier + 1);
      return UNAVAILABLE;
    }
    if (!stored.has(run.score) && msPerRun()) await (engine = engine.then(() => pause(msPerRun())));
    stored.add(run.score);
    return accept(run);
  }
  return async (batch, _, { signal }) => {
    const results = [];
    for (const run of batch) {
      results.push(await replay(run));
      signal.throwIfAborted();
    }
    return json(results);
  };
}

/** An outbox of a game's own, like a table with an open cursor, that counts the entries it lists. */
function ownOutbox() {
  const rows = new Map();
  let added = 0;
  let isListing = false;
  return {
    listed: 0,
    add: (run) => void rows.set(String(added++), run),
    async *entries() {
      isListing = true;
      try {
        for (const [id, run] of [...rows]) {
          this.listed++;
          yield { id, run };
        }
      } finally {
        isListing = false;
      }
    },
    async remove(ids) {
      assert.ok(!isListing, "the cursor is still open");
      for (const id of ids) rows.delete(id);
    },
  };
}

test("a run is looked at equally often whatever the backlog, even while more arrive", async (t) => {
  const looksPerRun = [];
  for (const count of [100, 2000]) {
    await t.test(`${count} runs`, async (t) => {
      let looks = 0;
      const watched = (run) => new Proxy(run, { get: (_, name) => (looks++, run[name]) });
      const onAccepted = ({ score }) => score < count && seen.sender.submit(bare(count + score, { player: `p-${score % 20}` }));
      const seen = setUp(t, byPlayers(count, 20).map(watched), () => {}, { onAccepted });
      await seen.drain();
      assert.deepEqual(seen.requests.flatMap(({ scores }) => scores), range(2 * count));
      looksPerRun.push(looks / count);
    });
  }
  assert.ok(looksPerRun[1] <= 1.1 * looksPerRun[0], String(looksPerRun));
});

test("a game's own outbox is not listed again for each batch or each new run", async (t) => {
  const outbox = ownOutbox();
  const onAccepted = ({ score }) => score < 2000 && seen.sender.submit(bare(2000 + score, { player: `p-${score % 20}` }));
  const seen = setUp(t, byPlayers(2000, 20), () => {}, { outbox, onAccepted });
  await seen.drain();
  assert.deepEqual([seen.requests.flatMap(({ scores }) => scores), seen.errors], [range(4000), []]);
  assert.ok(outbox.listed < 5 * 4000, String(outbox.listed));
});

test("a line too long for memory hides no other player, and is delivered whole", async (t) => {
  const taps = "x".repeat(2 ** 20);
  const runs = [...range(80).map((i) => bare(i, { player: "a", taps })), bare(80, { player: "b" }), bare(81, { player: "b" })];
  const limited = { status: 429, code: "rate_limited", retry_after: 20 };
  const answer = (batch, n) => json(batch.map((run) => (n === 1 && run.player === "a" ? limited : accept(run))));
  const seen = setUp(t, runs, answer, { outbox: ownOutbox() });
  await seen.drain();
  assert.deepEqual(seen.accepted, [80, 81, ...range(80)]);
});

for (const [kind, newOutbox] of [["our", () => new MemoryOutbox()], ["a game's", ownOutbox]]) {
  test(`a run that is taken out of ${kind} outbox by hand is not sent again`, async (t) => {
    const outbox = newOutbox();
    const answer = (batch) => json(batch.map((run) => (run.score ? accept(run) : UNAVAILABLE)));
    const seen = setUp(t, byPlayers(2, 1), answer, { outbox, onError: () => outbox.remove(["0"]) });
    await seen.drain();
    assert.deepEqual(seen.requests.map(({ scores }) => scores), [[0], [1]]);
  });

  test(`through every kind of failure, ${kind} outbox loses nothing and keeps each player's order`, async (t) => {
    const outbox = newOutbox();
    const remove = outbox.remove.bind(outbox);
    const removed = new Set();
    outbox.remove = async (ids) => {
      if (Math.random() < 0.1) throw new Error("the disk is away");
      await remove(ids);
      for (const id of ids) removed.add(Number(id));
    };
    const outOfTurn = [];
    const answer = async (batch) => {
      outOfTurn.push(...batch.filter(({ score }) => removed.has(score) || (score >= 7 && !removed.has(score - 7))));
      if (Math.random() < 0.3) await pause(Math.random() * 2000);
      const status = [400, 500, 503][Math.floor(Math.random() * 20)];
      if (status) return new Response("", { status });
      return json(batch.map((run) => [UNAVAILABLE, { status: 429, code: "rate_limited" }][Math.floor(Math.random() * 12)] ?? accept(run)));
    };
    const runs = byPlayers(300, 7);
    const seen = setUp(t, runs.splice(0, 100), answer, { outbox, onAccepted: () => runs.length && seen.sender.submit(runs.shift()) });
    await seen.drain();
    assert.deepEqual([sorted([...removed]), outOfTurn], [range(300), []]);
    assert.ok(seen.mostOut <= 5);
  });
}

test("a wrapper that decodes one of our outboxes is never read past", async (t) => {
  const inner = new MemoryOutbox();
  const outbox = {
    add: (run) => inner.add({ wrapped: run }),
    entries: () => Array.from(inner.entries(), ({ id, run }) => ({ id, run: run.wrapped })),
    remove: (ids) => inner.remove(ids),
  };
  const seen = setUp(t, byPlayers(3, 1), () => {}, { outbox });
  await seen.sender.submit(bare(3, { player: "p-0" }));
  await seen.drain();
  assert.deepEqual(seen.accepted, range(4));
});

test("a run's own delay grows to a cap, though the daemon always asks for a second", async (t) => {
  const seen = setUp(t, [bare(1)], (_, n) => (n <= 12 ? json([{ ...UNAVAILABLE, code: "overloaded" }]) : undefined));
  await seen.drain();
  const gaps = gapsOf(timesOf(seen, 1));
  assert.ok(gaps.every((gap) => gap >= 1000 && gap <= 30_100) && gaps.slice(7).every((gap) => gap >= 15_000), String(gaps));
  assert.ok(new Set(gaps.slice(7)).size > 1, "there is no jitter");
});

test("runs that hang the engine delay nobody after them, and are refused in the end", async (t) => {
  const waits = [];
  const onAccepted = ({ at }) => waits.push(seen.clock.now - at);
  const seen = setUp(t, [bare(1000, { hangs: true })], replaying(), { onAccepted });
  for (const i of range(80)) {
    await seen.clock.run(pause(500));
    await seen.sender.submit(i === 3 ? bare(1001, { hangs: true }) : bare(i, { player: `p-${i % 20}`, at: seen.clock.now }));
  }
  await seen.drain();
  assert.deepEqual([waits.length, Math.max(...waits)], [79, 0]);
  assert.deepEqual(seen.refused.toSorted(), [[1000, "replay_failed"], [1001, "replay_failed"]]);
  assert.ok(seen.requests.every(({ scores }) => scores.every((score) => score >= 1000 === scores[0] >= 1000)));
});

test("a rate-limited run does not wait behind the retry of one that hangs", async (t) => {
  const daemon = replaying();
  const limited = () => json([{ status: 429, code: "rate_limited", retry_after: 7 }]);
  const seen = setUp(t, [bare(1)], (batch, n, init) => (n === 1 ? limited() : daemon(batch, n, init)));
  await seen.clock.run(pause(50));
  await seen.sender.submit(bare(2, { hangs: true }));
  await seen.drain();
  assert.ok(timesOf(seen, 2)[1] < 7000 && timesOf(seen, 1)[1] < 7500);
});

test("a daemon that sits on every request gets only a few, and closing ends them", async (t) => {
  const seen = setUp(t, [], (_, n, { signal }) => pause(50_000, signal).then(() => signal.throwIfAborted()));
  for (const i of range(10)) await seen.clock.run(seen.sender.submit(bare(i)).then(() => pause(200)));
  await seen.sender.close();
  assert.deepEqual([seen.requests.length, seen.errors, [...seen.outbox.entries()].length], [3, [], 10]);
});

test("a run that fails every request it is in is set aside", async (t) => {
  const answer = (batch) => (seen.clock.now < 120_000 && batch.some(({ score }) => score === 0) ? new Response("", { status: 500 }) : undefined);
  const seen = setUp(t, range(8).map((i) => bare(i)), answer);
  await seen.clock.run(pause(100_000));
  await seen.sender.submit(bare(8));
  await seen.drain();
  assert.deepEqual([seen.accepted, timesOf(seen, 8)], [[...range(9).slice(1), 0], [100_000]]);
});

for (const [kind, fail] of Object.entries({
  "no reply": () => Promise.reject(new TypeError("fetch failed")),
  "a proxy's 500": () => new Response("", { status: 500 }),
  "a dead engine": (batch) => json(batch.map(() => UNAVAILABLE)),
})) {
  test(`an outage with ${kind} is backed off as a whole, not once for each run`, async (t) => {
    const seen = setUp(t, byPlayers(400, 200), (batch) => (seen.clock.now < 300_000 ? fail(batch) : undefined));
    await seen.drain();
    assert.ok(seen.requests.filter(({ at }) => at < 300_000).length < 40);
    assert.deepEqual(sorted(seen.accepted), range(400));
    assert.ok(seen.clock.now < 365_000);
  });
}

test("batches shrink for a slow engine, and grow again once it is quick", async (t) => {
  const isSlow = () => seen.clock.now < 600_000;
  const seen = setUp(t, range(20_000).map((i) => bare(i)), replaying(() => (isSlow() ? 100 : 0)));
  await seen.drain();
  assert.deepEqual(sorted(seen.accepted), range(20_000));
  const sizes = (from, to) => seen.requests.filter(({ at }) => at >= from && at < to).map(({ scores }) => scores.length);
  const settled = sizes(240_000, 600_000);
  assert.ok(Math.max(...settled) <= 300 && seen.errors.length < settled.length, `${settled} with ${seen.errors.length} time-outs`);
  assert.equal(Math.max(...sizes(600_000, Infinity)), 1000);
});
