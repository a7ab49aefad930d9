// Puts the two chains and their servers together. Whoever imports this loads the Clarity VM into his process.
import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { Chain as BitcoinChain } from "./bitcoin/chain.js";
import { bitcoinControls } from "./bitcoin/controls.js";
import { coreApi } from "./bitcoin/core.js";
import { Credentials } from "./bitcoin/credentials.js";
import { esploraApi, forAnyOrigin } from "./bitcoin/esplora.js";
import { Source } from "./bitcoin/source.js";
import { unixNow } from "./clock.js";
import { serverControls } from "./http/controls.js";
import { Server } from "./http/server.js";
import { Chain as StacksChain } from "./stacks/chain.js";
import { stacksControls } from "./stacks/controls.js";
import { StacksNode } from "./stacks/node.js";
import { nodeApi } from "./stacks/router.js";

/**
 * @typedef {object} BitcoinOptions
 * @property {number} esploraCount
 * @property {boolean} cors Whether Esplora lets any page read its replies.
 * @property {string} password Core's.
 * @property {string} [cookieFile] Core's.
 * @property {number} [genesisTime]
 * @property {{file: string, firstHeight: number}} [replay] Headers to serve in place of a regtest chain.
 * @property {{height?: number, time?: number}} [reveal] How much of those shows at first.
 */

/**
 * @typedef {object} StacksOptions
 * @property {number} nodeCount
 * @property {"mainnet" | "testnet"} network
 * @property {boolean} txindex
 * @property {number} [time] Where its clock starts.
 * @property {boolean} [hiro] Whether Hiro's API stands in front of each node.
 * @property {string} [apiKey]
 * @property {import("./stacks/controls.js").Boards} [boards]
 */

/**
 * @typedef {(name: string, handler: import("./http/reply.js").Handler) => Promise<string>} Serve
 */

const WEEK_SECONDS = 7 * 86_400;

/**
 * @param {BitcoinOptions} options
 * @param {Serve} serve
 */
async function startBitcoin({ esploraCount, cors, genesisTime, replay, reveal = {}, password, cookieFile }, serve) {
  const chain = replay
    ? BitcoinChain.fromHeaders(readFileSync(replay.file), replay.firstHeight)
    : BitcoinChain.fromGenesis(genesisTime ?? unixNow() - WEEK_SECONDS);
  chain.reveal(reveal);

  /** @type {Record<string, Source>} */
  const sources = { core: new Source(chain) };
  const credentials = new Credentials(password, cookieFile);
  const url = await serve("core", coreApi(sources.core, credentials));
  const esplora = [];
  for (let i = 0; i < esploraCount; i++) {
    const name = `esplora${i}`;
    sources[name] = new Source(chain);
    const api = esploraApi(sources[name]);
    esplora.push(`${await serve(name, cors ? forAnyOrigin(api) : api)}/api`);
  }
  const core = { url, user: credentials.user, password, cookie_file: cookieFile };
  return {
    facts: { bitcoin_network: chain.network, esplora, core },
    controls: bitcoinControls(chain, sources, credentials),
  };
}

/**
 * @param {StacksOptions} options
 * @param {Serve} serve
 */
async function startStacks(options, serve) {
  const chain = new StacksChain(options.network, options.time);
  /** @type {Record<string, StacksNode>} */
  const nodes = {};
  const stacks = [];
  for (let i = 0; i < options.nodeCount; i++) {
    const name = `stacks${i}`;
    nodes[name] = new StacksNode(name, chain, options.txindex);
    stacks.push(await serve(name, nodeApi(nodes[name], options)));
  }
  return { facts: { stacks_network: options.network, stacks }, controls: stacksControls(chain, nodes, options.boards ?? {}) };
}

/**
 * Starts every server. It says where they are, and gives the actions that move the chains.
 * @param {{bitcoin: BitcoinOptions, stacks: StacksOptions}} options
 */
export async function startNetwork(options) {
  // Optimising the VM's WebAssembly costs more than a short life wins back.
  setFlagsFromString("--no-wasm-dynamic-tiering");
  setFlagsFromString("--no-wasm-tier-up");
  // The VM logs whatever contracts print.
  console.log = () => {};

  /** @type {Record<string, Server>} */
  const servers = {};
  /** @type {Serve} */
  const serve = async (name, handler) => {
    servers[name] = await new Server(handler).listen();
    return servers[name].url;
  };
  const bitcoin = await startBitcoin(options.bitcoin, serve);
  const stacks = await startStacks(options.stacks, serve);
  const actions = { ...serverControls(servers), ...bitcoin.controls, ...stacks.controls };
  return { facts: { ...bitcoin.facts, ...stacks.facts }, actions };
}
