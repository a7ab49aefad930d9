//! Reading a day's results with their places, and proving those places.

use std::ops::Range;

use fairplay_protocol::results::{Absence, Leaderboard, Place, PlayerResult, Proven};
use fairplay_protocol::tree::Proof;
use fairplay_protocol::{Day, Label};

use super::keys::{RowId, Standing};
use super::{pages, standings};
use crate::store::sql::Sql;
use crate::store::{Error, Result, Store, TreeKind, days, tiles};

/// A result, and its place unless that is too far down on a day without sealed results.
pub type Placed = (Option<Place>, PlayerResult);

/// Which results of a day to read.
#[derive(Debug, Clone)]
pub enum Window {
    /// Those behind this one, or from the winner on.
    After(Option<PlayerResult>),
    /// The same, for one player.
    OfPlayer(Label, Option<PlayerResult>),
    /// From this place on. On a day without sealed results, it must be among the first.
    From(Place),
}

impl Window {
    /// How many places are known on a day without sealed results.
    pub const LIVE_PLACES: u64 = standings::MOST_PLACES;
}

/// Where a day's leaderboard is read from.
enum Source {
    Pages { day: Day, count: u64 },
    Segments(Range<u64>),
}

impl Source {
    fn list(&self, sql: &mut dyn Sql, after: &Standing, limit: usize) -> Result<Vec<Standing>> {
        match self {
            Self::Segments(segments) => standings::list(sql, segments.clone(), after, limit),
            Self::Pages { day, .. } => {
                let (ahead, is_there) = pages::search(sql, *day, after)?;
                self.list_from(sql, ahead + u64::from(is_there), limit)
            }
        }
    }

    fn list_from(&self, sql: &mut dyn Sql, index: u64, limit: usize) -> Result<Vec<Standing>> {
        match *self {
            Self::Pages { day, count } => {
                pages::range(sql, day, index..count.min(index.saturating_add(limit as u64)))
            }
            Self::Segments(_) if index >= standings::MOST_PLACES => Ok(Vec::new()),
            Self::Segments(_) => {
                let first = self.list(sql, &Standing::default(), index as usize + limit)?;
                Ok(first.into_iter().skip(index as usize).collect())
            }
        }
    }

    /// The places of as many of `found`, from its start, as have one.
    fn places(&self, sql: &mut dyn Sql, found: &[Standing]) -> Result<Vec<Place>> {
        match self {
            Self::Segments(segments) => standings::places(sql, segments.clone(), found),
            Self::Pages { day, .. } => {
                let place = |standing| match pages::search(sql, *day, standing)? {
                    (ahead, true) => Ok(Place::at(ahead)),
                    _ => {
                        Err(Error::damaged(format!("a result of {day} is not on its leaderboard")))
                    }
                };
                found.iter().map(place).collect()
            }
        }
    }

    /// The places of `count` neighbors, as far as they have one.
    fn places_from(&self, first: Option<Place>, count: usize) -> Vec<Place> {
        let end = if let Self::Pages { .. } = self { u64::MAX } else { standings::MOST_PLACES };
        first.into_iter().flat_map(|first| first.index()..end).take(count).map(Place::at).collect()
    }
}

fn source(sql: &mut dyn Sql, day: Day) -> Result<(Source, Range<u64>)> {
    let state = days::load(sql, day)?;
    let segments = RowId::segments(&RowId::used_by(sql, &state)?);
    Ok(match state.sealed_results() {
        Some((count, _)) => (Source::Pages { day, count }, segments),
        None => (Source::Segments(segments.clone()), segments),
    })
}

impl Store {
    /// Up to `limit` results, in leaderboard order.
    pub fn results(&self, day: Day, window: &Window, limit: usize) -> Result<Vec<Placed>> {
        let start = |after: &Option<_>| after.as_ref().map(Standing::new).unwrap_or_default();
        let (found, places) = self.read(|sql| {
            let (source, segments) = source(sql, day)?;
            let (found, first) = match window {
                Window::OfPlayer(player, after) => {
                    let found = standings::of_player(sql, segments, player, &start(after), limit)?;
                    return source.places(sql, &found).map(|places| (found, places));
                }
                Window::From(place) => (source.list_from(sql, place.index(), limit)?, Some(*place)),
                Window::After(None) => (source.list_from(sql, 0, limit)?, Some(Place::at(0))),
                Window::After(after) => {
                    let found = source.list(sql, &start(after), limit)?;
                    let first = source.places(sql, &found[..found.len().min(1)])?.pop();
                    (found, first)
                }
            };
            let places = source.places_from(first, found.len());
            Ok((found, places))
        })?;
        let placed =
            |(i, standing): (_, &Standing)| Ok((places.get(i).copied(), standing.result()?));
        found.iter().enumerate().map(placed).collect()
    }

    /// The place of a stored result, unless it is too far down on a day without sealed results.
    pub fn place(&self, day: Day, result: &PlayerResult) -> Result<Option<Place>> {
        self.read(|sql| Ok(source(sql, day)?.0.places(sql, &[Standing::new(result)])?.pop()))
    }

    /// As [`Store::prove_result`], and an absence also shows any result that the same run and player
    /// have in its stead.
    pub fn prove_or_explain(
        &self,
        board: &Leaderboard,
        result: &PlayerResult,
    ) -> Result<Result<Proof, Absence>> {
        let mut proven = self.prove_result(board, result)?;
        if let Err(absence) = &mut proven
            && let Some(other) = self.receipt_of(result.fingerprint, result.player.as_ref())?
            && let Ok(proof) = self.prove_result(board, &other.result())?
        {
            absence.instead = Some(Proven::new(other.result(), proof));
        }
        Ok(proven)
    }

    /// The proof of `result`'s place, or else of its absence. It is checked before it is returned.
    pub fn prove_result(
        &self,
        board: &Leaderboard,
        result: &PlayerResult,
    ) -> Result<Result<Proof, Absence>> {
        let Leaderboard { day, count, .. } = *board;
        let damaged = || Error::damaged(format!("the stored leaderboard of {day} proves nothing"));
        let proven = |sql: &mut dyn Sql, index: u64| {
            let result = pages::range(sql, day, index..index + 1)?[0].result()?;
            let proof = tiles::proof_at(sql, day, TreeKind::Results, index, count)?;
            board.place(&result, &proof).map(|_| Proven::new(result, proof)).ok_or_else(damaged)
        };
        self.read(|sql| {
            let (ahead, is_there) = pages::search(sql, day, &Standing::new(result))?;
            if is_there {
                return Ok(Ok(proven(sql, ahead)?.proof));
            }
            let absence = Absence::between(
                ahead.checked_sub(1).map(|index| proven(sql, index)).transpose()?,
                (ahead < count).then(|| proven(sql, ahead)).transpose()?,
            );
            board.missing_place(result, &absence).ok_or_else(damaged)?;
            Ok(Err(absence))
        })
    }
}
