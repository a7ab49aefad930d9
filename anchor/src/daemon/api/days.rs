//! The days' records.

use std::sync::Arc;

use axum::body::Body;
use axum::http::{HeaderMap, header};
use axum::response::Response;
use fairplay_protocol::Day;
use fairplay_protocol::anchor::Chain;
use fairplay_protocol::record::{DayList, DayRecord};
use serde::Deserialize;
use utoipa::IntoParams;

use super::caching::{Wishes, cached_if};
use super::reply::{self, Reply};
use super::request::{self, Params, Segment};
use super::{App, Code, Problem, State};
use crate::daemon::day_cache::CachedDay;

/// The day in a path, where `today` will also do.
pub struct DayName(Option<Day>);

impl std::str::FromStr for DayName {
    type Err = fairplay_protocol::ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        (text != "today").then(|| text.parse()).transpose().map(Self)
    }
}

impl DayName {
    pub fn find(&self, app: &App) -> Result<Arc<CachedDay>, Problem> {
        match self.0 {
            Some(day) if day < app.cache.first_day => Err(Problem::new(
                Code::NotFound,
                format!("the first day here is {}", app.cache.first_day),
            )),
            day => Ok(app.cache.day(day.unwrap_or_else(|| app.clock.now().day()))),
        }
    }

    /// Whether a reply about it may be cached: `today` will mean another day.
    pub fn is_fixed(&self) -> bool {
        self.0.is_some()
    }
}

/// Today's record. While its block is awaited it is `pending`, and never yesterday's seed.
#[utoipa::path(get, path = "/v1/days/today", operation_id = "getToday", responses(
    (status = 200, body = DayRecord, description = "Today's record"),
))]
pub async fn today(app: State) -> Response {
    todays_record(&app)
}

pub fn todays_record(app: &App) -> Response {
    record(app, &app.cache.day(app.clock.now().day()))
}

/// A day's record.
#[utoipa::path(get, path = "/v1/days/{day}", operation_id = "getDay", params(("day" = Day, Path)), responses(
    (status = 200, body = DayRecord, description = "The day's record"),
))]
pub async fn one(app: State, Segment(name): Segment<DayName>, headers: HeaderMap) -> Reply {
    let entry = name.find(&app)?;
    // A day that was skipped for terms that cannot be read opens after an upgrade.
    if !name.is_fixed() || !entry.state.is_settled() || entry.state.is_skipped() {
        return Ok(record(&app, &entry));
    }
    let (mut head, body) = cached_if(true, record(&app, &entry)).into_parts();
    let is_known = Wishes::of(&headers).tag(&mut head, &entry.json);
    Ok(Response::from_parts(head, if is_known { Body::empty() } else { body }))
}

fn record(app: &App, entry: &CachedDay) -> Response {
    retry_while_pending(app, entry, reply::raw_json(entry.json.clone()))
}

pub fn retry_while_pending(app: &App, entry: &CachedDay, mut response: Response) -> Response {
    if entry.state.opening().is_none() {
        let wait = app.settings.bitcoin.poll_interval.as_secs().clamp(1, 10);
        response.headers_mut().insert(header::RETRY_AFTER, wait.into());
    }
    response
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Page {
    /// 50 by default.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// Only days before this one.
    before: Option<Day>,
}

/// The days from today back to the first.
#[utoipa::path(get, path = "/v1/days", operation_id = "listDays", params(Page), responses(
    (status = 200, body = DayList, description = "One page"),
))]
pub async fn list(app: State, Params(page): Params<Page>) -> Reply {
    let limit = request::limit(page.limit)?;
    let first = app.cache.first_day;
    let published =
        app.cache.newest(|state| state.opening().is_some()).map(|entry| entry.state.day());
    let newest = published.unwrap_or(first.previous()).max(app.clock.now().day());
    let wanted = first
        .through(newest)
        .rev()
        .skip_while(|day| page.before.is_some_and(|before| *day >= before));
    let record = |day| app.cache.day(day).state.record(&app.cache.board);
    let days: Vec<_> = wanted.take(limit).map(record).collect();
    let next = days.last().map(|record| record.day).filter(|last| *last > first);
    Ok(reply::json(&DayList::new(days, next)))
}

/// The headers that prove a day's anchor.
#[utoipa::path(get, path = "/v1/days/{day}/headers", operation_id = "getHeaders", params(("day" = Day, Path)), responses(
    (status = 200, body = Chain, description = "The anchor's evidence"),
    (status = 202, description = "The day has no seed yet"),
))]
pub async fn headers(app: State, Segment(name): Segment<DayName>) -> Reply {
    let day = name.find(&app)?.state.day();
    let evidence = app.store.evidence(day)?;
    let evidence =
        evidence.ok_or_else(|| Problem::new(Code::NotReady, format!("{day} has no seed yet")))?;
    Ok(cached_if(name.is_fixed(), reply::json(&evidence)))
}
