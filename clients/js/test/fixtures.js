import { createHash, createPrivateKey, createPublicKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const vectors = JSON.parse(readFileSync(new URL("../../../protocol/vectors.json", import.meta.url)));

export const sha256Hex = (data) => createHash("sha256").update(data).digest("hex");

/** Bytes that look random and are the same on every run. */
export const noise = (seed, length) =>
  createHash("shake256", { outputLength: length + 1 }).update(String(seed)).digest().subarray(1);

export function keyPair(seed) {
  const pkcs8 = Buffer.concat([Buffer.from("302e020100300506032b657004220420", "hex"), noise(`key ${seed}`, 32)]);
  const secret = createPrivateKey({ key: pkcs8, format: "der", type: "pkcs8" });
  return { secret, key: createPublicKey(secret).export({ format: "der", type: "spki" }).subarray(-32).toString("hex") };
}

export const json = (body, status = 200, headers = {}) => new Response(JSON.stringify(body), { status, headers });

/** A path that does not exist yet, and is removed after the test. */
export async function newFolder(t) {
  const parent = await mkdtemp(join(tmpdir(), "fairplay-client-"));
  t.after(() => rm(parent, { recursive: true }));
  return join(parent, "not", "there");
}

export async function collect(iterable) {
  const all = [];
  for await (const each of iterable) all.push(each);
  return all;
}

/** Replaces timers with a virtual clock. `run(promise)` advances it until the promise settles. */
export function virtualClock(t) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const clock = {
    now: 0,
    async run(promise) {
      let settled = false;
      const settle = () => (settled = true);
      promise.then(settle, settle);
      for (;;) {
        await new Promise(setImmediate);
        if (settled) return promise;
        if (clock.now > 3_600_000) throw new Error("still waiting after a virtual hour");
        clock.now += 50;
        t.mock.timers.tick(50);
      }
    },
  };
  return clock;
}
