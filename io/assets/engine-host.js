// Runs an engine module under Node, as an engine that speaks JSON lines.
//
// The first line of input is the module's text, as a JSON string. The first line of output is `null`
// once the module is loaded, or else the reason why it cannot be one, also as a JSON string.
// Requests and answers follow, as for any engine. The module is never read from a file, so neither
// an edit, nor its name, nor a package.json beside it can change what runs.
import { Console } from "node:console";
import process from "node:process";
import vm from "node:vm";

/** @typedef {(request: object) => unknown} Replay */

const OLDEST_NODE = 20;
const IMPORTS = "it imports something; bundle all that it needs into the one file";

/** What a module may use beside the language itself. A browser's worker has all of it. */
const WEB_GLOBALS = [
  "atob",
  "btoa",
  "clearTimeout",
  "performance",
  "queueMicrotask",
  "setTimeout",
  "structuredClone",
  "TextDecoder",
  "TextEncoder",
  "URL",
];

/**
 * Leaves the module only what it will also find in a player's browser. A context of its own would
 * do that too, but there every global is slow to reach, and `instanceof` fails on what we hand in.
 */
function narrowGlobals() {
  const kept = new Set([...vm.runInNewContext("Object.getOwnPropertyNames(globalThis)"), ...WEB_GLOBALS]);
  // Browsers have this one only on pages that are isolated from other origins.
  kept.delete("SharedArrayBuffer");
  for (const name of Object.getOwnPropertyNames(globalThis)) {
    if (!kept.has(name)) Reflect.deleteProperty(globalThis, name);
  }
  // Standard output is the wire, so all that the module logs goes to standard error.
  Object.assign(globalThis, { self: globalThis, console: new Console(process.stderr) });
}

/**
 * Whether a well-formed module has an import, even in a function that has not run yet.
 *
 * A keyword may not be spelled with an escape, while a name, a string, a pattern or a comment may.
 * So with one letter of each `import` escaped, the text still parses only if none is the keyword.
 * @param {string} text
 */
function hasImport(text) {
  try {
    new vm.SourceTextModule(text.replace(/import(?!\s*\.\s*meta\b)/g, "impor\\u0074"));
    return false;
  } catch {
    return true;
  }
}

/**
 * @param {string} text
 * @returns {Promise<Replay | string>} The module's `replay`, or why it is refused.
 */
async function load(text) {
  if (parseInt(process.versions.node) < OLDEST_NODE) {
    return `it needs Node.js ${OLDEST_NODE} or later, and \`node\` is ${process.version}`;
  }
  let module;
  try {
    module = new vm.SourceTextModule(text, {
      identifier: "engine-module",
      // As in the browser, no path can be resolved against this.
      initializeImportMeta: (meta) => void (meta.url = "data:text/javascript,"),
    });
  } catch (error) {
    return `it has a syntax error (${error}); \`node --check --input-type=module < FILE\` shows the line`;
  }
  if (hasImport(text)) return IMPORTS;
  try {
    // This finds `export … from`, which imports without the keyword.
    await module.link(() => Promise.reject(new Error(IMPORTS)));
  } catch {
    return IMPORTS;
  }
  narrowGlobals();
  try {
    await module.evaluate();
  } catch (error) {
    return `it throws as it loads: ${error}`;
  }
  const { replay } = /** @type {{replay?: Replay}} */ (module.namespace);
  return typeof replay === "function" ? replay : "it exports no function called `replay`";
}

/** Only a line feed ends a line. Newer versions of readline also split at U+2028, which taps may hold. */
async function* inputLines() {
  let unfinished = "";
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    yield* lines;
  }
}

// The module shares our globals, and may replace these.
const { parse, stringify } = JSON;

/** @param {unknown} value */
function send(value) {
  process.stdout.write(`${stringify(value)}\n`);
}

/**
 * @param {Replay} replay
 * @param {string} line
 */
async function answer(replay, line) {
  const { id, ...request } = parse(line);
  const outcome = await replay(request);
  if (typeof outcome !== "object" || outcome === null) throw new TypeError(`replay returned ${outcome}, and not an object`);
  const { steps, end, score, state, refused } = /** @type {Record<string, unknown>} */ (outcome);
  send({ id, steps, end, score, state, refused });
}

// A throw says nothing about the run, and may have left the module's state half changed. So it gets
// no answer, and the next request gets a new process.
const log = new Console(process.stderr);
process.on("uncaughtException", (error) => {
  log.error("the engine module failed:", error);
  process.exit(1);
});
process.title = "fairplay-engine";

const lines = inputLines();
const loaded = await load(parse((await lines.next()).value));
if (typeof loaded === "string") {
  send(loaded);
} else {
  send(null);
  for await (const line of lines) await answer(loaded, line);
  // A timer of the module's must not keep this alive once its input has ended.
  process.exit(0);
}
