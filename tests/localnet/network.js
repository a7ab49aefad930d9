// Puts the two chains, their servers and the control API together.
import { readFileSync } from "node:fs";
import { Chain as BitcoinChain } from "./bitcoin/chain.js";
import { bitcoinControls } from "./bitcoin/controls.js";
import { coreApi } from "./bitcoin/core.js";
import { Credentials } from "./bitcoin/credentials.js";
import { esploraApi, forAnyOrigin } from "./bitcoin/esplora.js";
import { Source } from "./bitcoin/source.js";
import { unixNow } from "./clock.js";
import { controlApi } from "./control.js";
import { serverControls } from "./http/controls.js";
import { Server } from "./http/server.js";
import { Chain as StacksChain } from "./stacks/chain.js";
import { stacksControls } from "./stacks/controls.js";
import { StacksNode } from "./stacks/node.js";
import { nodeApi } from "./stacks/router.js";

/**
 * @typedef {ReturnType<typeof import("./options.js").parseOptions>} Options
 * @typedef {(name: string, handler: import("./http/reply.js").Handler) => Promise<string>} Serve
 */

const WEEK_SECONDS = 7 * 86_400;

/**
 * @param {Options["bitcoin"]} options
 * @param {Serve} serve
 */
async function startBitcoin({ esploraCount, cors, genesisTime, replay, reveal, password, cookieFile }, serve) {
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
 * @param {Options["stacks"]} options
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
  return { facts: { stacks_network: options.network, stacks }, controls: stacksControls(chain, nodes) };
}

/** @param {Options} options Starts every server, and says where they are. */
export async function startNetwork(options) {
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
  const control = await new Server(controlApi(actions)).listen();
  return { control: control.url, ...bitcoin.facts, ...stacks.facts };
}
