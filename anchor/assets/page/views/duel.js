// Step 4 for a duel: what was promised, what was revealed, and who else took part.
import { hasOpened, isLocked, provenOf, recordOf } from "../checks/duel.js";
import { fromHex } from "../client/bytes.js";
import { commitmentLeaf } from "../client/commitment.js";
import { mulberry32 } from "../client/seed.js";
import { fill, h } from "../dom.js";
import { localMoment } from "../format.js";
import { linkTo } from "../route.js";
import { code, facts, firstDraws } from "./parts.js";
import { drawPath } from "./path.js";

/** @typedef {Parameters<typeof facts>[0]} Rows */

/** @param {string} hex A sealed score is text, and a seed is noise. */
function readable(hex) {
  const text = new TextDecoder().decode(fromHex(hex, "secret"));
  return /[\p{C}\ufffd]/u.test(text) ? code(hex) : text;
}

/** @type {(name: string, values?: string[]) => Rows} */
const perPlayer = (name, values = []) => values.map((value, i) => [`${name} of player ${i + 1}`, code(value), "wide"]);

/** @type {(findings: import("../inquiry.js").Findings, duel: import("../facts/types.js").DuelFacts) => void} */
export function showDuel({ ground, report }, duel) {
  const record = recordOf(duel);
  const { receipt, secret, player_seeds, dice_seed, block_hash, orphaned } = record;
  /** @param {string} check */
  const unless = (check) => (report.hasPassed(check) ? "" : ", not proved");
  const kinds = [receipt.height && "Future block", receipt.group && "Sealed scores", receipt.player_digests && "Player seeds"].filter(Boolean);
  const dice = receipt.group && !receipt.height && !receipt.player_digests ? undefined : dice_seed;
  /** @type {Rows} */
  const opponents = duel.others.map((other, i) => [
    h("a", { href: linkTo({ day: other.day, commitment: other.digest }) }, `Opponent ${i + 1}${isLocked(other, ground) ? "" : ", not proved"}`),
    other.secret && hasOpened(record, other) ? readable(other.secret) : "Not revealed",
    "wide",
  ]);
  fill(
    "subject",
    facts([
      ["Kind", kinds.join(", ") || "Secret seed", "half"],
      ["Group", receipt.group, "half"],
      ["Received", localMoment(receipt.received_at), "half"],
      ["Deadline", localMoment(receipt.deadline), "half"],
      [`${receipt.group ? "What it sealed" : "Secret"}${unless("secret")}`, secret && readable(secret), "wide"],
      ...opponents,
      ["Digest", code(receipt.digest), "wide"],
      ...perPlayer("Digest", receipt.player_digests),
      ...perPlayer("Seed", player_seeds),
      [`Block ${receipt.height}${unless("block")}`, receipt.height !== undefined && code(block_hash ?? "Not mined yet"), "wide"],
      ["The game says that Bitcoin replaced it with", orphaned && code(String(orphaned.replacement_hash)), "wide"],
      [`Dice seed${unless("dice")}`, dice, "half"],
      ["First dice numbers", dice !== undefined && firstDraws(mulberry32(dice)), "half"],
    ]),
  );
  const proven = report.hasPassed("inclusion") ? provenOf(duel, ground) : undefined;
  fill("subject-path", proven?.proof && ground.manifest && drawPath("duel", commitmentLeaf(proven.receipt), proven.proof, ground.manifest.commitments.root));
}
