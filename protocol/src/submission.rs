//! A run as a game posts it.

use serde::{Deserialize, Serialize};

use crate::{
    BlockHash, Day, FieldError, Fingerprint, Height, Label, Play, Receipt, Run, Score, Steps, Text,
};

/// A run as JSON: whole, or only `day`, `fingerprint` and `score`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields, expecting = "a run, as an object")]
pub struct Submission {
    day: Day,
    score: Score,
    #[serde(default, deserialize_with = "crate::json::unless_empty")]
    #[serde(skip_serializing_if = "Option::is_none")]
    fingerprint: Option<Fingerprint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    player: Option<Label>,
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<Height>,
    #[serde(default, deserialize_with = "crate::json::unless_empty")]
    #[serde(skip_serializing_if = "Option::is_none")]
    hash: Option<BlockHash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Steps>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    taps: Option<Text>,
    /// The receipt that the run got before, when it is sent again after a restore.
    #[serde(skip_serializing_if = "Option::is_none")]
    receipt: Option<Box<Receipt>>,
}

impl Submission {
    /// A whole run, from which the daemon works out the fingerprint.
    ///
    /// ```
    /// use fairplay_protocol::{Play, Score, Steps, Submission, record::DayRecord};
    ///
    /// fn body(today: DayRecord) -> Result<String, Box<dyn std::error::Error>> {
    ///     let anchor = today.open.ok_or("the day has no seed yet")?.anchor;
    ///     let play = Play {
    ///         block: anchor.height,
    ///         hash: anchor.hash,
    ///         path: "builder".parse()?,
    ///         steps: Steps::new(3)?,
    ///         end: "ko".parse()?,
    ///         state: "9f3a11c0".parse()?,
    ///         taps: "12L,40J,41R".parse()?,
    ///     };
    ///     let run = Submission::whole(today.day, Score::new(120)?, play).by("p-17".parse()?);
    ///     Ok(serde_json::to_string(&run)?) // Post this to /v1/runs.
    /// }
    /// ```
    pub fn whole(day: Day, score: Score, play: Play) -> Self {
        Self::new(day, score, None, Some(play))
    }

    /// A run of which only the fingerprint is given. A day with an engine refuses it.
    pub fn bare(day: Day, score: Score, fingerprint: Fingerprint) -> Self {
        Self::new(day, score, Some(fingerprint), None)
    }

    /// Names the player.
    #[must_use]
    pub fn by(self, player: Label) -> Self {
        Self { player: Some(player), ..self }
    }

    /// Adds the receipt that it got before, so that a restored daemon keeps its arrival time.
    #[must_use]
    pub fn with_receipt(self, receipt: Receipt) -> Self {
        Self { receipt: Some(Box::new(receipt)), ..self }
    }

    fn new(day: Day, score: Score, fingerprint: Option<Fingerprint>, play: Option<Play>) -> Self {
        let (block, hash, path, steps, end, state, taps) = match play {
            Some(Play { block, hash, path, steps, end, state, taps }) => (
                Some(block),
                Some(hash),
                Some(path),
                Some(steps),
                Some(end),
                Some(state),
                Some(taps),
            ),
            None => Default::default(),
        };
        let (player, receipt) = (None, None);
        Self {
            day,
            score,
            fingerprint,
            player,
            block,
            hash,
            path,
            steps,
            end,
            state,
            taps,
            receipt,
        }
    }

    /// The day that it claims, which decides the game id and anchor to hold it to.
    pub fn day(&self) -> Day {
        self.day
    }

    /// Takes out the receipt that it carries. Nothing about that receipt is checked here.
    pub fn take_receipt(&mut self) -> Option<Receipt> {
        self.receipt.take().map(|receipt| *receipt)
    }

    /// Whether it carries a receipt.
    pub fn has_receipt(&self) -> bool {
        self.receipt.is_some()
    }

    /// Makes it a run of the day with this game id and anchor.
    ///
    /// Fails if it is neither whole nor bare, names another block, or claims a fingerprint that
    /// does not follow from its fields.
    pub fn into_run(self, game: &Text, block: Height, hash: BlockHash) -> Result<Run, FieldError> {
        let Self { day, score, fingerprint: claimed, .. } = self;
        let player = self.player.filter(|player| !player.as_str().is_empty());
        let texts = [&self.path, &self.end, &self.state, &self.taps];
        // Unity cannot leave a field out, and writes 0 or `""` for one that is not set.
        if self.hash.is_none()
            && self.block.is_none_or(|block| block.get() == 0)
            && self.steps.is_none_or(|steps| steps.get() == 0)
            && texts.into_iter().flatten().all(|text| text.as_str().is_empty())
        {
            let rule = "is required, unless the run's other fields are given";
            let fingerprint = claimed.ok_or_else(|| FieldError::new("fingerprint", rule))?;
            return Ok(Run { fingerprint, day, score, player, play: None });
        }

        let missing = |field| move || FieldError::new(field, "is required in a whole run");
        let play = Play {
            block: self.block.ok_or_else(missing("block"))?,
            hash: self.hash.ok_or_else(missing("hash"))?,
            path: self.path.ok_or_else(missing("path"))?,
            steps: self.steps.ok_or_else(missing("steps"))?,
            end: self.end.ok_or_else(missing("end"))?,
            state: self.state.ok_or_else(missing("state"))?,
            taps: self.taps.ok_or_else(missing("taps"))?,
        };
        if play.block != block {
            return Err(FieldError::new("block", format!("must be {day}'s anchor, {block}")));
        }
        if play.hash != hash {
            return Err(FieldError::new("hash", format!("must be {day}'s anchor, {hash}")));
        }
        let fingerprint = play.fingerprint(game, day, score);
        if claimed.is_some_and(|claimed| claimed != fingerprint) {
            let rule = format!("does not follow from the run's fields, which give {fingerprint}");
            return Err(FieldError::new("fingerprint", rule));
        }
        Ok(Run { fingerprint, day, score, player, play: Some(play) })
    }
}
