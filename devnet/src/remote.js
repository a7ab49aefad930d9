// How a test or the command line reaches a running devnet.

/** The daemon's own default. The devnet takes its calls on the port after the daemon's. */
export const DEFAULT_PORT = 8124;
/** It is no secret. It keeps a web page in the developer's browser from making these calls. */
export const TOKEN = "devnet";

/** @param {number} port */
export const onLoopback = (port) => `http://127.0.0.1:${port}`;

/**
 * @param {string} control
 * @param {string} call
 * @param {object} [fields]
 * @returns {Promise<any>}
 */
export async function ask(control, call, fields = {}) {
  let response, reply;
  try {
    response = await fetch(`${control}/${call}`, { method: "POST", headers: { authorization: `Bearer ${TOKEN}` }, body: JSON.stringify(fields) });
    reply = await response.json();
  } catch (cause) {
    throw new Error(`no devnet answers at ${control}`, { cause });
  }
  if (!response.ok) throw new Error(reply?.error ?? `no devnet answers at ${control}`);
  return reply;
}
