import { apiSource } from "./api.js";
import { getJson } from "./http.js";
import { mirrorSource } from "./mirror.js";

/** @import { Commitment, Day, Proof, StoredRun } from "fairplay-client" */

/**
 * @typedef {object} Site
 * @property {boolean} mirror
 * @property {string} game
 * @property {string} network
 * @property {number} chain_id
 * @property {string} bitcoin_network
 * @property {string} contract
 * @property {string} [node]
 * @property {string} [first_day]
 * @property {string} [replay_url]
 */

/** @typedef {{first_height: number, headers: string[]}} Evidence */

/**
 * What the game says, none of it checked yet. Whatever it does not have is `undefined`.
 * @typedef {object} Source
 * @property {() => Promise<Day | undefined>} latest
 * @property {(day: string) => Promise<Day | undefined>} day
 * @property {(month: string) => Promise<Day[]>} month
 * @property {() => Promise<Day[]>} recent Newest first. On a mirror, every day.
 * @property {(day: string) => Promise<Evidence | undefined>} evidence
 * @property {(fingerprint: string, day: string) => Promise<{run: StoredRun, proof?: Proof} | undefined>} run
 *   A mirror looks only in that day.
 * @property {(digest: string, day: string) => Promise<Commitment | undefined>} commitment Likewise.
 * @property {(onChange: () => void) => void} watch
 */

export async function openSource() {
  /** @type {Site | undefined} */
  const site = await getJson("site.json");
  if (!site) throw new Error("site.json is missing");
  return { site, source: site.mirror ? await mirrorSource() : apiSource };
}
