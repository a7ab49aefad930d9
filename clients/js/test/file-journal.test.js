import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { appendFile, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { openFileJournal } from "../src/file-journal.js";
import { collect, newFolder } from "./fixtures.js";

const DAY = "2026-10-24";
const entry = (score, taps = "") => ({ run: { score, taps }, receipt: { day: DAY } });
const scores = async (journal) => (await collect(journal.entries(DAY))).map(({ run }) => run.score);

test("entries keep their order and their text through concurrent adds and reopening", async (t) => {
  const folder = await newFolder(t);
  const journal = await openFileJournal(folder);
  const all = Array.from({ length: 12 }, (_, i) => entry(i, "🎲\u2028é".repeat(i % 2 ? 1 : 70_000)));
  await Promise.all(all.map((each) => journal.add(DAY, [each])));
  assert.deepEqual(await collect((await openFileJournal(folder)).entries(DAY)), all);
});

test("days are listed and removed one by one, and a stranger's file is left", async (t) => {
  const folder = await newFolder(t);
  const journal = await openFileJournal(folder);
  await writeFile(join(folder, "notes.jsonl"), "mine");
  for (const day of [DAY, "2026-10-25"]) await journal.add(day, [entry(1)]);
  await journal.remove(DAY);
  assert.deepEqual([await journal.days(), await scores(journal)], [["2026-10-25"], []]);
  await assert.rejects(journal.remove("notes"), /day must be/);
  await assert.rejects(journal.add("../x", []), /day must be/);
  assert.equal(await readFile(join(folder, "notes.jsonl"), "utf8"), "mine");
});

test("a last line that is torn anywhere is not read, and does not spoil the next", async (t) => {
  const folder = await newFolder(t);
  const journal = await openFileJournal(folder);
  const line = Buffer.from(JSON.stringify(entry(9, "é".repeat(5000))));
  for (const before of [[], [1]]) {
    for (const length of [1, 28, 4095, 4096, 4097, line.length]) {
      await writeFile(join(folder, `${DAY}.jsonl`), before.map((score) => `${JSON.stringify(entry(score))}\n`).join(""));
      await appendFile(join(folder, `${DAY}.jsonl`), line.subarray(0, length));
      assert.deepEqual(await scores(journal), before);
      await journal.add(DAY, [entry(2)]);
      assert.deepEqual(await scores(journal), [...before, 2]);
    }
  }
});

test("a damaged line is named, after the lines before it were streamed", async (t) => {
  const folder = await newFolder(t);
  const journal = await openFileJournal(folder);
  await journal.add(DAY, [entry(1)]);
  await appendFile(join(folder, `${DAY}.jsonl`), "{}\n");
  const reading = journal.entries(DAY);
  assert.deepEqual((await reading.next()).value, entry(1));
  await assert.rejects(reading.next(), /line 2 of .*2026-10-24\.jsonl/);
});

test("a reader ends although entries keep arriving, and may stop early", async (t) => {
  const journal = await openFileJournal(await newFolder(t));
  await journal.add(DAY, [1, 2, 3].map((score) => entry(score, "x".repeat(100_000))));
  for await (const { run } of journal.entries(DAY)) await journal.add(DAY, [entry(run.score + 3)]);
  for await (const { run } of journal.entries(DAY)) if (run.score === 1) break;
  assert.deepEqual(await scores(journal), [1, 2, 3, 4, 5, 6]);
});

test("a write that fails is reported, and the next one is tried", async (t) => {
  const folder = await newFolder(t);
  const journal = await openFileJournal(folder);
  await rm(folder, { recursive: true });
  await assert.rejects(journal.add(DAY, [entry(1)]), { code: "ENOENT" });
  await mkdir(folder);
  await journal.add(DAY, [entry(2)]);
  assert.deepEqual(await scores(journal), [2]);
});

test("every entry that was acknowledged survives a kill", async (t) => {
  const folder = await newFolder(t);
  const script = `
    const { openFileJournal } = await import(process.argv[1]);
    const journal = await openFileJournal(process.argv[2]);
    for (let score = 0; ; score++) { await journal.add("${DAY}", [{ run: { score }, receipt: { day: "${DAY}" } }]); console.log(score); }`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script, new URL("../src/file-journal.js", import.meta.url).href, folder]);
  const acknowledged = [];
  for await (const line of createInterface(child.stdout)) if (acknowledged.push(Number(line)) === 25) child.kill("SIGKILL");
  assert.ok(acknowledged.length >= 25);
  assert.deepEqual((await scores(await openFileJournal(folder))).slice(0, acknowledged.length), acknowledged);
});
