// Texts of `name=value` lines under a first line that names their format: manifests and terms.
// These readers take exactly the texts that `fairplay audit` takes, and throw a `TypeError` on any other.
import { cleanHash } from "./bytes.js";
import { textField } from "./fields.js";

export class Lines {
  #lines;

  /**
   * @param {string} text
   * @param {string} format
   */
  constructor(text, format) {
    const [first, ...rest] = text.split(/\r?\n/);
    if (first !== format) throw new TypeError(`the first line is not ${format}`);
    this.#lines = rest;
  }

  /** @param {string} name */
  has(name) {
    return this.#lines.some((line) => line.startsWith(`${name}=`));
  }

  /**
   * A line that is given twice is refused, since two readers could take different ones.
   * @param {string} name
   */
  text(name) {
    const found = this.#lines.filter((line) => line.startsWith(`${name}=`));
    if (found.length !== 1) throw new TypeError(`there must be exactly one ${name}`);
    return found[0].slice(name.length + 1);
  }

  /** @param {string} name */
  flag(name) {
    if (!["true", "false"].includes(this.text(name))) throw new TypeError(`${name} is neither true nor false`);
    return this.text(name) === "true";
  }

  /** @param {string} name */
  hash(name) {
    return cleanHash(this.text(name), name);
  }

  /**
   * @param {string} name
   * @param {32 | 64} [bits] A number above 2^53 comes back rounded, and is then too large to pass as a count.
   */
  number(name, bits = 32) {
    const digits = /^\+?0*(\d{1,20})$/.exec(this.text(name))?.[1];
    if (digits === undefined || BigInt(digits) >> BigInt(bits)) throw new TypeError(`${name} is not a number below 2^${bits}`);
    return Number(digits);
  }

  /** The four lines that a day's manifest takes from its terms. */
  game() {
    const engine = this.text("engine") === "none" ? undefined : this.hash("engine");
    return { id: textField(this.text("game"), "game"), seed_salt: this.number("seed_salt"), dice_salt: this.number("dice_salt"), engine };
  }
}
