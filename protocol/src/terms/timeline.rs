//! What a board has announced, as far as it has been read.

use serde::{Deserialize, Serialize};

use super::{Terms, cut_off};
use crate::{Day, ParseError, Timestamp};

/// Terms as a board stores them.
///
/// **Unstable**, like all that follows the [contract's editions](crate::board).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Announcement {
    /// The first day that it covers.
    pub first_day: Day,
    /// Whatever the owner sent. The contract does not read it.
    pub text: String,
    /// The time of the Stacks block that it is in.
    pub announced_at: Timestamp,
}

impl Announcement {
    /// Reads its text.
    pub fn terms(&self) -> Result<Terms, ParseError> {
        self.text.parse()
    }
}

/// What a board answers when it is asked for one day's terms.
///
/// **Unstable**, like all that follows the [contract's editions](crate::board).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reading {
    /// The newest announcement whose first day is not after that day.
    pub announcement: Option<Announcement>,
    /// The time of the Stacks block that answered.
    pub as_of: Timestamp,
}

impl Reading {
    /// Whether the terms of `day` could no longer change when this was read.
    pub fn is_fixed(&self, day: Day) -> bool {
        self.as_of > cut_off(day)
    }
}

/// The announcements that cover some day. It is read from the newest backwards, one call for each.
///
/// **Unstable**, like all that follows the [contract's editions](crate::board).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeline {
    as_of: Timestamp,
    /// Newest first, so their first days fall.
    announcements: Vec<Announcement>,
    /// Whether the days before the last of them are known to have no terms.
    is_whole: bool,
}

impl Timeline {
    /// Starts from the reading for [`Day::MAX`], which gives the newest announcement.
    pub fn new(newest: Reading) -> Self {
        let mut timeline = Self { as_of: newest.as_of, announcements: Vec::new(), is_whole: false };
        timeline.push(newest.announcement);
        timeline
    }

    /// The day to read next, until `day` is covered.
    pub fn next_to_read(&self, day: Day) -> Option<Day> {
        let oldest = self.announcements.last().filter(|_| !self.is_whole)?;
        (oldest.first_day > day).then(|| oldest.first_day.previous())
    }

    /// Takes the reading for [`Timeline::next_to_read`], and says whether it could. It cannot use
    /// one from a node that has not reached the announcements which it has already.
    #[must_use]
    pub fn extend(&mut self, reading: Reading) -> bool {
        let is_recent =
            self.announcements.last().is_some_and(|oldest| reading.as_of >= oldest.announced_at);
        if is_recent {
            self.push(reading.announcement);
        }
        is_recent
    }

    /// Takes over from `known` what lies before our oldest announcement, if it has that one too.
    /// Whatever would change those earlier days would have superseded it.
    pub fn continue_from(&mut self, known: &Self) {
        let oldest = self.announcements.last().filter(|_| !self.is_whole);
        if let Some(position) = known.announcements.iter().position(|it| Some(it) == oldest) {
            self.announcements.extend_from_slice(&known.announcements[position + 1..]);
            self.is_whole = known.is_whole;
        }
    }

    /// Forgets the announcements that cover only days before `day`.
    pub fn forget_before(&mut self, day: Day) {
        let kept = self.since(day).count();
        self.is_whole &= kept == self.announcements.len();
        self.announcements.truncate(kept);
    }

    /// The Stacks block time at which it was read.
    pub fn as_of(&self) -> Timestamp {
        self.as_of
    }

    /// The announcement that was made last. It covers every day from its first.
    pub fn newest(&self) -> Option<&Announcement> {
        self.announcements.first()
    }

    /// Those that cover `day` or a later day, newest first.
    pub fn since(&self, day: Day) -> impl DoubleEndedIterator<Item = &Announcement> {
        let later = self.announcements.partition_point(|it| it.first_day > day);
        self.announcements.iter().take(later + 1)
    }

    /// What the board answered for `day`. `None` if it has not been read that far back.
    pub fn reading(&self, day: Day) -> Option<Reading> {
        let announcement = self.announcements.iter().find(|it| it.first_day <= day).cloned();
        (self.is_whole || announcement.is_some())
            .then_some(Reading { announcement, as_of: self.as_of })
    }

    fn push(&mut self, announcement: Option<Announcement>) {
        self.is_whole = announcement.is_none();
        self.announcements.extend(announcement);
    }
}
