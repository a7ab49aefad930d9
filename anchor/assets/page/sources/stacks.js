// One day of a board, as all of the visitor's Stacks nodes show it.
import { Unknown } from "../checks/report.js";
import { NoReply, NotForBrowsers, UnknownContract, ifOnBoard } from "../client/board/node.js";
import { editionOf, readSource } from "../client/board/source.js";
import { boardAt } from "../client/board/stacks.js";
import { CLOCK_LAG } from "../client/board/storage.js";
import { fromHex } from "../client/bytes.js";
import { countField } from "../client/fields.js";
import { hashOf } from "../client/sha2.js";
import { midnight } from "../format.js";

/** @import { Board } from "../client/board/stacks.js" */
/** @import { Chain } from "../facts/types.js" */

const MOST_KEYS = 16;

/** @type {(value: unknown) => number} */
const whole = (value) => countField(typeof value === "bigint" ? Number(value) : NaN, "a number");

/**
 * Any one node may be the game's, so none is outvoted, and the earliest of their clocks counts.
 * @type {(nodes: URL[], contract: string, date: string, signal?: AbortSignal) => Promise<Chain>}
 */
export async function readChain(nodes, contract, date, signal) {
  const views = await Promise.all(nodes.map((url) => readNode({ url, signal }, contract, date).catch((error) => Promise.reject(explain(error, url, contract)))));
  if (new Set(views.map((view) => JSON.stringify({ ...view, now: 0 }))).size > 1) throw new Unknown("The Stacks nodes give different answers. One may be behind, so try again.");
  return views.reduce((earliest, view) => ((view.now ?? 0) < (earliest.now ?? 0) ? view : earliest));
}

/** @type {(node: import("../client/board/node.js").Node, contract: string, date: string) => Promise<Chain>} */
async function readNode(node, contract, date) {
  const source = await readSource(node, contract);
  const board = boardAt(node, contract, date);
  // The time is read before the seal, so that a seal which is missing was missing at that time.
  const reading = await ifOnBoard(board.terms());
  const record = await ifOnBoard(board.record());
  // One address may stand for several machines, of which one lags. So a missing seal is asked for twice.
  const sealed = record ?? (await board.seal());
  const { details, "sealed-time": time } = (sealed && record === null ? await board.record() : record) ?? {};
  const best = details && (await board.bestRun());
  return {
    sourceHash: hashOf(source),
    isOurs: editionOf(source) !== undefined,
    hasDetails: record !== undefined,
    now: reading && whole(reading["as-of"]),
    announcement: reading?.announcement ? { text: String(reading.announcement.terms), time: whole(reading.announcement["announced-time"]) } : undefined,
    site: reading && String(await board.site()),
    seal: sealed
      ? {
          root: String(sealed.root),
          entries: whole(sealed.entries),
          top_score: Number(sealed["top-score"]),
          height: whole(sealed["sealed-at"]),
          time: time === undefined ? undefined : whole(time),
          details: details ? { height: Number(details["anchor-height"]), hash: details["anchor-hash"], manifest: details.manifest } : undefined,
        }
      : undefined,
    bestRun: best ? new TextDecoder("utf-8", { ignoreBOM: true }).decode(fromHex(best, "the best run")) : undefined,
    keys: record === undefined ? { count: 0, ofDay: [], areAll: true } : await readKeys(board, date),
  };
}

/** @type {(board: Board, date: string) => Promise<Chain["keys"]>} Newest first, until the older ones were all retired before the day. */
async function readKeys(board, date) {
  const count = whole(await board.keyCount());
  const ofDay = [];
  for (let index = count - 1; index >= 0; index--) {
    if (count - index > MOST_KEYS) return { count, ofDay, areAll: false };
    const { key, "added-at": added } = await board.key(index);
    if (await board.covers(key)) ofDay.push({ key, addedAt: whole(added) });
    if (added + CLOCK_LAG < midnight(date)) break;
  }
  return { count, ofDay, areAll: true };
}

/** @type {(error: unknown, node: URL, contract: string) => Unknown} What a player can do about a node that gave no answer. */
function explain(error, node, contract) {
  const says = "That says nothing about the game.";
  if (error instanceof UnknownContract) return new Unknown(`${error.message}. See that both are right.`);
  if (error instanceof NotForBrowsers) return new Unknown(`${error.message}. In step 5, enter a node that is set up for browsers, such as https://api${/^S[PM]/.test(contract) ? "" : ".testnet"}.hiro.so.`);
  if (error instanceof NoReply && globalThis.location?.protocol === "https:" && node.protocol === "http:") {
    return new Unknown(`A secure page like this one may not ask ${node.host}. In step 5, enter a node that starts with https://.`);
  }
  return new Unknown(`${node.host} ${error instanceof NoReply ? "did not answer" : "gave no usable answer"}. ${says} Try again, or enter another node in step 5.`);
}
