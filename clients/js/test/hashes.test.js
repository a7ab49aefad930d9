// Our hashes and signature check, held to an audited library and to Node's own.
import assert from "node:assert/strict";
import { createHash, sign } from "node:crypto";
import { test } from "node:test";
import { ed25519 } from "@noble/curves/ed25519.js";
import { bytesToNumberLE, equalBytes } from "@noble/curves/utils.js";
import * as noble from "@noble/hashes/sha2.js";
import { isUsableKey, verifySignature } from "../src/ed25519.js";
import { receiptText } from "../src/receipt.js";
import * as ours from "../src/sha2.js";
import { keyPair, noise, vectors } from "./fixtures.js";

const { Point } = ed25519;
const ORDER = Point.Fn.ORDER;

for (const name of ["sha256", "sha512", "sha512_256"]) {
  test(`${name} matches noble and node:crypto at every padding length`, () => {
    for (const length of [...Array(400).keys(), 8191, 8192, 70_001]) {
      const message = noise("message", length);
      assert.deepEqual(ours[name](message), noble[name](message), `${length} bytes`);
      assert.deepEqual(Buffer.from(ours[name](message)), createHash(name.replace("_", "-")).update(message).digest());
    }
  });
}

/** A point that is written in its one canonical way and is not of small order, by noble's arithmetic. */
function noblePoint(bytes) {
  let point;
  try {
    // This is noble's laxest reading, so that the two conditions below decide.
    point = Point.fromBytes(bytes, true);
  } catch {
    return undefined;
  }
  return equalBytes(point.toBytes(), bytes) && !point.isSmallOrder() ? point : undefined;
}

/** The protocol's rule, stated a second time. Noble's own `verify` multiplies by the cofactor, and ours must not. */
function nobleRule(key, message, signature) {
  const first = signature.subarray(0, 32);
  const [a, r, s] = [noblePoint(key), noblePoint(first), bytesToNumberLE(signature.subarray(32))];
  if (!a || !r || s >= ORDER) return false;
  const challenge = bytesToNumberLE(noble.sha512(Buffer.concat([first, key, message]))) % ORDER;
  return Point.BASE.multiplyUnsafe(s).equals(r.add(a.multiplyUnsafe(challenge)));
}

test("on every edge case, our check and the rule in noble's arithmetic give the vector's verdict", () => {
  for (const { note, receipt, valid, usable_key } of vectors.signatures) {
    const parts = [Buffer.from(receipt.key, "hex"), Buffer.from(receiptText(receipt)), Buffer.from(receipt.signature, "hex")];
    assert.deepEqual([verifySignature(...parts), nobleRule(...parts)], [valid, valid], note);
    assert.deepEqual([isUsableKey(parts[0]), noblePoint(parts[0]) !== undefined], [usable_key, usable_key], note);
  }
});

test("the vectors that hold only with the cofactor do pass a cofactored check", () => {
  const cases = vectors.signatures.filter(({ note }) => note.includes("only the cofactored"));
  const passes = ({ receipt }) => ed25519.verify(Buffer.from(receipt.signature, "hex"), Buffer.from(receiptText(receipt)), Buffer.from(receipt.key, "hex"));
  assert.deepEqual(cases.map(passes), [true, true]);
});

test("any 32 bytes are a usable key for us exactly if they are for noble", () => {
  const keys = Array.from({ length: 200 }, (_, i) => noise(`point ${i}`, 32));
  const usable = keys.map(isUsableKey);
  assert.deepEqual(usable, keys.map((key) => noblePoint(key) !== undefined));
  assert.ok(usable.includes(true) && usable.includes(false));
});

test("signatures from noble pass at every padding length, and not for another message", () => {
  for (let length = 0; length <= 128; length++) {
    const [secret, message] = [noise(`secret ${length}`, 32), noise("signed", length)];
    const [key, signature] = [ed25519.getPublicKey(secret), ed25519.sign(message, secret)];
    assert.equal(verifySignature(key, message, signature), true, `${length} bytes`);
    if (length % 16 === 0) assert.equal(verifySignature(key, noise("signed", length + 1), signature), false);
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
