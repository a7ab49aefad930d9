//! The leaderboard of a frozen day, stored in order, so that any place is one read away.

use std::ops::Range;

use fairplay_io::Record;
use fairplay_protocol::Day;

use super::keys::Standing;
use crate::store::sql::{Column, Sql};
use crate::store::{Error, Result};

/// Neighboring places of a leaderboard.
#[derive(Debug, Clone, PartialEq)]
pub struct Page {
    pub number: u64,
    pub standings: Vec<Standing>,
}

impl Page {
    /// How many places a page has, unless it is the last. Part of the database format.
    pub const PLACES: u64 = 256;

    pub(in crate::store) fn save(&self, sql: &mut dyn Sql, day: Day) -> Result<()> {
        let mut bytes = Vec::new();
        let written = self.standings.iter().try_for_each(|standing| standing.write(&mut bytes));
        written.map_err(Error::damaged)?;
        sql.execute(
            "INSERT INTO pages (day, number, first_standing, standings) VALUES ($1, $2, $3, $4)
             ON CONFLICT (day, number)
             DO UPDATE SET first_standing = excluded.first_standing, standings = excluded.standings",
            &[day.value(), self.number.value(), self.standings[0].value(), bytes.value()],
        )
    }

    pub(in crate::store) fn load(sql: &mut dyn Sql, day: Day, number: u64) -> Result<Self> {
        let query = "SELECT first_standing, standings FROM pages WHERE day = $1 AND number = $2";
        let found = sql.one(query, &[day.value(), number.value()], |row| {
            Ok((row.get::<Standing>(0)?, row.get::<Vec<u8>>(1)?))
        })?;
        let (first, bytes) = found.ok_or_else(|| damaged(day))?;
        let mut rest = bytes.as_slice();
        let mut standings = Vec::with_capacity(Self::PLACES as usize);
        while !rest.is_empty() {
            standings.push(Standing::read(&mut rest).map_err(|_| damaged(day))?);
        }
        if standings.first() == Some(&first) {
            Ok(Self { number, standings })
        } else {
            Err(damaged(day))
        }
    }
}

/// The standings that have so many others ahead of them. All must exist.
pub fn range(sql: &mut dyn Sql, day: Day, indexes: Range<u64>) -> Result<Vec<Standing>> {
    let mut found = Vec::new();
    let mut next = indexes.start;
    while next < indexes.end {
        let within = next % Page::PLACES;
        let wanted = (Page::PLACES - within).min(indexes.end - next);
        let page = Page::load(sql, day, next / Page::PLACES)?;
        if (page.standings.len() as u64) < within + wanted {
            return Err(damaged(day));
        }
        found.extend(page.standings.into_iter().skip(within as usize).take(wanted as usize));
        next += wanted;
    }
    Ok(found)
}

/// How many standings are ahead of `standing`, and whether it is there itself.
pub fn search(sql: &mut dyn Sql, day: Day, standing: &Standing) -> Result<(u64, bool)> {
    let query = "SELECT number FROM pages WHERE day = $1 AND first_standing <= $2
                 ORDER BY first_standing DESC LIMIT 1";
    let Some(number) = sql.one(query, &[day.value(), standing.value()], |row| row.get(0))? else {
        return Ok((0, false));
    };
    let found = Page::load(sql, day, number)?.standings.binary_search(standing);
    let (Ok(within) | Err(within)) = found;
    Ok((number.saturating_mul(Page::PLACES).saturating_add(within as u64), found.is_ok()))
}

fn damaged(day: Day) -> Error {
    Error::damaged(format!("a page of {day}'s stored leaderboard is missing or not valid"))
}
