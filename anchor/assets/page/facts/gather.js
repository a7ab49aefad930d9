// Gathers the facts of one check. It asks Bitcoin only once the visitor has had the blockchain asked.
import { recordOf } from "../checks/duel.js";
import { groundOf } from "../checks/ground.js";
import { Unknown, attempt, known } from "../checks/report.js";
import { gatherDuel } from "./duel.js";
import { gatherRun } from "./run.js";
import { gatherWholeDay } from "./whole-day.js";

/** @import { Commitment, Day } from "fairplay-client" */
/** @import { Ground } from "../checks/ground.js" */
/** @import { Job } from "./lists.js" */
/** @import { Blocks, Board, Chain, Fact, Facts, Query } from "./types.js" */

/**
 * What was learnt from others than the game, on a tap.
 * @typedef {object} Outside
 * @property {Board} [board]
 * @property {Fact<Chain>} chain
 * @property {(heights: number[]) => Promise<Blocks>} blocks
 * @property {Facts["servers"]} [servers]
 * @property {string} [trustedSource]
 */

/**
 * @typedef {object} Request
 * @property {import("../sources/source.js").Site} site
 * @property {string} date
 * @property {Query} [query] With none, the day itself is checked.
 * @property {Outside} [outside]
 * @property {boolean} [readsAll] Whether to read every run of a sealed day that is checked.
 * @property {(day: Day) => import("./whole-day.js").Replay} [engineOf]
 */

/** @type {(request: Request, work: Omit<Job, "ground">) => Promise<{facts: Facts, ground: Ground}>} The facts have no `run` or `duel` if the day lacks what was asked about. */
export async function gather({ site, date, query, outside, readsAll, engineOf }, work) {
  const { source } = work;
  const statedBoard = { contract: site.contract, chain_id: site.chain_id };
  /** @type {Facts} */
  const facts = {
    date,
    board: outside?.board ?? statedBoard,
    statedBoard,
    isMainnet: site.bitcoin_network === "mainnet",
    origin: source.base,
    trustedSource: outside?.trustedSource,
    servers: outside?.servers,
    chain: outside?.chain,
    record: (await attempt(source.day(date))) ?? new Unknown(source.isMirror ? "This saved copy does not have this day." : "The game has no record of this day.", true),
  };
  const ground = groundOf(facts, query?.manifest);
  const job = { ...work, ground };
  const { record } = ground;
  if (record?.hash) facts.evidence = (await attempt(source.evidence(date))) ?? new Unknown("The blocks around this midnight are missing here.", true);

  if (query?.hash) {
    if (!query.commitment) facts.run = await gatherRun(query.hash, query, job);
    if (!facts.run) facts.duel = await gatherDuel(query.hash, query, job);
  } else if (readsAll && ground.seal && record?.root) facts.whole = await gatherWholeDay(job, record.game?.engine ? engineOf?.(record) : undefined);

  const duels = facts.duel ? [recordOf(facts.duel)] : (known(facts.whole?.duels)?.records ?? []);
  const heights = [record?.height, known(facts.evidence)?.first_height, ...duels.flatMap((duel) => heightsOf(duel, Boolean(facts.duel)))];
  if (outside) facts.blocks = await attempt(outside.blocks(heights.filter((height) => height !== undefined)));
  return { facts, ground };
}

/** @type {(duel: Commitment, isAlone: boolean) => (number | undefined)[]} */
const heightsOf = ({ receipt, evidence, block_hash }, isAlone) =>
  receipt.height && (isAlone || block_hash) ? [receipt.height, evidence?.first_height, isAlone && !receipt.player_digests ? receipt.tip_height : undefined] : [];
