//! Puts a public notice on a run, and if asked erases its text from the store and the mirror.

use std::path::PathBuf;

use fairplay_protocol::results::Notice;
use fairplay_protocol::{Day, Fingerprint};

use super::{Progress, counter};
use crate::config::Settings;
use crate::day::DayState;
use crate::publish::{Mirror, MirrorError};
use crate::store::{self, Flagged, Store};

pub struct Outcome {
    /// As it is stored.
    pub notice: Notice,
    pub day: Day,
    /// The run is its day's best, and its text may be in a seal that has been signed.
    pub may_be_on_chain: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("no run has the fingerprint {0}")]
    UnknownRun(Fingerprint),
    #[error("{0} has {most} notices, which is as many as a day may have", most = Notice::MOST_PER_DAY)]
    DayFull(Day),
    #[error(
        "the notice is stored, but the mirror in {} is not written anew: {cause}. Mend that, and \
         run this again",
        .folder.display()
    )]
    Mirror { folder: PathBuf, cause: MirrorError },
}

/// A crash after the store's commit leaves the mirror as it was, until the daemon's next export.
pub fn flag(settings: &Settings, notice: Notice, progress: Progress<'_>) -> Result<Outcome, Error> {
    let store = Store::open(settings)?;
    let fingerprint = notice.fingerprint;
    let (notice, state) = match store.flag(notice)? {
        Flagged::Stored(notice, state) => (notice, state),
        Flagged::UnknownRun => return Err(Error::UnknownRun(fingerprint)),
        Flagged::DayFull(day) => return Err(Error::DayFull(day)),
    };
    if let Some(folder) = &settings.export_dir {
        let count_run = counter(progress, "exporting", state.tally().runs.count);
        Mirror::new(folder.clone())
            .write_day(&store, &state, notice.flagged_at, count_run)
            .map_err(|cause| Error::Mirror { folder: folder.clone(), cause })?;
    }
    let may_be_on_chain = notice.withheld && may_have_sent(&state, fingerprint);
    Ok(Outcome { notice, day: state.day(), may_be_on_chain })
}

/// A day forgets its transaction once that is final, and an earlier version may be the one that is
/// mined. So this errs towards a warning.
fn may_have_sent(state: &DayState, run: Fingerprint) -> bool {
    let is_best = state.tally().best().is_some_and(|best| best.fingerprint == run);
    is_best && (state.attempts_made() > 0 || state.seal().is_some() || state.on_chain().is_some())
}
