//! The two routes that existing games call.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use fairplay_protocol::Day;
use fairplay_protocol::anchor::Anchor;
use fairplay_protocol::tree::Root;
use serde::Serialize;
use utoipa::ToSchema;

use super::{State, days, reply};

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub enum LegacyAnchor {
    Open {
        day: Day,
        #[serde(flatten)]
        anchor: Anchor,
        /// The map number, before any salt.
        seed: u32,
    },
    Pending {
        day: Day,
        pending: bool,
    },
}

/// Today's block. Here `seed` is the map number.
#[utoipa::path(get, path = "/api/anchor", operation_id = "getLegacyAnchor", responses(
    (status = 200, body = LegacyAnchor, description = "The block, or that it is pending"),
))]
pub async fn anchor(app: State) -> Response {
    let entry = app.cache.day(app.clock.now().day());
    let day = entry.state.day();
    let anchor = match entry.state.opening() {
        Some(opening) => {
            LegacyAnchor::Open { day, anchor: opening.anchor, seed: opening.seeds().map_number }
        }
        None => LegacyAnchor::Pending { day, pending: true },
    };
    days::retry_while_pending(&app, &entry, reply::json(&anchor))
}

#[derive(Serialize, ToSchema)]
pub struct LegacySeal {
    /// The day, as the number YYYYMMDD.
    week: u32,
    root: Root,
    entries: u64,
    top: u64,
    url: String,
}

#[derive(Serialize, ToSchema)]
pub struct LegacyError {
    error: &'static str,
}

/// The latest seal.
#[utoipa::path(get, path = "/api/seal", operation_id = "getLegacySeal", responses(
    (status = 200, body = LegacySeal, description = "The seal"),
    (status = 404, body = LegacyError, description = "No day is sealed yet"),
))]
pub async fn seal(app: State) -> Response {
    let latest = app.cache.newest(|state| state.seal().is_some()).and_then(|entry| {
        let summary = entry.state.frozen()?.summary;
        Some(LegacySeal {
            week: entry.state.day().key(),
            root: summary.root,
            entries: summary.entries,
            top: summary.top_score,
            url: entry.state.record(&app.cache.board).url?,
        })
    });
    match latest {
        Some(seal) => reply::json(&seal),
        None => (StatusCode::NOT_FOUND, reply::json(&LegacyError { error: "not sealed yet" }))
            .into_response(),
    }
}
