import { addMonths } from "../format.js";
import { getJson } from "./http.js";

const POLL_MS = 10_000;

/** @param {string} query */
const listDays = async (query) => (await getJson(`v1/days?${query}`))?.days ?? [];

/** @type {import("./source.js").Source} */
export const apiSource = {
  latest: () => getJson("v1/days/today"),
  month: (month) => listDays(`limit=31&before=${addMonths(month, 1)}-01`),
  recent: () => listDays("limit=14"),
  evidence: (day) => getJson(`v1/days/${day}/headers`),
  commitment: (digest) => getJson(`v1/commitments/${digest}`),

  async day(day) {
    // The checks take the date from the record, so another day's would pass under this one's name.
    const record = await getJson(`v1/days/${day}`);
    if (record && record.day !== day) throw new Error(`the game’s server sent another day in place of ${day}`);
    return record;
  },

  async run(fingerprint) {
    const run = await getJson(`v1/runs/${fingerprint}`);
    return run && { run, proof: await getJson(`v1/runs/${fingerprint}/proof`) };
  },

  watch(onChange) {
    /** @type {EventSource | undefined} */
    let events;
    // Browsers allow six connections to a host, so a hidden tab gives its stream back.
    const follow = () => {
      events?.close();
      events = document.hidden ? undefined : new EventSource("v1/events");
      events?.addEventListener("day", onChange);
    };
    follow();
    document.addEventListener("visibilitychange", follow);
    // Events announce a change of status, but not a new run.
    setInterval(() => {
      if (events?.readyState === EventSource.CLOSED) follow();
      if (!document.hidden) onChange();
    }, POLL_MS);
  },
};
