import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { inRepo } from "../js/world.js";
import { brokenLinks } from "./links.js";

test("every link in the manual leads to a file and a heading", () => {
  assert.deepEqual(brokenLinks(inRepo("")), []);
});

test("a link is broken if its file or its heading is missing, or if it leaves the folder", (t) => {
  const outer = mkdtempSync(join(tmpdir(), "fairplay-links-"));
  t.after(() => rmSync(outer, { recursive: true }));
  mkdirSync(join(outer, "package"));
  writeFileSync(join(outer, "outside.md"), "");
  writeFileSync(join(outer, "package/a.md"), '# 1. It\'s here\n[a](#1-its-here) [b](a.md#gone) <img src="c.png"> [d](../outside.md)');
  assert.deepEqual(brokenLinks(join(outer, "package")), ["a.md: a.md#gone", "a.md: c.png", "a.md: ../outside.md"]);
});

test("the guide shows the very files that are tested outside the checkout", () => {
  const guide = readFileSync(inRepo("docs/integrating.md"), "utf8");
  const shown = readdirSync(inRepo("tests/port")).filter((name) => guide.includes(readFileSync(inRepo(`tests/port/${name}`), "utf8")));
  assert.deepEqual(shown, ["engine.js", "fairplay.toml", "midnight.test.js"]);
});
