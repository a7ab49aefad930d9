//! The lines of a bundle: its head, and then one for each run.
//!
//! **Unstable**, like the [facts](crate::facts) that it is part of.

use std::collections::BTreeMap;

use fairplay_protocol::anchor::Chain;
use fairplay_protocol::record::{BundleHead, OpenFields};
use fairplay_protocol::results::Notice;
use fairplay_protocol::tree::{Root, Unsorted};
use fairplay_protocol::{Day, FieldError, Fingerprint, Run, Submission, json};
use serde::Deserialize;

use crate::facts::Unknown;
use crate::report::grouped;

/// Room for 6,000 headers. It is less than a run may have, because parsing a head takes many times
/// its size in memory.
const LONGEST_HEAD: usize = 1 << 20;

/// Why a bundle could not be read to its end.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Flaw {
    /// It did not arrive, or not whole.
    #[error(transparent)]
    Unavailable(Unknown),
    /// It has no lines.
    #[error("the bundle is empty")]
    Empty,
    /// It is no bundle that this version knows.
    #[error("it is not a bundle of the format {}: {}", BundleHead::FORMAT, .0)]
    OtherFormat(OtherFormat),
    /// Its last line stops in the middle.
    #[error("the bundle is cut short: {0}")]
    CutShort(BadLine),
    /// Its first line has a field that breaks the rules.
    #[error("the bundle's first line: {0}")]
    BadHead(json::Error),
    /// Its first line lacks a field that every frozen day has.
    #[error("the bundle's first line: missing field `{0}`")]
    NotFrozen(&'static str),
    /// A line is no run of its day.
    #[error(transparent)]
    BadRun(BadLine),
    /// The run on this line is not above the one before.
    #[error("line {0}: {1}")]
    Unsorted(u64, Unsorted),
    /// It goes on far beyond this number of runs, and may be endless.
    #[error("the bundle has far more than {} runs", grouped(*.0))]
    TooManyRuns(u64),
}

/// What shows that a file is of another format.
#[derive(Debug, Clone, thiserror::Error)]
pub enum OtherFormat {
    /// Its first line is longer than any head.
    #[error("its first line is too long")]
    TooLong,
    /// Its first line is no object with a `format`.
    #[error(transparent)]
    Unlabelled(json::Error),
    /// Its `format` is this.
    #[error("it says {0:.40}")]
    Labelled(String),
}

/// A line that is no run of the bundle's day.
#[derive(Debug, Clone, thiserror::Error)]
#[error("line {number}: {cause}")]
pub struct BadLine {
    /// Counted from 1, with the head.
    pub number: u64,
    /// What is wrong with it.
    pub cause: RunError,
}

/// Why a line is no run of the bundle's day.
#[derive(Debug, Clone, thiserror::Error)]
pub enum RunError {
    /// It does not have a run's fields.
    #[error(transparent)]
    Json(#[from] json::Error),
    /// It is of another day or block, or its fingerprint does not follow from its fields.
    #[error(transparent)]
    Field(#[from] FieldError),
}

/// What a bundle's first line claims.
#[derive(Debug, Clone)]
pub struct Head {
    /// The day.
    pub day: Day,
    /// Its anchor, seeds, game and counts.
    pub open: OpenFields,
    /// The root of its runs.
    pub root: Root,
    /// The text whose hash is sealed.
    pub manifest: String,
    /// The headers that are to prove its anchor.
    pub evidence: Chain,
    /// What the operator has said about its runs.
    pub notices: BTreeMap<Fingerprint, Notice>,
}

impl Head {
    /// Reads the first line.
    pub fn parse(line: &str) -> Result<Self, Flaw> {
        check_format(line).map_err(Flaw::OtherFormat)?;
        let BundleHead { record, evidence, notices, .. } =
            json::object(line).map_err(Flaw::BadHead)?;
        let open = match record.open {
            Some(open) => open,
            // One bad field makes the record drop all of these without a word. Reading them by
            // themselves gives the error that names it.
            None => json::object(line).map_err(Flaw::BadHead)?,
        };
        Ok(Self {
            day: record.day,
            open,
            root: record.root.ok_or(Flaw::NotFrozen("root"))?,
            manifest: record.manifest.ok_or(Flaw::NotFrozen("manifest"))?,
            evidence,
            notices: notices.into_iter().map(|notice| (notice.fingerprint, notice)).collect(),
        })
    }

    /// Reads one of the further lines. The run has the fingerprint that its fields give.
    pub fn parse_run(&self, line: &str) -> Result<Run, RunError> {
        let submission: Submission = json::object(line)?;
        if submission.day() != self.day {
            let rule = format!("must be {}, not {}", self.day, submission.day());
            return Err(FieldError::new("day", rule).into());
        }
        if submission.has_receipt() {
            return Err(FieldError::new("receipt", "is no field of a bundle's run").into());
        }
        let anchor = self.open.anchor;
        Ok(submission.into_run(&self.open.game.id, anchor.height, anchor.hash)?)
    }

    /// The runs whose text the operator says that he has erased.
    pub fn withheld(&self) -> impl Iterator<Item = Fingerprint> {
        self.notices.values().filter(|notice| notice.withheld).map(|notice| notice.fingerprint)
    }

    /// Whether an engine whose file has this hash has a say about the day's runs. It has none if
    /// the day names another.
    pub fn admits_engine(&self, engine: fairplay_protocol::Digest) -> bool {
        self.open.game.engine.is_none_or(|named| named == engine)
    }
}

fn check_format(line: &str) -> Result<(), OtherFormat> {
    #[derive(Deserialize)]
    struct Label {
        format: String,
    }
    if line.len() > LONGEST_HEAD {
        return Err(OtherFormat::TooLong);
    }
    let Label { format } = json::object(line).map_err(OtherFormat::Unlabelled)?;
    if format == BundleHead::FORMAT { Ok(()) } else { Err(OtherFormat::Labelled(format)) }
}
