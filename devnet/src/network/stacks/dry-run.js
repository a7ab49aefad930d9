// A node can run a public function and throw its writes away; the simnet cannot. So each public
// function gets a twin, appended at deployment, that calls it and then fails, which undoes it.

export const TWIN_PREFIX = "dry-run--";

const SIGNATURE_START = /\(\s*define-public\s*\(/g;
const COMMENT_OR_STRING = /;;.*|"(?:\\.|[^"\\])*"/g;

/**
 * The name and parameters in the signature whose contents begin at `start`.
 * @type {(code: string, start: number) => { name: string, parameters: string[] }}
 */
function readSignature(code, start) {
  const parameters = [];
  for (let at = start, depth = 0, opened = 0; depth >= 0 && at < code.length; at++) {
    if (code[at] === "(" && depth++ === 0) opened = at;
    if (code[at] === ")" && --depth === 0) parameters.push(code.slice(opened, at + 1));
  }
  return { name: firstWord(code.slice(start)), parameters };
}

/** @param {string} code */
const firstWord = (code) => /[^\s()]+/.exec(code)?.[0] ?? "";

/** @param {string} source */
export function withTwins(source) {
  const code = source.replace(COMMENT_OR_STRING, "");
  const twins = [...code.matchAll(SIGNATURE_START)].map((match) => {
    const { name, parameters } = readSignature(code, match.index + match[0].length);
    const call = `(${name} ${parameters.map(firstWord).join(" ")})`;
    return `(define-public (${TWIN_PREFIX}${name} ${parameters.join(" ")}) (err ${call}))`;
  });
  return [source, ...twins].join("\n");
}
