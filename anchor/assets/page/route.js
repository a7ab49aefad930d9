// Links that can be shared. They live in the fragment, so they work on a static mirror too.
import { cleanHash } from "./client/bytes.js";
import { dayField, labelField } from "./client/fields.js";

/** @typedef {{day?: string, run?: string, player?: string, commitment?: string}} Route A `run` and a `player` name a place. */

/** @param {Route} route */
export const linkTo = (route) => `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value !== undefined))}`;

/** @type {(fragment: string) => Route} */
export function readRoute(fragment) {
  const parts = new URLSearchParams(fragment.replace(/^#/, ""));
  return { day: parts.get("day") || undefined, run: parts.get("run") || undefined, player: parts.get("player") ?? undefined, commitment: parts.get("commitment") || undefined };
}

/** @type {(route: Route) => import("./facts/types.js").Query | undefined} What a link asks about, beyond its day. Throws a `TypeError` if it is malformed. */
export function queryOf({ day, run, commitment, player }) {
  const hash = run ?? commitment;
  if (!hash && !player) return undefined;
  return { hash: hash && cleanHash(hash, "its fingerprint"), day: day && dayField(day), player: player && labelField(player, "its player") };
}

/**
 * Where the game replays a run.
 * @param {string | undefined} template
 * @param {{day: string, fingerprint: string}} run
 */
export const replayAddress = (template, { day, fingerprint }) =>
  template?.replaceAll("{day}", encodeURIComponent(day)).replaceAll("{fingerprint}", encodeURIComponent(fingerprint));
