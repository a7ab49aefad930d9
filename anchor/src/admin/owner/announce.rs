//! Puts the settings on chain, as the terms of the days to come.

use std::time::Duration;

use fairplay_io::board::Reader;
use fairplay_protocol::terms::{Announcement, Timeline, earliest_day};
use fairplay_protocol::{Day, Timestamp};

use super::{Action, Error, Outcome, Owner, Result, exists};
use crate::config::secrets::ReceiptKeys;
use crate::daemon::intake::Engines;
use crate::day::{BoardTerms, Offer};

/// Nothing is sent this close to a cut-off, since it might be mined too late and still be paid for.
const MINING: Duration = Duration::from_secs(10 * 60);

/// The first day for which it is safe to send an announcement at `time`.
pub fn earliest_to_send(time: Timestamp) -> Day {
    earliest_day(time + MINING)
}

/// What an announcement is about to change.
pub struct Change<'a> {
    pub offer: &'a Offer,
    /// Those that cover the offer's days so far, oldest first.
    pub superseded: Vec<&'a Announcement>,
}

impl Owner<'_> {
    /// `from` defaults to the earliest day that is possible. `show` is called before anything is sent.
    pub async fn announce(
        &self,
        from: Option<Day>,
        ends_game: bool,
        show: impl FnOnce(&Change),
    ) -> Result<Outcome> {
        let roles = self.deployed_roles().await?;
        // The owner's machine may have no receipt keys.
        let receipt_file = &self.settings.receipts.key_file;
        if exists(receipt_file)? {
            self.require_own_board(&roles, &ReceiptKeys::read_lines(receipt_file)?)?;
        }
        let no_terms = || Error::NoTerms(self.nodes.contract().clone());
        let timeline = self.timeline().await?.ok_or_else(no_terms)?;
        let earliest = self.earliest_day(Some(&timeline));
        let offer = self.offer(from.unwrap_or(earliest), ends_game)?;

        let mut actions = Vec::new();
        if !timeline.newest().is_some_and(|newest| offer.is_met_by(newest)) {
            if offer.first_day < earliest {
                return Err(Error::TooLate { first_day: offer.first_day, earliest });
            }
            show(&Change {
                superseded: timeline.since(offer.first_day).rev().collect(),
                offer: &offer,
            });
            actions.push(Action::Announce(offer));
        }
        actions.extend(self.site_change(true).await?);
        if actions.is_empty() {
            return Ok(Outcome { actions, roles, timeline: Some(timeline), advice: None });
        }
        let sealer = self.sealer_key_unless_lost()?;
        let plan = self.plan(self.owning_key(&roles, sealer.as_ref())?, &actions).await?;
        let roles = self.carry_out(plan).await?;
        Ok(Outcome { actions, roles, timeline: self.timeline().await?, advice: None })
    }

    /// The settings, as terms.
    pub(super) fn offer(&self, first_day: Day, ends_game: bool) -> Result<Offer> {
        let mut terms =
            Engines::new(&self.settings.game, &self.settings.folder)?.terms(self.settings);
        terms.ended = ends_game;
        self.settings.seal.can_promise(&terms, self.clock.now().day())?;
        Ok(Offer { first_day, terms })
    }

    /// The next block will be stamped with the real time, however far the last one lags.
    pub(super) fn earliest_day(&self, timeline: Option<&Timeline>) -> Day {
        let now = self.clock.now();
        earliest_to_send(timeline.map_or(now, |timeline| timeline.as_of().max(now)))
    }

    /// The announcements from today on, which the daemon is also told of. `None` if the contract
    /// cannot hold any.
    pub(super) async fn timeline(&self) -> Result<Option<Timeline>> {
        let store = self.store.as_ref().ok();
        let known = store.and_then(|store| store.known_terms().ok()).unwrap_or_default();
        let read = async |reader: &Reader| {
            if !reader.edition().await?.is_ok_and(|edition| edition.has_terms()) {
                return Ok(None);
            }
            let mut timeline = Timeline::new(reader.terms(Day::MAX).await?);
            reader.read_back(&mut timeline, known.timeline(), self.clock.now().day()).await?;
            Ok(Some(timeline))
        };
        let timeline = self.nodes.ask_furthest(read).await?;
        if let Some((store, timeline)) = store.zip(timeline.clone()) {
            // This only saves time, since the daemon reads the board by itself.
            let _ = store.learn_terms(self.nodes.contract(), BoardTerms::Announced(timeline));
        }
        Ok(timeline)
    }

    /// The call that makes `http.public_url` the board's site, if it is set and is not that already.
    pub(super) async fn site_change(&self, is_deployed: bool) -> Result<Option<Action>> {
        let Some(wanted) = self.settings.http.site() else { return Ok(None) };
        let current = if is_deployed { self.nodes.ask_furthest(Reader::site).await? } else { None };
        Ok((current.as_deref() != Some(wanted)).then(|| Action::SetSite(wanted.into())))
    }
}
