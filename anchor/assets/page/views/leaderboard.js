// A day's places, a page at a time. Each is a link to its own proof.
import { isSamePlay } from "../checks/proofs.js";
import { known } from "../checks/report.js";
import { button, drawOnChange, fill, h } from "../dom.js";
import { counted, grouped } from "../format.js";
import { PAGE_SIZE } from "../inquiry.js";
import { linkTo } from "../route.js";
import { playerName } from "./parts.js";

/** @import { Day, Result } from "fairplay-client" */
/** @import { Findings } from "../inquiry.js" */

export class Leaderboard {
  #source;
  #date = "";
  #count = 0;
  #isClosed = false;
  #first = 1;
  /** @type {{fingerprint: string, player?: string} | undefined} */
  #marked;
  /** @type {Result[] | undefined} The whole list, once the page has held it to the chain. It is then shown in place of the game's. */
  #locked;
  #loading = new AbortController();

  /** @param {import("../sources/source.js").Source} source */
  constructor(source) {
    this.#source = source;
  }

  /** @type {(date: string, record: Day | undefined, findings?: Findings, ofPlayer?: Result[]) => void} */
  show(date, record, findings, ofPlayer) {
    const { run, whole } = findings?.facts ?? {};
    const isLocked = ["contract", "seal", "results"].every((name) => findings?.report.hasPassed(name));
    const place = known(run?.placing)?.found?.place ?? findings?.report.found.place?.place;
    const marked = run && { fingerprint: run.fingerprint, player: run.player };
    drawOnChange("places", [date, record?.results, record?.root, marked, place, isLocked, ofPlayer], () => {
      if (date !== this.#date || JSON.stringify(marked) !== JSON.stringify(this.#marked)) this.#first = place ? place - ((place - 1) % PAGE_SIZE) : 1;
      this.#date = date;
      this.#count = findings?.ground.manifest?.results?.entries ?? record?.results ?? record?.entries ?? 0;
      this.#isClosed = record?.root !== undefined;
      this.#marked = marked;
      this.#locked = isLocked ? known(whole?.results) : undefined;
      if (run && ofPlayer && ofPlayer.length > 1) this.#draw(ofPlayer, `This player’s best ${counted(ofPlayer.length, "result")}, as the game lists them.`, button({ id: "everyone" }, "Show everyone", () => this.#turnTo(1)));
      else this.#turnTo(this.#first);
    });
  }

  /** @type {(first: number) => Promise<void>} */
  async #turnTo(first) {
    this.#loading.abort();
    const { signal } = (this.#loading = new AbortController());
    const count = this.#count;
    if (!count) return this.#draw([], this.#isClosed ? "Nobody played on this day." : "Nobody has a place yet.");
    this.#first = first;
    const page = this.#locked?.slice(first - 1, first - 1 + PAGE_SIZE) ?? (await this.#source.places(this.#date, first, PAGE_SIZE, signal).catch(() => null));
    if (signal.aborted) return;
    if (page === null) return this.#draw([], "The leaderboard could not be loaded.", button({}, "Try again", () => this.#turnTo(first)));
    if (!page && this.#source.isMirror) return this.#draw([], this.#isClosed ? "This day was locked without its leaderboard." : "This copy was saved before the day was closed, so it has no places yet.");
    /** @type {(id: string, label: string, to: number) => HTMLElement} */
    const turn = (id, label, to) => button({ id, "aria-disabled": (to < 1 || to > count) && "true" }, label, () => to >= 1 && to <= count && this.#turnTo(to));
    const whose = this.#locked ? "checked against the lock. Tap one to see its run" : this.#isClosed ? "as the game lists them. Tap one to prove it" : "so far. They can move until the day is closed";
    const caption = page ? `${counted(count, "place")}, ${whose}.` : "Places this far down are known once the day is closed.";
    this.#draw(page ?? [], caption, ...(count > PAGE_SIZE ? [first > 2 * PAGE_SIZE && turn("top", "Top", 1), turn("higher", "Higher", first - PAGE_SIZE), turn("lower", "Lower", first + PAGE_SIZE)] : []));
  }

  /** @type {(results: Result[], caption: string, ...actions: (HTMLElement | false)[]) => void} */
  #draw(results, caption, ...actions) {
    const rows = results.map((result) => {
      const { place, fingerprint, player = "", score, notice } = result;
      const link = h(
        "a",
        { href: linkTo({ day: this.#date, run: fingerprint, player }), "aria-current": this.#marked && isSamePlay(result, this.#marked) && "true" },
        h("span", { class: "rank" }, place ? grouped(place) : "–"),
        playerName(player),
        h("b", {}, grouped(score)),
        notice && h("small", {}, notice.withheld ? "Withheld by the game: " : "Flagged by the game: ", h("bdi", {}, notice.reason)),
      );
      return h("li", {}, link);
    });
    fill("places", h("p", { class: "quiet" }, caption), rows.length > 0 && h("ol", { class: "places" }, ...rows), actions.length > 0 && h("div", { class: "actions" }, ...actions));
  }
}
