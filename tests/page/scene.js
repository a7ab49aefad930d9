// The facts of audit/verdicts.json, served as Stacks nodes, a Bitcoin source and a static mirror would serve them.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { Cl } from "@stacks/transactions";
import { inRepo } from "../js/world.js";

const read = (path) => readFileSync(inRepo(path), "utf8");
const { facts, cases } = JSON.parse(read("audit/verdicts.json"));
const SOURCES = { second: read("contracts/contracts/fairplay-board.clar"), "four-function": read("tests/localnet/four-function-board.clar") };
export const DAY = Object.keys(facts.board.seals)[0];
export const ESPLORA = "https://esplora.example/api";

/** RFC 7386. */
function patched(target, changes) {
  if (typeof changes !== "object" || Array.isArray(changes)) return changes;
  const merged = Object.entries({ ...target, ...changes }).filter(([, value]) => value !== null);
  return Object.fromEntries(merged.map(([name, value]) => [name, name in changes ? patched(target?.[name], value) : value]));
}

const optional = (value, encode) => (value ? Cl.some(encode(value)) : Cl.none());

/** What a read-only function gives, or nothing if the board has no such function. */
function call(board, day, name, args) {
  const seal = board.seals[day];
  const start = Date.parse(day) / 1000;
  const week = ({ root, entries, top_score }) => ({ root: Cl.bufferFromHex(root), entries: Cl.uint(entries), "top-score": Cl.uint(top_score), "sealed-at": Cl.uint(7) });
  const details = (it) => Cl.tuple({ "anchor-height": Cl.uint(it.anchor_height), "anchor-hash": Cl.bufferFromHex(it.anchor_hash), manifest: Cl.bufferFromHex(it.manifest) });
  const announcement = ({ text, announced_at }) => Cl.tuple({ terms: Cl.stringUtf8(text), "announced-time": Cl.uint(announced_at) });
  const covers = ({ key, added_at }, i) => key === args[0].value && (i === 0 || added_at < start + 86_400) && start <= (board.keys[i + 1]?.added_at ?? Infinity) + 7200;
  const functions = {
    "get-week": () => optional(seal, (it) => Cl.tuple(week(it))),
    "get-day": () => optional(seal, (it) => Cl.tuple({ ...week(it), "sealed-time": Cl.uint(it.sealed_time), details: optional(it.details, details) })),
    "get-best-run": () => optional(seal.best_run, Cl.bufferFromUtf8),
    "get-terms": () => Cl.tuple({ "as-of": Cl.uint(board.time), announcement: optional(board.announcements.at(-1), announcement) }),
    "get-site": () => Cl.stringAscii(board.site),
    "get-receipt-key-count": () => Cl.uint(board.keys.length),
    "get-receipt-key": () => optional(board.keys[args[0].value], ({ key, added_at }) => Cl.tuple({ key: Cl.bufferFromHex(key), "added-at": Cl.uint(added_at) })),
    "receipt-key-covers": () => Cl.bool(board.keys.some(covers)),
  };
  return board.edition === "four-function" && name !== "get-week" ? undefined : functions[name]();
}

function node(board, day, path, body) {
  if (path.includes("/source/")) return { source: board.source ?? SOURCES[board.edition] };
  const result = call(board, day, path.split("/").at(-1), JSON.parse(body).arguments.map(Cl.deserialize));
  return result ? { okay: true, result: `0x${Cl.serialize(result)}` } : { okay: false, cause: "RuntimeCheck(UndefinedFunction)" };
}

function blocks({ first_height, headers }, top) {
  const sha256 = (bytes) => createHash("sha256").update(bytes).digest();
  const all = headers.map((hex) => Buffer.from(hex, "hex")).map((bytes, i) => ({ height: first_height + i, id: sha256(sha256(bytes)).reverse().toString("hex"), timestamp: bytes.readUInt32LE(68) }));
  return top > all.at(-1).height ? 404 : all.filter(({ height }) => height <= top).reverse().slice(0, 10);
}

/** The vectors have only a mirror's lists. Its index and headers are made from the bundle's first line, as a watcher makes them. */
function mirror({ files, otherwise }, day, path) {
  const bundle = files[`days/${day}.jsonl`];
  const { evidence, ...record } = bundle ? JSON.parse(bundle.split("\n")[0]) : {};
  const made = bundle ? { "days/index.json": { days: [record] }, [`days/${day}.headers.json`]: evidence } : {};
  return { ...made, ...files }[path] ?? otherwise;
}

/** A case, with `answer` for any request that the page may make. */
export function stage(each) {
  const scene = patched(facts, each.changes);
  const boards = [scene.board, ...(each.second_node ? [patched(scene.board, each.second_node)] : [])];
  const nodes = boards.map((_, i) => `https://node-${i}.example`);
  const { audit, flags = {}, day = DAY } = each;
  function answer(address, body) {
    const { origin, pathname } = new URL(address);
    const board = boards[nodes.indexOf(origin)];
    const reply = board ? node(board, day, pathname, body) : ESPLORA.startsWith(origin) ? blocks(scene.bitcoin, Number(pathname.split("/").at(-1))) : mirror(scene.site, day, pathname.slice(1));
    return typeof reply === "number" ? { status: reply, body: "" } : { status: 200, body: typeof reply === "string" ? reply : JSON.stringify(reply) };
  }
  return {
    ...each,
    flags,
    day,
    nodes,
    answer,
    scene,
    base: `${flags.server ?? facts.board.site}/`,
    // The command reads a day's runs only from a server that it was given, or from a site that it may follow.
    readsAll: Boolean(flags.server) || scene.board.site === facts.board.site,
    pasted: audit.day ? undefined : JSON.stringify(audit.receipt ?? audit.commitment),
    site: { mirror: true, game: "blockrun/v1", contract: scene.board.contract, chain_id: 0x80000000, bitcoin_network: "regtest", node: nodes.join(" "), esplora: ESPLORA, first_day: day },
  };
}

export const staged = cases.map(stage);
export const named = (note) => staged.find((each) => each.note === note);
