// The game's data from a static mirror. It has no proofs and no search, so it is read a day at a time.
import { Unknown } from "../checks/report.js";
import { listField } from "../client/fields.js";
import { readDay, readEvidence, readResult } from "../facts/documents.js";
import { getFile, getJson, getLines } from "./http.js";

/** @import { Day, Result } from "fairplay-client" */

const LISTS = { runs: "jsonl", results: "results.jsonl", duels: "commitments.jsonl" };

/** @type {(base: URL) => import("./source.js").Source} */
export function mirrorSource(base) {
  /** @param {string} path */
  const file = (path) => new URL(path, base);
  /** @type {Day[] | undefined} */
  let index;
  async function days() {
    index ??= await getJson(file("days/index.json"), ({ days }) => listField(days, "days").map(readDay));
    return index ?? Promise.reject(new Unknown("This saved copy has no list of days.", true));
  }

  /** @type {(date: string, limit: number, isWanted: (line: any) => boolean, signal?: AbortSignal) => Promise<Result[] | undefined>} */
  async function results(date, limit, isWanted, signal) {
    if (!(await days()).find(({ day }) => day === date)?.manifest?.includes("\nresults=")) return undefined;
    const found = [];
    for await (const line of getLines(file(`days/${date}.${LISTS.results}`), signal)) if (isWanted(line) && found.push(readResult(line)) === limit) break;
    return found;
  }

  const nothing = async () => undefined;
  return {
    base,
    isMirror: true,
    forget: () => (index = undefined),
    latest: async () => (await days())[0],
    day: async (date) => (await days()).find(({ day }) => day === date),
    month: async (month) => (await days()).filter(({ day }) => day.startsWith(month)),
    recent: days,
    evidence: (date) => getJson(file(`days/${date}.headers.json`), readEvidence),
    lines: (list, date, signal) => getLines(file(`days/${date}.${LISTS[list]}`), signal),
    engine: (hash, signal) => getFile(file(`engines/${hash}`), signal),
    places: (date, first, limit, signal) => results(date, limit, ({ place }) => place >= first, signal),
    resultsOf: (date, player, limit, signal) => results(date, limit, (line) => line.player === player, signal),
    run: nothing,
    proof: nothing,
    standing: nothing,
    absence: nothing,
    commitment: nothing,
  };
}
