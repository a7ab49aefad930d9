// Step 5.
import { squeeze } from "../checks/pasted.js";
import { checkSeal } from "../checks/seal.js";
import { NoReply, NotForBrowsers } from "../client/board/node.js";
import { boardAt } from "../client/board/stacks.js";
import { byId, fieldById, fill, h, outLink, webUrl } from "../dom.js";
import { grouped } from "../format.js";
import { banner, code, couldNotCheck, facts, verdict } from "./parts.js";

/** @import { Day } from "fairplay-client" */
/** @import { Subject } from "../checks/subject.js" */

const CONTRACT = /^(s[0-9a-z]{27,40})\.([a-z][\w-]{0,127})$/i;
const TITLES = { pass: "Locked on the blockchain", fail: "The blockchain disagrees", unknown: "Could not check everything" };

/** @param {string} contract */
const onMainnet = (contract) => /^S[PM]/.test(contract);

/** @type {(error: unknown, node: URL, contract: string) => string} What a player can do about a node that gave no answer. */
function advice(error, node, contract) {
  if (error instanceof NotForBrowsers) {
    const hiro = onMainnet(contract) ? "https://api.hiro.so" : "https://api.testnet.hiro.so";
    return `Enter a node that is set up for browsers, such as ${hiro}. If this one is yours, put a proxy in front of it: fairplay comes with a sample, config/nginx-stacks-node.conf.`;
  }
  if (error instanceof NoReply && location.protocol === "https:" && node.protocol === "http:") {
    return "Browsers seldom let a secure page like this one ask an http:// address, so enter a node that starts with https://.";
  }
  return "Try again, or enter another node.";
}

/**
 * Sets the step up, and returns the function that tells it what to ask about.
 * @param {import("../sources/source.js").Site} site
 * @returns {(day: Day | undefined, subject?: Subject) => void}
 */
export function startSealStep(site) {
  const [contractInput, nodeInput] = [fieldById("contract"), fieldById("node")];
  /** @type {{day?: Day, subject?: Subject}} */
  let about = {};
  let turn = 0;

  function contractId() {
    const [, address, name] = CONTRACT.exec(squeeze(contractInput.value)) ?? [];
    return address && `${address.toUpperCase()}.${name}`;
  }

  /** An answer holds only for the question that was asked, so any change takes it away. */
  function reset() {
    turn++;
    fill("seal-verdict");
    const contract = contractId();
    const chain = onMainnet(contract) ? "mainnet" : "testnet";
    const own = contract === site.contract ? about.day?.url : undefined;
    fill("explorer", Boolean(contract) && outLink(own ?? `https://explorer.hiro.so/txid/${contract}?chain=${chain}`, "Open in the explorer"));
  }

  async function ask() {
    const mine = ++turn;
    const { day, subject } = about;
    const contract = contractId();
    const typed = squeeze(nodeInput.value);
    const node = webUrl(/^[a-z]+:\/\//i.test(typed) ? typed : `https://${typed}`);
    if (!day) return fill("seal-verdict", couldNotCheck("the game has no record of this day", "Pick another from the calendar."));
    if (!contract) return fill("seal-verdict", couldNotCheck("that is not a contract id", "It is an address that starts with S, a dot, and a name."));
    if (!node) return fill("seal-verdict", couldNotCheck("that is not a node’s address", "Enter one that starts with https:// or http://."));

    fill("seal-verdict", banner("live", `Asking ${node.host}…`));
    try {
      const { seal, findings } = await checkSeal(boardAt({ url: node }, contract, day.day), { contract, chain_id: site.chain_id }, day, subject);
      if (mine !== turn) return;
      const held =
        seal &&
        facts([
          ["Root in the contract", code(seal.root), "wide"],
          ["Runs", grouped(Number(seal.entries))],
          ["Best score", grouped(Number(seal["top-score"]))],
          ["Stacks block", String(seal["sealed-at"])],
        ]);
      const testnet = /^S[TN]/.test(contract) && h("p", { class: "quiet" }, "This contract is on a test network, which can be reset.");
      fill("seal-verdict", ...verdict(findings, seal ? TITLES : { ...TITLES, unknown: "No seal to compare with" }), held ?? undefined, seal !== null && testnet);
    } catch (error) {
      if (mine === turn) fill("seal-verdict", couldNotCheck(error, `That says nothing about the game. ${advice(error, node, contract)}`));
    }
  }

  contractInput.value = site.contract;
  nodeInput.value = site.node ?? "";
  contractInput.oninput = nodeInput.oninput = reset;
  byId("ask").onclick = ask;
  return (day, subject) => {
    about = { day, subject };
    reset();
  };
}
