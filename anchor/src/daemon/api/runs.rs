//! Reading runs, and their proofs.

use fairplay_protocol::results::Notice;
use fairplay_protocol::tree::{Proof, Root};
use fairplay_protocol::{BlockHash, Day, Fingerprint, Height, Label, Rank, Score, Steps, Text};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::caching::cached_if;
use super::days::DayName;
use super::reply::{self, Reply};
use super::request::{self, Params, Segment};
use super::{App, Code, Problem, State};
use crate::day::DayState;
use crate::store::{self, Notices, Store, StoredRun, TreeKind};

/// A page of runs ends early at about this size, since each may be a megabyte.
const PAGE_BYTES: usize = 4 << 20;

/// A run as it was posted. A bare one has only the first three fields, and perhaps `player`, who is
/// the first to have made these moves.
#[derive(Serialize, ToSchema)]
pub struct PublicRun {
    fingerprint: Fingerprint,
    day: Day,
    score: Score,
    #[serde(skip_serializing_if = "Option::is_none")]
    player: Option<Label>,
    #[serde(flatten)]
    play: Option<PublicPlay>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<Notice>,
}

#[derive(Serialize, ToSchema)]
struct PublicPlay {
    block: Height,
    hash: BlockHash,
    path: Text,
    steps: Steps,
    end: Text,
    state: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    taps: Option<Text>,
    /// The taps will show once the day is frozen.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    taps_withheld: bool,
}

impl PublicRun {
    /// Fails if the stored run no longer matches its fingerprint.
    fn new(
        app: &App,
        state: &DayState,
        stored: StoredRun,
        notices: &Notices,
    ) -> store::Result<Self> {
        state.opening().into_iter().try_for_each(|opening| stored.verify(&opening.game))?;
        let run = stored.run;
        let taps_withheld = app.settings.rules.hide_taps && state.frozen().is_none();
        let play = run.play.map(|play| PublicPlay {
            block: play.block,
            hash: play.hash,
            path: play.path,
            steps: play.steps,
            end: play.end,
            state: play.state,
            taps: Some(play.taps).filter(|_| !taps_withheld),
            taps_withheld,
        });
        Ok(Self {
            fingerprint: run.fingerprint,
            day: run.day,
            score: run.score,
            player: run.player,
            play,
            notice: notices.get(&run.fingerprint).cloned(),
        })
    }
}

/// A run's fields.
#[utoipa::path(get, path = "/v1/runs/{fingerprint}", operation_id = "getRun", params(("fingerprint" = Fingerprint, Path)), responses(
    (status = 200, body = PublicRun, description = "The run"),
))]
pub async fn one(app: State, Segment(fingerprint): Segment<Fingerprint>) -> Reply {
    let state = day_of(&app.store, fingerprint)?;
    let stored = app.store.runs(&state, &[fingerprint])?.remove(0);
    stored.signed_receipt(&app.cache.board)?;
    let run = PublicRun::new(&app, &state, stored, &app.store.notices_of(&state)?)?;
    Ok(cached_if(state.frozen().is_some(), reply::json(&run)))
}

#[derive(Serialize, ToSchema)]
pub struct RunProof {
    day: Day,
    #[serde(flatten)]
    proof: Proof,
    root: Root,
}

/// The path from a run to its day's root. Until the day is frozen, the reply is 202.
#[utoipa::path(get, path = "/v1/runs/{fingerprint}/proof", operation_id = "getProof", params(("fingerprint" = Fingerprint, Path)), responses(
    (status = 200, body = RunProof, description = "The proof"),
    (status = 202, description = "The run's day is not frozen yet"),
))]
pub async fn proof(app: State, Segment(fingerprint): Segment<Fingerprint>) -> Reply {
    let state = day_of(&app.store, fingerprint)?;
    let day = state.day();
    let not_yet =
        || Problem::new(Code::NotReady, format!("the run is stored, and {day} is not frozen yet"));
    let summary = state.frozen().ok_or_else(not_yet)?.summary;
    let proof = app.store.proof(day, TreeKind::Runs, fingerprint, summary.root, summary.entries)?;
    Ok(cached_if(true, reply::json(&RunProof { day, proof, root: summary.root })))
}

fn day_of(store: &Store, fingerprint: Fingerprint) -> Result<DayState, Problem> {
    let unknown = || Problem::new(Code::NotFound, "no run has this fingerprint");
    Ok(store.day(store.day_of(fingerprint)?.ok_or_else(unknown)?)?)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Page {
    /// 50 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// The `next` of the page before.
    after: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct RunList {
    runs: Vec<PublicRun>,
    /// Pass it as `after` for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

/// A day's runs, best first.
#[utoipa::path(get, path = "/v1/days/{day}/runs", operation_id = "listRuns", params(("day" = Day, Path), Page), responses(
    (status = 200, body = RunList, description = "One page"),
))]
pub async fn list(
    app: State,
    Segment(name): Segment<DayName>,
    Params(page): Params<Page>,
) -> Reply {
    let entry = name.find(&app)?;
    let limit = request::limit(page.limit)?;
    let broken = || {
        Problem::new(Code::Malformed, "after: must be the `next` of an earlier page").field("after")
    };
    let after = page.after.map(|cursor| rank(&cursor).ok_or_else(broken)).transpose()?;

    let store = &app.store;
    let ranks = store.ranking(entry.state.day(), after, limit + 1)?;
    let wanted: Vec<_> = ranks.iter().take(limit).map(|rank| rank.fingerprint).collect();
    let notices = store.notices_of(&entry.state)?;
    let mut runs = Vec::new();
    let mut bytes = 0;
    for stored in store.each_run(&entry.state, &wanted) {
        let stored = stored?;
        bytes += stored.text_bytes();
        runs.push(PublicRun::new(&app, &entry.state, stored, &notices)?);
        if bytes >= PAGE_BYTES {
            break;
        }
    }
    let more = runs.len() < ranks.len();
    let next =
        runs.last().filter(|_| more).map(|last| format!("{}-{}", last.score, last.fingerprint));
    let list = reply::json(&RunList { runs, next });
    Ok(cached_if(name.is_fixed() && entry.state.frozen().is_some(), list))
}

fn rank(cursor: &str) -> Option<Rank> {
    let (score, fingerprint) = cursor.split_once('-')?;
    Some(Rank::new(Score::new(score.parse().ok()?).ok()?, fingerprint.parse().ok()?))
}
