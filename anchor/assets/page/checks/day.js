// Whether all that the page shows of a day is what the contract holds. None of this needs the day's runs.
import { readManifest } from "../client/manifest.js";
import { hashOf } from "../client/sha2.js";
import { DEFAULT_SALTS, seeds } from "../client/seed.js";
import { counted, grouped } from "../format.js";
import { checkKeys } from "./board.js";
import { ifReadable } from "./ground.js";
import { Unknown } from "./report.js";
import { checkTerms, differences } from "./terms.js";

/** @import { Day } from "fairplay-client" */
/** @import { Facts, Seal } from "../facts/types.js" */
/** @import { Ground } from "./ground.js" */
/** @import { Report } from "./report.js" */

/** @type {(one: typeof DEFAULT_SALTS, other: typeof DEFAULT_SALTS) => boolean} */
const isSameSalts = (one, other) => one.seed_salt === other.seed_salt && one.dice_salt === other.dice_salt;

/** @type {(ground: Ground, report: Report) => void} */
export function checkSeed({ record, terms, chain, seal, manifest }, report) {
  if (!record?.hash || !record.game) return;
  const salts = terms?.game ?? record.game;
  const due = seeds(record.hash, salts);
  if (due.map_number !== record.map_number || due.seed !== record.seed || due.dice_seed !== record.dice_seed) {
    // No seal covers the seeds, but it does cover the salts that they are said to come from.
    const isResalted = seal && terms && manifest && !isSameSalts(manifest.game, salts);
    report.fail("seed", `The game used other numbers than its block and ${terms ? "announced " : ""}salts give, which make the seed ${due.seed}.`, isResalted);
  } else if (terms) report.pass("seed", "The game’s numbers follow from its block, and from salts that it announced before.");
  else if (isSameSalts(salts, DEFAULT_SALTS)) report.pass("seed", "The game’s numbers follow from its block and the standard salts.");
  else if (!chain) report.add("seed", "not-checked", "The numbers add up, but only the blockchain can say whether these salts were fixed before the block.");
  else report.cannotTell("seed", "The game’s salts are its own, and were not announced. Chosen after the block, they could give any seed.");
}

/** @type {(facts: Facts, ground: Ground, report: Report) => void} */
export function checkDay(facts, ground, report) {
  const { record, seal, chain } = ground;
  if (facts.record instanceof Error) report.problem("bundle", facts.record);
  else if (seal && !record?.root) report.problem("bundle", new Unknown("The contract has locked this day, but this site does not have its runs.", true));
  checkTerms(ground, report);
  if (record?.root) checkManifest(record, ground, report);
  if (!seal) return;
  if (record?.root) checkRecord(record, seal, report);
  if (seal.details) checkBestRun(seal, ground, report);
  else report.add("sealed-manifest", chain?.hasDetails ? "cannot-tell" : "not-on-this-board", "This day was locked without its block, salts, places and duels.");
  checkKeys(ground, report);
}

/** @type {(record: Day, ground: Ground, report: Report) => void} */
function checkManifest({ manifest: text, game }, { date, seal, manifestText }, report) {
  const manifest = ifReadable(readManifest, text);
  if (manifest?.day !== date) report.fail("manifest", "The summary that the game gives of this day cannot be read, or is another day’s.", seal && text !== undefined && text === manifestText);
  else if (differences(manifest.game, { ...game })) report.fail("manifest", "The game shows other salts, or another engine or game id, than its own summary of the day.");
}

/** @type {(record: Day, seal: Seal, report: Report) => void} */
function checkRecord({ root, entries = 0, top_score = 0, height, hash, manifest = "" }, seal, report) {
  const totals = `${counted(entries, "run")} and a best score of ${grouped(top_score)}`;
  report.judge("root", root === seal.root, "It holds the same root as the game shows.", "The contract holds another root than the game shows.");
  report.judge("entries", entries === seal.entries && top_score === seal.top_score, `It also holds ${totals}.`, `The game shows ${totals}, and the contract does not.`);
  if (!seal.details) return;
  report.judge("sealed-anchor", seal.details.hash === hash && seal.details.height === height, "It names the block from step 1.", `The contract names another block than the game shows: ${seal.details.height}.`);
  report.judge("sealed-manifest", seal.details.manifest === hashOf(manifest), "It locks the summary of the day that the game shows, with its salts and engine.", "The contract locks other settings, places or duels than the game shows.");
}

/** @type {(seal: Seal, ground: Ground, report: Report) => void} The contract has checked that this text is under the root, and nothing else. */
function checkBestRun({ details, top_score }, { chain, date, record }, report) {
  if (chain?.bestRun === undefined) return;
  const [, day, height, hash, , , , score, ...rest] = chain.bestRun.split("|");
  if (rest.length !== 2 || [day, height, hash, score].join() !== [date, details?.height, details?.hash, top_score].join()) {
    report.fail("best-run", "The best run in the contract does not have the locked day, block and best score.", true);
  } else if (record?.root && record.best) {
    report.judge("best-run", record.best === hashOf(chain.bestRun), "It holds the run that the game shows as the best.", "The game shows another run as the best than the contract holds.");
  }
}
