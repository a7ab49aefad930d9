// The control API: each action is a POST of a JSON object to its path.
import { Refusal, json, jsonBody } from "./http/reply.js";

/**
 * @typedef {{ fields: string[], run: (input: any) => unknown }} Action
 * @typedef {Record<string, Action>} Actions
 */

/**
 * @param {string} fields Names, each with its type and a `?` if optional: "time:number name:string?".
 * @param {Action["run"]} run
 * @returns {Action}
 */
export const action = (fields, run) => ({ fields: fields.split(/\s+/).filter(Boolean), run });

/**
 * Looks up something that the caller named.
 * @template T
 * @param {string} what
 * @param {Record<string, T>} choices
 * @param {string} name
 */
export function pick(what, choices, name) {
  if (Object.hasOwn(choices, name)) return choices[name];
  throw new Refusal(`no ${what} "${name}"; there are: ${Object.keys(choices).join(", ")}`);
}

/**
 * A misspelt fault would leave a test passing for no reason, so nothing unknown gets through.
 * @param {string[]} fields
 * @param {Record<string, unknown>} input
 */
function check(fields, input) {
  const types = Object.fromEntries(fields.map((field) => field.split(":")));
  for (const [name, value] of Object.entries(input)) {
    pick("field", types, name);
    if (value === null) delete input[name];
  }
  for (const [name, type] of Object.entries(types)) {
    const value = input[name];
    if (value === undefined && type.endsWith("?")) continue;
    const wanted = type.replace("?", "");
    const given = Array.isArray(value) ? "array" : typeof value;
    if (given !== wanted) throw new Refusal(`"${name}" must be of type ${wanted}`);
  }
}

/** @type {(actions: Actions) => import("./http/reply.js").Handler} */
export const controlApi = (actions) => async (request) => {
  try {
    const { fields, run } = pick("action", actions, request.path);
    const input = (request.body.length > 0 && jsonBody(request)) || {};
    check(fields, input);
    return json((await run(input)) ?? {});
  } catch (error) {
    if (error instanceof Refusal) return json({ error: error.message }, error.status);
    throw error;
  }
};
