// Where a day stands, in a player's words.
import { sentence } from "./parts.js";

/** @import { Day } from "fairplay-client" */
/** @import { Shape, Tone } from "./parts.js" */

/** @type {Record<Day["status"], {label: string, tone: Tone, text: string}>} */
export const STATUSES = {
  pending: { label: "Waiting", tone: "live", text: "The map arrives with the next Bitcoin blocks, usually within half an hour of midnight UTC." },
  open: { label: "Open", tone: "live", text: "The map is out and runs are coming in. They are locked after the day ends." },
  frozen: { label: "Frozen", tone: "live", text: "The list of runs is closed, and waits to be sealed on the blockchain." },
  sealed: { label: "Sealed", tone: "pass", text: "The runs are locked on the blockchain. The seal is final after a few more Bitcoin blocks." },
  final: { label: "Final", tone: "pass", text: "The runs are locked on the blockchain for good." },
  empty: { label: "Empty", tone: "note", text: "No runs were recorded and nothing was sealed. That may be a quiet day or a lost one." },
};

/**
 * Whatever is out of the ordinary about a day.
 * @param {Day | undefined} day
 * @param {string} date
 * @param {string} today
 */
export function concerns(day, date, today) {
  if (!day) return [{ label: "Gap", text: "The game has no record of this day, so nothing about it can be checked." }];
  const found = [];
  if (day.orphaned) {
    found.push({
      label: "Orphaned block",
      text: `Bitcoin replaced this day’s block after the map was out, which is rare. The map stays as it was played. The block now at that height is ${day.orphaned.replacement_hash}.`,
    });
  }
  const reason = day.problem ? ` The game’s reason: ${sentence(day.problem)}` : "";
  if (day.hold) found.push({ label: "Held", text: `This day goes no further until the game’s operator looks into it.${reason}` });
  else if (day.problem) found.push({ label: "Delayed", text: `A fault is holding this day up.${reason}` });
  else if (day.status === "pending" && date < today) found.push({ label: "Gap", text: `This day ended without a map.${day.waiting ? ` The game’s reason: ${sentence(day.waiting)}` : ""}` });
  return found;
}

/**
 * A day in one word and one sign.
 * @type {(day: Day | undefined, date: string, today: string) => {label: string, tone: Tone, shape: Shape, text: string}}
 */
export function summary(day, date, today) {
  const [concern] = concerns(day, date, today);
  if (concern || !day) return { ...concern, tone: "unknown", shape: "alert" };
  return { ...STATUSES[day.status], shape: STATUSES[day.status].tone };
}
