// The game's data from a running daemon.
import { Unknown } from "../checks/report.js";
import { listField } from "../client/fields.js";
import { readCommitment, readDay, readEvidence, readProof, readResult, readResultAbsence, readRun } from "../facts/documents.js";
import { addMonths } from "../format.js";
import { getFile, getJson, getLines } from "./http.js";

const LISTS = { runs: "bundle", results: "results.jsonl", duels: "commitments.jsonl" };

/** @type {(base: URL) => import("./source.js").Source} */
export function apiSource(base) {
  /** @type {(path: string, query?: Record<string, string | number | undefined>) => URL} */
  function route(path, query = {}) {
    const url = new URL(`v1/${path}`, base);
    for (const [name, value] of Object.entries(query)) if (value !== undefined && value !== "") url.searchParams.set(name, String(value));
    return url;
  }
  /** @param {Record<string, string | number>} query */
  const days = async (query) => (await getJson(route("days", query), ({ days }) => listField(days, "days").map(readDay))) ?? [];
  /** @type {(date: string, query: Record<string, string | number>) => Promise<import("fairplay-client").Result[] | undefined>} */
  const results = (date, query) => getJson(route(`days/${date}/results`, query), ({ results }) => listField(results, "results").map(readResult));

  return {
    base,
    isMirror: false,
    forget() {},
    latest: () => getJson(route("days/today"), readDay),
    month: (month) => days({ limit: 31, before: `${addMonths(month, 1)}-01` }),
    recent: () => days({ limit: 14 }),
    evidence: (date) => getJson(route(`days/${date}/headers`), readEvidence),
    lines: (list, date, signal) => getLines(route(`days/${date}/${LISTS[list]}`), signal),
    engine: (hash, signal) => getFile(route(`engines/${hash}`), signal),
    places: (date, first, limit) => results(date, first === 1 ? { limit } : { limit, around: first + Math.floor(limit / 2) }),
    resultsOf: (date, player, limit) => results(date, { player, limit }),
    run: (fingerprint) => getJson(route(`runs/${fingerprint}`), readRun),
    proof: (fingerprint) => getJson(route(`runs/${fingerprint}/proof`), readProof),
    commitment: (digest) => getJson(route(`commitments/${digest}`), readCommitment),

    async day(date) {
      // The checks take the date from the record, so another day's would pass under this one's name.
      const record = await getJson(route(`days/${date}`), readDay);
      if (record && record.day !== date) throw new Unknown("The game’s server sent another day in place of this one.", true);
      return record;
    },

    standing: (fingerprint, player) =>
      getJson(route(`runs/${fingerprint}/receipt`, { player }), ({ receipt, place, proof }) => ({ ...readResult({ ...receipt, place }), proof: proof && readProof(proof) })),

    absence: ({ day, fingerprint, score, received_at, player }) =>
      getJson(route(`days/${day}/results/proof`, { fingerprint, score, received_at, player }), ({ absence }) => absence && readResultAbsence(absence)),
  };
}
