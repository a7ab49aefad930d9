import { Unknown } from "../checks/report.js";
import { apiSource } from "./api.js";
import { getJson } from "./http.js";
import { mirrorSource } from "./mirror.js";

/** @import { Commitment, Day, Proof, Receipt, Result } from "fairplay-client" */
/** @import { AnyRun, Evidence, ResultAbsence } from "../facts/types.js" */

/**
 * @typedef {object} Site
 * @property {boolean} mirror
 * @property {string} game
 * @property {number} chain_id
 * @property {string} bitcoin_network
 * @property {string} contract
 * @property {string} [node]
 * @property {string} [esplora]
 * @property {string} [first_day]
 * @property {string} [replay_url]
 * @property {string} [title]
 * @property {string} [home_url]
 */

/**
 * What the game says, none of it checked yet. Whatever it does not have is `undefined`.
 * @typedef {object} Source
 * @property {URL} base
 * @property {boolean} isMirror
 * @property {() => void} forget Drops what it has kept of earlier replies.
 * @property {() => Promise<Day | undefined>} latest
 * @property {(date: string) => Promise<Day | undefined>} day
 * @property {(month: string) => Promise<Day[]>} month
 * @property {() => Promise<Day[]>} recent Newest first. On a mirror, every day.
 * @property {(date: string) => Promise<Evidence | undefined>} evidence
 * @property {(list: "runs" | "results" | "duels", date: string, signal?: AbortSignal) => AsyncIterable<any>} lines
 * @property {(hash: string, signal?: AbortSignal) => Promise<Blob | undefined>} engine
 * @property {(date: string, first: number, limit: number, signal?: AbortSignal) => Promise<Result[] | undefined>} places
 * @property {(date: string, player: string, limit: number, signal?: AbortSignal) => Promise<Result[] | undefined>} resultsOf
 * @property {(fingerprint: string) => Promise<AnyRun | undefined>} run Only a daemon has this and the rest.
 * @property {(fingerprint: string) => Promise<Proof | undefined>} proof
 * @property {(fingerprint: string, player?: string) => Promise<(Result & {proof?: Proof}) | undefined>} standing
 * @property {(receipt: Receipt) => Promise<ResultAbsence | undefined>} absence
 * @property {(digest: string) => Promise<Commitment | undefined>} commitment
 */

/** @param {URL} base The folder that the page is in. */
export async function openSource(base) {
  /** @type {Site | undefined} */
  const site = await getJson(new URL("site.json", base), (value) => value);
  if (!site) throw new Unknown("This copy of the page is not complete.");
  return { site, source: (site.mirror ? mirrorSource : apiSource)(base) };
}
