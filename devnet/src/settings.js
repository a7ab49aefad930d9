// The settings that describe a game. A studio's file also names real chains, keys and databases, and none of that is taken.
import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { legacyHookDecode } from "@exodus/bytes/encoding.js";
import { TomlError, parse } from "smol-toml";

const SECTIONS = /** @type {const} */ (["game", "rules", "page"]);
/** The settings whose text may look like a number or a date. */
const FREE_TEXT = ["id", "title"];

/**
 * @typedef {Partial<Record<(typeof SECTIONS)[number], Record<string, any>>>} Sections
 * @typedef {Required<Sections> & {seal: {within?: string, best_run?: boolean}, folder: string}} GameSettings
 *   Relative paths start at `folder`.
 */

/**
 * The daemon judges the values, so that its rules and its messages are the only ones.
 * @param {string | URL | undefined} file
 * @param {Sections} overrides
 * @returns {Promise<GameSettings>}
 */
export async function gameSettings(file, overrides) {
  const path = file instanceof URL ? fileURLToPath(file) : file;
  const saved = path === undefined ? {} : await readSettings(path);
  const [game, rules, page] = SECTIONS.map((name) => {
    for (const table of [saved[name], overrides[name]]) {
      if (table !== undefined && typeof table !== "object") throw new TypeError(`${name} must be a table of settings`);
    }
    return { ...saved[name], ...overrides[name] };
  });
  const seal = { within: saved.seal?.within, best_run: saved.seal?.best_run };
  return { game, rules, page, seal, folder: resolve(dirname(path ?? ".")) };
}

/** @type {(path: string) => Promise<Record<string, any>>} */
async function readSettings(path) {
  try {
    return parse(legacyHookDecode(await readFile(path)));
  } catch (error) {
    // The rest of the parser's message quotes the file, which may hold a password. So it is no `cause` either.
    const why = error instanceof TomlError ? `line ${error.line}: ${error.message.split("\n")[0]}` : /** @type {Error} */ (error).message;
    return Promise.reject(new Error(`cannot read the settings in ${path}: ${why}`));
  }
}

/**
 * What variables such as `FAIRPLAY_GAME__ID` set. As for the daemon, a value is TOML or else text, and an empty one is not set.
 * @param {NodeJS.ProcessEnv} variables
 * @returns {Sections}
 */
export function settingsIn(variables) {
  /** @type {Sections} */
  const sections = {};
  for (const [name, text] of Object.entries(variables)) {
    const section = SECTIONS.find((each) => name.startsWith(`FAIRPLAY_${each.toUpperCase()}__`));
    if (!section || !text) continue;
    const key = name.slice(name.indexOf("__") + 2).toLowerCase();
    const value = asToml(text) ?? text;
    (sections[section] ??= {})[key] = FREE_TEXT.includes(key) && typeof value !== "string" ? text : value;
  }
  return sections;
}

/** @param {string} text */
function asToml(text) {
  try {
    return parse(`value = ${text}`).value;
  } catch {
    return undefined;
  }
}
