import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { FairplayClient, commitmentDigest, treeRoot } from "fairplay-client";
import { startDevnet } from "fairplay-devnet";
import { play } from "../../examples/sudoku/bot.js";
import { BINARY, inRepo } from "./world.js";

async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

test("the client has a method for every route that the daemon describes", async (t) => {
  const devnet = await startDevnet({ program: BINARY, port: 0, day: "2026-10-24", config: inRepo("examples/sudoku/fairplay.toml") });
  t.after(devnet.close);
  const asked = [];
  const spy = (url, init) => {
    asked.push(`${init.method ?? "GET"} ${url.pathname}`);
    return fetch(url, init);
  };
  const client = new FairplayClient(devnet.url, { token: devnet.token, fetch: spy });

  const events = client.events();
  t.after(() => events.return());
  const today = await client.day();
  const { day } = today;
  assert.deepEqual((await events.next()).value, today);
  assert.deepEqual([await client.health(), await client.ready(), (await client.site()).contract], [undefined, undefined, devnet.contract]);
  assert.equal((await client.legacyAnchor()).seed, today.map_number);
  assert.deepEqual(Buffer.from(await client.engine(today.game.engine)), await readFile(inRepo("examples/sudoku/engine.js")));

  const runs = [5, 9].map((pace) => ({ ...play(today, { pace }), player: `p-${pace}` }));
  const [first] = await client.postRuns(runs.slice(0, 1));
  const [again, second] = await client.postRuns(runs);
  assert.deepEqual([first.isNew, again, second.isNew], [true, { ...first, isNew: false }, true]);
  const secret = "ab".repeat(16);
  const digest = commitmentDigest(secret);
  assert.deepEqual([(await client.commit(digest)).isNew, (await client.commit(digest)).isNew], [true, false]);
  await client.reveal(secret);
  await assert.rejects(collect(client.downloadBundle(day)), { code: "not_ready" });
  await assert.rejects(client.legacySeal(), { status: 404 });

  const sealed = await devnet.endDay();
  for (let event; event?.status !== "sealed"; ) event = (await events.next()).value;
  const newest = await client.days({ limit: 1 });
  assert.deepEqual([newest.days[0].day, (await client.days({ before: newest.next })).days.map((each) => each.day)], ["2026-10-25", [day]]);
  assert.deepEqual([(await client.day(day)).root, (await client.legacySeal()).root], [sealed.root, sealed.root]);
  const best = await client.runs(day, { limit: 1 });
  assert.deepEqual([...best.runs, ...(await client.runs(day, { after: best.next })).runs], [await client.run(first.fingerprint), await client.run(second.fingerprint)]);

  const [head, ...lines] = await collect(client.downloadBundle(day));
  assert.deepEqual([head.evidence, treeRoot(lines.map(({ fingerprint }) => fingerprint))], [await client.headers(day), (await client.proof(first.fingerprint)).root]);
  assert.deepEqual(await collect(client.downloadResults(day)), (await client.results(day)).results);
  assert.deepEqual(await collect(client.downloadCommitments(day)), [await client.commitment(digest)]);
  assert.deepEqual([(await client.receipt(second.fingerprint, "p-9")).place, (await client.resultProof(second.receipt)).place], [2, 2]);
  assert.match(await client.metrics(), /^fairplay_leader 1$/m);

  const { paths } = await client.openapi();
  const described = Object.entries(paths).flatMap(([path, methods]) => Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`));
  const wasAsked = (route) => asked.some((request) => new RegExp(`^${route.replace(/\{\w+\}/, "[0-9a-f-]+")}$`).test(request));
  assert.deepEqual([described.length > 20, described.filter((route) => !wasAsked(route))], [true, []]);
});
