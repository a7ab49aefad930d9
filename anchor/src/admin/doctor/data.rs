//! Whether the database, the settings and the receipt key belong together.

use fairplay_protocol::Board;

use super::{Check, Finding};
use crate::config::Settings;
use crate::config::secrets::ReceiptKeys;
use crate::daemon::replica;
use crate::store::{self, Incompatible, Store};

const DATABASE: Check = Check("database");

pub fn check(settings: &Settings, board: &Board, keys: Option<&ReceiptKeys>) -> Vec<Finding> {
    let store = Store::open(settings);
    let database = store.clone().and_then(|store| database(&store, settings, board, keys));
    let database = database.unwrap_or_else(|error| {
        let server_fix = error.server_fix();
        let fix = server_fix.as_deref().unwrap_or(match error {
            store::Error::Missing(_) => "mount its volume, or on a first start run `fairplay init`",
            store::Error::Damaged(_) => "move it away, and run `fairplay restore` with a backup",
            store::Error::Incompatible(Incompatible::OlderFormat { .. }) => {
                "start `fairplay run`, and then run this again"
            }
            store::Error::Incompatible(_) => "use the settings, keys and version that go with it",
            store::Error::Unavailable(_) if settings.database_url.is_some() => {
                "check that PostgreSQL runs and can be reached at the host and port in database_url"
            }
            _ => "check that this user can reach data_dir",
        });
        DATABASE.fail(error, fix)
    });
    let replicas = store.as_ref().ok().and_then(|store| replica::join(store, settings).err());
    let replicas = replicas
        .map(|why| Check("replicas").fail(why, "give every replica the same settings and keys"));
    [database].into_iter().chain(replicas).collect()
}

fn database(
    store: &Store,
    settings: &Settings,
    board: &Board,
    keys: Option<&ReceiptKeys>,
) -> store::Result<Finding> {
    // A key or an engine that cannot be read has a finding of its own.
    if let Ok(Some(ours)) = replica::agreement(store, settings) {
        store.join(&ours)?;
    }
    let first_day =
        store.would_adopt(settings.first_day, settings.bitcoin.network, board)?.first_day;
    if let Some(newest) = keys.map(ReceiptKeys::newest) {
        store.would_adopt_receipt_key(newest.key.public(), newest.is_rotated_in())?;
    }
    Ok(match store.unsettled_days()?.iter().filter(|state| state.held().is_some()).count() {
        0 => DATABASE.ok(format_args!("it fits the settings, and starts at {first_day}")),
        held => DATABASE.warn(
            format_args!("held days: {held}"),
            "`fairplay status` says why, and what releases each",
        ),
    })
}
