//! Writes the whole static mirror once.

use std::path::{Path, PathBuf};

use fairplay_protocol::{Day, Digest};

use super::{Progress, counter};
use crate::config::Settings;
use crate::day::DayState;
use crate::publish::page::Site;
use crate::publish::{Mirror, MirrorError};
use crate::store::{self, Store};
use crate::sys::Clock;

pub struct Exported {
    pub bundles: usize,
    pub runs: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("cannot export {day} to {}: {cause}", .folder.display())]
    Day { day: Day, folder: PathBuf, cause: MirrorError },
    #[error("cannot export the engine {hash}: {cause}")]
    Engine { hash: Digest, cause: MirrorError },
    #[error("cannot export the page to {}: {cause}", .folder.display())]
    Page { folder: PathBuf, cause: MirrorError },
}

pub fn export(
    settings: &Settings,
    clock: &Clock,
    folder: &Path,
    progress: Progress<'_>,
) -> Result<Exported, Error> {
    let store = Store::open(settings)?;
    let days = store.listed_days(clock.now().day())?;
    let frozen = || days.iter().filter_map(DayState::frozen);
    let runs = frozen().map(|frozen| frozen.summary.entries).sum();

    let mirror = Mirror::new(folder.into());
    mirror.sweep();
    let mut count_run = counter(progress, "exporting", runs);
    for state in days.iter().filter(|state| state.opening().is_some()) {
        mirror
            .write_day(&store, state, clock.now(), &mut count_run)
            .map_err(|cause| Error::Day { day: state.day(), folder: folder.into(), cause })?;
    }
    for hash in store.engines()? {
        mirror.write_engine(&store, hash).map_err(|cause| Error::Engine { hash, cause })?;
    }
    mirror
        .write_site(&store, &Site::new(settings, &store.installation()?), &days)
        .map_err(|cause| Error::Page { folder: folder.into(), cause })?;
    Ok(Exported { bundles: frozen().count(), runs })
}
