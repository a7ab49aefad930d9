import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { FairplayClient } from "fairplay-client";
import { startDevnet } from "fairplay-devnet";
import { BINARY } from "../../tests/js/world.js";

export async function scratch(t) {
  const folder = await mkdtemp(join(tmpdir(), "fairplay-game-"));
  t.after(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** A devnet of the program that was built here, on a free port. */
export async function open(t, options) {
  const devnet = await startDevnet({ program: BINARY, port: 0, ...options });
  t.after(devnet.close);
  return { devnet, client: new FairplayClient(devnet.url, { token: devnet.token }) };
}
