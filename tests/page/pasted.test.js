// What the page makes of text that has been through a chat or a mail program.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fingerprint } from "fairplay-client";
import { ordinal } from "../../anchor/assets/page/format.js";
import { readPasted } from "../../anchor/assets/page/pasted.js";
import { named } from "./scene.js";

const GAME = "blockrun/v1";
const { receipt } = named("its winner").audit;
const { commitment } = named("its duel").audit;
const run = { day: receipt.day, block: 1, hash: "ab".repeat(32), path: "a\u00a0b", steps: 3, end: "“ko”", score: 5, state: '{"x":1}', taps: "1L 2R " };
const joined = [GAME, ...Object.values(run)].join("|");
const read = (text) => readPasted(text, GAME);

for (const [how, change] of Object.entries({
  "with curly quotes": (text) => text.replace(/"(.*?)"/g, "“$1”"),
  "with German quotes": (text) => text.replace(/"(.*?)"/g, "„$1“"),
  "with no-break spaces": (text) => text.replaceAll(" ", "\u00a0"),
  "with a byte order mark, CRLF and invisible marks": (text) => `\ufeff${text.replaceAll("\n", "\u200b\r\n")}`,
  "between other text": (text) => `Hi {you} | "look":\n\`\`\`json\n${text}\n\`\`\`\nBye :} "`,
  "wrapped inside its strings": (text) => text.replace(/.{50}/g, "$&\n"),
  "in capitals": (text) => text.replace(/[0-9a-f]{64,}/g, (hex) => `0x${hex.toUpperCase()}`),
})) {
  test(`a receipt ${how} reads like the clean one`, () => {
    for (const each of [receipt, commitment]) assert.deepEqual(read(change(JSON.stringify(each, null, 2))), read(JSON.stringify(each)));
  });
}

test("odd spaces, quotes and braces that are a run's own are kept", () => {
  const hash = fingerprint(GAME, run);
  for (const text of [JSON.stringify(run), JSON.stringify({ ...run, fingerprint: hash }), joined, `My run: ${joined}\nThanks`]) assert.equal(read(text)[0].hash, hash, text);
});

test("a space after a run's taps may be its own or the copy's, so both are tried", () => {
  const trimmed = fingerprint(GAME, { ...run, taps: "1L 2R" });
  assert.deepEqual(read(joined).slice(0, 2).map(({ hash }) => hash), [fingerprint(GAME, run), trimmed]);
});

test("any other short text is a player's id, even one that looks like a hash", () => {
  assert.deepEqual(read(" ann "), [{ player: " ann " }, { player: "ann" }]);
  assert.deepEqual(read("ab".repeat(32)), [{ hash: "ab".repeat(32) }, { player: "ab".repeat(32) }]);
});

test("what cannot be read is refused with its cause", () => {
  for (const [text, cause] of [["a|b", /ten fields/], ["x".repeat(129), /no player id/], ['{"a', /cut short/], ['{"a":1}', /fingerprint must be/], ["x".repeat(5 << 20), /longer than/], [`{"${"\\".repeat(1 << 20)}`, /cut short/], [`{${"„".repeat(1 << 20)}`, /cut short/], [`{"${'\\"'.repeat(1 << 20)}`, /cut short/], ["#".repeat(1 << 20), /no player id/]]) {
    assert.throws(() => read(text), { name: "TypeError", message: cause });
  }
});

test("a place is written as in English", () => {
  assert.equal([1, 2, 3, 4, 11, 12, 13, 21, 102, 111, 1003].map(ordinal).join(" "), "1st 2nd 3rd 4th 11th 12th 13th 21st 102nd 111th 1,003rd");
});
