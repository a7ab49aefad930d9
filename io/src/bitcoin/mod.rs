//! Asks every Bitcoin source side by side, and lets `protocol` judge what they show.

#[path = "source.rs"]
mod scout;
mod search;
#[path = "settings.rs"]
mod sources;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use fairplay_chain_clients::bitcoin::{Block, Source};
use fairplay_protocol::anchor::{Chain, Dispute, Evidence, NoAnchor, choose};
use fairplay_protocol::{BlockHash, Day, Height};
use futures_util::future::select_all;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use crate::day::Note;
use crate::settings::Bitcoin;
pub use scout::Health;
use scout::{Commons, Scout};
use search::{Sighting, Want};

/// How long the others may take once one source has answered. It is what a slow source can cost,
/// and what keeps a quick liar from being the only one heard.
const PATIENCE: Duration = Duration::from_secs(2);

/// How many blocks to look above the confirmations, at first and when branches compete.
const REACH: std::ops::RangeInclusive<u32> = 6..=1536;

pub struct Finder {
    scouts: Vec<Arc<Scout>>,
    settings: Bitcoin,
    /// Searches that outlasted a survey. The next one hears them, so that a slow source counts.
    unfinished: Mutex<BTreeMap<(Want, usize), Search>>,
    /// The widened reach for each block that is in dispute.
    disputed: Mutex<BTreeMap<Want, u32>>,
    last_tip: tokio::sync::Mutex<Option<(Block, Instant)>>,
}

struct Search {
    task: AbortOnDropHandle<Result<Sighting, String>>,
    started: Instant,
}

/// Something that the best chain shows.
#[derive(Debug, Clone)]
pub struct Found<T> {
    pub value: T,
    /// The sources that agreed.
    pub sources: Vec<String>,
    /// The lowest tip that one of them claims.
    pub tip: Height,
}

impl Finder {
    /// Over the sources that the settings name.
    pub fn connect(settings: &Bitcoin) -> anyhow::Result<Self> {
        Ok(Self::with_limits(sources::connect(settings)?, settings))
    }

    /// Over any sources, paced as public ones are.
    #[cfg(feature = "internals")]
    pub fn new(sources: Vec<Arc<dyn Source>>, settings: &Bitcoin) -> Self {
        let limits = |source| (source, sources::limits(settings, false));
        Self::with_limits(sources.into_iter().map(limits).collect(), settings)
    }

    fn with_limits(
        sources: Vec<(Arc<dyn Source>, fairplay_chain_clients::Limits)>,
        settings: &Bitcoin,
    ) -> Self {
        let commons = Commons::new(sources, settings);
        Self {
            scouts: commons.scouts(),
            settings: settings.clone(),
            unfinished: Mutex::default(),
            disputed: Mutex::default(),
            last_tip: tokio::sync::Mutex::default(),
        }
    }

    /// `day`'s confirmed anchor. The caller checks that the day has begun.
    pub async fn anchor(&self, day: Day) -> Result<Found<Evidence>, Note> {
        let subject = |chain: &Chain| chain.first_of(day).map(|anchor| anchor.hash);
        let (rules, needed) = (self.settings.rules(), self.settings.confirmations);
        self.survey(Want::Anchor(day), subject, |chain| {
            chain.ok_or(NoAnchor::NotMined).and_then(|c| c.evidence(day, &rules, needed)).map_err(
                |why| match why {
                    NoAnchor::NotMined | NoAnchor::Unconfirmed { .. } => {
                        Note::Waiting(why.to_string())
                    }
                    _ => Note::Problem(why.to_string()),
                },
            )
        })
        .await
    }

    /// The confirmed block at `height`.
    pub async fn block(&self, height: Height) -> Result<Found<Block>, Note> {
        let subject = |chain: &Chain| chain.at(height).map(|header| header.hash());
        self.survey(Want::Block(height), subject, |chain| {
            chain
                .filter(|chain| chain.confirmations(height) >= self.settings.confirmations)
                .and_then(|chain| Some(Block { height, header: *chain.at(height)? }))
                .ok_or_else(|| Note::Waiting(format!("block {height} is not confirmed yet")))
        })
        .await
    }

    /// The newest block, as of at most `max_age` ago. Callers at the same time share one survey.
    pub async fn tip(&self, max_age: Duration) -> Result<Block, Note> {
        let mut last = self.last_tip.lock().await;
        if let Some((tip, _)) = last.as_ref().filter(|(_, at)| at.elapsed() <= max_age) {
            return Ok(*tip);
        }
        let (sightings, failures) = self.gather(Want::Tip).await;
        // The highest claim is the safe one: it can only push a duel's block further off.
        let Some((_, newest)) = sightings.iter().max_by_key(|(_, sighting)| sighting.tip.height)
        else {
            return Err(no_answer(&failures));
        };
        *last = Some((newest.tip, newest.as_of));
        Ok(newest.tip)
    }

    /// The newest block that any source has shown, however long ago.
    pub fn known_tip(&self) -> Option<Block> {
        self.scouts.iter().filter_map(|scout| scout.health().tip).max_by_key(|tip| tip.height)
    }

    /// For a command that asks once: repeats `ask` while a slow source may yet change the answer,
    /// and gives up within 30 seconds.
    pub async fn patiently<T>(
        &self,
        ask: impl AsyncFn(&Self) -> Result<T, Note>,
    ) -> Result<T, Note> {
        let mut last = Note::Problem("no Bitcoin source answered within 28 seconds".into());
        let rounds = async {
            loop {
                let disputed = self.disputed.lock().clone();
                last = match ask(self).await {
                    Ok(found) => return Some(found),
                    Err(note) => note,
                };
                if self.unfinished.lock().is_empty() && *self.disputed.lock() == disputed {
                    return None;
                }
                tokio::time::sleep(PATIENCE / 4).await;
            }
        };
        timeout(Duration::from_secs(28), rounds).await.ok().flatten().ok_or(last)
    }

    pub fn health(&self) -> Vec<Health> {
        self.scouts.iter().map(|scout| scout.health()).collect()
    }

    /// Gives `conclude` the best chain that has the block which `subject` finds, if any has.
    async fn survey<T>(
        &self,
        want: Want,
        subject: impl Fn(&Chain) -> Option<BlockHash>,
        conclude: impl FnOnce(Option<&Chain>) -> Result<T, Note>,
    ) -> Result<Found<T>, Note> {
        let (sightings, failures) = self.gather(want).await;
        if sightings.is_empty() {
            return Err(no_answer(&failures));
        }
        let with_failures = |note: Note| match note {
            _ if failures.is_empty() => note,
            Note::Waiting(why) => Note::Waiting(format!("{why} ({})", failures.join("; "))),
            Note::Problem(why) => Note::Problem(format!("{why} ({})", failures.join("; "))),
        };
        let views: Vec<_> = sightings.iter().map(|(_, sighting)| sighting.view.clone()).collect();
        let choice = choose(&views, subject).map_err(|dispute| {
            if dispute == Dispute::Branches && views.iter().any(|view| !view.reaches_tip) {
                let reach = (self.reach(want) * 4).min(*REACH.end());
                self.disputed.lock().insert(want, reach);
            }
            with_failures(Note::Problem(dispute.to_string()))
        })?;
        let value = conclude(choice.as_ref().map(|choice| &choice.chain)).map_err(with_failures)?;

        let agreed: Vec<_> =
            choice.iter().flat_map(|c| &c.agreed).map(|&i| &sightings[i]).collect();
        let (count, needed) = (agreed.len(), self.settings.min_sources);
        if count < needed {
            let why =
                format!("{count} of the {needed} sources that bitcoin.min_sources asks for agree");
            return Err(with_failures(Note::Problem(why)));
        }
        self.disputed.lock().remove(&want);
        Ok(Found {
            value,
            sources: agreed.iter().map(|(scout, _)| self.scouts[*scout].name().into()).collect(),
            tip: agreed
                .iter()
                .map(|(_, sighting)| sighting.tip.height)
                .min()
                .unwrap_or(Height::new(0)),
        })
    }

    /// What each source shows, by its position, and why the others showed nothing.
    async fn gather(&self, want: Want) -> (Vec<(usize, Sighting)>, Vec<String>) {
        let (started, reach) = (Instant::now(), self.reach(want));
        let mut running: Vec<(usize, Search)> = {
            let mut unfinished = self.unfinished.lock();
            // A tip must be fresh. Other answers keep for a few polls.
            let keeps = self.settings.poll_interval * 3 + self.settings.request_timeout;
            unfinished.retain(|(want, _), search| {
                !search.task.is_finished() || *want != Want::Tip && search.started.elapsed() < keeps
            });
            let search = |(i, scout): (usize, &Arc<Scout>)| {
                let spawn = || {
                    let task = tokio::spawn(search::look(scout.clone(), want, reach));
                    Search { task: AbortOnDropHandle::new(task), started }
                };
                (i, unfinished.remove(&(want, i)).unwrap_or_else(spawn))
            };
            self.scouts.iter().enumerate().map(search).collect()
        };

        let (mut sightings, mut failures) = (Vec::new(), BTreeMap::new());
        let mut deadline = started + self.settings.request_timeout + PATIENCE;
        while !running.is_empty() {
            // A source that was too slow last time is heard if it is ready, but not waited for.
            if !sightings.is_empty() && running.iter().all(|(_, search)| search.started < started) {
                deadline = started;
            }
            let next = select_all(running.iter_mut().map(|(_, search)| &mut search.task));
            let Ok((result, position, _)) = timeout_at(deadline, next).await else { break };
            let (scout, search) = running.remove(position);
            match result.unwrap_or_else(|error| Err(error.to_string())) {
                Ok(sighting) => {
                    if search.started == started {
                        deadline = deadline.min(Instant::now() + PATIENCE);
                    }
                    sightings.push((scout, sighting));
                }
                Err(why) => drop(failures.insert(scout, why)),
            }
        }
        for (scout, search) in running {
            failures.insert(scout, format!("{}: no answer yet", self.scouts[scout].name()));
            self.unfinished.lock().insert((want, scout), search);
        }
        sightings.sort_by_key(|(scout, _)| *scout);
        (sightings, failures.into_values().collect())
    }

    fn reach(&self, want: Want) -> u32 {
        self.disputed.lock().get(&want).copied().unwrap_or(*REACH.start())
    }
}

fn no_answer(failures: &[String]) -> Note {
    Note::Problem(format!("no Bitcoin source could be used: {}", failures.join("; ")))
}
