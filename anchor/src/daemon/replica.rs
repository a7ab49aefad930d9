//! What it takes to be one of several daemons: the same settings, and the cycle only when leading.

use std::convert::Infallible;

use futures_util::future::BoxFuture;
use humantime::format_duration;

use super::Error;
use super::intake::Engines;
use super::tasks::{TICK, Tasks};
use crate::config::Settings;
use crate::cycle::{Worker, drive};
use crate::store::{self, Agreement, Election, Incompatible, Lead, Store};

/// A worker of the daily cycle, not yet started.
pub type Job = BoxFuture<'static, Infallible>;

pub fn job(worker: impl Worker + 'static, store: &Store) -> Job {
    Box::pin(drive(worker, store.clone(), TICK))
}

/// The settings by which two replicas would treat a run or a day differently. `None` where there
/// can be no replicas.
pub fn agreement(store: &Store, settings: &Settings) -> Result<Option<Agreement>, Error> {
    if settings.database_url.is_none() {
        return Ok(None);
    }
    let Settings { game, rules, bitcoin, stacks, seal, .. } = settings;
    let engine = Engines::new(game, &settings.folder)?.terms(settings).game.engine;
    let sealer = stacks.sealer_key()?.address(stacks.network);
    let values = [
        ("first_day", settings.first_day.unwrap_or(store.installation()?.first_day).to_string()),
        ("game.id", game.id.to_string()),
        ("game.seed_salt", format!("{:#010x}", game.seed_salt)),
        ("game.dice_salt", format!("{:#010x}", game.dice_salt)),
        ("the hash of game.engine", engine.map_or("none".into(), |hash| hash.to_string())),
        ("rules.first_run_only", rules.first_run_only.to_string()),
        (
            "rules.closes_after",
            rules.closes_after.map_or("none".into(), |after| format_duration(after).to_string()),
        ),
        ("rules.runs_per_minute", rules.runs_per_minute.to_string()),
        ("rules.hide_taps", rules.hide_taps.to_string()),
        ("bitcoin.network", bitcoin.network.to_string()),
        ("bitcoin.confirmations", bitcoin.confirmations.to_string()),
        ("stacks.contract", stacks.contract()?.to_string()),
        ("the address of stacks.key_file", sealer.to_string()),
        ("seal.schedule", seal.schedule.to_string()),
        ("seal.grace", format_duration(seal.grace).to_string()),
        ("seal.within", format_duration(seal.within).to_string()),
    ];
    Ok(Some(values.into_iter().map(|(name, value)| (name.into(), value)).collect()))
}

/// Refuses settings that differ from the replicas'. It writes nothing.
pub fn join(store: &Store, settings: &Settings) -> Result<(), Error> {
    agreement(store, settings)?.map_or(Ok(()), |ours| store.join(&ours)).map_err(with_advice)
}

/// As [`join`], but first stores our settings if the database has none, or with `replace`. Says
/// whether there can be replicas at all.
pub fn agree(store: &Store, settings: &Settings, replace: bool) -> Result<bool, Error> {
    let Some(ours) = agreement(store, settings)? else { return Ok(false) };
    store.agree(&ours, replace).map_err(with_advice)?;
    Ok(true)
}

fn with_advice(error: store::Error) -> Error {
    match error {
        store::Error::Incompatible(Incompatible::SharedSettings(differences)) => {
            Error::ReplicasDisagree(differences)
        }
        other => other.into(),
    }
}

/// Waits until another replica has changed the settings. Our writes fail from that instant.
pub async fn until_outdated(store: Store) -> Error {
    loop {
        tokio::time::sleep(TICK).await;
        if let Err(store::Error::Incompatible(Incompatible::SharedSettings(differences))) =
            store.check_agreement()
        {
            return Error::Outdated(differences);
        }
    }
}

/// Runs a fresh set of `workers` whenever this process leads, at first with the lead that is `held`.
/// It ends only if one of them dies.
pub async fn lead(
    mut election: Election,
    mut held: Option<Lead>,
    workers: impl Fn() -> Result<Vec<Job>, Error>,
) -> Error {
    loop {
        let lead = match held.take() {
            Some(lead) => lead,
            None => {
                let lead = election.lead().await;
                tracing::info!("this replica now drives the daily cycle");
                lead
            }
        };
        let mut tasks = Tasks::default();
        let why = match workers() {
            Ok(jobs) => {
                jobs.into_iter().for_each(|job| tasks.spawn(job));
                tokio::select! {
                    why = lead.lost() => why,
                    failure = tasks.first_failure() => return failure,
                }
            }
            Err(Error::Store(why)) => {
                drop(lead);
                tokio::time::sleep(TICK).await;
                why
            }
            Err(fatal) => return fatal,
        };
        tracing::warn!("this replica no longer drives the daily cycle, because {why}");
    }
}
