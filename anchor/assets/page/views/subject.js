// Step 4: shows a run or a commitment, and lets the visitor tamper with a run.
import { checkDuel } from "../checks/duel.js";
import { checkRun } from "../checks/run.js";
import { commitmentLeaf } from "../client/commitment.js";
import { readManifest } from "../client/manifest.js";
import { mulberry32 } from "../client/seed.js";
import { button, fill, h, outLink } from "../dom.js";
import { grouped, longDate, moment } from "../format.js";
import { linkTo, replayAddress } from "../route.js";
import { code, facts, firstDraws, shareButton, verdict } from "./parts.js";
import { drawPath } from "./path.js";

/** @import { Commitment } from "fairplay-client" */
/** @import { Subject } from "../checks/subject.js" */
/** @import { Child } from "../dom.js" */
/** @import { Site } from "../sources/source.js" */

const RUN_TITLES = { pass: "This run is in the day’s tree, unchanged", fail: "This run does not check out", unknown: "This run cannot be fully checked yet" };
const DUEL_TITLES = { pass: "This commitment was kept", fail: "This commitment does not check out", unknown: "This commitment cannot be fully checked yet" };

/**
 * Clears the step, leaving only a message.
 * @param {Child[]} message
 */
export function showNoSubject(...message) {
  fill("subject");
  fill("subject-verdict", ...message);
  fill("subject-path");
}

/**
 * @param {Site} site
 * @param {Subject} subject
 * @param {(edited: Subject) => void} onEdit
 */
export function showSubject(site, subject, onEdit) {
  if (subject.commitment) return showDuel(subject.commitment, subject);
  const { hash, day, run, receipt, proof } = subject;
  const recomputed = code("");

  /** @param {Subject} shown */
  function judge(shown) {
    const { leaf, findings } = checkRun(shown);
    recomputed.textContent = leaf ?? "None";
    fill("subject-verdict", ...verdict(findings, RUN_TITLES));
    fill(
      "subject-path",
      leaf !== undefined && proof && day.root !== undefined && drawPath("run", leaf, proof, day.root),
      subject.listed &&
        h(
          "div",
          { class: "actions" },
          outLink(replayAddress(site.replay_url, { day: day.day, fingerprint: hash }), "Watch the replay", { class: "button" }),
          shareButton("share-subject", linkTo({ day: day.day, run: hash })),
        ),
    );
  }

  /** @param {string} taps */
  function edit(taps) {
    const edited = { ...subject, run: run && { ...run, taps } };
    judge(edited);
    onEdit(edited);
  }

  const score = (run ?? receipt)?.score;
  fill(
    "subject",
    h("h4", {}, `${receipt ? "Receipt for a run" : "Run"} of ${longDate(day.day)}`),
    facts([
      ["Score", typeof score === "number" && grouped(score)],
      ["Player", (receipt ?? run)?.player],
      ["Block", run?.block],
      ["Path", run?.path],
      ["Steps", run?.steps],
      ["End", run?.end],
      ["State", run?.state],
      ["Received", receipt && moment(receipt.received_at)],
      ["Fingerprint", code(hash), "wide"],
      ["Recomputed by your browser", run?.taps !== undefined && recomputed, "wide"],
    ]),
    ...(run?.taps === undefined ? [] : tapsEditor(run.taps, edit)),
  );
  judge(subject);
}

/** @type {(original: string, onEdit: (taps: string) => void) => HTMLElement[]} */
function tapsEditor(original, onEdit) {
  const input = h("textarea", { id: "taps", class: "mono", rows: "3", spellcheck: "false", autocapitalize: "off" });
  const toggle = button({ id: "tamper" }, "Change one tap", () => {
    input.value = input.value === original ? nudged(original) : original;
    changed();
  });
  function changed() {
    toggle.textContent = input.value === original ? "Change one tap" : "Put it back";
    onEdit(input.value);
  }
  input.value = original;
  input.addEventListener("input", changed);
  return [h("div", {}, h("label", { for: "taps" }, "Taps: edit them and watch it break"), input), h("div", { class: "actions" }, toggle)];
}

/** @param {string} taps */
const nudged = (taps) => (/\d/.test(taps) ? taps.replace(/\d/, (digit) => String((Number(digit) + 1) % 10)) : `${taps}1`);

/** @type {(name: string, values: string[]) => Parameters<typeof facts>[0]} */
const perPlayer = (name, values) => values.map((value, i) => [`${name} of player ${i + 1}`, code(String(value)), "wide"]);

/** @type {(commitment: Commitment, subject: Subject) => void} */
function showDuel(commitment, subject) {
  const { receipt, secret, player_seeds, dice_seed, block_hash, members } = commitment;
  const { hash, day, proof } = subject;
  const [digests, seeds] = [receipt.player_digests, player_seeds].map((list) => (Array.isArray(list) ? list : []));
  const kinds = [receipt.height !== undefined && "Future block", receipt.group !== undefined && "Sealed scores", digests.length > 0 && "Player seeds"].filter(Boolean);
  const root = day.manifest === undefined ? undefined : readManifest(day.manifest).commitments.root;
  fill(
    "subject",
    h("h4", {}, `Duel commitment of ${longDate(day.day)}`),
    facts([
      ["Kind", kinds.join(", ") || "Secret seed"],
      ["Received", moment(receipt.received_at)],
      ["Deadline", moment(receipt.deadline)],
      ["Newest block then", receipt.tip_height],
      ["Group", receipt.group],
      ["Members in", members && `${members.length} of ${receipt.group_size}`],
      ["Tied to block", receipt.height],
      ["Dice seed", dice_seed],
      ["Digest", code(hash), "wide"],
      ["Secret", secret, "wide"],
      ...perPlayer("Digest", digests),
      ...perPlayer("Seed", seeds),
      ["That block’s hash, by the game’s word", block_hash !== undefined && code(block_hash), "wide"],
      ["First dice numbers", dice_seed !== undefined && firstDraws(mulberry32(dice_seed)), "wide"],
    ]),
  );
  fill("subject-verdict", ...verdict(checkDuel(commitment, subject), DUEL_TITLES));
  fill(
    "subject-path",
    proof && root !== undefined && drawPath("commitment", commitmentLeaf(receipt), proof, root),
    h(
      "div",
      { class: "actions" },
      receipt.height !== undefined && outLink(`https://mempool.space/block/${Number(receipt.height)}`, "Look up its block", { class: "button" }),
      shareButton("share-subject", linkTo({ day: day.day, commitment: hash })),
    ),
  );
}
