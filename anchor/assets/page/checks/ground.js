// What the checks of a day stand on: the chain where it has been read, and until then the game's word.
import { dayEnd, midnight } from "../format.js";
import { readManifest } from "../client/manifest.js";
import { hashOf } from "../client/sha2.js";
import { readTerms } from "../client/terms.js";
import { known } from "./report.js";

/** @import { Facts } from "../facts/types.js" */
/** @typedef {ReturnType<typeof groundOf>} Ground */

/** A day's terms can be announced until this many seconds before it begins. */
const NOTICE = 14_400;

/** @type {<T>(read: (text: string) => T, text: string | undefined) => T | undefined} */
export function ifReadable(read, text) {
  try {
    return text === undefined ? undefined : read(text);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
  }
}

/**
 * @param {Pick<Facts, "date" | "board" | "statedBoard" | "record" | "chain">} facts
 * @param {string} [heldManifest] One that came with what the visitor pasted.
 */
export function groundOf({ date, board, ...facts }, heldManifest) {
  const record = known(facts.record);
  const chain = known(facts.chain);
  const seal = chain?.seal;
  const areTermsFixed = (chain?.now ?? 0) > midnight(date) - NOTICE;
  const terms = areTermsFixed ? ifReadable(readTerms, chain?.announcement?.text) : undefined;
  const manifestText = seal ? [record?.manifest, heldManifest].find((text) => text && hashOf(text) === seal.details?.manifest) : record?.manifest;
  const manifest = ifReadable(readManifest, manifestText);
  const stated = record?.root === undefined ? undefined : { root: record.root, entries: record.entries ?? 0 };
  return {
    date,
    board,
    /** The board that the items of the results tree name. */
    resultsBoard: seal ? board : facts.statedBoard,
    record,
    chain,
    seal,
    areTermsFixed,
    /** The announced terms, if they can be read and can no longer change. */
    terms,
    /** When the seal is due. */
    due: terms && !terms.ended ? dayEnd(date) + terms.rules.seal_within : undefined,
    /** The tree of runs. This and the manifest are the sealed ones if there is a `seal`. */
    runs: seal ?? stated,
    manifestText,
    manifest: manifest?.day === date ? manifest : undefined,
  };
}
