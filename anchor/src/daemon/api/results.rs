//! The leaderboard: results with their places, receipts, and the proofs of both.

use fairplay_protocol::results::{Place, PlacedReceipt, PlayerResult, ResultList, ResultProof};
use fairplay_protocol::{Day, Fingerprint, Label, Score, Timestamp};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer};
use utoipa::IntoParams;

use super::caching::cached_if;
use super::days::DayName;
use super::reply::{self, Reply};
use super::request::{self, Params, Segment};
use super::{Code, Problem, State};
use crate::day::DayState;
use crate::publish::results;
use crate::store::{self, Standing, Window};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Page {
    /// 50 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// The `next` of the page before.
    after: Option<String>,
    /// Only this player's results.
    player: Option<Label>,
    /// The results on both sides of this place. It excludes `after` and `player`.
    around: Option<Place>,
}

impl Page {
    fn window(self, state: &DayState, limit: usize) -> Result<Window, Problem> {
        let broken =
            |field, rule| Problem::new(Code::Malformed, format!("{field}: {rule}")).field(field);
        let decode = |cursor: String| {
            let result = const_hex::decode(cursor).ok().and_then(|bytes| Standing::decode(&bytes));
            result.ok_or_else(|| broken("after", "must be the `next` of an earlier page"))
        };
        match (self.around, self.player, self.after.map(decode).transpose()?) {
            (None, None, after) => Ok(Window::After(after)),
            (None, Some(player), _) if player.as_str().is_empty() => {
                Err(broken("player", "may not be empty"))
            }
            (None, Some(player), after) => Ok(Window::OfPlayer(player, after)),
            (Some(place), None, None) => {
                if place.get() > Window::LIVE_PLACES {
                    require_results(state, "only its first 10,000 places are known")?;
                }
                Ok(Window::From(Place::at(place.index().saturating_sub(limit as u64 / 2))))
            }
            (Some(_), ..) => Err(broken("around", "cannot be given with `after` or `player`")),
        }
    }
}

/// A day's results, in leaderboard order. Places move until the day is frozen.
#[utoipa::path(get, path = "/v1/days/{day}/results", operation_id = "listResults", params(("day" = Day, Path), Page), responses(
    (status = 200, body = ResultList, description = "One page"),
    (status = 202, description = "That place is not known until the day is frozen"),
))]
pub async fn list(
    app: State,
    Segment(name): Segment<DayName>,
    Params(page): Params<Page>,
) -> Reply {
    let state = &name.find(&app)?.state;
    let limit = request::limit(page.limit)?;
    let window = page.window(state, limit)?;
    let store = &app.store;
    let mut found = store.results(state.day(), &window, limit + 1)?;
    let has_more = found.len() > limit;
    found.truncate(limit);
    let last = found.last().filter(|_| has_more);
    let next = last.map(|(_, result)| const_hex::encode(Standing::new(result).as_bytes()));
    let notices = store.notices_of(state)?;
    let lines: Vec<_> = found.into_iter().map(|it| results::line(it, &notices)).collect();
    let list = reply::json(&ResultList::new(lines, next));
    Ok(cached_if(name.is_fixed() && state.frozen().is_some(), list))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Whose {
    /// Leave it out for a run that was posted without one.
    player: Option<Label>,
}

/// A player's receipt for a run, with its place, and once the day is frozen the proof of that place.
#[utoipa::path(get, path = "/v1/runs/{fingerprint}/receipt", operation_id = "getReceipt", params(("fingerprint" = Fingerprint, Path), Whose), responses(
    (status = 200, body = PlacedReceipt, description = "The receipt"),
))]
pub async fn receipt(
    app: State,
    Segment(fingerprint): Segment<Fingerprint>,
    Params(Whose { player }): Params<Whose>,
) -> Reply {
    let player = player.filter(|player| !player.as_str().is_empty());
    let store = &app.store;
    let stored = store.receipt_of(fingerprint, player.as_ref())?.ok_or_else(|| {
        let whose = if player.is_some() { "by this player" } else { "without a player" };
        Problem::new(Code::NotFound, format!("no run {whose} has this fingerprint"))
    })?;
    let state = store.day(stored.run.day)?;
    let result = stored.result();
    let mut placed = PlacedReceipt::new(stored.signed_receipt(&app.cache.board)?);
    placed.notice = store.notices_of(&state)?.remove(&fingerprint);
    placed.manifest = state.frozen().map(|frozen| frozen.manifest.clone());
    match state.leaderboard(&app.cache.board) {
        Some(leaderboard) => {
            let lost = |_| store::Error::damaged("a result is not on its day's leaderboard");
            let proof = store.prove_result(&leaderboard, &result)?.map_err(lost)?;
            placed.place = Some(Place::at(proof.index));
            placed.proof = Some(proof);
        }
        None => placed.place = store.place(state.day(), &result)?,
    }
    Ok(cached_if(placed.manifest.is_some(), reply::json(&placed)))
}

/// The fields of a receipt.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Sought {
    fingerprint: Fingerprint,
    #[serde(deserialize_with = "exact")]
    score: Score,
    #[serde(deserialize_with = "exact")]
    received_at: Timestamp,
    player: Option<Label>,
}

/// A query would hand a number over as a float, which cannot hold every score for certain.
fn exact<'de, D: Deserializer<'de>, T: Deserialize<'de>>(field: D) -> Result<T, D::Error> {
    T::deserialize(u64::deserialize(field)?.into_deserializer())
}

/// The proof of a result's place, or the two neighbors that show its absence. Until the day is
/// frozen, the reply is 202.
#[utoipa::path(get, path = "/v1/days/{day}/results/proof", operation_id = "getResultProof", params(("day" = Day, Path), Sought), responses(
    (status = 200, body = ResultProof, description = "The proof"),
    (status = 202, description = "The day is not frozen yet"),
))]
pub async fn proof(
    app: State,
    Segment(name): Segment<DayName>,
    Params(Sought { fingerprint, score, received_at, player }): Params<Sought>,
) -> Reply {
    let state = &name.find(&app)?.state;
    let manifest = require_results(state, "it has no proofs")?;
    let leaderboard = state.leaderboard(&app.cache.board).expect("its manifest has results");
    let result = PlayerResult::new(fingerprint, score, received_at, player);
    let proven = app.store.prove_or_explain(&leaderboard, &result)?;
    let proof = match proven {
        Ok(proof) => ResultProof::present(manifest.into(), proof),
        Err(absence) => ResultProof::absent(manifest.into(), absence),
    };
    Ok(cached_if(name.is_fixed(), reply::json(&proof)))
}

/// The day's manifest, if that has results. Otherwise the problem ends in `consequence`.
pub fn require_results<'a>(state: &'a DayState, consequence: &str) -> Result<&'a str, Problem> {
    let (code, why) = match state.frozen() {
        Some(frozen) if frozen.results().is_some() => return Ok(&frozen.manifest),
        Some(_) => (Code::NotFound, "was frozen by a version that sealed no results"),
        None => (Code::NotReady, "is not frozen yet"),
    };
    Err(Problem::new(code, format!("{} {why}, so {consequence}", state.day())))
}
