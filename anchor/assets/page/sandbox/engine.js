// Runs a day's engine, which is a stranger's code: in a worker, in a frame with no origin, network or storage, under a time limit.
import { Flaw, Unknown } from "../checks/report.js";
import { toHex } from "../client/bytes.js";
import { seeds } from "../client/seed.js";
import { sha256 } from "../client/sha2.js";
import { h } from "../dom.js";
import { hostEngine } from "./worker.js";

/** @import { OpenDay } from "fairplay-client" */
/** @import { Answer, AnyRun } from "../facts/types.js" */
/** @import { Source } from "../sources/source.js" */

/** For starting, and for each run. A phone may be four times as slow as a server, which by default allows five seconds. */
const TIME_LIMIT_MS = 20_000;
/** An engine that has answered must not go on working unseen. */
const IDLE_MS = 1000;
const LONGEST_ANSWER = 1 << 20;
const FAILURES = new Map([
  ["time", "took too long, and was stopped"],
  ["throw", "crashed"],
  ["trespass", "tried to reach the network or this page’s storage, and was stopped"],
]);

/** @param {string} [failure] */
const couldNotCheck = (failure = "") => new Unknown(`Could not check the score: the game’s engine ${FAILURES.get(failure) ?? "gave no usable answer"}.`);

/** One day's engine. It is fetched and started by the first replay, and takes one run at a time. */
export class Engine {
  #source;
  #day;
  #signal;
  /** @type {{frame: HTMLIFrameElement, port: MessagePort} | undefined} */
  #sandbox;
  /** @type {unknown} Its file as a data URL, once that has the day's hash. */
  #url;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  /** @type {Promise<unknown>} */
  #last = Promise.resolve();

  /**
   * @param {Source} source
   * @param {OpenDay} day
   * @param {AbortSignal} signal Ends the engine.
   */
  constructor(source, day, signal) {
    this.#source = source;
    this.#day = day;
    this.#signal = signal;
    signal.addEventListener("abort", () => this.#stop());
  }

  /** @type {(run: AnyRun) => Promise<Answer>} */
  replay = (run) => {
    const answer = this.#last.then(() => this.#play(run)).catch((error) => (this.#stop(), Promise.reject(error)));
    this.#last = answer.catch(() => {});
    return answer;
  };

  /** @type {(run: AnyRun) => Promise<Answer>} The seeds are made here, so that the game cannot give the engine others. */
  async #play({ path, taps }) {
    const { day, height, hash, game } = this.#day;
    if (!this.#sandbox) await this.#start();
    const answer = await this.#ask({ request: { day, block: height, hash, ...seeds(hash, game), path, taps } });
    const { steps, end, score, state, refused } = answer ?? {};
    const isOutcome = [steps, score].every((count) => Number.isSafeInteger(count) && count >= 0) && typeof end === "string" && typeof state === "string";
    if (typeof refused === "string" && (refused || !isOutcome)) return { refused };
    if (isOutcome) return { steps, end, score, state };
    throw couldNotCheck();
  }

  async #fetch() {
    const { engine = "" } = this.#day.game;
    const file = await this.#source.engine(engine, this.#signal);
    if (!file) throw this.#notAModule();
    if (toHex(sha256(new Uint8Array(await file.arrayBuffer()))) !== engine) throw new Flaw("The game sent another engine than this day names, so it was not run.");
    return new Promise((resolve) => {
      const reader = new FileReader();
      reader.onload = () => resolve(reader.result);
      reader.readAsDataURL(file.slice(0, file.size, "text/javascript"));
    });
  }

  async #start() {
    const url = (this.#url ??= await this.#fetch());
    this.#signal.throwIfAborted();
    const { port1, port2 } = new MessageChannel();
    const frame = h("iframe", { sandbox: "allow-scripts", src: new URL("frame.html", import.meta.url).href, hidden: "", title: "Replay engine" });
    frame.onload = () => frame.contentWindow?.postMessage(`data:text/javascript,${encodeURIComponent(`(${hostEngine})()`)}`, "*", [port2]);
    document.body.append(frame);
    this.#sandbox = { frame, port: port1 };
    await this.#ask({ url });
  }

  /** @type {(message: object) => Promise<any>} The engine can write to its port, so nothing that comes from there is trusted. */
  #ask(message) {
    const port = /** @type {MessagePort} */ (this.#sandbox?.port);
    return new Promise((resolve, reject) => {
      this.#after(TIME_LIMIT_MS, () => reject(couldNotCheck("time")));
      port.onmessage = ({ data }) => {
        // One question gets one answer. Anything more ends the engine before it is read.
        port.onmessage = () => this.#stop();
        this.#after(IDLE_MS, () => this.#stop());
        try {
          resolve(JSON.parse(typeof data.json === "string" && data.json.length <= LONGEST_ANSWER ? data.json : ""));
        } catch {
          reject(data?.failure === "load" ? this.#notAModule() : couldNotCheck(data?.failure));
        }
      };
      port.postMessage(message);
    });
  }

  /** @type {(delay: number, action: () => void) => void} */
  #after(delay, action) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(action, delay);
  }

  #notAModule() {
    const how = `To check it, get the engine from the game, and give it to “fairplay audit day ${this.#day.day}” as --engine.`;
    return new Unknown(`The score was not checked here, because the game gives no engine that a browser can run. ${how}`);
  }

  /** A frame takes its worker with it, even from an endless loop. */
  #stop() {
    this.#sandbox?.port.close();
    this.#sandbox?.frame.remove();
    this.#sandbox = undefined;
  }
}
