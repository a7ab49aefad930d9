// The page's gathering and judging, on a staged case and with no browser.
import { judge } from "../../anchor/assets/page/checks/judge.js";
import { attempt } from "../../anchor/assets/page/checks/report.js";
import { gather } from "../../anchor/assets/page/facts/gather.js";
import { readPasted } from "../../anchor/assets/page/pasted.js";
import { bitcoinAt } from "../../anchor/assets/page/sources/bitcoin.js";
import { mirrorSource } from "../../anchor/assets/page/sources/mirror.js";
import { readChain } from "../../anchor/assets/page/sources/stacks.js";
import { ESPLORA } from "./scene.js";

/** With `asks: false` it is the report that a visitor sees before she taps. */
export async function audit(t, { answer, day, site, nodes, base, flags, pasted, readsAll }, { asks = true, engineOf } = {}) {
  t.mock.method(globalThis, "fetch", async (url, { body } = {}) => {
    const { status, body: text } = answer(url, body);
    return new Response(text, { status });
  });
  const chain = asks && (await attempt(readChain(nodes.map((url) => new URL(url)), site.contract, day)));
  const outside = asks ? { chain, blocks: bitcoinAt(new URL(ESPLORA)), trustedSource: flags.trust_source } : undefined;
  const work = { source: mirrorSource(new URL(base)), signal: new AbortController().signal, tell() {}, once: (_, read) => read() };
  const { facts, ground } = await gather({ site, date: day, query: pasted && readPasted(pasted, site.game)[0], outside, readsAll: asks && readsAll, engineOf }, work);
  return judge(facts, ground, flags.strict);
}

export const inLines = ({ checks }) => checks.map(({ verdict, blames = "", name, text }) => `${verdict} ${blames} ${name}: ${text}`).join("\n");
