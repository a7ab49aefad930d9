//! A day's terms: all that an operator could otherwise choose after seeing the day's block.
//!
//! They are announced on the game's board before the day's [cut-off](cut_off).

mod timeline;

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::lines::{self, Line, Lines};
use crate::parse::as_string;
use crate::{Day, Game, ParseError, Timestamp};
pub use timeline::{Announcement, Reading, Timeline};

const FIRST_LINE: &str = "fairplay-terms/v1";

/// Two hours for a Bitcoin block whose stamp runs fast, and two for the lag of Stacks' block time.
const NOTICE: Duration = Duration::from_secs(4 * 3600);

/// The last Stacks block time at which the terms of `day` can be announced.
pub fn cut_off(day: Day) -> Timestamp {
    day.start() - NOTICE
}

/// The first day whose cut-off has not passed at `time`.
pub fn earliest_day(time: Timestamp) -> Day {
    (time + NOTICE - Duration::from_secs(1)).day().next()
}

/// The terms of a day. `Display` gives the canonical text, and parsing skips unknown lines.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Terms {
    /// The game's id, salts and engine.
    pub game: Game,
    /// Whether only a player's first run counts.
    pub first_run_only: bool,
    /// How long after the day's end a run may still arrive, in whole seconds.
    pub closes_after: Option<Duration>,
    /// How soon after its end the day is sealed, in whole seconds.
    pub seal_within: Duration,
    /// The game is over, so the day has no seed and is owed no seal.
    pub ended: bool,
}

/// A line in which two [`Terms`] differ.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// Its key, such as `seed_salt`.
    pub key: &'static str,
    /// Its value in the terms that were compared with.
    pub from: String,
    /// Its value in the others.
    pub to: String,
}

impl Terms {
    /// The default of [`Terms::seal_within`].
    pub const SEAL_WITHIN: Duration = Duration::from_secs(72 * 3600);

    /// With no ranked rules.
    pub fn new(game: Game) -> Self {
        Self {
            game,
            first_run_only: false,
            closes_after: None,
            seal_within: Self::SEAL_WITHIN,
            ended: false,
        }
    }

    /// The last second in which a run of `day` may arrive, if there is one.
    pub fn closes_at(&self, day: Day) -> Option<Timestamp> {
        self.closes_after.map(|after| day.end() + after)
    }

    /// The last Stacks block time at which the seal of `day` is in time.
    pub fn seal_by(&self, day: Day) -> Timestamp {
        day.end() + self.seal_within
    }

    /// What would have to change to turn these terms into `other`.
    pub fn differences(&self, other: &Self) -> Vec<Difference> {
        let pairs = self.lines().zip(other.lines()).filter(|(ours, theirs)| ours != theirs);
        pairs.map(|((key, from), (_, to))| Difference { key, from, to }).collect()
    }

    fn lines(&self) -> impl Iterator<Item = Line> {
        lines::of_game(&self.game).into_iter().chain([
            ("first_run_only", self.first_run_only.to_string()),
            ("closes_after", lines::or_none(self.closes_after.map(|after| after.as_secs()))),
            ("seal_within", self.seal_within.as_secs().to_string()),
            ("ended", self.ended.to_string()),
        ])
    }
}

impl fmt::Display for Terms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{FIRST_LINE}")?;
        let mut written = self.lines().filter(|(key, _)| *key != "ended" || self.ended);
        written.try_for_each(|(key, value)| writeln!(f, "{key}={value}"))
    }
}

impl FromStr for Terms {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let lines = Lines::new(text, FIRST_LINE)?;
        // 32 bits keep every time that follows from them exact in JavaScript.
        let seconds = |count: u32| Duration::from_secs(count.into());
        Ok(Self {
            game: lines.game()?,
            first_run_only: lines.value("first_run_only")?,
            closes_after: lines.or_none("closes_after")?.map(seconds),
            seal_within: seconds(lines.value("seal_within")?),
            ended: lines.has("ended") && lines.value("ended")?,
        })
    }
}

as_string!(Terms);
