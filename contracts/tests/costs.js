// Holds the two cost tables of docs/contract.md to their sources. Only the simulator is run here, and its
// runtimes are not a node's. The real node's figures are compared with a recording.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Cl } from "@stacks/transactions";
import { recording, skip } from "../../tests/localnet/test/recorded/files.js";
import { ANCHOR, OK, ROOT, alice, dayOf, deploy, nextMidnight, simnet } from "./board.js";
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
  row("`set-site`, 256 bytes", board.call("set-site", Cl.stringAscii("x".repeat(256))), OK);
  // Each begins a day after the one before, so that none supersedes another and the search is longest.
  const start = nextMidnight() + 2 * 86_400;
  const day = (nth) => dayOf(start + nth * 86_400);
  row("`announce`, the first, of 160 bytes", board.announce(day(0), "x".repeat(160)), OK);
  for (let nth = 1; nth < 1023; nth++) assert.equal(board.announce(day(nth), `${nth}`), OK);
  row("`announce`, the 1,024th, of 4,096 bytes", board.announce(day(1023), "🎲".repeat(1024)), OK);
  row("`get-terms`, the first of 1,024", board.read("get-terms", day(0)), "{ announcement: (some");
  row("`get-terms`, the last of 1,024", board.read("get-terms", day(1023)), "{ announcement: (some");
  row("`get-announcement`, 4,096 bytes", board.read("get-announcement", 1023), "(some");
  row("`get-day`", board.read("get-day", 20260104), "(some");
  row("`get-best-run`, 32768 bytes", board.read("get-best-run", 20260104), "(some");
  row("`verify-run`, 2^10 entries", board.read("verify-run", ...small), "true");
  row("`verify-run`, 2^32 entries", board.read("verify-run", ...large), "true");
  row("`receipt-key-covers`", board.read("receipt-key-covers", ANCHOR, 20990101), "true");
  return { board, rows, day };
}

function assertWithinReadLimits({ readCount, readLength }, name) {
  assert.ok(readCount <= 100 && readLength <= 200_000, name);
}

/** The start of the id of the recorded transaction that each row of the real node's table reports. */
const REAL_ROWS = {
  Deployment: "0x66184a05",
  "`seal-week`": "0x30619d79",
  "`seal-day`, no best run": "0xe4ab532f",
  "`seal-day`, run of 1024 bytes, 2^10 entries": "0x2e0a6b26",
  "`seal-day`, run of 32768 bytes, 2^32 entries": "0xc652ead8",
  "`set-sealer`": "0x9aacbb59",
  "`set-owner`": "0xc8455acd",
  "`add-receipt-key`, the first": "0x1ebe0cef",
  "`add-receipt-key`, a rotation": "0x8f9e376e",
};
const EPOCH_4_FROM_BURN_HEIGHT = 227;

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

/** Each row is a name and its figures. Together they must be the whole table under this heading. */
function assertDocumented(heading, rows) {
  const table = rows.map((cells) => `| ${cells.map((cell) => cell.toLocaleString("en-US")).join(" | ")} |`).join("\n");
  const section = read("docs/contract.md").split("\n#").find((text) => text.startsWith(`## ${heading}\n`));
  assert.ok(section?.includes(`--:|\n${table}\n\n`), `docs/contract.md should have these rows under "${heading}":\n${table}\n`);
}

test("the simulator's costs are as documented, and within a node's default limits for call-read", () => {
  const { board, rows, day } = measure();
  for (const row of rows) assertWithinReadLimits(row, row.name);
  for (const { name, access, args } of simnet.getContractsInterfaces().get(board.id).functions) {
    if (access !== "read_only") continue;
    board.read(name, ...args.map(({ type }) => (type === "uint128" ? day(1023) : type.list ? [] : ROOT)));
    assertWithinReadLimits(board.last.costs.total, name);
  }
  for (let nth = 1; nth < 1023; nth += 7) assert.equal(board.terms(day(nth)), `${nth}`);
  assertDocumented("In the simulator", rows.map((it) => [it.name, it.runtime, it.readCount, it.readLength, it.writeCount, it.writeLength]));
});

test("a real node's costs are documented as it reported them for the first release's contract", { skip }, () => {
  assert.equal(JSON.parse(recording("stacks/source").body).source, read("tests/releases/first/fairplay-board.clar"));
  const receipts = recording("stacks/mined-receipts");
  const rows = Object.entries(REAL_ROWS).map(([name, id]) => {
    const { call, status, burn, cost, len } = receipts.find(({ txid }) => txid.startsWith(id));
    assert.ok(name.toLowerCase().includes(call) && status === "success" && burn >= EPOCH_4_FROM_BURN_HEIGHT, name);
    return [name, cost.runtime, cost.read_count, cost.read_length, cost.write_count, cost.write_length, len];
  });
  assertDocumented("On a real node", rows);
});
