//! `fairplay audit watch`: audits every day of a game in full, round after round.
//!
//! Each round compares the days that are over with the [ledger](ledger::Ledger), so a first start,
//! a restart and a run from cron are all the same.

mod alerts;
mod finding;
mod ledger;

use std::path::PathBuf;
use std::time::Duration;

use fairplay_audit::facts::Unknown;
use fairplay_audit::{Auditor, Copies, Report, Survey, Verdict};
use fairplay_io::{blocking, file};
use fairplay_protocol::{Day, Digest, json};
use tokio::time::Instant;

use crate::daemon::Receiver;
use crate::publish::{Archive, ArchiveError, Drafts};
use crate::sys::Clock;
use alerts::{Alert, News};
pub use finding::Finding;
use ledger::Ledger;

/// Ten years. Days further back are not watched.
const MOST_DAYS: i32 = 3660;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the board names no first day: give --from DAY")]
    NoFirstDay,
    #[error("the board names no HTTPS site: give --server, with the game's daemon or a mirror")]
    NoServer,
    #[error("--from {0} is more than {MOST_DAYS} days ago")]
    TooLongAgo(Day),
    #[error("another watcher is using {}", .0.display())]
    Busy(PathBuf),
    #[error("{} is of another board or version; give --state or --save a place of its own", .0.display())]
    OtherWatch(PathBuf),
    #[error("{} is damaged: {}; remove it, and every day is audited again", .0.display(), .1)]
    Damaged(PathBuf, json::Error),
    #[error(transparent)]
    Audit(#[from] fairplay_audit::Error),
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    File(#[from] file::Error),
}

pub struct Options {
    pub state: PathBuf,
    /// The hash of all the flags that could change a verdict, or what is saved.
    pub standards: Digest,
    pub from: Option<Day>,
    pub archive: Option<Archive>,
    pub receiver: Option<Receiver>,
}

pub struct Watcher {
    auditor: Auditor,
    clock: Clock,
    ledger: Ledger,
    from: Option<Day>,
    archive: Option<Archive>,
    receiver: Option<Receiver>,
    /// Whether the webhook has failed in this round, so that it does not delay every day.
    is_webhook_down: bool,
}

impl Watcher {
    pub fn new(auditor: Auditor, clock: Clock, options: Options) -> Result<Self, Error> {
        let Options { state, standards, from, archive, receiver } = options;
        if let Some(from) = from.filter(|from| from.offset(MOST_DAYS) < clock.now().day()) {
            return Err(Error::TooLongAgo(from));
        }
        let ledger = Ledger::open(state, auditor.board(), standards)?;
        Ok(Self { auditor, clock, ledger, from, archive, receiver, is_webhook_down: false })
    }

    /// Every day that has been audited, in this run or an earlier one, oldest first.
    pub fn findings(&self) -> impl Iterator<Item = (Day, &Finding)> {
        let days = self.ledger.memory.days.range(self.from.unwrap_or(Day::MAX.offset(i32::MIN))..);
        days.filter_map(|(day, watched)| Some((*day, watched.finding.as_ref()?)))
    }

    /// Audits the days that are over and not settled, newest first. If Stacks cannot be read, it
    /// stops early and gives the reason. It begins no further day once it has taken `longest`.
    pub async fn round(&mut self, longest: Duration) -> Result<Option<Unknown>, Error> {
        self.is_webhook_down = false;
        let stopped = match self.auditor.survey(self.ledger.memory.announcements).await {
            Ok(survey) => self.audit_days(survey, longest).await?,
            Err(why) => Some(why),
        };
        self.deliver().await?;
        Ok(stopped)
    }

    async fn audit_days(
        &mut self,
        survey: Survey,
        longest: Duration,
    ) -> Result<Option<Unknown>, Error> {
        let first = self.from.or(survey.first_day).ok_or(Error::NoFirstDay)?;
        // Later on, an operator who removes his site is withholding his data.
        if !survey.has_server && self.ledger.memory.days.is_empty() {
            return Err(Error::NoServer);
        }
        self.note_announcements(survey)?;
        let (today, started) = (self.clock.now().day(), Instant::now());
        for day in first.max(today.offset(-MOST_DAYS)).through(today.previous()).rev() {
            if self.ledger.memory.days.get(&day).is_some_and(|it| !it.is_due(self.clock.now())) {
                continue;
            }
            if started.elapsed() > longest {
                break;
            }
            self.deliver().await?;
            let drafts = self.archive.as_ref().map(|archive| archive.drafts(day)).transpose()?;
            let copies = drafts.as_ref().map_or(Ok(Copies::default()), Drafts::copies)?;
            let report = self.auditor.watched_day(day, &copies).await?;
            if let Some(why) = report.unread_board() {
                return Ok(Some(Unknown::new(why)));
            }
            self.save_files(drafts, &report).await?;
            self.note_day(day, &report)?;
        }
        Ok(None)
    }

    async fn save_files(&self, drafts: Option<Drafts>, report: &Report) -> Result<(), Error> {
        let Some((archive, drafts)) = self.archive.as_ref().zip(drafts) else { return Ok(()) };
        let Some(hash) = blocking(|| archive.keep(drafts, report))? else { return Ok(()) };
        match self.auditor.fetch_engine(hash).await {
            Ok(content) => archive.keep_engine(&content)?,
            // No terms promise that an engine is published.
            Err(why) => tracing::warn!("the engine {hash} is not saved: {why}"),
        }
        Ok(())
    }

    /// The files are saved by now. A crash before the commit here leaves the day to be audited again.
    fn note_day(&mut self, day: Day, report: &Report) -> Result<(), Error> {
        let watched = self.ledger.memory.days.entry(day).or_default();
        let (before, verdict_before) =
            (watched.alerts.clone(), watched.finding.as_ref().map(|it| it.verdict));
        watched.update(day, report, self.clock.now());
        if let Some(Finding { verdict, reason, .. }) =
            watched.finding.as_ref().filter(|it| Some(it.verdict) != verdict_before)
        {
            let reason = reason.as_deref().filter(|_| *verdict != Verdict::Fail);
            tracing::info!(%day, %verdict, reason, "the day is audited");
        }
        let after = watched.alerts.clone();
        for (alert, detail) in before.iter().filter(|(alert, _)| !after.contains_key(alert)) {
            self.tell(*alert, true, detail.clone());
        }
        for (alert, detail) in
            after.into_iter().filter(|(alert, detail)| before.get(alert) != Some(detail))
        {
            self.tell(alert, false, detail);
        }
        Ok(self.ledger.save()?)
    }

    fn note_announcements(
        &mut self,
        Survey { announcements, news, newest, .. }: Survey,
    ) -> Result<(), Error> {
        let memory = &mut self.ledger.memory;
        if memory.announcements.replace(announcements) == Some(announcements) {
            return Ok(());
        }
        let mut before =
            memory.newest_terms.take().or(newest.filter(|_| news.is_empty()).map(|it| it.text));
        for announcement in news {
            self.tell(
                Alert::TermsAnnounced,
                false,
                alerts::describe(&announcement, before.as_deref()),
            );
            before = Some(announcement.text);
        }
        self.ledger.memory.newest_terms = before;
        Ok(self.ledger.save()?)
    }

    /// The news is committed together with its cause, so a crash cannot lose it.
    fn tell(&mut self, alert: Alert, is_resolved: bool, detail: String) {
        let news = News { alert, is_resolved, detail, time: self.clock.now() };
        news.log();
        if self.receiver.is_some() {
            self.ledger.memory.outbox.add(news);
        }
    }

    async fn deliver(&mut self) -> Result<(), Error> {
        let memory = &mut self.ledger.memory;
        if let Some(receiver) =
            self.receiver.as_ref().filter(|_| !self.is_webhook_down && !memory.outbox.is_empty())
        {
            self.is_webhook_down = !memory.outbox.deliver(receiver, &memory.board).await;
            self.ledger.save()?;
        }
        Ok(())
    }
}
