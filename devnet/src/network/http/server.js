// One loopback server, with a request log and a switchable fault.
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { FAULTS, send } from "./faults.js";
import { Refusal, text } from "./reply.js";

const LOG_LIMIT = 10_000;

export class Server {
  url = "";
  count = 0;
  /** @type {{ at_ms: number, method: string, path: string, fault?: string }[]} */
  log = [];
  /** @type {import("./faults.js").Fault | null} */
  fault = null;
  #handler;

  /** @param {import("./reply.js").Handler} handler */
  constructor(handler) {
    this.#handler = handler;
  }

  /** @param {number} [wanted] The default is any free port. */
  async listen(wanted = 0) {
    const server = createServer({ keepAliveTimeout: 300_000 }, (request, response) => {
      // Only a client that left halfway through its request ends here.
      this.#serve(request, response).catch(() => response.destroy());
    });
    await once(server.listen(wanted, "127.0.0.1"), "listening");
    const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
    this.url = `http://127.0.0.1:${port}`;
    return this;
  }

  /**
   * @param {import("node:http").IncomingMessage} incoming
   * @param {import("node:http").ServerResponse} response
   */
  async #serve(incoming, response) {
    const { method = "GET", url = "/", headers } = incoming;
    const { pathname: path, searchParams: query } = new URL(this.url + url);
    const request = { method, path, query, headers, body: await buffer(incoming) };
    const fault = this.#takeFault(path);
    this.count += 1;
    this.log.push({ at_ms: Date.now(), method, path: url, fault: fault?.fault });
    if (this.log.length > LOG_LIMIT) this.log.shift();

    if (fault) await FAULTS[fault.fault](response, fault, () => this.#answer(request));
    else send(response, await this.#answer(request));
  }

  /** @param {string} path */
  #takeFault(path) {
    const { fault } = this;
    if (!fault || !path.includes(fault.path ?? "")) return null;
    if (fault.count !== undefined && --fault.count <= 0) this.fault = null;
    return fault;
  }

  /** @param {import("./reply.js").Request} request */
  async #answer(request) {
    try {
      return await this.#handler(request);
    } catch (error) {
      if (error instanceof Refusal) return text(error.message, error.status);
      console.error(error);
      return text(`the local network failed: ${error}`, 500);
    }
  }
}
