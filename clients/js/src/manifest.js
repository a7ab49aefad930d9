/**
 * A manifest's lines by name. Throws a `TypeError` on another format, or on a name that could be read two ways.
 * @param {string} text
 */
export function readManifest(text) {
  const [format, ...lines] = text.split("\n");
  if (format !== "fairplay-manifest/v1") throw new TypeError("the manifest is not fairplay-manifest/v1");
  /** @type {Map<string, string>} */
  const facts = new Map();
  for (const line of lines) {
    const at = line.indexOf("=");
    if (at < 0) continue;
    const name = line.slice(0, at);
    if (facts.has(name)) throw new TypeError(`the manifest gives ${name} twice`);
    facts.set(name, line.slice(at + 1));
  }
  return facts;
}
