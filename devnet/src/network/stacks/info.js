// What a node says about itself and its place on the chain.
import { json } from "../http/reply.js";
import { sha512_256 } from "./transaction.js";

/** @param {number} burnHeight */
const consensusHash = (burnHeight) => sha512_256(`burn ${burnHeight}`).slice(0, 40);

/** @param {import("./ledger.js").Ledger} ledger */
export function tipHashes({ vm, mined, tenureHeight }) {
  const block = sha512_256(`${vm.height}/${mined.at(-1)?.transaction.txid}`);
  const consensus = sha512_256(String(tenureHeight)).slice(0, 40);
  return { block, consensus, index: sha512_256(Buffer.from(block + consensus, "hex")) };
}

/** @type {import("./api.js").Route} */
export function info({ name, chain, ledger }) {
  const { block, consensus } = tipHashes(ledger);
  return json({
    peer_version: chain.network.peerVersion,
    pox_consensus: consensusHash(ledger.burnHeight),
    burn_block_height: ledger.burnHeight,
    stable_pox_consensus: consensusHash(ledger.burnHeight - 1),
    stable_burn_block_height: ledger.burnHeight - 1,
    server_version: "stacks-node 4.0.2 (local network)",
    network_id: chain.network.chainId,
    parent_network_id: chain.network.bitcoinMagic,
    stacks_tip_height: ledger.vm.height,
    stacks_tip: block,
    stacks_tip_consensus_hash: consensus,
    // A real one is fixed by the node's release, so it does not tell a reset chain from the old one.
    genesis_chainstate_hash: sha512_256("genesis"),
    unanchored_tip: null,
    unanchored_seq: null,
    tenure_height: ledger.tenureHeight,
    exit_at_block_height: null,
    is_fully_synced: true,
    node_public_key: `02${sha512_256(name)}`,
    node_public_key_hash: sha512_256(name).slice(0, 40),
    last_pox_anchor: { anchor_block_hash: sha512_256("anchor block"), anchor_block_txid: sha512_256("anchor txid") },
    stackerdbs: [],
  });
}

/**
 * A node measures itself only against its peers. With none it reports no distance, however far behind it is.
 * @type {import("./api.js").Route}
 */
export function health({ chain, ledger, hasPeers }) {
  const best = hasPeers ? chain.ledger.vm.height : 0;
  return json({
    difference_from_max_peer: Math.max(0, best - ledger.vm.height),
    max_stacks_height_of_neighbors: best,
    max_stacks_neighbor_address: hasPeers ? "127.0.0.1:20444" : null,
    node_stacks_tip_height: ledger.vm.height,
  });
}
