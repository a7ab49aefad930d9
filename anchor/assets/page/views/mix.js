// Step 3.
import { squeeze } from "../pasted.js";
import { cleanHash } from "../client/bytes.js";
import { DEFAULT_SALTS, mixPieces, mulberry32, seeds } from "../client/seed.js";
import { button, drawOnChange, fieldById, fill, h } from "../dom.js";
import { hex32 } from "../format.js";
import { banner, code, facts, firstDraws, table, toneOf } from "./parts.js";

/** @import { Day } from "fairplay-client" */

/** @typedef {import("../checks/report.js").Check} Check */

/** @type {(day: Day | undefined, checks: Check[]) => void} */
export const showMix = (day, checks) => drawOnChange("mix", [day?.hash, day?.game, checks], () => startMix(day, checks));

/** @type {(day: Day | undefined, checks: Check[]) => void} */
function startMix(day, checks) {
  const input = fieldById("mix-hash");
  const restore = () => {
    input.value = day?.hash ?? "";
    mix();
  };
  const restoreButton = () =>
    day?.hash !== undefined &&
    h("div", { class: "actions" }, button({}, "Back to the day’s hash", () => (restore(), input.focus())));

  function mix() {
    const text = squeeze(input.value);
    fill("mix");
    if (!/^(0x)?[0-9a-f]{64}$/i.test(text)) {
      const advice = `A block hash is 64 characters from 0–9 and a–f.${text ? ` This has ${text.replace(/^0x/i, "").length}: copy the whole hash again.` : ""}`;
      return fill("mix-verdict", banner("note", text ? "That is not a block hash" : "Paste a hash to mix", advice), restoreButton());
    }
    const hash = cleanHash(text, "hash");
    const salts = day?.game ?? DEFAULT_SALTS;
    const mixed = seeds(hash, salts);
    fill("mix", ...working(hash, salts, mixed));
    if (hash !== day?.hash) {
      const advice = day?.game ? "These are the numbers that it would have given." : "These numbers use the standard salts. The game’s may differ.";
      return fill("mix-verdict", banner("note", "This is not the day’s hash", advice), restoreButton());
    }
    const tone = toneOf(checks);
    const titles = { pass: "The game used these very numbers", fail: "The game used other numbers", unknown: "The salts are not proved" };
    fill("mix-verdict", banner(tone, titles[tone], checks[0]?.text));
  }

  input.oninput = mix;
  restore();
}

/** @type {(hash: string, salts: typeof DEFAULT_SALTS, mixed: ReturnType<typeof seeds>) => HTMLElement[]} */
function working(hash, salts, { map_number, seed, dice_seed }) {
  const rows = [
    ...mixPieces(hash).map(({ piece, mixed }, i) => ({ cells: [`Piece ${i + 1}`, code(piece), code(hex32(mixed))], result: i === 7 })),
    { cells: ["Seed salt", code(hex32(salts.seed_salt)), code(hex32(seed))] },
    { cells: ["Dice salt", code(hex32(salts.dice_salt)), code(hex32(dice_seed))] },
  ];
  return [
    table(["Mix in", "Value", "XOR so far"], rows),
    facts(
      [
        ["Map number", map_number],
        ["Seed", seed],
        ["Dice seed", dice_seed],
      ],
      "figures",
    ),
    facts([
      ["First map numbers", firstDraws(mulberry32(seed)), "wide"],
      ["First dice numbers", firstDraws(mulberry32(dice_seed)), "wide"],
    ]),
  ];
}
