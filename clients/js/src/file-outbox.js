import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { open, readdir, rename, unlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { EntryList } from "./entry-list.js";
import { makeFolder, syncFolder } from "./folder.js";

/** @import { Outbox } from "./outbox.js" */

const ORDER_DIGITS = 16;
const OWN_FILE = /^\d{16}-[0-9a-f-]{36}\.json(\.part)?$/;
const FILES_PER_TURN = 100;

/**
 * Opens an outbox that survives a crash or a power cut: a folder with one file for each waiting run.
 * Give each process a folder of its own.
 * @param {string} path Created if it is missing.
 * @returns {Promise<Outbox>}
 */
export async function openFileOutbox(path) {
  const folder = await makeFolder(path);

  const waiting = new EntryList();
  let order = 0;
  for (const id of (await readdir(folder)).filter((name) => OWN_FILE.test(name)).sort()) {
    order = Number(id.slice(0, ORDER_DIGITS));
    if (id.endsWith(".part")) await removeFile(join(folder, id));
    else waiting.add({ id, run: readRun(join(folder, id)) });
    // Blocking reads of small files are many times quicker. The rest of the process gets its turn between them.
    if (waiting.size % FILES_PER_TURN === 0) await new Promise((resolve) => setImmediate(resolve));
  }

  let earlierAdds = Promise.resolve();
  return {
    async add(run) {
      const id = `${String(++order).padStart(ORDER_DIGITS, "0")}-${randomUUID()}.json`;
      const written = writeDurably(join(folder, id), JSON.stringify(run));
      // Writes overlap, but runs are listed in the order of their arrival.
      earlierAdds = Promise.allSettled([written, earlierAdds]).then(([write]) => {
        if (write.status === "fulfilled") waiting.add({ id, run });
      });
      await earlierAdds;
      await written;
    },
    entries: () => waiting.listing(),
    async remove(ids) {
      // A crash here leaves files behind, whose runs are sent again and get their first receipts.
      await Promise.all(ids.filter((id) => waiting.delete(id)).map((id) => removeFile(join(folder, id))));
    },
  };
}

/** @param {string} file */
async function removeFile(file) {
  await unlink(file).catch((error) => {
    if (error.code !== "ENOENT") throw error;
  });
}

/** @param {string} file */
function readRun(file) {
  try {
    return JSON.parse(readFileSync(file, "utf8"));
  } catch (cause) {
    throw new Error(`cannot read the run in ${file}: repair the file, or move it away`, { cause });
  }
}

/**
 * @param {string} file
 * @param {string} text
 */
async function writeDurably(file, text) {
  const part = `${file}.part`;
  const handle = await open(part, "wx");
  try {
    await handle.writeFile(text);
    await handle.sync();
  } finally {
    await handle.close();
  }
  // A crash before the rename leaves a part that nobody was promised. After it, the run is whole.
  await rename(part, file);
  await syncFolder(dirname(file));
}
