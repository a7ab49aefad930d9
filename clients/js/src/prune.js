import { FairplayError } from "./error.js";
import { countField } from "./fields.js";

/** @import { FairplayClient } from "./client.js" */
/** @import { Journal } from "./journal.js" */

const DAY_MS = 86_400_000;

/**
 * Forgets the days that no restore will need, and gives them, oldest first.
 * @param {FairplayClient} client
 * @param {Journal} journal
 * @param {number} keepDays
 * @param {AbortSignal} [signal]
 */
export async function prune(client, journal, keepDays, signal) {
  signal?.throwIfAborted();
  const keptSince = Date.now() - countField(keepDays, "keepDays") * DAY_MS;
  const forgotten = [];
  for (const day of [...(await journal.days())].sort()) {
    const isOld = Date.parse(day) + DAY_MS <= keptSince;
    if (!isOld || !(await isSettled(client, day, signal))) continue;
    await journal.remove(day);
    forgotten.push(day);
  }
  return forgotten;
}

/** @type {(client: FairplayClient, day: string, signal?: AbortSignal) => Promise<boolean>} */
async function isSettled(client, day, signal) {
  try {
    const { status, hold } = await client.day(day, { signal });
    return (status === "final" || status === "empty") && hold === undefined;
  } catch (error) {
    // A daemon that does not know the day may have lost it, and then the journal is the only copy.
    if (error instanceof FairplayError && error.code === "not_found") return false;
    throw error;
  }
}
