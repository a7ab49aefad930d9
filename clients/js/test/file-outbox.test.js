import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { openFileOutbox } from "../src/file-outbox.js";
import { newFolder } from "./fixtures.js";

const scores = (outbox) => [...outbox.entries()].map(({ run }) => run.score);

test("runs keep their order through concurrent adds and reopening", async (t) => {
  const folder = await newFolder(t);
  const first = await openFileOutbox(folder);
  const all = [...Array(30).keys()];
  await Promise.all(all.map((score) => first.add({ score, taps: "x".repeat(score % 2 ? 1 : 200_000) })));
  assert.deepEqual(scores(first), all);
  await first.remove([...first.entries()].slice(0, 10).map(({ id }) => id));
  await (await openFileOutbox(folder)).add({ score: 30 });
  assert.deepEqual(scores(await openFileOutbox(folder)), [...all.slice(10), 30]);
});

test("every run that was acknowledged survives a kill", async (t) => {
  const folder = await newFolder(t);
  const script = `
    const { openFileOutbox } = await import(process.argv[1]);
    const outbox = await openFileOutbox(process.argv[2]);
    for (let score = 0; ; score++) { await outbox.add({ score }); console.log(score); }`;
  const module = new URL("../src/file-outbox.js", import.meta.url).href;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script, module, folder]);
  const acknowledged = [];
  for await (const line of createInterface(child.stdout)) if (acknowledged.push(Number(line)) === 25) child.kill("SIGKILL");
  assert.ok(acknowledged.length >= 25);
  assert.deepEqual(scores(await openFileOutbox(folder)).slice(0, acknowledged.length), acknowledged);
});

test("a torn write is cleared away, a stranger's file is left, and a damaged run is named", async (t) => {
  const folder = await newFolder(t);
  await openFileOutbox(folder);
  const name = `0000000000000001-${randomUUID()}.json`;
  await writeFile(join(folder, `${name}.part`), '{"sco');
  await writeFile(join(folder, "notes.part"), "mine");
  assert.deepEqual(scores(await openFileOutbox(folder)), []);
  assert.deepEqual(await readdir(folder), ["notes.part"]);
  await writeFile(join(folder, name), '{"sco');
  await assert.rejects(openFileOutbox(folder), new RegExp(name));
});

test("a write that fails is reported and not listed", async (t) => {
  const folder = await newFolder(t);
  const outbox = await openFileOutbox(folder);
  await rm(folder, { recursive: true });
  await assert.rejects(outbox.add({ score: 1 }), { code: "ENOENT" });
  assert.deepEqual(scores(outbox), []);
});

test("a long outbox opens whole and in order, and a file that has gone can still be removed", async (t) => {
  const folder = await newFolder(t);
  await openFileOutbox(folder);
  const all = [...Array(250).keys()];
  await Promise.all(all.map((score) => writeFile(join(folder, `${String(score * 3).padStart(16, "0")}-${randomUUID()}.json`), JSON.stringify({ score }))));
  const outbox = await openFileOutbox(folder);
  assert.deepEqual(scores(outbox), all);
  const ids = [...outbox.entries()].map(({ id }) => id);
  await rm(join(folder, ids[0]));
  await outbox.remove(ids);
  assert.deepEqual([scores(outbox), await readdir(folder)], [[], []]);
});
