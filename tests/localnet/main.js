// Local Bitcoin and Stacks servers for tests and demos. See README.md.
import { setFlagsFromString } from "node:v8";
import { startNetwork } from "./network.js";
import { parseOptions } from "./options.js";

// Optimising the VM's WebAssembly costs more than a short life wins back.
setFlagsFromString("--no-wasm-dynamic-tiering");
setFlagsFromString("--no-wasm-tier-up");
// The VM logs what contracts print, and standard output is for the one line below.
console.log = () => {};

try {
  const facts = await startNetwork(parseOptions(process.argv.slice(2)));
  process.stdout.write(`${JSON.stringify(facts)}\n`);
  // However the parent ends, its end of the pipe closes.
  process.stdin.on("end", () => process.exit(0)).resume();
} catch (error) {
  console.error(`localnet: ${error instanceof Error ? error.message : error}`);
  process.exit(2);
}
