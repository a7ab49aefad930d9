// Checks and their verdicts, with the names that `fairplay audit` gives them and in a player's words.

/** @typedef {"note" | "not-checked" | "not-on-this-board" | "pass" | "cannot-tell" | "fail"} Verdict */

/**
 * @typedef {object} Check
 * @property {string} name
 * @property {Verdict} verdict
 * @property {string} text
 * @property {number} step The step of the page that shows it.
 * @property {boolean} ofSite Whether it rests on the site's replies, and on nothing that the visitor gave.
 * @property {"file" | "operator"} [blames]
 * @property {"remark" | "lacking" | "refused"} [nature] A remark is a note that weakens no promise.
 */

/** Something could not be had. The message is a sentence for a player. */
export class Unknown extends Error {
  /**
   * @param {string} message
   * @param {boolean} [isRefusal] Whether the server answered, and not with what was asked for.
   */
  constructor(message, isRefusal = false) {
    super(message);
    this.isRefusal = isRefusal;
  }
}

/** A document says what cannot be true. */
export class Flaw extends Error {
  /**
   * @param {string} message
   * @param {boolean} [isSealed] Whether it is the very document that the game vouched for.
   */
  constructor(message, isSealed = false) {
    super(message);
    this.isSealed = isSealed;
  }
}

/** @type {<T>(work: Promise<T>) => Promise<T | Unknown | Flaw>} */
export const attempt = (work) => work.catch((error) => (error instanceof Unknown || error instanceof Flaw ? error : Promise.reject(error)));

/** @type {<T>(fact: T | Unknown | Flaw) => T | undefined} */
export const known = (fact) => (fact instanceof Error ? undefined : fact);

/** @param {Check} check Whether it keeps the page from saying that anything holds. */
export const isUndecided = ({ verdict }) => verdict === "cannot-tell" || verdict === "not-checked";

/** @type {Verdict[]} */
const GRAVEST_FIRST = ["fail", "cannot-tell", "pass"];

export class Report {
  /**
   * @param {Check[]} checks
   * @param {{place?: {place: number, of: number, score: number}, dropped?: object}} found A proved place, and the evidence of a broken promise.
   * @param {{step: number, ofSite: boolean}} where
   */
  constructor(checks = [], found = {}, where = { step: 5, ofSite: false }) {
    this.checks = checks;
    this.found = found;
    this.where = where;
  }

  /** The same report, for adding the checks of one step. */
  part(step = this.where.step, ofSite = false) {
    return new Report(this.checks, this.found, { step, ofSite });
  }

  get verdict() {
    return GRAVEST_FIRST.find((verdict) => this.checks.some((check) => check.verdict === verdict)) ?? "note";
  }

  /** @param {string} name */
  hasPassed(name) {
    return this.checks.some((check) => check.name === name && check.verdict === "pass");
  }

  get blames() {
    return /** @type {const} */ (["operator", "file"]).find((whom) => this.checks.some(({ blames }) => blames === whom));
  }

  /** @type {(name: string, verdict: Verdict, text: string, more?: Partial<Check>) => void} A failure blames the file unless `more` says otherwise. */
  add = (name, verdict, text, more) => void this.checks.push({ name, verdict, text, blames: verdict === "fail" ? "file" : undefined, ...this.where, ...more });

  /** @type {(name: string, text: string) => void} */
  pass = (name, text) => this.add(name, "pass", text);

  /** @type {(name: string, text: string, isBacked?: boolean) => void} It blames the game only if its signature or seal backs the claim. */
  fail = (name, text, isBacked) => this.add(name, "fail", text, { blames: isBacked ? "operator" : "file" });

  /** @type {(name: string, text: string) => void} */
  cannotTell = (name, text) => this.add(name, "cannot-tell", text);

  /** @type {(name: string, text: string) => void} */
  note = (name, text) => this.add(name, "note", text);

  /** @type {(name: string, text: string) => void} */
  remark = (name, text) => this.add(name, "note", text, { nature: "remark" });

  /** @type {(name: string, holds: boolean, passed: string, failed: string, isBacked?: boolean) => boolean} */
  judge = (name, holds, passed, failed, isBacked) => {
    if (holds) this.pass(name, passed);
    else this.fail(name, failed, isBacked);
    return holds;
  };

  /** @type {(name: string, why: Unknown | Flaw, isLocked?: boolean) => void} */
  problem = (name, why, isLocked) =>
    why instanceof Flaw
      ? this.fail(name, why.message, why.isSealed && isLocked)
      : this.add(name, "cannot-tell", why.message, { nature: why.isRefusal ? "refused" : "lacking" });

  /** For a contest with prizes, whatever weakens a promise or was not checked is cannot-tell. */
  strictly() {
    for (const check of this.checks) if (!GRAVEST_FIRST.includes(check.verdict) && check.nature !== "remark") check.verdict = "cannot-tell";
  }
}
