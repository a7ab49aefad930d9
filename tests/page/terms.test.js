// What step 5 makes of a day's terms, without a browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { overall } from "../../anchor/assets/page/checks/finding.js";
import { checkTerms } from "../../anchor/assets/page/checks/terms.js";
import { NotOnBoard } from "../../anchor/assets/page/client/board/node.js";

const MIDNIGHT = Date.UTC(2026, 9, 24) / 1000;
const TERMS = "fairplay-terms/v1\ngame=g\nseed_salt=7\ndice_salt=8\nengine=none\nfirst_run_only=true\ncloses_after=none\nseal_within=3600\n";
const GAME = { id: "g", seed_salt: 7, dice_salt: 8 };
const STANDARD = { id: "g", seed_salt: 0x0b10c5ed, dice_salt: 0x6a3d0f21 };
const ENGINE = "ab".repeat(32);

/** An honest day that was sealed in the last second, but for `changes`. */
function check(changes) {
  const usual = { announced: TERMS, shown: TERMS, game: GAME, asOf: MIDNIGHT, details: {}, sealedTime: MIDNIGHT + 90_000, seal: {} };
  const { announced, shown, game, asOf, details, sealedTime, seal } = { ...usual, ...changes };
  const board = {
    record: async () => ({ details, "sealed-time": BigInt(sealedTime) }),
    async terms() {
      if (announced instanceof Error) throw announced;
      return { announcement: announced && { terms: announced }, "as-of": BigInt(asOf) };
    },
  };
  return checkTerms(board, { day: "2026-10-24", game, terms: shown }, seal);
}

for (const [name, changes, outcome, words] of [
  ["terms that were kept", {}, "pass", "since before its block"],
  ["a day that is still running", { seal: null }, "pass", "first run counts, and there is no closing time"],
  ["a closing time", { announced: TERMS.replace("after=none", "after=900"), shown: undefined }, "pass", "until 2026-10-25 00:15:00 UTC"],
  ["play after the end", { announced: `${TERMS}ended=true\n`, seal: null }, "fail", "played it all the same"],
  ["a hash with an invisible mark", { announced: TERMS.replace("engine=none", `engine=${ENGINE}\ufeff`) }, "unknown", "engine must be 64 hex digits"],
  ["an id that no run could have", { announced: TERMS.replace("game=g", "game=g|") }, "unknown", "game must not hold"],
  ["a wallet's spelling", { announced: `${TERMS.replace("engine=none", `engine=0x${ENGINE.toUpperCase()}`).replaceAll("\n", "\r\n")}prize=1`, game: { ...GAME, engine: ENGINE } }, "pass", ""],
  ["another salt", { game: { ...GAME, seed_salt: 9 } }, "fail", "announced: seed_salt."],
  ["another game", { game: { ...GAME, id: "h" } }, "fail", "announced: id."],
  ["an engine that was dropped", { announced: TERMS.replace("engine=none", `engine=${ENGINE}`) }, "fail", "announced: engine."],
  ["a rule that was dropped", { shown: TERMS.replace("true", "false") }, "fail", "announced: first_run_only."],
  ["another salt behind garbled terms", { shown: "?", game: { ...GAME, seed_salt: 9 } }, "fail", "announced: seed_salt."],
  ["a seal through seal-week", { details: null }, "fail", "ties it to none"],
  ["a late seal", { sealedTime: MIDNIGHT + 90_001 }, "fail", "later than its terms allow"],
  ["two salts to choose from", { announced: `${TERMS}seed_salt=9\n` }, "unknown", "exactly one seed_salt"],
  ["a node from before the cut-off", { asOf: MIDNIGHT - 14_400, game: STANDARD }, "unknown", "too far behind"],
  ["salts of its own and no terms", { announced: null }, "unknown", "could give any seed"],
  ["salts of its own on an older board", { announced: new NotOnBoard() }, "unknown", "cannot hold"],
  ["a node that fails", { announced: new Error("it is down"), game: STANDARD }, "unknown", "it is down"],
]) {
  test(`${name}: ${outcome}`, async () => {
    const findings = await check(changes);
    assert.equal(overall(findings), outcome);
    assert.ok(findings.some((each) => each.outcome === outcome && each.text.includes(words)), JSON.stringify(findings));
  });
}

test("the standard salts need no terms, and the page says what that leaves open", async () => {
  const [{ outcome, text }] = await check({ announced: null, game: STANDARD });
  assert.ok(outcome === "note" && text.includes("nothing fixed its engine"));
});
