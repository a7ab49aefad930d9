//! What this installation knows of its board's announcements, and so which terms a day opens with.

use fairplay_protocol::terms::{Announcement, Difference, Terms, Timeline, cut_off};
use fairplay_protocol::{Day, Digest, ParseError, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct KnownTerms {
    /// `None` until a node has answered.
    board: Option<BoardTerms>,
    /// Our own announcements that may have been mined since the board was read, oldest first.
    underway: Vec<Offer>,
    /// When the database was restored, until the board has been read as of a later time. The backup
    /// knows nothing of what was announced after it.
    restored_at: Option<Timestamp>,
}

/// What one node shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BoardTerms {
    NotDeployed,
    /// It is a first-edition or four-function board.
    Unsupported,
    Announced(Timeline),
}

/// Terms that the owner wants to announce.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub first_day: Day,
    pub terms: Terms,
}

impl Offer {
    /// Whether `newest` gives every day of this offer its terms already.
    pub fn is_met_by(&self, newest: &Announcement) -> bool {
        newest.first_day <= self.first_day && newest.terms().as_ref() == Ok(&self.terms)
    }
}

/// What to do with a day whose block is there.
#[derive(Debug, Clone, PartialEq)]
pub enum Decision {
    /// Open it with these.
    Announced(Terms),
    /// Open it with the settings.
    NotAnnounced,
    /// It cannot be played, and that can no longer change.
    Skip(Unplayable),
    Wait(Uncertainty),
}

/// These messages, and those of [`Uncertainty`], go into the day's public record.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Unplayable {
    #[error("the game has ended: its last day was {}", .0.previous())]
    Ended(Day),
    #[error("the terms announced from {0} cannot be read ({1})")]
    Unreadable(Day, ParseError),
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Uncertainty {
    #[error(
        "terms were sent for the days from {0}, and no Stacks node has shown if they were mined"
    )]
    Underway(Day),
    #[error("the database was restored, and no Stacks node has shown the day's terms since")]
    Restored,
    #[error("the announcements have not been read back to this day yet")]
    NotReadYet,
    #[error("{0}, unless that was changed since a Stacks node last answered")]
    Unplayable(Unplayable),
}

/// Why the operator must look at the terms.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Discrepancy {
    #[error("no terms are announced, so the settings wait for `fairplay announce`")]
    NothingAnnounced,
    #[error("{0}, so those days do not open. Upgrade fairplay, or run `fairplay announce`")]
    Unreadable(Unplayable),
    #[error(
        "the terms announced from {0} name the engine {1}, so their days take no runs without it. \
         Put it in game.engine_module, game.engine or game.retired_engines"
    )]
    EngineMissing(Day, Digest),
    #[error("the settings wait for `fairplay announce`: {}", describe(.0))]
    Settings(Vec<Difference>),
}

fn describe(differences: &[Difference]) -> String {
    let each = |it: &Difference| format!("{} is {} on chain, and {} here", it.key, it.from, it.to);
    differences.iter().map(each).collect::<Vec<_>>().join("; ")
}

impl KnownTerms {
    pub fn timeline(&self) -> Option<&Timeline> {
        if let Some(BoardTerms::Announced(timeline)) = &self.board { Some(timeline) } else { None }
    }

    /// Takes in what a node shows, unless something newer is known.
    pub fn learn(&mut self, shown: BoardTerms) {
        match &shown {
            // A node that is catching up says this too, so it makes us forget nothing.
            BoardTerms::NotDeployed => {
                if *self.board.get_or_insert(shown) == BoardTerms::NotDeployed {
                    self.restored_at = None;
                }
            }
            BoardTerms::Unsupported => *self = Self { board: Some(shown), ..Self::default() },
            BoardTerms::Announced(timeline) => {
                let as_of = timeline.as_of();
                if self.timeline().is_some_and(|known| known.as_of() > as_of) {
                    return;
                }
                let is_mined =
                    |offer: &Offer| timeline.newest().is_some_and(|it| offer.is_met_by(it));
                // Those that were sent before a mined one had its nonce, or an earlier one.
                if let Some(mined) = self.underway.iter().rposition(is_mined) {
                    self.underway.drain(..=mined);
                }
                self.underway.retain(|offer| as_of <= cut_off(offer.first_day));
                self.restored_at.take_if(|restored_at| as_of >= *restored_at);
                self.board = Some(shown);
            }
        }
    }

    /// Notes an announcement that is about to be sent.
    pub fn expect(&mut self, offer: &Offer) {
        self.underway.retain(|earlier| earlier != offer);
        self.underway.push(offer.clone());
    }

    /// The last announcement that we sent, unless its outcome is known.
    pub fn underway(&self) -> Option<&Offer> {
        self.underway.last()
    }

    pub fn note_restore(&mut self, now: Timestamp) {
        if self.board.as_ref().is_some_and(|board| *board != BoardTerms::Unsupported) {
            self.restored_at = Some(now);
        }
    }

    /// Whether no answer of a node could change the [decision](KnownTerms::decide) for `day`.
    pub fn is_certain(&self, day: Day) -> bool {
        match &self.board {
            Some(BoardTerms::Unsupported) => self.underway.is_empty(),
            Some(BoardTerms::Announced(timeline)) => {
                timeline.reading(day).is_some_and(|reading| reading.is_fixed(day))
            }
            _ => false,
        }
    }

    /// Goes by the last terms known, unless we have cause of our own to think them outdated.
    pub fn decide(&self, day: Day) -> Decision {
        let is_certain = self.is_certain(day);
        if !is_certain {
            if let Some(offer) = self.underway.iter().find(|offer| offer.first_day <= day) {
                return Decision::Wait(Uncertainty::Underway(offer.first_day));
            }
            if self.restored_at.is_some() {
                return Decision::Wait(Uncertainty::Restored);
            }
        }
        let Some(timeline) = self.timeline() else { return Decision::NotAnnounced };
        let Some(reading) = timeline.reading(day) else {
            return Decision::Wait(Uncertainty::NotReadYet);
        };
        match reading.announcement.as_ref().map(playable) {
            None => Decision::NotAnnounced,
            Some(Ok(terms)) => Decision::Announced(terms),
            Some(Err(why)) if is_certain => Decision::Skip(why),
            Some(Err(why)) => Decision::Wait(Uncertainty::Unplayable(why)),
        }
    }

    /// What is wrong from `today` on, for a daemon whose settings give `ours`.
    pub fn discrepancy(
        &self,
        ours: &Terms,
        has_engine: impl Fn(Digest) -> bool,
        today: Day,
    ) -> Option<Discrepancy> {
        let timeline = self.timeline()?;
        let Some(newest) = timeline.newest() else { return Some(Discrepancy::NothingAnnounced) };
        for announcement in timeline.since(today).rev() {
            match playable(announcement).map(|terms| terms.game.engine) {
                Err(why @ Unplayable::Unreadable(..)) => return Some(Discrepancy::Unreadable(why)),
                Ok(Some(engine)) if !has_engine(engine) => {
                    return Some(Discrepancy::EngineMissing(announcement.first_day, engine));
                }
                _ => {}
            }
        }
        let differences = playable(newest).ok()?.differences(ours);
        (!differences.is_empty()).then_some(Discrepancy::Settings(differences))
    }
}

fn playable(announcement: &Announcement) -> Result<Terms, Unplayable> {
    match announcement.terms() {
        Ok(terms) if terms.ended => Err(Unplayable::Ended(announcement.first_day)),
        read => read.map_err(|why| Unplayable::Unreadable(announcement.first_day, why)),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use fairplay_protocol::terms::Reading;
    use fairplay_protocol::{Game, Salts};

    use super::*;

    fn day(nth: i32) -> Day {
        "2026-03-01".parse::<Day>().unwrap().offset(nth)
    }

    fn at(nth: i32, hour: u64) -> Timestamp {
        day(nth).start() + Duration::from_secs(hour * 3600)
    }

    fn salted(seed_salt: u32) -> Terms {
        let salts = Salts { seed_salt, dice_salt: 0 };
        Terms::new(Game { id: "game".parse().unwrap(), salts, engine: None })
    }

    /// A board with these announcements, newest first.
    fn shown(as_of: Timestamp, announced: &[(i32, &dyn ToString)]) -> BoardTerms {
        let reading = |nth: usize| {
            let announcement = announced.get(nth).map(|(first, text)| Announcement {
                first_day: day(*first),
                text: text.to_string(),
                announced_at: Timestamp::new(0),
            });
            Reading { announcement, as_of }
        };
        let mut timeline = Timeline::new(reading(0));
        assert!((1..=announced.len()).all(|nth| timeline.extend(reading(nth))));
        BoardTerms::Announced(timeline)
    }

    fn knowing(shown: BoardTerms) -> KnownTerms {
        let mut known = KnownTerms::default();
        known.learn(shown);
        known
    }

    #[test]
    fn a_node_that_is_behind_changes_nothing() {
        let mut known = knowing(shown(at(0, 12), &[(2, &salted(2)), (1, &salted(1))]));
        known.learn(shown(at(0, 11), &[(1, &salted(1))]));
        known.learn(BoardTerms::NotDeployed);
        let [first, second] = [1, 2].map(|salt| Decision::Announced(salted(salt)));
        assert_eq!(
            [0, 1, 9].map(|nth| known.decide(day(nth))),
            [Decision::NotAnnounced, first, second]
        );
    }

    #[test]
    fn our_own_announcement_makes_its_days_wait_until_its_outcome_is_known() {
        let before = |as_of| shown(as_of, &[(0, &salted(1))]);
        let mut known = knowing(before(at(0, 12)));
        known.expect(&Offer { first_day: day(2), terms: salted(2) });
        known.learn(before(at(1, 20)));
        assert_eq!(known.decide(day(1)), Decision::Announced(salted(1)));
        assert_eq!(known.decide(day(3)), Decision::Wait(Uncertainty::Underway(day(2))));

        let mined = shown(at(1, 20), &[(2, &salted(2)), (0, &salted(1))]);
        for (outcome, salt) in [(mined, 2), (before(at(1, 21)), 1)] {
            let mut known = known.clone();
            known.learn(outcome);
            assert_eq!(known.decide(day(3)), Decision::Announced(salted(salt)));
        }
    }

    #[test]
    fn after_a_restore_only_fixed_terms_are_used_until_the_board_is_read_again() {
        let board = |as_of| shown(as_of, &[(0, &salted(1))]);
        let mut known = knowing(board(at(0, 21)));
        known.note_restore(at(3, 12));
        known.learn(board(at(0, 22)));
        assert_eq!(known.decide(day(1)), Decision::Announced(salted(1)));
        assert_eq!(known.decide(day(2)), Decision::Wait(Uncertainty::Restored));
        known.learn(board(at(3, 12)));
        assert_eq!(known.decide(day(9)), Decision::Announced(salted(1)));

        let mut older_edition = knowing(BoardTerms::Unsupported);
        older_edition.note_restore(at(3, 12));
        assert_eq!(older_edition.decide(day(9)), Decision::NotAnnounced);
    }

    #[test]
    fn a_day_is_skipped_only_once_that_is_fixed() {
        let mut ended = salted(1);
        ended.ended = true;
        for text in [&ended as &dyn ToString, &"nonsense"] {
            let known = knowing(shown(at(0, 21), &[(1, text)]));
            assert!(matches!(known.decide(day(1)), Decision::Skip(_)));
            assert!(matches!(known.decide(day(2)), Decision::Wait(Uncertainty::Unplayable(_))));
        }
    }

    #[test]
    fn settings_are_compared_with_the_newest_terms_and_engines_with_all_that_are_to_come() {
        let mut replayed = salted(1);
        let engine = *replayed.game.engine.insert(Digest::of(b"engine"));
        let known = knowing(shown(at(0, 0), &[(2, &salted(2)), (0, &replayed)]));
        let on = |nth, ours| known.discrepancy(&salted(ours), |_| false, day(nth));
        assert_eq!(on(1, 2), Some(Discrepancy::EngineMissing(day(0), engine)));
        assert_eq!(on(2, 2), None);
        assert!(on(2, 3).unwrap().to_string().ends_with("seed_salt is 2 on chain, and 3 here"));
    }
}
