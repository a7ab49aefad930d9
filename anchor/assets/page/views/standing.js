// Where a day stands, in a player's words. The daemon's own reasons are for its operator, and are not shown.

/** @import { Day } from "fairplay-client" */
/** @import { Shape, Tone } from "./parts.js" */

/** @type {Record<Day["status"], {label: string, tone: Tone, shape: Shape, text: string}>} */
export const STATUSES = {
  pending: { label: "Waiting", tone: "live", shape: "live", text: "The map arrives with the next Bitcoin blocks, usually within half an hour of midnight UTC." },
  open: { label: "Open", tone: "live", shape: "live", text: "The map is out and runs are coming in. They are locked after the day ends." },
  frozen: { label: "Closed", tone: "live", shape: "live", text: "The list of runs is closed, and waits to be locked on the blockchain." },
  sealed: { label: "Locked", tone: "live", shape: "lock", text: "The runs are locked on the blockchain. That is final after a few more Bitcoin blocks." },
  final: { label: "Final", tone: "live", shape: "lock", text: "The runs are locked on the blockchain for good." },
  empty: { label: "Empty", tone: "note", shape: "note", text: "No runs were recorded and nothing was locked. That may be a quiet day or a lost one." },
};

/** @type {Record<string, string>} */
const HOLDS = {
  restored: "The game’s records were put back from a backup, so runs may be missing.",
  damaged: "The game’s records of this day are damaged.",
  conflict: "The blockchain already holds another lock for this day than the game’s records give.",
  aborted: "The blockchain turned the day’s lock down.",
  vanished: "The day’s lock is gone from the blockchain, as happens when a test network is reset.",
};

/**
 * Whatever is out of the ordinary about a day.
 * @type {(day: Day | undefined, date: string, today: string) => {label: string, text: string}[]}
 */
export function concerns(day, date, today) {
  if (!day) return [{ label: "Gap", text: "This page has no record of this day." }];
  const found = [];
  if (day.orphaned) {
    found.push({
      label: "Replaced block",
      text: `Bitcoin replaced this day’s block after the map was out, which is rare. The map stays as it was played. The block now at that height is ${day.orphaned.replacement_hash}.`,
    });
  }
  if (day.hold) found.push({ label: "Held", text: `${Object.hasOwn(HOLDS, day.hold) ? HOLDS[day.hold] : ""} The day waits until the game’s team has looked into it. Keep your receipt.` });
  else if (day.problem) found.push({ label: "Delayed", text: "A fault on the game’s side is holding this day up. Its server keeps trying by itself. If you have played, keep your receipt." });
  else if (day.status === "pending" && date < today) found.push({ label: "Gap", text: "This day ended without a map." });
  return found;
}

/** @type {(day: Day | undefined, date: string, today: string) => {label: string, tone: Tone, shape: Shape}} A day in one word and one sign. */
export function summary(day, date, today) {
  const [concern] = concerns(day, date, today);
  return concern || !day ? { label: concern.label, tone: "unknown", shape: "alert" } : STATUSES[day.status];
}
