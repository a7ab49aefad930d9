//! What it takes to be one of several daemons: the same settings, and the cycle only when leading.

use std::convert::Infallible;

use futures_util::future::BoxFuture;
use humantime::format_duration;

use crate::cycle::{Worker, drive};
use crate::daemon::{TICK, Tasks};
use crate::exit::Usage;
use crate::intake::Engines;
use crate::secrets;
use crate::settings::Settings;
use crate::store::{self, Agreement, Candidate, Lead, Store};

/// A worker of the daily cycle, not yet started.
pub type Job = BoxFuture<'static, Infallible>;

pub fn job(worker: impl Worker + 'static, store: &Store) -> Job {
    Box::pin(drive(worker, store.clone(), TICK))
}

/// The settings by which two replicas would treat a run or a day differently. `None` where there
/// can be no replicas.
pub fn agreement(store: &Store, settings: &Settings) -> anyhow::Result<Option<Agreement>> {
    if settings.database_url.is_none() {
        return Ok(None);
    }
    let Settings { game, rules, bitcoin, stacks, seal, .. } = settings;
    let engine = Engines::new(game, &settings.folder)?.game(game).engine;
    let sealer = secrets::stacks_key("stacks.key_file", &stacks.key_file)?.address(stacks.network);
    let values = [
        ("first_day", settings.first_day.unwrap_or(store.installation()?.first_day).to_string()),
        ("game.id", game.id.to_string()),
        ("game.seed_salt", format!("{:#010x}", game.seed_salt)),
        ("game.dice_salt", format!("{:#010x}", game.dice_salt)),
        ("the hash of game.engine", engine.map_or("none".into(), |hash| hash.to_string())),
        ("rules.first_run_only", rules.first_run_only.to_string()),
        ("rules.runs_per_minute", rules.runs_per_minute.to_string()),
        ("rules.hide_taps", rules.hide_taps.to_string()),
        ("bitcoin.network", bitcoin.network.to_string()),
        ("bitcoin.confirmations", bitcoin.confirmations.to_string()),
        ("stacks.contract", stacks.contract()?.to_string()),
        ("the address of stacks.key_file", sealer.to_string()),
        ("seal.schedule", seal.schedule.to_string()),
        ("seal.grace", format_duration(seal.grace).to_string()),
    ];
    Ok(Some(values.into_iter().map(|(name, value)| (name.into(), value)).collect()))
}

/// Says what to do about a difference from the database's settings.
pub fn explain(error: store::Error) -> anyhow::Error {
    let store::Error::Incompatible(differences) = error else { return error.into() };
    Usage(format!(
        "replicas must agree, but {differences}. Copy the others' settings, or change them for \
         all with `fairplay run --adopt-settings`"
    ))
    .into()
}

/// Waits until another replica has changed the settings. Our writes fail from that instant.
pub async fn outdated(store: Store) -> anyhow::Error {
    loop {
        tokio::time::sleep(TICK).await;
        if let Err(store::Error::Incompatible(differences)) = store.check_agreement() {
            return anyhow::anyhow!(
                "another replica has adopted new settings, so this one stops: {differences}"
            );
        }
    }
}

/// Runs a fresh set of `workers` whenever this process leads. It ends only if one of them dies.
pub async fn lead(
    mut candidate: Candidate,
    mut held: Option<Lead>,
    workers: impl Fn() -> anyhow::Result<Vec<Job>>,
) -> anyhow::Error {
    loop {
        let lead = match held.take() {
            Some(lead) => lead,
            None => {
                let lead = candidate.lead().await;
                tracing::info!("this replica now drives the daily cycle");
                lead
            }
        };
        let mut tasks = Tasks::default();
        let why = match workers() {
            Ok(jobs) => {
                jobs.into_iter().for_each(|job| tasks.spawn(job));
                tokio::select! {
                    why = lead.lost() => why.into(),
                    death = tasks.death() => return death,
                }
            }
            Err(why) if why.is::<store::Error>() => {
                drop(lead);
                tokio::time::sleep(TICK).await;
                why
            }
            Err(fatal) => return fatal,
        };
        tracing::warn!("this replica no longer drives the daily cycle, because {why}");
    }
}
