import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { FairplayClient, MemoryJournal, MemoryOutbox, RunSender } from "../src/index.js";
import { json, virtualClock } from "./fixtures.js";

const clientOf = (fetch, options) => new FairplayClient("http://127.0.0.1/prefix", { fetch, ...options });

test("waitForToday outlasts an absent daemon, a proxy's page and a pending day", async (t) => {
  const clock = virtualClock(t);
  const replies = [
    () => Promise.reject(new TypeError("fetch failed", { cause: new Error("ECONNREFUSED") })),
    () => new Response("<html>"),
    () => json({ day: "2026-10-24", status: "pending" }, 200, { "retry-after": "10" }),
    () => json({ day: "2026-10-24", status: "open", seed: 0 }),
  ];
  const asked = [];
  const errors = [];
  const client = clientOf(async (url) => replies[asked.push({ url: String(url), at: clock.now }) - 1]());
  const today = await clock.run(client.waitForToday({ onError: (error) => errors.push(error.message) }));
  assert.equal(today.seed, 0);
  assert.equal(asked[0].url, "http://127.0.0.1/prefix/v1/days/today");
  assert.ok(asked[3].at - asked[2].at >= 10_000);
  assert.match(errors.join("\n"), /ECONNREFUSED\n.*did not answer with JSON$/);
});

test("waitForToday ends on an abort, and on a wrong address", async () => {
  const stop = new AbortController();
  const waiting = clientOf(async () => json({}, 503)).waitForToday({ signal: stop.signal, onError: () => stop.abort() });
  await assert.rejects(waiting, { name: "AbortError" });
  await assert.rejects(clientOf(async () => json({}, 404)).waitForToday(), { status: 404, transient: false });
});

test("a request that hangs times out", async (t) => {
  const hang = (_, { signal }) => new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  const clock = virtualClock(t);
  for (const timeoutMs of [500, "500"]) await assert.rejects(clock.run(clientOf(hang, { timeoutMs }).day()), { message: /timed out after 500 ms/, transient: true });
});

test("an abort also ends the wait for a token", async () => {
  const stop = new AbortController();
  const posting = clientOf(assert.fail, { token: () => new Promise(() => {}) }).postRuns([], { signal: stop.signal });
  stop.abort();
  await assert.rejects(posting, { name: "AbortError" });
});

test("a proof that is not ready is an error, although its status is 202", async () => {
  const client = clientOf(async () => json({ code: "not_ready", detail: "not frozen" }, 202, { "retry-after": "7" }));
  await assert.rejects(client.proof("ab".repeat(32)), { code: "not_ready", retryAfter: 7, transient: true });
});

test("no secret reaches an error or a read, and no argument changes the route", async () => {
  const sent = [];
  const client = clientOf(async (_, init) => json({ sent: sent.push(init.headers) }), { token: "hunter2\nhunter3" });
  await assert.rejects(client.postRuns([]), (error) => /token/.test(error.message) && !inspect(error).includes("hunter"));
  assert.throws(() => new FairplayClient("http://me:hunter2@127.0.0.1"), (error) => !inspect(error).includes("hunter"));
  await assert.rejects(client.day("../../metrics"), /day must be/);
  await assert.rejects(client.run("../x"), /fingerprint must be/);
  await client.day();
  assert.deepEqual(sent, [undefined]);
});

const HASH = "ab".repeat(32);
const collect = async (items) => {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
};
const streamed = (type, ...parts) => new Response(ReadableStream.from(parts.map((part) => Buffer.from(part, "latin1"))), { headers: { "content-type": type } });

test("every method ends with its signal's reason, while its request hangs", async () => {
  const receipt = { day: "2026-10-24", fingerprint: HASH, score: 1, received_at: 1 };
  const before = { day: ["today"], postRuns: [[]], receipt: [HASH, "p"], resultProof: [receipt], commit: [HASH, {}], reveal: [HASH], resend: [undefined] };
  for (const name of ["run", "proof", "commitment", "engine"]) before[name] = [HASH];
  for (const name of ["headers", "runs", "results", "allResults", "downloadBundle", "downloadResults", "downloadCommitments"]) before[name] = [receipt.day];
  const journal = new MemoryJournal();
  journal.add("2020-01-01", [{ run: { day: "2020-01-01" }, receipt: { ...receipt, day: "2020-01-01" } }]);

  for (const name of Object.getOwnPropertyNames(FairplayClient.prototype).filter((name) => name !== "constructor")) {
    const stop = new AbortController();
    const hang = (_, { signal }) =>
      new Promise((_, reject) => {
        signal.addEventListener("abort", () => reject(signal.reason));
        stop.abort(new Error(name));
      });
    const call = clientOf(hang, { token: "t", journal })[name](...(before[name] ?? []), { signal: stop.signal });
    await assert.rejects(call.next ? call.next() : call, (error) => error === stop.signal.reason, name);
  }
});

test("a download is whole however its bytes are split, and one that is cut or is a page fails", async () => {
  const download = (...reply) => collect(clientOf(async () => streamed(...reply)).downloadResults("2026-10-24"));
  assert.deepEqual(await download("application/x-ndjson", '{"player":"\xc3', '\xa9"}\n{"pl', 'ace":2}', "\n"), [{ player: "é" }, { place: 2 }]);
  assert.deepEqual(await download("application/x-ndjson"), []);
  await assert.rejects(download("application/x-ndjson", '{"place":1}\n{"place":2}'), { message: /was cut/, transient: true });
  await assert.rejects(download("application/x-ndjson", "nonsense\n"), /is not JSON/);
  await assert.rejects(download("text/html"), /did not answer with application\/x-ndjson/);
});

test("events go on after an outage, skip what they do not know, and end their request with the loop", async (t) => {
  const clock = virtualClock(t);
  const replies = [
    () => streamed("text/event-stream", ':\n\nevent: other\ndata: 1\n\nevent: day\ndata: {"status":"pending"}\n\n'),
    () => json({ code: "overloaded" }, 503),
    () => streamed("text/event-stream", 'event: day\r\ndata: {"status":"open"}\r\n\r\n'),
  ];
  const [signals, errors] = [[], []];
  const events = clientOf(async (_, { signal }) => replies[signals.push(signal) - 1]()).events({ onError: ({ code }) => errors.push(code) });
  for (const status of ["pending", "open"]) assert.equal((await clock.run(events.next())).value.status, status);
  await events.return();
  assert.deepEqual([errors, signals.map(({ aborted }) => aborted)], [["overloaded"], [true, true, true]]);
  await assert.rejects(clientOf(async () => json({}, 404)).events().next(), { status: 404 });
});

test("an engine's file must have the hash that was asked for", async () => {
  await assert.rejects(clientOf(async () => new Response("another")).engine(HASH), /did not answer with the engine/);
});

test("an aborted flush leaves the sender sending", async () => {
  let answer;
  const reply = new Promise((resolve) => (answer = resolve));
  const accepted = [];
  const sender = new RunSender(clientOf(() => reply, { token: "t" }), { outbox: new MemoryOutbox(), onRefused: assert.fail, onAccepted: (_, { isNew }) => accepted.push(isNew) });
  await sender.submit({ day: "2026-10-24" });
  const stop = new AbortController();
  const flushing = sender.flush({ signal: stop.signal });
  stop.abort();
  await assert.rejects(flushing, { name: "AbortError" });
  answer(json([{ status: 201, receipt: {} }]));
  await sender.flush();
  await sender.close();
  assert.deepEqual(accepted, [true]);
});
