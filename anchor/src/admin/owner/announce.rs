//! Puts the settings on chain, as the terms of the days to come.

use std::time::Duration;

use fairplay_io::board::Reader;
use fairplay_protocol::terms::{Announcement, Timeline, earliest_day};
use fairplay_protocol::{Day, Timestamp};

use super::{Action, Error, Outcome, Owner, Result, exists};
use crate::config::secrets::ReceiptKeys;
use crate::daemon::intake::Engines;
use crate::day::{BoardTerms, KnownTerms, Offer};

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
    /// Announces the settings from the day `from`. `show` is called before anything is sent.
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
        let offer = self.offer(from.unwrap_or(self.default_day(Some(&timeline))), ends_game)?;

        let mut actions = Vec::new();
        if self.is_needed(&offer, from.is_some(), &timeline)? {
            let superseded = timeline.since(offer.first_day).rev().collect();
            show(&Change { offer: &offer, superseded });
            actions.push(Action::Announce(offer.clone()));
        }
        actions.extend(self.site_change(true).await?);
        if actions.is_empty() {
            return Ok(Outcome { actions, roles, timeline: Some(timeline), advice: None });
        }
        let sealer = self.sealer_key_unless_lost()?;
        let plan = self.plan(self.owning_key(&roles, sealer.as_ref())?, &actions).await?;
        let roles = self.carry_out(plan).await?;
        let timeline = self.timeline().await?;
        let newest = timeline.as_ref().and_then(Timeline::newest);
        if newest.is_none_or(|newest| newest.terms().as_ref() != Ok(&offer.terms)) {
            return Err(Error::NodeBehind);
        }
        Ok(Outcome { actions, roles, timeline, advice: None })
    }

    /// Whether `offer` has to be sent. It fails where neither answer would do what was asked.
    fn is_needed(&self, offer: &Offer, is_day_given: bool, timeline: &Timeline) -> Result<bool> {
        let earliest = self.earliest_day(Some(timeline));
        let same = timeline.newest().filter(|newest| newest.terms().as_ref() == Ok(&offer.terms));
        // Only a day that is given brings a change forward which is announced already.
        match same
            .map(|newest| newest.first_day)
            .filter(|day| !is_day_given || *day <= offer.first_day)
        {
            None if offer.first_day < earliest => {
                Err(Error::TooLate { first_day: offer.first_day, earliest })
            }
            None => Ok(true),
            Some(day) if is_day_given && (earliest..offer.first_day).contains(&day) => {
                Err(Error::AnnouncedSooner(day))
            }
            Some(_) => match self.known_terms().underway() {
                Some(other) if other.terms != offer.terms => {
                    Err(Error::OtherUnderway { first_day: other.first_day })
                }
                _ => Ok(false),
            },
        }
    }

    /// The settings, as terms.
    pub(super) fn offer(&self, first_day: Day, ends_game: bool) -> Result<Offer> {
        let mut terms =
            Engines::new(&self.settings.game, &self.settings.folder)?.terms(self.settings);
        terms.ended = ends_game;
        self.settings.seal.can_promise(&terms, self.clock.now().day())?;
        Ok(Offer { first_day, terms })
    }

    /// Every day with terms is owed a seal, so they do not begin before the daemon's first day.
    pub(super) fn default_day(&self, timeline: Option<&Timeline>) -> Day {
        let stored = || Some(self.store.as_ref().ok()?.installation().ok()?.first_day);
        let earliest = self.earliest_day(timeline);
        self.settings.first_day.or_else(stored).map_or(earliest, |first| first.max(earliest))
    }

    /// The next block will be stamped with the real time, however far the last one lags.
    fn earliest_day(&self, timeline: Option<&Timeline>) -> Day {
        let now = self.clock.now();
        earliest_to_send(timeline.map_or(now, |timeline| timeline.as_of().max(now)))
    }

    /// The announcements from today on, which the daemon is also told of. `None` if the contract
    /// cannot hold any.
    pub(super) async fn timeline(&self) -> Result<Option<Timeline>> {
        let known = self.known_terms();
        let read = async |reader: &Reader| {
            if !reader.edition().await?.is_ok_and(|edition| edition.has_terms()) {
                return Ok(None);
            }
            let mut timeline = Timeline::new(reader.terms(Day::MAX).await?);
            reader.read_back(&mut timeline, known.timeline(), self.clock.now().day()).await?;
            Ok(Some(timeline))
        };
        let timeline = self.nodes.ask_furthest(read).await?;
        let Some(timeline) = timeline else { return Ok(None) };
        if let Ok(store) = &self.store {
            // This only saves time, since the daemon reads the board by itself.
            let _ =
                store.learn_terms(self.nodes.contract(), BoardTerms::Announced(timeline.clone()));
        }
        // The daemon may have heard a node that is further on.
        let newer = known.timeline().filter(|known| known.as_of() > timeline.as_of());
        Ok(Some(newer.cloned().unwrap_or(timeline)))
    }

    /// What the daemon knows, if its database is at hand.
    fn known_terms(&self) -> KnownTerms {
        let store = self.store.as_ref().ok();
        store.and_then(|store| store.known_terms_of(self.nodes.contract()).ok()).unwrap_or_default()
    }

    /// The call that makes `http.public_url` the board's site, if it is set and is not that already.
    pub(super) async fn site_change(&self, is_deployed: bool) -> Result<Option<Action>> {
        let Some(wanted) = self.settings.http.site() else { return Ok(None) };
        let current = if is_deployed { self.nodes.ask_furthest(Reader::site).await? } else { None };
        Ok((current.as_deref() != Some(wanted)).then(|| Action::SetSite(wanted.into())))
    }
}
