//! The leaderboard of a day that has no pages yet, merged from its segments.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use fairplay_protocol::Label;
use fairplay_protocol::results::Place;

use super::directory::KeyColumn;
use super::keys::{Key, Standing};
use super::lookup::in_segment;
use crate::store::Result;
use crate::store::sql::{Column, Sql};

/// Finding a place means counting all that are ahead of it, so only this many are given.
pub const MOST_PLACES: u64 = 10_000;

/// Beyond this many results in the first places, reading those places costs less than counting.
const MOST_COUNTED: usize = 8;

/// The first `limit` standings behind `after`.
pub fn list(
    sql: &mut dyn Sql,
    segments: Range<u64>,
    after: &Standing,
    limit: usize,
) -> Result<Vec<Standing>> {
    let query = "SELECT standing FROM results WHERE segment = $1 AND standing > $2
                 ORDER BY standing LIMIT $3";
    // Each segment is asked for its fair share. One that has given all of that is asked for twice
    // as many, so the last standing of a full share carries the segment and the share's size.
    let mut fetch = |heads: &mut BinaryHeap<_>, segments: &[u64], after: &Standing, share: u64| {
        let sets: Vec<_> = segments
            .iter()
            .map(|segment| [segment.value(), after.value(), share.value()])
            .collect();
        let mut given = vec![0; segments.len()];
        sql.rows_of_each(query, &sets, |i, row| {
            given[i] += 1;
            let more = (given[i] == share).then_some((segments[i], share));
            row.get::<Standing>(0).map(|standing| heads.push(Reverse((standing, more))))
        })
    };
    let segments: Vec<_> = segments.collect();
    let mut heads = BinaryHeap::new();
    fetch(&mut heads, &segments, after, limit.div_ceil(segments.len().max(1)) as u64)?;
    let mut found = Vec::new();
    while found.len() < limit
        && let Some(Reverse((standing, more))) = heads.pop()
    {
        if let Some((segment, share)) = more {
            fetch(&mut heads, &[segment], &standing, 2 * share)?;
        }
        found.push(standing);
    }
    Ok(found)
}

/// The first `limit` of a player's standings behind `after`. It reads all that the player has.
pub fn of_player(
    sql: &mut dyn Sql,
    segments: Range<u64>,
    player: &Label,
    after: &Standing,
    limit: usize,
) -> Result<Vec<Standing>> {
    let query = in_segment("standing", KeyColumn::Player, "AND player = $3");
    let key = Key::of_player(player);
    let segments: Vec<_> = segments.collect();
    let sets: Vec<_> =
        segments.iter().map(|segment| [segment.value(), key.value(), player.value()]).collect();
    let mut best = BinaryHeap::new();
    sql.rows_of_each(&query, &sets, |_, row| {
        best.extend(Some(row.get::<Standing>(0)?).filter(|standing| standing > after));
        if best.len() > limit {
            best.pop();
        }
        Ok(())
    })?;
    Ok(best.into_sorted_vec())
}

/// The places of `standings`, which are ascending, as far as they are among the first.
pub fn places(
    sql: &mut dyn Sql,
    segments: Range<u64>,
    standings: &[Standing],
) -> Result<Vec<Place>> {
    let mut places = Vec::new();
    for standing in standings.iter().take(MOST_COUNTED) {
        let Some(place) = count_ahead(sql, segments.clone(), standing)? else { return Ok(places) };
        places.push(place);
    }
    if standings.len() > places.len() {
        let first = list(sql, segments, &Standing::default(), MOST_PLACES as usize)?;
        let found = standings[places.len()..].iter().map_while(|it| first.binary_search(it).ok());
        places.extend(found.map(|index| Place::at(index as u64)));
    }
    Ok(places)
}

fn count_ahead(
    sql: &mut dyn Sql,
    mut segments: Range<u64>,
    standing: &Standing,
) -> Result<Option<Place>> {
    let query = "SELECT count(*) FROM (SELECT standing FROM results
                 WHERE segment = $1 AND standing < $2 ORDER BY standing) AS ahead";
    let mut ahead = 0;
    // For most results the first few segments show that they are too far behind.
    let mut at_once = 1;
    while ahead < MOST_PLACES && !segments.is_empty() {
        let some: Vec<_> = segments.by_ref().take(at_once).collect();
        let sets: Vec<_> = some.iter().map(|segment| [segment.value(), standing.value()]).collect();
        sql.rows_of_each(query, &sets, |_, row| row.get::<u64>(0).map(|count| ahead += count))?;
        at_once *= 2;
    }
    Ok((ahead < MOST_PLACES).then(|| Place::at(ahead)))
}
