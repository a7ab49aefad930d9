//! Whether a day's bundle and its results tell of the same runs, scores and players.
//!
//! The two are in different orders, and neither fits in memory. So each line of both becomes a small
//! [`Mention`], and those are sorted, which brings together all that is said about one run.

use fairplay_protocol::results::PlayerResult;
use fairplay_protocol::{Digest, Fingerprint, Label, Run, Score};

use crate::report::grouped;

/// The first 160 bits of the hash of a player's id. That of no id is the hash of an empty one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PlayerHash(pub [u8; 20]);

impl PlayerHash {
    /// The hash of this id.
    pub fn of(player: Option<&Label>) -> Self {
        let hash = Digest::of(player.map_or("", Label::as_str).as_bytes());
        Self(hash.as_bytes().as_chunks().0[0])
    }
}

/// What one line says about a run. A run's own line sorts before its results.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mention {
    /// The run.
    pub fingerprint: Fingerprint,
    /// Whether the line is of the results, and not of the bundle.
    pub is_result: bool,
    /// Who played.
    pub player: PlayerHash,
    /// With what score.
    pub score: Score,
}

impl From<&Run> for Mention {
    fn from(Run { fingerprint, score, player, .. }: &Run) -> Self {
        let player = PlayerHash::of(player.as_ref());
        Self { fingerprint: *fingerprint, is_result: false, player, score: *score }
    }
}

impl From<&PlayerResult> for Mention {
    fn from(PlayerResult { fingerprint, score, player, .. }: &PlayerResult) -> Self {
        let player = PlayerHash::of(player.as_ref());
        Self { fingerprint: *fingerprint, is_result: true, player, score: *score }
    }
}

/// The first run on which a bundle and its results differ.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Disagreement {
    /// A result is of a run that the bundle lacks.
    #[error("{0} has a result, but is not among the runs")]
    NoRun(Fingerprint),
    /// A run is on no leaderboard.
    #[error("run {0} has no result")]
    NoResult(Fingerprint),
    /// The player on a run's line has no result for it.
    #[error("the bundle gives run {0} to a player who has no result for it")]
    OtherPlayer(Fingerprint),
    /// A run has one score on its own line, and another in a result.
    #[error("run {0} scores {in_bundle} in the bundle, but {in_results} in the results", in_bundle = grouped(.1.get()), in_results = grouped(.2.get()))]
    OtherScore(Fingerprint, Score, Score),
    /// One receipt would then stand for two places.
    #[error("one player has two results for run {0}")]
    Repeated(Fingerprint),
}

/// Takes the mentions of a day in ascending order.
#[derive(Debug, Default)]
pub struct Agreement {
    run: Option<Mention>,
    /// The player of that run's latest result.
    last_player: Option<PlayerHash>,
    /// Whether the player on that run's line has had a result.
    is_vouched_for: bool,
}

impl Agreement {
    /// Takes the next mention.
    pub fn push(&mut self, next: Mention) -> Result<(), Disagreement> {
        let Mention { fingerprint, player, score, .. } = next;
        if !next.is_result {
            return std::mem::replace(self, Self { run: Some(next), ..Self::default() }).finish();
        }
        let run = self.run.filter(|run| run.fingerprint == fingerprint);
        let run = run.ok_or(Disagreement::NoRun(fingerprint))?;
        if score != run.score {
            return Err(Disagreement::OtherScore(fingerprint, run.score, score));
        }
        if self.last_player.replace(player) == Some(player) {
            return Err(Disagreement::Repeated(fingerprint));
        }
        self.is_vouched_for |= player == run.player;
        Ok(())
    }

    /// Judges the last run.
    pub fn finish(self) -> Result<(), Disagreement> {
        match self.run.map(|run| run.fingerprint) {
            Some(run) if self.last_player.is_none() => Err(Disagreement::NoResult(run)),
            Some(run) if !self.is_vouched_for => Err(Disagreement::OtherPlayer(run)),
            _ => Ok(()),
        }
    }
}
