//! Whether the database, the settings, the receipt key and the engines belong together.

use fairplay_protocol::{BlockHash, Board, Height, Play, Run, Seeds, Timestamp};

use super::{Check, Finding};
use crate::config::Settings;
use crate::config::secrets::ReceiptKeys;
use crate::daemon::intake::Engines;
use crate::daemon::{self, replica, startup};
use crate::store::{self, Incompatible, Store};

const DATABASE: Check = Check("database");
const ENGINE: Check = Check("engine");
const ENGINE_FIX: &str = "correct game.engine, and try its command by hand in the settings' folder";

pub async fn check(
    settings: &Settings,
    board: &Board,
    keys: Option<&ReceiptKeys>,
    now: Timestamp,
) -> Vec<Finding> {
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
    let engines = match start_engines(settings, store.ok()).await {
        Ok(engines) => try_engines(&engines, settings, now).await,
        Err(error) => vec![ENGINE.fail(error, ENGINE_FIX)],
    };
    [database].into_iter().chain(replicas).chain(engines).collect()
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

async fn start_engines(
    settings: &Settings,
    store: Option<Store>,
) -> Result<Engines, daemon::Error> {
    let engines = Engines::new(&settings.game, &settings.folder)?;
    if let Some(store) = store {
        startup::check_engines(&store, &engines).await?;
    }
    Ok(engines)
}

/// Asks each engine about a run without taps. A refusal is as good an answer as any.
async fn try_engines(engines: &Engines, settings: &Settings, now: Timestamp) -> Vec<Finding> {
    let hash = BlockHash::from_bytes([0; 32]);
    let [path, end, state, taps] = [""; 4].map(|text| text.parse().expect("it has no `|`"));
    let play =
        Play { block: Height::new(0), hash, path, steps: Default::default(), end, state, taps };
    let day = now.day();
    let score = Default::default();
    let fingerprint = play.fingerprint(&settings.game.id, day, score);
    let run = Run { fingerprint, day, score, player: None, play: None };

    let mut findings = Vec::new();
    for engine in engines.all() {
        if let Err(error) =
            engine.replay(&run, &play, Seeds::new(hash, settings.game.salts())).await
        {
            return vec![ENGINE.fail(error, ENGINE_FIX)];
        }
        findings
            .push(ENGINE.ok(format_args!("it answers, and its file's hash is {}", engine.hash)));
    }
    findings
}
