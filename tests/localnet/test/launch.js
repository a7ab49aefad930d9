// Starts the local network as its users do.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const MAIN = fileURLToPath(new URL("../main.js", import.meta.url));

/** @type {(url: string, body: unknown, headers?: Record<string, string>) => Promise<Response>} */
export const post = (url, body, headers) =>
  fetch(url, { method: "POST", body: JSON.stringify(body), headers: { "content-type": "application/json", ...headers } });

/** @param {string[]} flags */
export async function launch(...flags) {
  const child = spawn(process.execPath, [MAIN, ...flags], { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const { value: line } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  if (!line) throw new Error("the local network did not start");
  const facts = JSON.parse(line);
  return {
    ...facts,
    /** @param {string} path */
    async tell(path, input = {}) {
      const response = await post(facts.control + path, input);
      if (!response.ok) throw new Error(await response.text());
      return response.json();
    },
    async stop() {
      child.stdin.end();
      return (await exited)[0];
    },
  };
}
