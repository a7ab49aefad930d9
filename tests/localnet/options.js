// The command line.
import { basename } from "node:path";
import { parseArgs } from "node:util";

const BOARDS = {
  full: new URL("../../contracts/contracts/fairplay-board.clar", import.meta.url),
  "first-edition": new URL("../releases/first/fairplay-board.clar", import.meta.url),
  "four-function": new URL("four-function-board.clar", import.meta.url),
};

/** @param {string[]} args */
export function parseOptions(args) {
  const { values } = parseArgs({
    args,
    options: {
      esplora: { type: "string" },
      cors: { type: "boolean" },
      "genesis-time": { type: "string" },
      headers: { type: "string" },
      "first-height": { type: "string" },
      "reveal-height": { type: "string" },
      "reveal-time": { type: "string" },
      "core-password": { type: "string" },
      "core-cookie": { type: "string" },
      "stacks-nodes": { type: "string" },
      "stacks-network": { type: "string" },
      "stacks-time": { type: "string" },
      hiro: { type: "boolean" },
      txindex: { type: "boolean" },
      "api-key": { type: "string" },
    },
  });

  /** @param {keyof typeof values} flag */
  const number = (flag) => {
    const value = values[flag];
    if (value === undefined) return undefined;
    if (!/^\d+$/.test(String(value))) throw new Error(`--${flag} takes a whole number, not "${value}"`);
    return Number(value);
  };

  const network = values["stacks-network"] ?? "testnet";
  if (network !== "testnet" && network !== "mainnet") {
    throw new Error(`--stacks-network is testnet or mainnet, not "${network}"`);
  }

  const file = values.headers;
  const firstHeight = number("first-height") ?? Number(/(\d+)-\d+\.\w+$/.exec(basename(file ?? ""))?.[1]);
  if (file && Number.isNaN(firstHeight)) {
    throw new Error("--headers needs --first-height, or a file named like mainnet-<first>-<last>.bin");
  }

  return {
    bitcoin: {
      esploraCount: number("esplora") ?? 2,
      cors: values.cors ?? false,
      genesisTime: number("genesis-time"),
      replay: file ? { file, firstHeight } : undefined,
      reveal: { height: number("reveal-height"), time: number("reveal-time") },
      password: values["core-password"] ?? "localnet",
      cookieFile: values["core-cookie"],
    },
    stacks: {
      nodeCount: number("stacks-nodes") ?? 2,
      network: /** @type {"testnet" | "mainnet"} */ (network),
      time: number("stacks-time"),
      hiro: values.hiro,
      txindex: values.txindex ?? false,
      apiKey: values["api-key"],
      boards: BOARDS,
    },
  };
}
