import assert from "node:assert/strict";
import { createHash, sign } from "node:crypto";
import { test } from "node:test";
import { littleEndian } from "../src/bytes.js";
import { verifySignature } from "../src/ed25519.js";
import { sha256, sha512 } from "../src/sha2.js";
import { keyPair, noise } from "./fixtures.js";

test("both hashes match node:crypto at every padding length", () => {
  for (const length of [...Array(300).keys(), 70_001]) {
    const message = noise("message", length);
    assert.deepEqual(Buffer.from(sha256(message)), createHash("sha256").update(message).digest());
    assert.deepEqual(Buffer.from(sha512(message)), createHash("sha512").update(message).digest());
  }
});

test("signatures from node:crypto pass, and fail with one bit changed anywhere", () => {
  for (let i = 0; i < 32; i++) {
    const { secret, key } = keyPair(i);
    const message = noise(i, 32 + 7 * i);
    const parts = [Buffer.from(key, "hex"), message, sign(null, message, secret)];
    assert.equal(verifySignature(...parts), true);
    for (const [part, at] of [[0, i], [1, i], [2, i], [2, 32 + i]]) {
      const changed = parts.map((bytes) => Buffer.from(bytes));
      changed[part][at] ^= 1 << i % 8;
      assert.equal(verifySignature(...changed), false);
    }
  }
});

test("a signature with the group order added to it fails", () => {
  const { secret, key } = keyPair(0);
  const message = noise(0, 40);
  const signature = sign(null, message, secret);
  const s = littleEndian(signature.subarray(32)) + 2n ** 252n + 27742317777372353535851937790883648493n;
  signature.set(Buffer.from(s.toString(16).padStart(64, "0"), "hex").reverse(), 32);
  assert.equal(verifySignature(Buffer.from(key, "hex"), message, signature), false);
});

test("the neutral key, which would sign anything, fails", () => {
  const neutral = Buffer.alloc(32);
  neutral[0] = 1;
  assert.equal(verifySignature(neutral, noise(0, 40), Buffer.concat([neutral, Buffer.alloc(32)])), false);
});
