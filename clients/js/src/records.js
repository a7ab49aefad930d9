// The shapes of the daemon's replies.

/** @import { Receipt } from "./receipt.js" */
/** @import { Notice } from "./result.js" */
/** @import { BareRun, Run } from "./run.js" */

/**
 * What a day's record gains when it opens.
 * @typedef {object} Opening
 * @property {number} height
 * @property {string} hash
 * @property {number} time
 * @property {number} map_number
 * @property {number} seed
 * @property {number} dice_seed
 * @property {{id: string, seed_salt: number, dice_salt: number, engine?: string}} game
 * @property {string} [terms] The text of the terms that the day opened with.
 * @property {boolean} [announced] Whether those came from the board, and not from the operator's settings.
 * @property {number} [closes_at] The last second in which a run may arrive, if the terms set one.
 * @property {number} published_at
 * @property {string[]} sources
 * @property {number} entries
 */

/**
 * @typedef {object} Progress
 * @property {string} day
 * @property {"pending" | "open" | "frozen" | "empty" | "sealed" | "final"} status
 * @property {number} [results] How many places the leaderboard has.
 * @property {number} [top_score]
 * @property {string} [best]
 * @property {string} [root]
 * @property {string} [manifest]
 * @property {number} [sealed_at]
 * @property {string} [txid]
 * @property {string} [url]
 * @property {string} [waiting]
 * @property {string} [problem]
 * @property {string} [hold]
 * @property {{header: string, replacement_hash: string, replacement_header: string}} [orphaned]
 */

/** @typedef {Progress & Partial<Opening>} Day */
/** @typedef {Progress & Opening} OpenDay A day whose seed is published. */

/**
 * @typedef {object} Accepted
 * @property {string} fingerprint
 * @property {string} day
 * @property {Receipt} receipt
 * @property {boolean} [isNew] False if the daemon had this run from this player already, and gave its first receipt.
 */

/** @typedef {BareRun & Partial<Run> & {taps_withheld?: boolean, notice?: Notice}} StoredRun */

/** @typedef {{first_height: number, headers: string[]}} Headers Consecutive Bitcoin headers, as hex. */
/** @typedef {OpenDay & {format: string, chain_id: number, contract: string, evidence: Headers, notices?: Notice[]}} BundleHead */

/**
 * What a daemon says of itself. A player takes `contract` and `node` from elsewhere.
 * @typedef {object} Site
 * @property {boolean} mirror
 * @property {string} game
 * @property {string} network
 * @property {string} bitcoin_network
 * @property {number} chain_id
 * @property {string} contract
 * @property {string} node
 * @property {string} first_day
 * @property {string} [esplora]
 * @property {string} [replay_url]
 * @property {string} [title]
 * @property {string} [home_url]
 */

export {};
