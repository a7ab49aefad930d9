// The devnet's Bitcoin and Stacks servers, with their control API. See README.md.
import { controlApi } from "../../devnet/src/network/control.js";
import { Server } from "../../devnet/src/network/http/server.js";
import { startNetwork } from "../../devnet/src/network/index.js";
import { parseOptions } from "./options.js";

try {
  const { facts, actions } = await startNetwork(parseOptions(process.argv.slice(2)));
  const control = await new Server(controlApi(actions)).listen();
  process.stdout.write(`${JSON.stringify({ control: control.url, ...facts })}\n`);
  // However the parent ends, its end of the pipe closes.
  process.stdin.on("end", () => process.exit(0)).resume();
} catch (error) {
  console.error(`localnet: ${error instanceof Error ? error.message : error}`);
  process.exit(2);
}
