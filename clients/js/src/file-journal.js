import { open, readdir, rm, truncate } from "node:fs/promises";
import { join } from "node:path";
import { dayField } from "./fields.js";
import { makeFolder, syncFolder } from "./folder.js";

/** @import { FileHandle } from "node:fs/promises" */
/** @import { Journal, JournalEntry } from "./journal.js" */

const OWN_FILE = /^(\d{4}-\d\d-\d\d)\.jsonl$/;
const SCAN_BYTES = 4096;

/**
 * Opens a journal that survives a crash or a power cut: a folder with one JSON Lines file for each day.
 * Only one process may add to a folder. Others may read it meanwhile, as `resend` does.
 * @param {string} path Created if it is missing.
 * @returns {Promise<Journal>}
 */
export async function openFileJournal(path) {
  const folder = await makeFolder(path);
  /** @param {string} day */
  const fileOf = (day) => join(folder, `${dayField(day)}.jsonl`);
  /** @type {Set<string>} The days whose file is known to have its name on disk. */
  const named = new Set();

  /** @type {Promise<unknown>} */
  let earlier = Promise.resolve();
  /**
   * Changes take turns, since one that is under way would look like a torn line to the next.
   * @param {() => Promise<void>} change
   */
  function inTurn(change) {
    const done = earlier.then(change);
    earlier = done.catch(() => {});
    return done;
  }

  return {
    async add(day, entries) {
      const text = entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
      await inTurn(async () => {
        const known = named.delete(day);
        const wasEmpty = await appendDurably(fileOf(day), text);
        // A crash before this may lose a new file, whose entries nobody was promised. After it, they stay.
        if (wasEmpty || !known) await syncFolder(folder);
        named.add(day);
      });
    },
    entries: (day) => readEntries(fileOf(day)),
    days: async () => (await readdir(folder)).flatMap((name) => OWN_FILE.exec(name)?.[1] ?? []),
    // A crash after this may bring the file back, and the next prune removes it again.
    remove: (day) => inTurn(() => rm(fileOf(day), { force: true }).then(() => void named.delete(day))),
  };
}

/**
 * Says whether the file had no lines before.
 * @param {string} file
 * @param {string} lines
 */
async function appendDurably(file, lines) {
  const handle = await open(file, "a+");
  try {
    const { size, whole } = await measure(handle);
    // This goes by name, because Windows cannot shorten a file through a handle that appends.
    if (whole < size) await truncate(file, whole);
    await handle.appendFile(lines);
    // A crash before the sync leaves some of the lines, the last perhaps torn, and nobody was promised them.
    await handle.sync();
    return whole === 0;
  } finally {
    await handle.close();
  }
}

/**
 * A file's size, and how many of its bytes are in whole lines.
 * @param {FileHandle} handle
 */
async function measure(handle) {
  const { size } = await handle.stat();
  const buffer = Buffer.alloc(SCAN_BYTES);
  for (let end = size; end > 0; end -= SCAN_BYTES) {
    const start = Math.max(0, end - SCAN_BYTES);
    const { bytesRead } = await handle.read(buffer, 0, end - start, start);
    const at = buffer.subarray(0, bytesRead).lastIndexOf("\n");
    if (at >= 0) return { size, whole: start + at + 1 };
  }
  return { size, whole: 0 };
}

/**
 * Streams the lines that were whole when reading began, so that it ends even while the game adds more.
 * @param {string} file
 * @returns {AsyncGenerator<JournalEntry>}
 */
async function* readEntries(file) {
  const handle = await open(file, "r").catch((error) => {
    if (error.code !== "ENOENT") throw error;
  });
  if (!handle) return;
  try {
    const { whole } = await measure(handle);
    if (whole === 0) return;
    let unfinished = "";
    let number = 0;
    for await (const chunk of handle.createReadStream({ encoding: "utf8", start: 0, end: whole - 1, autoClose: false })) {
      const lines = chunk.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop();
      for (const line of lines) yield readEntry(line, file, ++number);
    }
  } finally {
    await handle.close();
  }
}

/** @type {(line: string, file: string, number: number) => JournalEntry} */
function readEntry(line, file, number) {
  try {
    const entry = JSON.parse(line);
    dayField(entry.receipt.day);
    return entry;
  } catch (cause) {
    throw new Error(`cannot read line ${number} of ${file}: repair the line, or delete it`, { cause });
  }
}
