import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { FairplayClient } from "../src/index.js";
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
  await assert.rejects(virtualClock(t).run(clientOf(hang, { timeoutMs: 500 }).day()), { message: /timed out after 500 ms/, transient: true });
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
