// Exchanges with real servers. They are kept beside the repository, so a checkout may lack them.
import { existsSync, readFileSync, readdirSync } from "node:fs";

/**
 * @typedef {{ route: string, how: string, request_type: string | null, request: string,
 *   status: number, headers: Record<string, string>, body: string }} Recording
 *   `request` is hex if its type is binary.
 */

const FOLDER = new URL("../../../../../shared/data/recorded/", import.meta.url);

/** Why tests of the recordings cannot run here, or false. */
export const skip = !existsSync(FOLDER) && "there are no recordings in ../shared/data/recorded";

/** Every recording's name, such as `stacks/info`. */
export const names = () =>
  readdirSync(FOLDER, { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".json"))
    .map((file) => file.slice(0, -".json".length))
    .sort();

/** @type {(name: string) => Recording} */
export const recording = (name) => JSON.parse(readFileSync(new URL(`${name}.json`, FOLDER), "utf8"));
