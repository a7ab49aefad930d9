// Decides which day and run the page shows, and keeps every view in step with them.
import { Flaw, Unknown, attempt, isUndecided, known } from "./checks/report.js";
import { MOST_RUNS, essentials } from "./checks/whole-day.js";
import { dayField, holds } from "./client/fields.js";
import { button, byId, fieldById, fill } from "./dom.js";
import { counted, dayOf, longDate, sentence } from "./format.js";
import { Inquiry } from "./inquiry.js";
import { LONGEST_PASTE, readPasted } from "./pasted.js";
import { linkTo, queryOf, readRoute } from "./route.js";
import { showCalendar } from "./views/calendar.js";
import { showGlance } from "./views/glance.js";
import { Leaderboard } from "./views/leaderboard.js";
import { showMasthead } from "./views/masthead.js";
import { banner } from "./views/parts.js";
import { showSteps } from "./views/steps.js";
import { showBusy, showMessage, showProgress, showSummary } from "./views/summary.js";
import { askOutside, startTrustForm } from "./views/trust.js";

/** @import { Day } from "fairplay-client" */
/** @import { Query } from "./facts/types.js" */
/** @import { Asked } from "./inquiry.js" */
/** @import { Site, Source } from "./sources/source.js" */

const POLL_MS = 10_000;
/** A larger day is read only on a second tap, since a phone may pay for each byte. */
const RUNS_READ_AT_ONCE = 2000;

/** @param {unknown} error Anything else is a fault of the page, whose words would mean nothing to a player. */
export function inWords(error) {
  if (error instanceof Unknown || error instanceof Flaw) return error.message;
  console.error(error);
  return "Something went wrong on this page.";
}

/** @type {(day: Day | undefined) => string} What a check rests on. The counts of an open day move, and nothing vouches for them. */
const basis = (day) => JSON.stringify(day?.root ? [essentials(day), day.results, day.terms, day.sealed_at] : [day?.hash]);

export class App {
  #opened;
  #leaderboard;
  /** @type {Inquiry} */
  #inquiry;
  /** @type {Asked | undefined} */
  #asked;
  /** Whether step 5 has been asked as it now stands, even if the answer is still on its way. */
  #hasAsked = false;
  /** A tap waits for this, so that it is not lost while the game's data still loads. */
  #following = Promise.resolve();
  /** @type {{date: string, record?: Day, today: string}} */
  #shown = { date: "", today: "" };
  // A slow reply must not overwrite the answer to a later question.
  #months = 0;
  #tasks = 0;

  /** @param {{site: Site, source: Source}} opened */
  constructor(opened) {
    this.#opened = opened;
    this.#leaderboard = new Leaderboard(opened.source);
    this.#inquiry = this.#newInquiry();
  }

  async start() {
    showMasthead(this.#opened.site);
    // An answer holds only for the question that was asked, so any change takes it away.
    startTrustForm(this.#opened.site, () => {
      if (!this.#hasAsked) return;
      this.#hasAsked = false;
      this.#asked = undefined;
      this.#follow();
    });
    const paste = fieldById("paste");
    byId("check").onclick = () => this.#go(paste.value);
    paste.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey) return;
      event.preventDefault();
      this.#go(paste.value);
    };
    byId("ask").onclick = () => this.#checkAll();
    history.scrollRestoration = "manual";
    addEventListener("popstate", () => this.#follow(true));
    await this.#follow();
    if (!this.#opened.source.isMirror) this.#poll();
  }

  /** @param {string} text It is kept with its entry in the history, so that Back and a reload check the same again. */
  #go(text) {
    history[history.state?.text === text ? "replaceState" : "pushState"]({ text: text.slice(0, LONGEST_PASTE + 1) }, "", linkTo({ day: this.#shown.date }));
    this.#follow(true);
  }

  #newInquiry() {
    /** @type {Inquiry} */
    const inquiry = new Inquiry(this.#opened, { tell: (text) => inquiry.isEnded || showProgress(text), draw: () => this.#draw() });
    return inquiry;
  }

  /** @param {(inquiry: Inquiry) => Promise<unknown>} work */
  async #busy(work) {
    const inquiry = this.#inquiry;
    const mine = ++this.#tasks;
    showBusy(true);
    try {
      await work(inquiry);
    } catch (error) {
      if (inquiry.isEnded) return;
      showMessage("unknown", "Could not check", `${inWords(error)} That says nothing about the game.`, button({}, "Try again", () => this.#follow()));
      showSteps(this.#opened.site, undefined);
    }
    if (mine === this.#tasks) showBusy(false);
  }

  /** Checks whatever the address and its entry in the history name, as far as that needs nobody but the game. */
  #follow(isByVisitor = false) {
    this.#inquiry.end();
    this.#inquiry = this.#newInquiry();
    const route = readRoute(location.hash);
    /** @type {string | undefined} */
    const text = history.state?.text;
    showMessage("live", "Checking…");
    showSteps(this.#opened.site, undefined);
    if (isByVisitor) {
      fieldById("paste").value = text ?? "";
      // The verdict comes into view, unless that would throw a keyboard out of the calendar.
      if (!document.querySelector("#calendar :focus-visible")) {
        scrollTo(0, 0);
        byId("verdict").focus({ preventScroll: true });
      }
    }
    this.#following = this.#busy(async (inquiry) => {
      const today = known(await attempt(this.#opened.source.latest()))?.day ?? dayOf(Date.now() / 1000);
      const isDate = holds(() => Boolean(dayField(route.day)));
      // A saved copy has no runs of a day that was still under way.
      const usual = (this.#opened.source.isMirror && known(await attempt(this.#opened.source.recent()))?.find(({ root }) => root)?.day) || today;
      const date = (isDate && route.day) || usual;
      if (inquiry.isEnded) return;
      this.#shown.today = today;
      fill("trouble", route.day && !isDate && banner("note", "That link names no real date", "Here is the latest day instead."));
      let readings;
      try {
        readings = text === undefined ? [queryOf({ ...route, day: date }) ?? []].flat() : readPasted(text, this.#opened.site.game);
      } catch (error) {
        if (!(error instanceof TypeError)) throw error;
        return this.#giveUp(inquiry, date, "That cannot be read", `${sentence(error.message)} Copy it from the game again, whole.`);
      }
      await (readings.length ? this.#find(inquiry, readings, [date]) : inquiry.openDay(date, this.#asked));
    });
    return this.#following;
  }

  /** @type {(inquiry: Inquiry, readings: Query[], dates: string[], isLastTry?: boolean) => Promise<void>} */
  async #find(inquiry, readings, dates, isLastTry) {
    const { source } = this.#opened;
    if (await inquiry.find(readings, dates, this.#asked)) return;
    const date = isLastTry ? this.#shown.date : (readings[0].day ?? dates[0]);
    const searchOn = () =>
      this.#busy(async () => {
        const others = (await source.recent()).map(({ day }) => day).filter((day) => day !== date);
        await this.#find(inquiry, readings.map((reading) => ({ ...reading, day: undefined })), others, true);
      });
    const isOpenCopy = source.isMirror && !isLastTry && !(await source.day(date))?.root;
    const isEverywhere = isLastTry || (!source.isMirror && readings[0].hash);
    const advice = isOpenCopy
      ? "This copy was saved before that day was closed, so it has none of its runs."
      : "No player, run or duel goes by that. A fingerprint has 64 characters. If you have a receipt, paste that: it can show that a run was dropped.";
    await this.#giveUp(inquiry, date, isEverywhere ? "Not found" : `Not found on ${longDate(date)}`, advice, !isEverywhere && button({}, source.isMirror ? "Search every day" : "Search the last two weeks", searchOn));
  }

  /** @type {(inquiry: Inquiry, date: string, title: string, text: string, action?: HTMLElement | false) => Promise<void>} */
  async #giveUp(inquiry, date, title, text, action) {
    const record = await this.#opened.source.day(date);
    if (inquiry.isEnded) return;
    showMessage("unknown", title, text, action);
    this.#showDay(date, record);
  }

  /** The tap that lets the page ask others than the game, and run its engine. */
  #checkAll(readsAnySize = false) {
    return this.#busy(async (inquiry) => {
      await this.#following;
      if (inquiry.isEnded) return;
      // There is nothing to ask about, and the verdict says why.
      if (!inquiry.findings) return scrollTo(0, 0);
      const { date } = inquiry.findings.facts;
      showProgress("Asking the blockchain…");
      this.#hasAsked = true;
      const asked = readsAnySize ? this.#asked : await askOutside(this.#opened.site, date);
      // What the game said before the chain answered may be older than the seal, through no fault of its own.
      this.#opened.source.forget();
      if (inquiry.isEnded) return;
      this.#asked = asked;
      await inquiry.repeat(asked, readsAnySize || (known(asked?.chain)?.seal?.entries ?? 0) <= RUNS_READ_AT_ONCE);
      await inquiry.replay();
    });
  }

  #draw() {
    const { findings } = this.#inquiry;
    if (!findings) return;
    const { facts, ground } = findings;
    const { date, run, duel } = facts;
    const link = linkTo({ day: date, run: run?.listed && run.fingerprint, player: run?.listed && run.player, commitment: duel?.served?.digest });
    if ((run ?? duel) && link !== location.hash) history.replaceState(history.state, "", link);
    const replay = () => this.#busy((inquiry) => inquiry.replay());
    showSummary(findings, this.#nextStep(findings, replay));
    showSteps(this.#opened.site, findings, { replay, edit: (taps) => this.#inquiry.edit(taps) });
    this.#showDay(date, ground.record);
  }

  /** @type {(findings: import("./inquiry.js").Findings, replay: () => unknown) => [label: string, action: () => unknown]} */
  #nextStep({ facts, ground, report }, replay) {
    const size = ground.seal?.entries ?? 0;
    const open = report.checks.filter(isUndecided).map(({ name }) => name);
    const isUnread = !(facts.run ?? facts.duel ?? facts.whole);
    if (isUnread && size > RUNS_READ_AT_ONCE && size <= MOST_RUNS) return [`Read all ${counted(size, "run")}`, () => this.#checkAll(true)];
    if (facts.run && open.join() === "replay") return ["Replay it here", replay];
    return [facts.chain && !(isUnread && open.join() === "bundle") ? "Check again" : "Check it all", () => this.#checkAll()];
  }

  /** @type {(date: string, record: Day | undefined) => void} */
  #showDay(date, record) {
    const { site } = this.#opened;
    const { findings, resultsOfPlayer } = this.#inquiry;
    const isNews = date !== this.#shown.date || record?.status !== this.#shown.record?.status || record?.hold !== this.#shown.record?.hold;
    Object.assign(this.#shown, { date, record });
    document.title = `${longDate(date)} · ${site.title ?? "Fair play check"}`;
    fill("checked-day", longDate(date));
    showGlance(site, this.#shown, findings?.ground, Boolean(findings?.facts.run ?? findings?.facts.duel));
    this.#leaderboard.show(date, record, findings, resultsOfPlayer);
    byId("app").hidden = false;
    if (isNews) this.#showMonth(date.slice(0, 7));
  }

  /** @param {string} month */
  async #showMonth(month) {
    const mine = ++this.#months;
    const { site, source } = this.#opened;
    const { date, today } = this.#shown;
    const days = await source.month(month).catch(() => undefined);
    if (mine === this.#months) showCalendar({ month, days, date, today, firstDay: site.first_day ?? today }, (to) => this.#showMonth(to));
  }

  /** One request at a time, and none from a hidden tab, so that a tab holds at most one connection. */
  #poll() {
    setTimeout(() => (document.hidden ? Promise.resolve() : this.#refresh()).finally(() => this.#poll()), POLL_MS);
  }

  async #refresh() {
    const inquiry = this.#inquiry;
    const { source } = this.#opened;
    const { date, record: old } = this.#shown;
    if (old?.status === "final") return;
    try {
      const latest = await source.latest();
      const record = latest?.day === date ? latest : await source.day(date);
      if (inquiry.isEnded || date !== this.#shown.date) return;
      fill("offline");
      const isNewDay = latest && latest.day !== this.#shown.today && !readRoute(location.hash).day;
      if (isNewDay || basis(record) !== basis(this.#shown.record)) {
        this.#asked = undefined;
        await this.#follow();
      } else if (JSON.stringify(record) !== JSON.stringify(old)) this.#showDay(date, record);
    } catch (error) {
      fill("offline", banner("unknown", "This page may be out of date", inWords(error), "alert"));
    }
  }
}
