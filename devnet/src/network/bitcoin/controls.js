// Control actions for the Bitcoin side.
import { unixNow } from "../clock.js";
import { action, pick } from "../control.js";
import { Refusal } from "../http/reply.js";
import { tipOf } from "./chain.js";
import { encode } from "./header.js";

const MOST_BLOCKS_AT_ONCE = 200_000;

/** @param {import("./header.js").Block} block */
const summary = (block) => ({
  height: block.height,
  hash: block.hash,
  time: block.time,
  header: encode(block).toString("hex"),
});

/** @type {(after: number, every: number, until: number) => number[]} */
function evenTimes(after, every, until) {
  const length = Math.floor((until - after) / every);
  if (!(every > 0 && length <= MOST_BLOCKS_AT_ONCE)) {
    throw new Refusal(`"every" must be positive and give at most ${MOST_BLOCKS_AT_ONCE} blocks`);
  }
  return Array.from({ length }, (_, i) => after + (i + 1) * every);
}

/**
 * @param {import("./chain.js").Chain} chain
 * @param {Record<string, import("./source.js").Source>} sources
 * @param {import("./credentials.js").Credentials} credentials
 * @returns {import("../control.js").Actions}
 */
export function bitcoinControls(chain, sources, credentials) {
  /** @param {string} [branch] */
  const tip = (branch) => summary(tipOf(chain.branch(branch)));
  /** @param {string} name */
  const chosen = (name) => (name === "all" ? Object.values(sources) : [pick("source", sources, name)]);

  return {
    "/bitcoin/tip": action("branch:string?", ({ branch }) => tip(branch)),

    "/bitcoin/blocks": action("from:number? to:number? branch:string?", (input) => {
      const { from = 0, to = Infinity, branch } = input;
      const blocks = chain.branch(branch).filter(({ height }) => height >= from && height <= to);
      return { blocks: blocks.map(summary) };
    }),

    "/bitcoin/mine": action(
      "time:number? times:array? until:number? every:number? branch:string?",
      ({ time = unixNow(), times = [time], until, every = 600, branch }) => {
        const stamps = until === undefined ? times : evenTimes(tip(branch).time, every, until);
        return { blocks: chain.mine(stamps, branch).map(summary), tip: tip(branch) };
      },
    ),

    "/bitcoin/reveal": action("height:number? time:number?", (limit) => {
      chain.reveal(limit);
      return { tip: tip() };
    }),

    "/bitcoin/fork": action("branch:string height:number from:string?", (input) => {
      chain.fork(input.branch, input.height, input.from);
      return { tip: tip(input.branch) };
    }),

    "/bitcoin/append": action("headers:array branch:string?", ({ headers, branch }) => ({
      blocks: chain.append(headers, branch).map(summary),
      tip: tip(branch),
    })),

    "/bitcoin/source": action(
      `source:string branch:string? omit:array? omit_in_lists:array? frozen:boolean?
       frozen_at:number? lag:number? tip_ahead:number? height_offset:number? alter_time:object?
       wrong_id:array? easy_bits_from:number? v1:boolean? syncing:boolean? warming_up:boolean?
       forbidden:boolean?`,
      ({ source: name, frozen, ...settings }) => {
        const { height } = tip(settings.branch);
        if (frozen) settings.frozen_at = height;
        for (const source of chosen(name)) source.settings = settings;
      },
    ),

    "/bitcoin/rotate-cookie": action("", () => credentials.rotateCookie()),
  };
}
