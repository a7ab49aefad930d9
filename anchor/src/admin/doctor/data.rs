//! Whether the database, the settings, the receipt key and the engines belong together.

use fairplay_protocol::{BlockHash, Board, Height, Play, Run, Seeds, Text, Timestamp};

use super::{Check, Finding};
use crate::daemon;
use crate::intake::Engines;
use crate::secrets::{ReceiptKeys, Validity};
use crate::settings::Settings;
use crate::store::{self, Store};

const DATABASE: Check = Check("database");
const ENGINE: Check = Check("engine");

pub async fn check(
    settings: &Settings,
    board: &Board,
    keys: Option<&ReceiptKeys>,
    now: Timestamp,
) -> Vec<Finding> {
    let store = Store::open(settings);
    let database = store.clone().and_then(|store| database(&store, settings, board, keys));
    let database = database.unwrap_or_else(|error| {
        let fix = match error {
            store::Error::Missing(_) => "mount its volume, or on a first start run `fairplay init`",
            store::Error::Damaged(_) => "move it away, and run `fairplay restore` with a backup",
            store::Error::Incompatible(_) => "use the settings, keys and version that go with it",
            _ => "check that this user can reach data_dir, and database_url if it is set",
        };
        DATABASE.fail(error, fix)
    });
    let replicas = store.as_ref().ok().and_then(|store| daemon::join(store, settings).err());
    let replicas = replicas
        .map(|why| Check("replicas").fail(why, "give every replica the same settings and keys"));
    let engines = engines(settings, store.ok(), now).await.unwrap_or_else(|error| {
        let fix = "correct game.engine, and try its command by hand in the settings' folder";
        vec![ENGINE.fail(error, fix)]
    });
    [database].into_iter().chain(replicas).chain(engines).collect()
}

fn database(
    store: &Store,
    settings: &Settings,
    board: &Board,
    keys: Option<&ReceiptKeys>,
) -> store::Result<Finding> {
    // A key or an engine that cannot be read has a finding of its own.
    if let Ok(Some(ours)) = crate::replica::agreement(store, settings) {
        store.join(&ours)?;
    }
    let first_day =
        store.would_adopt(settings.first_day, settings.bitcoin.network, board)?.first_day;
    if let Some(newest) = keys.map(ReceiptKeys::newest) {
        store.would_adopt_receipt_key(newest.key.public(), newest.validity != Validity::Always)?;
    }
    Ok(match store.unsettled_days()?.iter().filter(|state| state.hold.is_some()).count() {
        0 => DATABASE.ok(format_args!("it fits the settings, and starts at {first_day}")),
        held => DATABASE.warn(
            format_args!("held days: {held}"),
            "`fairplay status` says why, and what releases each",
        ),
    })
}

/// Asks each engine about a run without taps. A refusal is as good an answer as any.
async fn engines(
    settings: &Settings,
    store: Option<Store>,
    now: Timestamp,
) -> anyhow::Result<Vec<Finding>> {
    let engines = Engines::new(&settings.game, &settings.folder)?;
    if let Some(store) = store {
        daemon::check_engines(&store, &engines).await?;
    }
    let (hash, empty): (_, Text) = (BlockHash::from_bytes([0; 32]), "".parse()?);
    let [path, end, state, taps] = std::array::from_fn(|_| empty.clone());
    let play =
        Play { block: Height::new(0), hash, path, steps: Default::default(), end, state, taps };
    let (day, score) = (now.day(), Default::default());
    let fingerprint = play.fingerprint(&settings.game.id, day, score);
    let run = Run { fingerprint, day, score, player: None, play: None };

    let mut findings = Vec::new();
    for engine in engines.all() {
        engine.replay(&run, &play, Seeds::new(hash, settings.game.salts())).await?;
        findings
            .push(ENGINE.ok(format_args!("it answers, and its file's hash is {}", engine.hash)));
    }
    Ok(findings)
}
