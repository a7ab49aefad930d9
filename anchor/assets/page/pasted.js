// What a visitor means by what she has pasted, after chats and mail programs have had their way with it.
import { verifyCommitment } from "./client/commitment.js";
import { cleanHash } from "./client/bytes.js";
import { dayField, holds, labelField } from "./client/fields.js";
import { verifyReceipt } from "./client/receipt.js";
import { fingerprintOf, readAbsence, readCommitment, readReceipt, readResultAbsence, readRun } from "./facts/documents.js";
import { queryOf, readRoute } from "./route.js";

/** @import { Query } from "./facts/types.js" */

export const LONGEST_PASTE = 4 << 20;
/** A string between straight or curly quotes, or a brace, or a run of anything else. It is sticky, so a garbled text is scanned once. */
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[“”„][^“”\\]*(?:\\.[^“”\\]*)*[“”]|[{}]|[^"“”„{}]+/gy;
/** What a sentence or a chat's markup leaves at the end of a run or a link. */
const WRAPPING = /[\s`'"“”’.,!)>]{1,20}$/;

/** @param {string} text Without the spaces, line breaks and invisible marks that copying adds. */
export const squeeze = (text) => text.replace(/[\s\p{Cf}]/gu, "");

/** @param {string} text A field may hold odd spaces of its own, so the text is first read as it is. */
const spellings = (text) => [...new Set([text, text.replace(/\p{Zs}/gu, " ").replace(/\p{Cf}/gu, "")])];

/**
 * What the text may mean, likeliest first. Throws a `TypeError` that says what is wrong with it.
 * @type {(pasted: string, gameId: string) => Query[]}
 */
export function readPasted(pasted, gameId) {
  if (pasted.length > LONGEST_PASTE) throw new TypeError("it is longer than any run or receipt");
  // No field may hold a line break, so any that is there came from wrapping.
  const text = pasted.replace(/[\r\n]/g, "");
  if (!squeeze(text)) throw new TypeError("the box is empty");
  const start = text.search(/\{[\s\p{Cf}]*["“”„]/u);
  const fields = pasted.split(/\r?\n/).find((line) => line.split("|").length === 10);
  if (start >= 0 && !(fields && text.indexOf("|") < start)) {
    const readings = spellings(text.slice(start)).map((json) => fromJson(json, gameId));
    return [readings.find((reading) => isIntact(reading, gameId)) ?? readings[0]];
  }
  if (text.includes("|")) return [...new Set([fields ?? text, text].flatMap(spellings).flatMap(endings))].map((run) => fromFields(run.split("|"), gameId));

  const link = text.split(/\s/).find((word) => word.includes("#") && word.includes("="));
  const linked = link && queryOf(readRoute(link.slice(link.indexOf("#")).replace(WRAPPING, "")));
  if (linked) return [linked];
  const hash = (/^(?:0x)?([0-9a-f]{64})$/i.exec(squeeze(text)) ?? /\b(?:0x)?([0-9a-f]{64})\b/i.exec(pasted))?.[1].toLowerCase();
  const players = [...new Set(spellings(text).flatMap((id) => [id, id.trim()]))].filter((id) => holds(() => Boolean(labelField(id, "player")))).map((player) => ({ player }));
  if (!hash && !players.length) throw new TypeError("it is no player id, fingerprint, run or receipt");
  return hash ? [{ hash }, ...players] : players;
}

/** @param {string} run Nothing marks the end of its taps, which may themselves end in a space or a dot. */
function endings(run) {
  const start = run.lastIndexOf("|") + 1;
  const taps = run.slice(start);
  return [taps, taps.trimEnd(), taps.replace(WRAPPING, ""), taps.split(/\s/)[0].replace(WRAPPING, "")].map((each) => run.slice(0, start) + each);
}

/** @type {(query: Query, gameId: string) => boolean} */
function isIntact({ hash, run, receipt, commitment }, gameId) {
  if (commitment) return verifyCommitment({ ...commitment, proof: undefined }, commitment.receipt.key);
  return receipt ? verifyReceipt(receipt, receipt.key) : !run || fingerprintOf(run, gameId) === hash;
}

/** @type {(fields: string[], gameId: string) => Query} */
function fromFields(fields, gameId) {
  if (fields.length !== 10) throw new TypeError(`a run has ten fields joined by “|”, and this has ${fields.length}`);
  const [game, day, block, hash, path, steps, end, score, state, taps] = fields;
  /** @param {string} text */
  const whole = (text) => (/^\d+$/.test(squeeze(text)) ? Number(squeeze(text)) : NaN);
  const run = readRun({ day: squeeze(day), block: whole(block), hash: squeeze(hash) || "?", path, steps: whole(steps), end, score: whole(score), state, taps });
  return { hash: fingerprintOf(run, game.endsWith(gameId) ? gameId : game), day: run.day, run };
}

/** @type {(text: string) => any} The object that the text begins with. */
function leadingObject(text) {
  let json = "";
  let depth = 0;
  for (const [token] of text.matchAll(JSON_TOKEN)) {
    json += /^[“”„]/.test(token) ? `"${token.slice(1, -1)}"` : token.startsWith('"') ? token : squeeze(token);
    depth += Number(token === "{") - Number(token === "}");
    if (depth === 0) break;
  }
  try {
    return JSON.parse(json);
  } catch {
    throw new TypeError("it starts like a run or receipt, but is cut short or garbled");
  }
}

/** @type {(text: string, gameId: string) => Query} */
function fromJson(text, gameId) {
  const value = leadingObject(text);
  const signed = value.signature === undefined ? value.receipt : value;
  if (signed) {
    // Only a file of evidence has these. One that proves nothing is passed over.
    const manifest = typeof value.manifest === "string" ? value.manifest : undefined;
    const evidence = { manifest, absence: readAbsence(value), resultAbsence: value.absence && readResultAbsence(value.absence) };
    if (signed.digest) {
      const commitment = readCommitment({ digest: signed.digest, day: signed.day, ...(signed !== value && value), status: value.status || "committed", receipt: signed });
      return { hash: commitment.receipt.digest, day: commitment.receipt.day, commitment, ...evidence };
    }
    const receipt = readReceipt(signed);
    return { hash: receipt.fingerprint, day: receipt.day, receipt, stated: signed === value ? undefined : value, ...evidence };
  }
  if (value.digest) return { hash: cleanHash(value.digest, "digest") };
  if (value.score === undefined || value.day === undefined) return { hash: cleanHash(value.fingerprint, "fingerprint"), day: value.day && dayField(value.day), player: value.player ? labelField(value.player, "player") : undefined, stated: value };
  const run = readRun({ ...value, notice: undefined });
  return { hash: run.fingerprint ?? fingerprintOf(run, gameId) ?? cleanHash(value.fingerprint, "fingerprint"), day: run.day, run, stated: value };
}
