// Links that can be shared. They live in the fragment, so they work on a static mirror too.

/** @typedef {{day?: string, run?: string, commitment?: string}} Route */

/** @param {Route} route */
export const linkTo = (route) => `#${new URLSearchParams(Object.entries(route).filter(([, value]) => value))}`;

/**
 * @param {string} fragment
 * @returns {Route}
 */
export function readRoute(fragment) {
  const parts = new URLSearchParams(fragment.replace(/^#/, ""));
  return { day: parts.get("day") || undefined, run: parts.get("run") || undefined, commitment: parts.get("commitment") || undefined };
}

/**
 * Where the game replays a run.
 * @param {string | undefined} template
 * @param {{day: string, fingerprint: string}} run
 */
export const replayAddress = (template, { day, fingerprint }) =>
  template?.replaceAll("{day}", encodeURIComponent(day)).replaceAll("{fingerprint}", encodeURIComponent(fingerprint));
