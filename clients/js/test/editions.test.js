import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { editionOf } from "../src/board/source.js";

const [first, second] = ["tests/releases/first/fairplay-board.clar", "contracts/contracts/fairplay-board.clar"].map((path) =>
  readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8"),
);

test("the client knows each edition's file", () => {
  assert.deepEqual([first, second].map(editionOf), [1, 2]);
});

test("only lines of comment and layout may differ", () => {
  const same = [`;; Our game's board.\n\n${second}`, second.replaceAll("\n  ", "\n\t"), second.replaceAll("\n", " \r\n"), second.trimEnd()];
  assert.deepEqual(same.map(editionOf), [2, 2, 2, 2]);

  const wipe = "(define-public (wipe (day uint)) (ok (map-delete seals day)))";
  const others = [
    second.replace("map-insert seals", "map-set seals"),
    second + wipe,
    `${second};; A remark.\r${wipe}\n`,
    `${second}\r`,
    second.replace("u86400)", "u86400) ;; A day."),
    `\ufeff${second}`,
    "",
  ];
  for (const [i, source] of others.entries()) assert.equal(editionOf(source), undefined, `case ${i}`);
});
