// One check, of a day or of something in it: what is known so far, and the report on that.
import { judge } from "./checks/judge.js";
import { attempt } from "./checks/report.js";
import { runOf } from "./checks/run.js";
import { gather } from "./facts/gather.js";
import { longDate } from "./format.js";
import { Engine } from "./sandbox/engine.js";

/** @import { Day, OpenDay, Result } from "fairplay-client" */
/** @import { Ground } from "./checks/ground.js" */
/** @import { Report } from "./checks/report.js" */
/** @import { Outside } from "./facts/gather.js" */
/** @import { Facts, Query } from "./facts/types.js" */
/** @import { Site, Source } from "./sources/source.js" */
/** @typedef {{facts: Facts, ground: Ground, report: Report}} Findings */
/** @typedef {Outside & {date: string, isStrict: boolean}} Asked */

export const PAGE_SIZE = 10;

export class Inquiry {
  /** @type {Findings | undefined} */
  findings;
  /** @type {Result[] | undefined} All that a player has on the day, if she was sought by her id. */
  resultsOfPlayer;
  /** @type {Query | undefined} */
  #query;
  /** @type {Asked | undefined} */
  #asked;
  /** @type {string | undefined} The taps as the visitor has changed them. */
  #taps;
  /** @type {Engine | undefined} */
  #engine;
  #engineKey = "";
  /** @type {Map<string, any>} */
  #kept = new Map();
  #ending = new AbortController();
  #site;
  #source;
  #view;

  /**
   * @param {{site: Site, source: Source}} opened
   * @param {{tell: (progress: string) => void, draw: () => void}} view
   */
  constructor({ site, source }, view) {
    this.#site = site;
    this.#source = source;
    this.#view = view;
  }

  /** Ends its downloads and its engine. It draws nothing after that. */
  end() {
    this.#ending.abort();
  }

  get isEnded() {
    return this.#ending.signal.aborted;
  }

  /** @type {(date: string, asked: Asked | undefined) => Promise<void>} */
  async openDay(date, asked) {
    this.#asked = asked;
    this.#adopt(await this.#gather(date));
  }

  /**
   * Takes the first reading that the game has, on any of these days. A run that the visitor holds is taken even if the game lacks it.
   * @type {(readings: Query[], dates: string[], asked: Asked | undefined) => Promise<boolean>}
   */
  async find(readings, dates, asked) {
    this.#asked = asked;
    let held;
    for (const date of dates) {
      this.#view.tell(`Looking in ${longDate(date)}…`);
      for await (const query of this.#candidates(readings, date)) {
        const found = await this.#gather(query.day ?? date, query);
        if (found.facts.duel ?? found.facts.run?.listed) {
          this.#adopt(found, query);
          return true;
        }
        if (found.facts.run) held ??= { found, query };
      }
    }
    if (held) this.#adopt(held.found, held.query);
    return held !== undefined;
  }

  /** @type {(readings: Query[], date: string) => AsyncGenerator<Query>} Those that a daemon knows come first, since the others cost a day's download. */
  async *#candidates(readings, date) {
    const source = this.#source;
    const unknown = [];
    for (const reading of readings) {
      const { hash, player = "", day = date, run } = reading;
      if (!hash) {
        this.resultsOfPlayer = await source.resultsOf(day, player, PAGE_SIZE, this.#ending.signal);
        if (this.resultsOfPlayer?.length) yield { hash: this.resultsOfPlayer[0].fingerprint, day, player };
      } else if (source.isMirror || reading.receipt || reading.commitment) yield reading;
      else {
        const itsDay = (await source.run(hash))?.day ?? (run ? undefined : (await source.commitment(hash))?.day);
        if (itsDay) yield { ...reading, day: run?.day ?? itsDay };
        else if (run) unknown.push(reading);
      }
    }
    yield* unknown.slice(0, 1);
  }

  /** @type {(asked: Asked | undefined, readsAll: boolean) => Promise<void>} Checks the same again, with what the chains have said. */
  async repeat(asked, readsAll) {
    this.#asked = asked;
    const { facts } = /** @type {Findings} */ (this.findings);
    const found = await this.#gather(facts.date, this.#query, readsAll);
    // What has gone from the game's site must not leave the day's verdict under its name.
    if (this.#query && !(found.facts.run ?? found.facts.duel)) Object.assign(found.facts, { run: facts.run && { ...facts.run, position: undefined, placing: undefined }, duel: facts.duel && { ...facts.duel, position: undefined } });
    if (asked === this.#asked) this.#adopt(found, this.#query);
  }

  /** @param {string} taps */
  edit(taps) {
    const { facts, ground } = /** @type {Findings} */ (this.findings);
    this.#taps = taps;
    this.#adopt({ facts, ground }, this.#query);
  }

  /** Plays the run's taps, as they now are, with the day's engine. */
  async replay() {
    const { facts, ground } = /** @type {Findings} */ (this.findings);
    const run = facts.run && runOf(facts.run);
    if (run?.taps === undefined || !ground.record?.game?.engine) return;
    this.#view.tell("Playing every tap again…");
    const replay = await attempt(this.#engineOf(ground.record)(run));
    // An answer holds only for the facts and the taps that it was asked about.
    if (facts.run && facts === this.findings?.facts) this.#judge({ ...facts, run: { ...facts.run, replay } }, ground);
  }

  /** @param {Day} day */
  #engineOf(day) {
    const key = JSON.stringify([day.day, day.height, day.hash, day.game]);
    if (!this.#engine || key !== this.#engineKey) this.#engine = new Engine(this.#source, /** @type {OpenDay} */ (day), this.#ending.signal);
    this.#engineKey = key;
    return this.#engine.replay;
  }

  /** @type {(date: string, query?: Query, readsAll?: boolean) => ReturnType<typeof gather>} */
  #gather(date, query, readsAll) {
    const outside = this.#asked?.date === date ? this.#asked : undefined;
    return gather(
      { site: this.#site, date, query, outside, readsAll, engineOf: (day) => this.#engineOf(day) },
      { source: this.#source, signal: this.#ending.signal, tell: this.#view.tell, once: async (key, read) => this.#kept.get(key) ?? this.#kept.set(key, await read()).get(key) },
    );
  }

  /** @type {(found: {facts: Facts, ground: Ground}, query?: Query) => void} */
  #adopt({ facts, ground }, query) {
    this.#query = query && { ...query, day: facts.date };
    const original = query?.run?.taps === undefined ? facts.run?.listed : query.run;
    const own = original && this.#taps !== undefined && this.#taps !== original.taps ? { ...original, taps: this.#taps } : query?.run;
    this.#judge({ ...facts, run: facts.run && { ...facts.run, own, original, replay: undefined } }, ground);
  }

  /** @type {(facts: Facts, ground: Ground) => void} */
  #judge(facts, ground) {
    if (this.isEnded) return;
    this.findings = { facts, ground, report: judge(facts, ground, facts.chain !== undefined && this.#asked?.isStrict) };
    this.#view.draw();
  }
}
