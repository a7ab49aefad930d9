// A file's own sync does not cover its name, so whatever must survive a power cut syncs its folder too.
import { mkdir, open } from "node:fs/promises";
import { dirname, resolve } from "node:path";

/**
 * Creates a folder and any missing parents durably, and gives its absolute path.
 * @param {string} path
 */
export async function makeFolder(path) {
  const folder = resolve(path);
  const created = await mkdir(folder, { recursive: true });
  for (let made = folder; created && made.length >= created.length; made = dirname(made)) await syncFolder(dirname(made));
  return folder;
}

/** @param {string} folder */
export async function syncFolder(folder) {
  if (process.platform === "win32") return; // Windows cannot sync a folder.
  const handle = await open(folder, "r");
  await handle.sync().finally(() => handle.close());
}
