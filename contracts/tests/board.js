// The unmodified contract on the Clarity VM, loaded through the Clarinet manifest.
import { mock } from "node:test";
import { fileURLToPath } from "node:url";
import { initSimnet } from "@stacks/clarinet-sdk";
import { Cl, getAddressFromPrivateKey } from "@stacks/transactions";
import { sha256 } from "./tree.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
// The VM logs every `print`; the tests read events instead.
mock.method(console, "log", () => {});
// The VM dates its genesis by the clock. From a round time, blocks land exactly on midnights.
mock.timers.enable({ apis: ["Date"], now: Date.UTC(2027, 11, 30) });
export const simnet = await initSimnet("Clarinet.toml", false, { trackCosts: true, trackCoverage: false });
mock.timers.reset();

export const { deployer } = simnet;
export const [alice, bob] = ["11", "22"].map((byte) => getAddressFromPrivateKey(byte.repeat(32), "testnet"));
export const source = simnet.getContractSource("fairplay-board");
export const [ROOT, ANCHOR, MANIFEST] = ["root", "anchor", "manifest"].map((text) => sha256(text));
export const OK = "(ok true)";

export const hex = (bytes) => `0x${bytes.toString("hex")}`;
export const blockTime = () => Number(simnet.getBlockTime());
export const dayOf = (time) => Number(new Date(time * 1000).toISOString().slice(0, 10).replaceAll("-", ""));
export const nextMidnight = () => (Math.floor(blockTime() / 86_400) + 1) * 86_400;

/** Mines up to where the next transaction, ten seconds on, runs at exactly `time`. */
export function nextBlockAt(time) {
  const blocks = (time - blockTime()) / 10 - 1;
  if (!Number.isInteger(blocks) || blocks < 0) throw new Error(`no block can be mined at ${time}`);
  if (blocks > 0) simnet.mineEmptyStacksBlocks(blocks);
}

function toClarity(value) {
  if (value === null) return Cl.none();
  if (Buffer.isBuffer(value)) return Cl.buffer(value);
  if (Array.isArray(value)) return Cl.list(value.map(toClarity));
  if (typeof value === "string") return Cl.principal(value);
  if (typeof value !== "object") return Cl.uint(value);
  if ("type" in value) return value;
  return Cl.some(Cl.tuple({ run: toClarity(value.run), index: Cl.uint(value.index), path: toClarity(value.path) }));
}

export function sealDayArgs(day, changes) {
  const usual = { root: ROOT, entries: 3, top: 50, height: 900_000, anchor: ANCHOR, manifest: MANIFEST, best: null };
  return [day, ...Object.values({ ...usual, ...changes })];
}

let deployed = 0;

/** A fresh copy of the board, or another contract. Results come back as Clarity text. */
export function deploy(code = source) {
  const name = `contract-${deployed++}`;
  const deployment = simnet.deployContract(name, code, { clarityVersion: 6 }, deployer);
  const contract = {
    id: `${deployer}.${name}`,
    last: deployment,
    run(how, sender, method, args) {
      contract.last = simnet[how](name, method, args.map(toClarity), sender);
      return Cl.prettyPrint(contract.last.result);
    },
    callAs(sender, method, ...args) {
      const result = contract.run("callPublicFn", sender, method, args);
      // Dry runs through a node's call-read depend on this.
      if (result !== OK && contract.last.costs.total.writeCount > 0) {
        throw new Error(`${method} wrote before it returned ${result}`);
      }
      return result;
    },
    call: (method, ...args) => contract.callAs(deployer, method, ...args),
    read: (method, ...args) => contract.run("callReadOnlyFn", deployer, method, args),
    announce: (day, terms, sender = deployer) => contract.callAs(sender, "announce", day, Cl.stringUtf8(terms)),
    /** The text of a day's terms, or null. */
    terms(day) {
      contract.read("get-terms", day);
      return contract.last.result.value.announcement.value?.value.terms.value ?? null;
    },
    sealDay: (day, changes) => contract.call("seal-day", ...sealDayArgs(day, changes)),
    events: () => contract.last.events.map((event) => Cl.prettyPrint(event.data.value)),
  };
  return contract;
}
