import { readManifest } from "../client/manifest.js";
import { treeProof } from "../client/tree.js";
import { getJson, getLines } from "./http.js";

/** @returns {Promise<import("./source.js").Source>} */
export async function mirrorSource() {
  /** @type {import("fairplay-client").Day[] | undefined} */
  const days = (await getJson("days/index.json"))?.days;
  if (!days) throw new Error("this mirror lacks days/index.json");
  const byDay = new Map(days.map((record) => [record.day, record]));

  return {
    latest: async () => days[0],
    day: async (day) => byDay.get(day),
    month: async (month) => days.filter(({ day }) => day.startsWith(month)),
    recent: async () => days,
    evidence: (day) => getJson(`days/${day}.headers.json`),
    watch() {},

    async run(fingerprint, day) {
      const { root, entries } = byDay.get(day) ?? {};
      if (!root || !entries) return undefined;
      const fingerprints = [];
      let run, notice;
      for await (const line of getLines(`days/${day}.jsonl`)) {
        if (line.format) {
          notice = line.notices?.find((/** @type {import("fairplay-client").Notice} */ each) => each.fingerprint === fingerprint);
          continue;
        }
        fingerprints.push(line.fingerprint);
        if (line.fingerprint === fingerprint) run = line;
      }
      // A download that was cut short must not read as a dropped run.
      if (fingerprints.length !== entries) throw new Error(`this mirror’s copy of ${day} has ${fingerprints.length} runs, not ${entries}`);
      return run && { run: { notice, ...run }, proof: treeProof(fingerprints, fingerprint) };
    },

    async commitment(digest, day) {
      const manifest = byDay.get(day)?.manifest;
      if (!manifest || readManifest(manifest).commitments.entries === 0) return undefined;
      for await (const record of getLines(`days/${day}.commitments.jsonl`)) if (record.digest === digest) return record;
      return undefined;
    },
  };
}
