// Decides which day and run the page shows, and keeps every view in step with them.
import { readPasted } from "./checks/pasted.js";
import { findSubject } from "./checks/subject.js";
import { dayField, holds } from "./client/fields.js";
import { button, byId, fieldById, fill, h } from "./dom.js";
import { dayOf, longDate, messageOf } from "./format.js";
import { linkTo, readRoute } from "./route.js";
import { showBlock } from "./views/block.js";
import { showCalendar } from "./views/calendar.js";
import { showGlance } from "./views/glance.js";
import { showMix } from "./views/mix.js";
import { banner, couldNotCheck, sentence } from "./views/parts.js";
import { startSealStep } from "./views/seal.js";
import { showNoSubject, showSubject } from "./views/subject.js";

/** @import { Day } from "fairplay-client" */
/** @import { Query } from "./checks/pasted.js" */
/** @import { Subject } from "./checks/subject.js" */
/** @import { Site, Source } from "./sources/source.js" */

export class App {
  #site;
  #source;
  #aimSeal;
  /** @type {string | undefined} The day that the visitor chose. Without one, the page follows today. */
  #chosenDate;
  /** @type {string | undefined} */
  #chosenMonth;
  /** @type {{date: string, day?: Day}} */
  #shown = { date: "" };
  /** @type {{query: Query, subject: Subject} | undefined} */
  #checked;
  /** @type {Map<string, string>} What each view was last drawn from. */
  #drawn = new Map();
  // A slow reply must not overwrite the answer to a later question.
  #loads = 0;
  #lookups = 0;

  /** @param {{site: Site, source: Source}} opened */
  constructor({ site, source }) {
    this.#site = site;
    this.#source = source;
    this.#aimSeal = startSealStep(site);
  }

  async start() {
    fill("game", this.#site.game);
    const paste = fieldById("paste");
    byId("check").onclick = () => this.#checkText(paste.value);
    byId("check-best").onclick = () => this.#checkText((paste.value = this.#shown.day?.best ?? ""));
    paste.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey) return;
      event.preventDefault();
      this.#checkText(paste.value);
    };
    addEventListener("hashchange", () => this.#followLink());
    // A link to where the page already is fires no event, but must still lead to its run.
    byId("glance").onclick = ({ target }) => {
      if (target instanceof HTMLAnchorElement && target.href === location.href) this.#followLink();
    };
    await this.#followLink();
    this.#source.watch(() => this.#load());
  }

  async #followLink() {
    const { day, run, commitment } = readRoute(location.hash);
    const hash = run ?? commitment;
    const wasShowing = this.#shown.date;
    this.#chosenDate = day;
    this.#chosenMonth = undefined;
    this.#clearSubject();
    fieldById("paste").value = hash ?? "";
    const lookups = this.#lookups;
    await this.#load();
    if (lookups !== this.#lookups) return;
    if (hash) {
      await this.#checkText(hash);
      byId("step-4").scrollIntoView();
      byId("check").focus({ preventScroll: true });
    } else if (wasShowing) {
      byId("glance").scrollIntoView({ block: "nearest" });
    }
  }

  /** Fetches the chosen day and month, and redraws whatever has changed. */
  async #load() {
    const mine = ++this.#loads;
    const [site, source] = [this.#site, this.#source];
    const chosen = holds(() => Boolean(dayField(this.#chosenDate))) ? this.#chosenDate : undefined;
    try {
      const [latest, recent] = await Promise.all([source.latest(), source.recent()]);
      const today = latest?.day ?? dayOf(Date.now() / 1000);
      const date = chosen ?? today;
      const month = this.#chosenMonth ?? date.slice(0, 7);
      const [day, days] = await Promise.all([date === today ? latest : source.day(date), source.month(month)]);
      if (mine !== this.#loads) return;

      const glance = { date, day, today, lastSealed: recent.find((each) => each.sealed_at !== undefined)?.day };
      const calendar = { month, days, date, today, firstDay: site.first_day ?? today };
      this.#draw("glance", glance, () => showGlance(site, glance));
      this.#draw("calendar", calendar, () => showCalendar(calendar, (to) => ((this.#chosenMonth = to), this.#load())));
      this.#showSteps(date, day);
      byId("app").hidden = false;
      const badLink = chosen !== this.#chosenDate;
      this.#draw("trouble", badLink, () => fill("trouble", badLink && banner("note", "That link names no real date", "Here is the latest day instead.")));
    } catch (error) {
      if (mine !== this.#loads) return;
      const text = `${sentence(messageOf(error))} What you see may be out of date. Check your connection, or reload the page.`;
      this.#draw("trouble", text, () => fill("trouble", banner("unknown", "Could not load the day", text, "alert")));
    }
  }

  /** @type {(date: string, day: Day | undefined) => void} */
  #showSteps(date, day) {
    this.#shown = { date, day };
    document.title = `${longDate(date)} · Fair play check`;
    fill("checked-day", longDate(date));
    byId("check-best").hidden = !day?.best;
    this.#draw("block", [date, day?.hash], () => {
      showBlock(this.#site, this.#source, day);
      showMix(day);
    });
    this.#draw("seal", [date, day?.root, day?.url], () => this.#aim());
    // A run that waited for its day's root can now be checked to the end.
    const waiting = this.#checked?.subject.day;
    if (this.#checked && waiting?.day === date && !waiting.root && day?.root) this.#check(this.#checked.query, [date]);
  }

  /** @type {(view: string, inputs: unknown, draw: () => void) => void} */
  #draw(view, inputs, draw) {
    const key = JSON.stringify(inputs);
    if (this.#drawn.get(view) !== key) draw();
    this.#drawn.set(view, key);
  }

  #aim() {
    const subject = this.#checked?.subject;
    this.#aimSeal(this.#shown.day, subject?.day.day === this.#shown.date ? subject : undefined);
  }

  /** @param {import("./dom.js").Child[]} message */
  #clearSubject(...message) {
    this.#lookups++;
    this.#checked = undefined;
    showNoSubject(...message);
    this.#aim();
  }

  /** @param {string} text */
  async #checkText(text) {
    let query;
    try {
      query = readPasted(text, this.#shown.day?.game?.id ?? this.#site.game);
    } catch (error) {
      return this.#clearSubject(banner("note", "That cannot be read", `${sentence(messageOf(error))} Copy it from the game again, whole.`));
    }
    await this.#check(query, [query.day ?? this.#shown.date]);
  }

  /** @type {(query: Query, dates: string[], lastResort?: boolean) => Promise<void>} */
  async #check(query, dates, lastResort = !this.#site.mirror) {
    this.#clearSubject();
    const mine = this.#lookups;
    try {
      for (const date of dates) {
        showNoSubject(banner("live", this.#site.mirror ? `Reading ${longDate(date)}…` : "Looking it up…"));
        const subject = await findSubject(this.#source, query, date);
        if (mine !== this.#lookups) return;
        if (subject) return await this.#present(query, subject);
      }
      if (!lastResort) return this.#offerSearch(query, dates[0]);
      const advice = "Make sure that it is from this game and copied whole. If you have a receipt, paste that instead: it can show that a run was dropped.";
      showNoSubject(banner("unknown", "No run or commitment has this fingerprint", advice));
    } catch (error) {
      if (mine === this.#lookups) this.#clearSubject(couldNotCheck(error, "Make sure that you copied it whole, and try again."));
    }
  }

  /** @type {(query: Query, subject: Subject) => Promise<void>} */
  async #present(query, subject) {
    /** @param {Subject} current */
    const remember = (current) => {
      this.#checked = { query, subject: current };
      this.#aim();
    };
    showSubject(this.#site, subject, remember);
    remember(subject);
    // The other steps move to its day, and the address bar becomes its link.
    this.#chosenDate = subject.day.day;
    this.#chosenMonth = undefined;
    history.replaceState(null, "", linkTo({ day: subject.day.day, [subject.commitment ? "commitment" : "run"]: subject.listed ? subject.hash : undefined }));
    await this.#load();
  }

  /** @type {(query: Query, searched: string) => void} */
  #offerSearch(query, searched) {
    const searchAll = async () => {
      const others = (await this.#source.recent()).map(({ day }) => day).filter((day) => day !== searched);
      await this.#check({ ...query, day: undefined }, others, true);
    };
    showNoSubject(
      banner("unknown", `Not found on ${longDate(searched)}`, "Pick its day in the calendar, or search them all, which may be a large download."),
      h("div", { class: "actions" }, button({}, "Search every day", searchAll)),
    );
  }
}
