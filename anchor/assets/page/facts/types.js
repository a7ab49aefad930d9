// What the page knows when it judges. `facts/` gathers it, and `checks/` turns it into a report.
// This file has only types, so no browser fetches it.

/** @import { Commitment, Day, Notice, Proof, Receipt, Result } from "fairplay-client" */
/** @import { Flaw, Unknown } from "../checks/report.js" */

/**
 * A value, or why it could not be had.
 * @template T
 * @typedef {T | Unknown | Flaw} Fact
 */

/** @typedef {{root: string, entries: number}} Sum A tree's root, and its number of leaves. */
/** @typedef {{contract: string, chain_id: number}} Board */

/**
 * @typedef {object} Seal
 * @property {string} root
 * @property {number} entries
 * @property {number} top_score
 * @property {number} height The Stacks block that it is in.
 * @property {number} [time]
 * @property {{height: number, hash: string, manifest: string}} [details] The day's block, and its manifest's hash.
 */

/**
 * One day of a board, as all of the visitor's nodes show it.
 * @typedef {object} Chain
 * @property {string} sourceHash
 * @property {boolean} isOurs Whether its source is one of our editions.
 * @property {boolean} hasDetails Whether it can hold a manifest and receipt keys.
 * @property {number} [now] The time of the chain, on a board that can hold terms.
 * @property {{text: string, time: number}} [announcement]
 * @property {string} [site]
 * @property {Seal} [seal]
 * @property {string} [bestRun] Its text.
 * @property {{count: number, ofDay: {key: string, addedAt: number}[], areAll: boolean}} keys
 */

/** @typedef {{first_height: number, headers: string[]}} Evidence */
/** @typedef {Map<number, {hash: string, time: number}>} Blocks Some of Bitcoin's best chain, by height. */

/**
 * A run as it is listed or pasted. A bare one has no `taps`, nor the other fields of its text.
 * @typedef {Partial<import("fairplay-client").StoredRun> & {day: string, score: number}} AnyRun
 */

/** @typedef {{below?: Proof & {fingerprint: string}, above?: Proof & {fingerprint: string}}} Absence */
/** @typedef {{proof?: Proof, absence?: Absence}} Position Where a leaf is in a sorted tree, or would be. */
/** @typedef {Result & {proof: Proof}} Proven */
/** @typedef {{ahead?: Proven, behind?: Proven, instead?: Proven}} ResultAbsence */

/**
 * What a visitor asks about. With only a hash, it may be a run's or a commitment's.
 * @typedef {object} Query
 * @property {string} [hash]
 * @property {string} [day]
 * @property {string} [player] Empty for a result that has none. With no hash, her best result is meant.
 * @property {AnyRun} [run]
 * @property {Receipt} [receipt]
 * @property {Commitment} [commitment]
 * @property {Record<string, unknown>} [stated] All else that a pasted object says of its run.
 * @property {string} [manifest] This and the next two come in a file of evidence.
 * @property {Absence} [absence]
 * @property {ResultAbsence} [resultAbsence]
 */

/** @typedef {{steps: number, end: string, score: number, state: string} | {refused: string}} Answer */

/**
 * @typedef {object} RunFacts
 * @property {string} fingerprint
 * @property {Receipt} [receipt]
 * @property {AnyRun} [own] The visitor's copy, if she pasted or edited one.
 * @property {AnyRun} [listed] The game's copy.
 * @property {AnyRun} [original] The copy that is checked, as it was before any edit.
 * @property {Query["stated"]} [stated]
 * @property {string} [player] Whose result is meant.
 * @property {Fact<Position>} [position]
 * @property {Fact<{found?: Result & {proof?: Proof}, absence?: ResultAbsence}>} [placing] With no proof if no results are frozen.
 * @property {Fact<Answer>} [replay]
 */

/**
 * @typedef {object} DuelFacts
 * @property {Commitment} held The visitor's copy, or else the game's.
 * @property {Commitment} [served]
 * @property {Commitment[]} others The records of the other members of its group, as far as they were found.
 * @property {Fact<Position>} [position]
 */

/**
 * @typedef {object} Runs
 * @property {Day} head The bundle's first line.
 * @property {Sum} sum
 * @property {Map<string, {score: number, player?: string}>} byFingerprint
 * @property {{fingerprint: string, score: number}} [best]
 * @property {number} bare
 * @property {number} withheld
 * @property {Map<string, Notice>} notices
 * @property {{same: number, different?: string, failure?: Unknown | Flaw}} replays They stop at the first that differs or fails.
 */

/**
 * @typedef {object} Duels
 * @property {Sum} sum
 * @property {Commitment[]} records
 * @property {number} unsound How many are for another board or day, or have terms that contradict each other.
 * @property {number} forged How many have a signature that does not fit.
 * @property {number} misstated How many have a secret, seeds or dice that do not follow from their receipt.
 */

/** @typedef {{runs: Fact<Runs>, results?: Fact<Result[]>, duels?: Fact<Duels>}} WholeDay */

/**
 * Whatever has not been asked for yet is `undefined`.
 * @typedef {object} Facts
 * @property {string} date
 * @property {Board} board The one that the visitor asks.
 * @property {Board} statedBoard The one that the game names.
 * @property {boolean} isMainnet Whether the game uses Bitcoin itself, and not a test chain.
 * @property {URL} origin Where the game's data came from.
 * @property {{host: string, isGames: boolean}[]} [servers] Those that were asked about the chains, and whether only the game vouches for each.
 * @property {string} [trustedSource]
 * @property {Fact<Day>} record What the page shows of the day.
 * @property {Fact<Evidence>} [evidence]
 * @property {Fact<Chain>} [chain]
 * @property {Fact<Blocks>} [blocks]
 * @property {RunFacts} [run]
 * @property {DuelFacts} [duel]
 * @property {WholeDay} [whole]
 */

export {};
