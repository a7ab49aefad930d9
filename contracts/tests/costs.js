import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { ANCHOR, OK, ROOT, alice, deploy } from "./board.js";
import { sha256, syntheticProof } from "./tree.js";

function measure() {
  const board = deploy();
  const rows = [];
  const note = (name) => rows.push({ name, ...board.last.costs.total });
  const row = (name, result, expected) => {
    assert.ok(result.startsWith(expected), `${name}: ${result}`);
    note(name);
  };
  const sealBest = (day, size, depth) => {
    const run = Buffer.alloc(size, "L");
    const { root, entries, index, path } = syntheticProof(sha256(run), 1, depth);
    row(`\`seal-day\`, run of ${size} bytes, 2^${depth} entries`, board.sealDay(day, { root, entries, best: { run, index, path } }), OK);
    return [day, sha256(run), index, path];
  };

  note("Deployment");
  row("`seal-week`", board.call("seal-week", 20260101, ROOT, 3, 50), OK);
  row("`seal-day`, no best run", board.sealDay(20260102), OK);
  const small = sealBest(20260103, 1024, 10);
  const large = sealBest(20260104, 32_768, 32);
  row("`set-sealer`", board.call("set-sealer", alice), OK);
  board.call("add-receipt-key", ROOT);
  row("`add-receipt-key`, a rotation", board.call("add-receipt-key", ANCHOR), OK);
  row("`get-day`", board.read("get-day", 20260104), "(some");
  row("`get-best-run`, 32768 bytes", board.read("get-best-run", 20260104), "(some");
  row("`verify-run`, 2^10 entries", board.read("verify-run", ...small), "true");
  row("`verify-run`, 2^32 entries", board.read("verify-run", ...large), "true");
  row("`receipt-key-covers`", board.read("receipt-key-covers", ANCHOR, 20990101), "true");
  return rows;
}

test("costs are as documented, and within a node's limits for call-read", () => {
  const rows = measure();
  for (const { name, readCount, readLength } of rows) assert.ok(readCount <= 100 && readLength <= 200_000, name);

  const line = ({ name, runtime, readCount, readLength, writeCount, writeLength }) => {
    const figures = [runtime, readCount, readLength, writeCount, writeLength];
    return `| ${name} | ${figures.map((figure) => figure.toLocaleString("en-US")).join(" | ")} |`;
  };
  const table = rows.map(line).join("\n");
  const docs = readFileSync(new URL("../../docs/contract.md", import.meta.url), "utf8");
  assert.ok(docs.includes(table), `docs/contract.md should have these rows:\n${table}\n`);
});
