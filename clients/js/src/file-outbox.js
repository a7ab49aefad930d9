import { randomUUID } from "node:crypto";
import { open, readFile, readdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { makeFolder, syncFolder } from "./folder.js";

/** @import { Outbox, OutboxEntry } from "./outbox.js" */

const ORDER_DIGITS = 16;
const OWN_FILE = /^\d{16}-[0-9a-f-]{36}\.json(\.part)?$/;

/**
 * Opens an outbox that survives a crash or a power cut: a folder with one file for each waiting run.
 * Give each process a folder of its own.
 * @param {string} path Created if it is missing.
 * @returns {Promise<Outbox>}
 */
export async function openFileOutbox(path) {
  const folder = await makeFolder(path);

  /** @type {Map<string, OutboxEntry>} */
  const waiting = new Map();
  let order = 0;
  for (const id of (await readdir(folder)).filter((name) => OWN_FILE.test(name)).sort()) {
    order = Number(id.slice(0, ORDER_DIGITS));
    if (id.endsWith(".part")) await rm(join(folder, id));
    else waiting.set(id, { id, run: await readRun(join(folder, id)) });
  }

  let earlierAdds = Promise.resolve();
  return {
    async add(run) {
      const id = `${String(++order).padStart(ORDER_DIGITS, "0")}-${randomUUID()}.json`;
      const written = writeDurably(join(folder, id), JSON.stringify(run));
      // Writes overlap, but runs are listed in the order of their arrival.
      earlierAdds = Promise.allSettled([written, earlierAdds]).then(([write]) => {
        if (write.status === "fulfilled") waiting.set(id, { id, run });
      });
      await earlierAdds;
      await written;
    },
    entries: () => waiting.values(),
    async remove(ids) {
      // A crash here leaves files behind, whose runs are sent again and get their first receipts.
      await Promise.all(ids.filter((id) => waiting.delete(id)).map((id) => rm(join(folder, id), { force: true })));
    },
  };
}

/** @param {string} file */
async function readRun(file) {
  try {
    return JSON.parse(await readFile(file, "utf8"));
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
