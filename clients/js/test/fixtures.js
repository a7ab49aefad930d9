import { createHash, createPrivateKey, createPublicKey } from "node:crypto";
import { readFileSync } from "node:fs";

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
