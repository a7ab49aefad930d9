// Whom the visitor trusts: the form of step 5, and the questions that a tap sends to them.
import { Unknown, attempt } from "../checks/report.js";
import { chainIdOf } from "../client/contract.js";
import { holds } from "../client/fields.js";
import { byId, fieldById, fill, outLink, webUrl } from "../dom.js";
import { squeeze } from "../pasted.js";
import { bitcoinAt } from "../sources/bitcoin.js";
import { readChain } from "../sources/stacks.js";

/** @import { Site } from "../sources/source.js" */

const MEMPOOL = "https://mempool.space/api";
const WELL_KNOWN = ["api.hiro.so", "api.testnet.hiro.so", "mempool.space", "blockstream.info"];

function contractId() {
  const contract = squeeze(fieldById("contract").value).replace(/^[^.]+/, (address) => address.toUpperCase());
  return holds(() => Boolean(chainIdOf(contract))) ? contract : undefined;
}

/** @param {string} typed */
const address = (typed) => webUrl(/^[a-z]+:\/\//i.test(typed) ? typed : `https://${typed}`);

/** @type {(site: Site, onChange: () => unknown) => void} */
export function startTrustForm(site, onChange) {
  function link() {
    const contract = contractId();
    fill("explorer", contract && outLink(`https://explorer.hiro.so/txid/${contract}?chain=${chainIdOf(contract) === 1 ? "mainnet" : "testnet"}`, "Open in the explorer"));
  }
  fieldById("contract").value = site.contract;
  fieldById("node").value = site.node ?? "";
  fieldById("esplora").value = site.esplora ?? (site.bitcoin_network === "mainnet" ? MEMPOOL : "");
  byId("trust").oninput = () => (link(), onChange());
  link();
}

/** @type {(site: Site, date: string) => Promise<import("../inquiry.js").Asked>} */
export async function askOutside(site, date) {
  const contract = contractId();
  const nodes = fieldById("node").value.split(/[\s,]+/).filter(Boolean).map(address);
  const esplora = squeeze(fieldById("esplora").value);
  const bitcoin = esplora ? address(esplora) : undefined;
  const suggested = `${site.node} ${site.esplora}`;
  const servers = [...nodes, bitcoin].flatMap((url) => (url ? { host: url.host, isGames: suggested.includes(url.hostname) && !WELL_KNOWN.includes(url.host) } : []));
  const trustedSource = squeeze(fieldById("trusted-source").value).toLowerCase().replace(/^0x/, "");
  const asked = { date, blocks: bitcoinAt(bitcoin), servers, trustedSource, isStrict: /** @type {HTMLInputElement} */ (byId("strict")).checked };
  if (!contract) return { ...asked, chain: new Unknown("Step 5 has no contract id. That is an address that starts with S, a dot, and a name.") };
  if (!nodes.length || nodes.includes(undefined)) return { ...asked, chain: new Unknown("Step 5 has no node’s address. Enter one that starts with https:// or http://.") };
  return { ...asked, board: { contract, chain_id: chainIdOf(contract) }, chain: await attempt(readChain(/** @type {URL[]} */ (nodes), contract, date)) };
}
