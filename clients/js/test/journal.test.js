import assert from "node:assert/strict";
import { test } from "node:test";
import { FairplayClient, MemoryJournal, MemoryOutbox, RunSender, commitmentDigest } from "../src/index.js";
import { json, noise, sha256Hex, virtualClock } from "./fixtures.js";

const [DAY, NEXT_DAY] = ["2026-10-24", "2026-10-25"];
const bare = (score, rest) => ({ day: DAY, fingerprint: sha256Hex(String(score)), score, ...rest });
const secretOf = (seed) => noise(seed, 16).toString("hex");
const problem = (status, code) => json({ status, code }, status);
const NOTHING = { runs: 0, commitments: 0, reveals: 0, refused: 0, refusals: [] };
const codes = ({ refusals }) => refusals.map(({ error }) => error.code);

/** A stand-in for the daemon. Whatever `interfere(path, body)` returns is the answer instead. */
class Daemon {
  today = DAY;
  now = 0;
  runs = new Map();
  duels = new Map();
  requests = [];
  interfere = () => undefined;

  constructor(journal = new MemoryJournal()) {
    this.journal = journal;
    this.client = new FairplayClient("http://127.0.0.1", { token: "t", journal, fetch: this.#fetch });
  }

  #fetch = async ({ pathname }, init) => {
    const body = init.body && JSON.parse(init.body);
    this.requests.push({ path: pathname, body, bytes: Buffer.byteLength(init.body ?? "") });
    return this.interfere(pathname, body) ?? this.#answer(pathname, body);
  };

  #answer(path, body) {
    if (path === "/v1/runs") return json(body.map((run) => this.#take(run)));
    if (path === "/v1/commitments") {
      const { receipt = { ...body, day: this.today, deadline: 1e6, received_at: ++this.now } } = body;
      if (!this.duels.has(body.digest)) this.duels.set(body.digest, { receipt });
      return json(this.duels.get(body.digest));
    }
    const duel = this.duels.get(path.split("/")[3]);
    if (!duel) return problem(404, "not_found");
    const { height, group, group_size } = duel.receipt;
    const members = [...this.duels.values()].filter(({ receipt }) => receipt.group === group);
    if (body && ((height && !duel.block_hash) || members.length < group_size)) return problem(409, "too_early");
    return json(Object.assign(duel, body));
  }

  #take({ day, fingerprint, score, receipt = { day, fingerprint, score, received_at: ++this.now } }) {
    if (score < 0) return { status: 422, code: "invalid" };
    if (!this.runs.has(fingerprint)) this.runs.set(fingerprint, receipt);
    return { day, fingerprint, receipt: this.runs.get(fingerprint) };
  }

  /** Forgets everything, and gives what it had. */
  lose() {
    const had = { runs: this.runs, duels: this.duels };
    Object.assign(this, { runs: new Map(), duels: new Map(), requests: [] });
    return had;
  }

  /** Confirms the block that a commitment names. */
  fetchBlock(secret) {
    this.duels.get(commitmentDigest(secret)).block_hash = "00".repeat(32);
  }
}

test("what is accepted is kept under its day as it was sent, and what is refused is not", async () => {
  const { client, journal } = new Daemon();
  const runs = [bare(1), bare(-1), bare(2, { day: NEXT_DAY })];
  const posting = client.postRuns(runs);
  runs[0].score = 99;
  const replies = await posting;
  const { receipt } = await client.commit(commitmentDigest(secretOf(1)));
  await client.reveal(noise(1, 16));
  assert.deepEqual(journal.entries(DAY), [{ run: bare(1), receipt: replies[0].receipt }, { receipt }, { receipt, secret: secretOf(1) }]);
  assert.deepEqual(journal.entries(NEXT_DAY), [{ run: runs[2], receipt: replies[2].receipt }]);
});

test("a run stays in the outbox until the journal has it", async (t) => {
  const { client, journal } = new Daemon();
  const add = t.mock.method(journal, "add", () => Promise.reject(new Error("disk full")));
  await assert.rejects(client.commit(commitmentDigest(secretOf(1))), { message: /journal: disk full/, transient: true });

  const outbox = new MemoryOutbox();
  const seen = [];
  const onError = () => seen.push([...outbox.entries()].length) === 3 && add.mock.restore();
  const clock = virtualClock(t);
  const sender = new RunSender(client, { outbox, onError, onAccepted: () => seen.push("accepted"), onRefused: assert.fail });
  t.after(() => sender.close());
  await sender.submit(bare(1));
  await clock.run(sender.flush());
  assert.deepEqual([seen, journal.entries(DAY).length], [[1, 1, 1, "accepted"], 1]);
});

test("resend brings back every receipt and reveal, oldest day first, and keeps nothing twice", async () => {
  const daemon = new Daemon();
  const { client, journal } = daemon;
  await client.postRuns([bare(1, { day: NEXT_DAY }), bare(2)]);
  // This group fills across midnight, so its first reveal needs the second day's commitment.
  for (const day of [DAY, NEXT_DAY]) {
    daemon.today = day;
    await client.commit(commitmentDigest(secretOf(day)), { group: "match", group_size: 2 });
  }
  for (const day of [DAY, DAY, NEXT_DAY]) await client.reveal(secretOf(day));
  const kept = [DAY, NEXT_DAY].map((day) => journal.entries(day));

  const had = daemon.lose();
  assert.deepEqual(await client.resend(), { ...NOTHING, runs: 2, commitments: 2, reveals: 2 });
  assert.deepEqual([...daemon.runs.values()].map(({ day }) => day), [DAY, NEXT_DAY]);
  assert.deepEqual(daemon.lose(), had);
  assert.deepEqual([DAY, NEXT_DAY].map((day) => journal.entries(day)), kept);

  const oneDay = await client.resend(DAY);
  assert.deepEqual([oneDay.runs, oneDay.commitments, oneDay.reveals, codes(oneDay)], [1, 1, 0, ["too_early"]]);
  assert.deepEqual(await client.resend("2020-01-01"), NOTHING);
});

test("batches are bounded in count and bytes, and shrink to fit a proxy", async () => {
  const daemon = new Daemon();
  await daemon.client.postRuns(Array.from({ length: 2100 }, (_, i) => bare(i, i < 8 ? { taps: "é".repeat(450_000) } : {})));
  const { runs } = daemon.lose();
  assert.equal((await daemon.client.resend()).runs, 2100);
  assert.equal(Math.max(...daemon.requests.map(({ body }) => body.length)), 1000);
  assert.ok(daemon.requests.every(({ bytes }) => bytes <= 4 * 2 ** 20 + 1));

  daemon.lose();
  daemon.interfere = (_, body) => (body.length > 300 ? new Response("a proxy's page", { status: 413 }) : undefined);
  assert.equal((await daemon.client.resend()).runs, 2100);
  assert.deepEqual(daemon.runs, runs);
});

test("an absent daemon, a pending day and a missing block are waited out", async (t) => {
  const daemon = new Daemon();
  const secret = secretOf(1);
  await daemon.client.postRuns([bare(1)]);
  await daemon.client.commit(commitmentDigest(secret), { height: 9 });
  daemon.fetchBlock(secret);
  await daemon.client.reveal(secret);
  const had = daemon.lose();

  const failures = {
    "/v1/commitments": [() => Promise.reject(new TypeError("fetch failed")), () => problem(503, "day_pending")],
    "/v1/runs": [() => problem(503, "overloaded"), () => json([{ status: 503, code: "day_pending", retry_after: 60 }])],
  };
  daemon.interfere = (path) => failures[path]?.shift()?.();
  const waited = [];
  const onError = ({ code }) => waited.push(code) === 6 && daemon.fetchBlock(secret);
  const clock = virtualClock(t);
  assert.deepEqual(await clock.run(daemon.client.resend(DAY, { onError })), { ...NOTHING, runs: 1, commitments: 1, reveals: 1 });
  assert.deepEqual(waited, [undefined, "day_pending", "overloaded", "day_pending", "too_early", "too_early"]);
  assert.ok(clock.now >= 60_000);
  assert.deepEqual(daemon.lose(), had);
});

test("a refusal, or a newer receipt in the place of the first, is reported while the rest goes on", async () => {
  const daemon = new Daemon();
  const replies = await daemon.client.postRuns([1, 2, 3, 4].map((score) => bare(score)));
  const duel = await daemon.client.commit(commitmentDigest(secretOf(1)));
  daemon.lose();
  daemon.runs.set(bare(3).fingerprint, { ...replies[2].receipt, received_at: 999 });
  daemon.interfere = (_, body) => (body.digest ? problem(409, "day_frozen") : body.some(({ score }) => score === 2) ? problem(400, "malformed") : undefined);
  const resent = await daemon.client.resend();
  assert.deepEqual([resent.runs, resent.refused, codes(resent)], [2, 3, ["day_frozen", "malformed", "conflict"]]);
  assert.deepEqual(resent.refusals.map(({ receipt }) => receipt), [duel.receipt, replies[1].receipt, replies[2].receipt]);
});

test("every refusal is counted, and the first thousand are listed", async () => {
  const daemon = new Daemon();
  await daemon.client.postRuns(Array.from({ length: 1001 }, (_, i) => bare(i)));
  daemon.interfere = (_, body) => json(body.map(() => ({ status: 422, code: "invalid" })));
  const { runs, refused, refusals } = await daemon.client.resend();
  assert.deepEqual([runs, refused, refusals.length], [0, 1001, 1000]);
});

test("resend ends on an abort, a wrong token or a proxy's refusal", async () => {
  for (const fill of [(client) => client.postRuns([bare(1)]), (client) => client.commit(commitmentDigest(secretOf(1)))]) {
    const daemon = new Daemon();
    await fill(daemon.client);
    daemon.interfere = () => problem(401, "unauthorized");
    await assert.rejects(daemon.client.resend(), { code: "unauthorized" });
    daemon.interfere = () => new Response("a proxy's page", { status: 413 });
    await assert.rejects(daemon.client.resend(), { status: 413 });
    daemon.interfere = () => problem(503, "day_pending");
    const stop = new AbortController();
    await assert.rejects(daemon.client.resend(DAY, { signal: stop.signal, onError: () => stop.abort() }), { name: "AbortError" });
  }
});

test("prune forgets only the days that are old, settled and not held", async (t) => {
  t.mock.method(Date, "now", () => Date.parse("2026-10-24T12:00:00Z"));
  const records = {
    "2026-10-17": { status: "final" },
    "2026-10-16": { status: "final" },
    "2026-10-15": { status: "sealed" },
    "2026-10-14": { status: "empty" },
    "2026-10-13": { status: "empty", hold: "restored" },
    "2026-10-12": { status: "final", hold: "damaged" },
    "2026-10-11": undefined,
  };
  const daemon = new Daemon();
  await daemon.client.postRuns(Object.keys(records).map((day, i) => bare(i, { day })));
  daemon.interfere = (path) => (records[path.slice(-10)] ? json(records[path.slice(-10)]) : problem(404, "not_found"));
  assert.deepEqual(await daemon.client.prune(), ["2026-10-14", "2026-10-16"]);
  assert.deepEqual(await daemon.client.prune({ keepDays: 0 }), ["2026-10-17"]);
  assert.deepEqual(daemon.journal.days(), ["2026-10-15", "2026-10-13", "2026-10-12", "2026-10-11"]);
});

test("a missing journal, one that was not awaited, and a bad argument are named", async () => {
  const plain = new FairplayClient("http://127.0.0.1", { fetch: assert.fail });
  await assert.rejects(plain.resend(), /resend needs .* a journal/);
  await assert.rejects(plain.prune(), /prune needs .* a journal/);
  assert.throws(() => new Daemon(Promise.resolve(new MemoryJournal())), /await openFileJournal/);
  await assert.rejects(new Daemon().client.resend("today"), /day must be/);
  await assert.rejects(new Daemon().client.prune({ keepDays: -1 }), /keepDays must be/);
});
