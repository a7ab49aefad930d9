//! What must hold before the daemon starts. `seal` and `doctor` make some of the same checks.

use std::time::{Duration, Instant};

use fairplay_io::engine::{self, LARGEST_FILE};
use fairplay_io::unblock;
use fairplay_protocol::Digest;
use fairplay_protocol::seal::Status;

use super::Error;
use super::intake::Engines;
use super::tasks::TICK;
use crate::config::{self, Game, Settings};
use crate::store::{self, EngineKind, Incompatible, Installation, Store};
use crate::sys::{drafts, durable, limits};

/// How often a migration logs how far it is.
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

/// Opens the database, and migrates it if it has an older format.
pub(super) async fn open_store(settings: &Settings) -> Result<Store, Error> {
    let mut has_waited = false;
    loop {
        // On a thread of its own, a long migration does not keep the daemon from stopping.
        let owned = settings.clone();
        let opening = unblock(move || Store::open_and_migrate(&owned, &mut log_progress()));
        match opening.await {
            // On PostgreSQL the lead may be with a replica that is migrating or about to stop.
            Err(store::Error::Incompatible(Incompatible::MigrationBlocked))
                if settings.database_url.is_some() =>
            {
                if !has_waited {
                    tracing::warn!(
                        "the database needs a migration; waiting for older replicas to stop"
                    );
                }
                has_waited = true;
                tokio::time::sleep(TICK).await;
            }
            opened => return Ok(opened?),
        }
    }
}

/// Logs when each task of a migration begins, and then now and then.
fn log_progress() -> impl FnMut(&'static str, u64, u64) {
    let mut last: Option<(&str, Instant)> = None;
    move |task, done, total| {
        if last.is_none_or(|(before, at)| before != task || at.elapsed() >= PROGRESS_EVERY) {
            tracing::info!("migrating: {task}, {done} of {total}");
            last = Some((task, Instant::now()));
        }
    }
}

/// Removes what a restore or a key rotation that was killed has left half-written.
pub(super) fn sweep_drafts(settings: &Settings) {
    drafts::sweep(&settings.data_dir);
    for key_file in [&settings.stacks.key_file, &settings.receipts.key_file] {
        drafts::sweep(durable::folder_of(key_file));
    }
}

/// Raises the limit on open files, and gives the number of connections that fit under it. With more,
/// a crowd could leave the database without a file to open.
pub(super) fn max_connections(settings: &Settings) -> usize {
    let files = limits::raise_open_files();
    let (wanted, room) =
        (settings.http.max_connections, files.saturating_sub(settings.spare_files()));
    let allowed = wanted.min(room.max(files / 4));
    if allowed < wanted {
        tracing::warn!("the limit of {files} open files allows only {allowed} connections");
    }
    allowed
}

/// Stores the first day, the Bitcoin network and the contract that the settings now name.
pub fn adopt(store: &Store, settings: &Settings) -> Result<Installation, Error> {
    Ok(store.adopt(settings.first_day, settings.bitcoin.network, &settings.stacks.board()?)?)
}

/// As [`adopt`], but changes nothing.
pub fn would_adopt(store: &Store, settings: &Settings) -> Result<Installation, Error> {
    Ok(store.would_adopt(
        settings.first_day,
        settings.bitcoin.network,
        &settings.stacks.board()?,
    )?)
}

/// Every open day must be able to replay its runs with the engine that it was opened with.
pub async fn check_engines(store: &Store, engines: &Engines) -> Result<(), Error> {
    for state in store.unsettled_days()?.iter().filter(|state| state.status() == Status::Open) {
        // Announced terms may name an engine that was never here. That must not stop later days.
        if let Some(opening) = state.opening()
            && (!opening.announced || state.tally().runs.count > 0)
            && let Some(hash) = opening.game.engine
            && engines.find(hash).is_none()
        {
            return Err(Error::EngineMissing { day: state.day(), hash });
        }
    }
    for engine in engines.configured() {
        let setting = if engine.is_module() { "game.engine_module" } else { "game.engine" };
        engine.ensure_started().await.map_err(|cause| Error::Engine { setting, cause })?;
    }
    Ok(())
}

/// The bytes of the settings' engine file, if that is to be public.
pub fn public_engine(
    engines: &Engines,
    game: &Game,
) -> Result<Option<(Vec<u8>, EngineKind)>, Error> {
    let Some(engine) = engines.current() else { return Ok(None) };
    let Some(file) = &engine.file else { return Ok(None) };
    let (kind, setting) = match (engine.is_module(), game.publish_engine) {
        (true, _) => (EngineKind::Module, "game.engine_module"),
        (false, true) => (EngineKind::Command, "game.publish_engine"),
        (false, false) => return Ok(None),
    };
    let content = engine::read_file(file, LARGEST_FILE)
        .map_err(|cause| config::Error::Engine { setting, cause })?;
    if Digest::of(&content) != engine.hash {
        return Err(Error::Engine { setting, cause: engine::Error::FileChanged });
    }
    Ok(Some((content, kind)))
}
