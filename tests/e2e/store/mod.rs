//! The store's operations, called directly.

mod conformance;
mod postgres;
mod results;

use std::iter;

use fairplay_anchor::internals::config::Settings;
use fairplay_anchor::internals::day::{DayState, Opening};
use fairplay_anchor::internals::store::{
    Added, Installation, Offered, Result, Store, StoredRun, verify,
};
use fairplay_protocol::anchor::Chain;
use fairplay_protocol::{Board, Day, Game, Header, Height, Network, Play, Receipt, ReceiptKey};
use fairplay_protocol::{Run, Salts, Score, Steps};
use tempfile::TempDir;

/// Settings that name a database of its own, which does not exist yet.
struct Place {
    settings: Settings,
    _folder: TempDir,
}

impl Place {
    /// SQLite, unless `settings` name a `database_url`.
    fn new(settings: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let settings = Settings::parse(settings, iter::empty(), folder.path()).unwrap();
        Self { settings, _folder: folder }
    }

    fn at(url: &str) -> Self {
        Self::new(&format!("database_url = '{url}'"))
    }

    /// Creates the database, and opens [`day`] in it.
    fn start(&self) -> Store {
        assert!(Store::create(&self.settings, &installation()).unwrap());
        let store = self.open();
        publish(&store, day());
        store
    }

    /// A handle with connections of its own, as another process has.
    fn open(&self) -> Store {
        Store::open(&self.settings).unwrap()
    }
}

fn day() -> Day {
    "2026-10-24".parse().unwrap()
}

fn key(n: u8) -> ReceiptKey {
    ReceiptKey::from_bytes(&[n; 32])
}

fn installation() -> Installation {
    let board = Board { chain_id: 1, contract: "SP1.board".parse().unwrap() };
    Installation { created_at: day().start(), first_day: day(), bitcoin: Network::Regtest, board }
}

fn opening(day: Day) -> (Opening, Chain) {
    let mut header = [0; 80];
    header[68..72].copy_from_slice(&(day.start().get() as u32).to_le_bytes());
    let chain = Chain { first_height: Height::new(7), headers: vec![Header::from_bytes(header)] };
    let game = Game { id: "game/v1".parse().unwrap(), salts: Salts::default(), engine: None };
    let anchor = chain.first_of(day).unwrap();
    (
        Opening {
            anchor,
            game,
            terms: None,
            announced: false,
            published_at: day.start(),
            sources: Vec::new(),
        },
        chain,
    )
}

fn publish(store: &Store, day: Day) -> DayState {
    let (opening, chain) = opening(day);
    store.publish(day, opening, &chain, true).unwrap()
}

/// The `n`th run of [`day`]. Many share a score, and every other one is bare.
fn run(n: u64, player: Option<&str>) -> StoredRun {
    let (Opening { anchor, game, .. }, _) = opening(day());
    let [path, end, state, taps] =
        ["", "k'o\\ $1", "雪🎲", &format!("{n}L")].map(|text| text.parse().unwrap());
    let (steps, score) = (Steps::new((1 << 53) - 1).unwrap(), Score::new(n % 3).unwrap());
    let play = Play { block: anchor.height, hash: anchor.hash, path, steps, end, state, taps };
    let run = Run {
        fingerprint: play.fingerprint(&game.id, day(), score),
        day: day(),
        score,
        player: player.map(|player| player.parse().unwrap()),
        play: n.is_multiple_of(2).then_some(play),
    };
    // The store keeps signatures without checking them, and signing is slow.
    static RECEIPT: std::sync::OnceLock<Receipt> = std::sync::OnceLock::new();
    let sign = || Receipt::sign(&key(1), &installation().board, &run, day().start());
    let receipt = RECEIPT.get_or_init(sign);
    StoredRun::new(run, receipt)
}

/// Adds the runs below `count`, and gives them.
fn fill(store: &Store, count: u64) -> Vec<StoredRun> {
    let runs: Vec<_> = (0..count).map(|n| run(n, None)).collect();
    add_all(store, &runs);
    runs
}

fn add_all(store: &Store, runs: &[StoredRun]) {
    for batch in runs.chunks(1000) {
        assert_eq!(offer(store, batch, false).unwrap(), vec![Added::New; batch.len()]);
    }
}

fn offer(store: &Store, runs: &[StoredRun], first_run_only: bool) -> Result<Vec<Added>> {
    let offer = |stored: &StoredRun| Offered { stored: stored.clone(), is_resent: false };
    let offered: Vec<_> = runs.iter().map(offer).collect();
    Ok(store.add(&offered.iter().collect::<Vec<_>>(), &[], first_run_only)?.runs)
}

/// Closes and freezes [`day`].
fn freeze(store: &Store) -> DayState {
    let closed = store.advance(&store.day(day()).unwrap(), DayState::close).unwrap();
    let compute =
        || verify::recompute(store, day(), |part| store.put_derived(&closed, part), || ());
    // The second time is a retry after a crash.
    let frozen = compute().and_then(|_| compute()).unwrap();
    let state = store.advance(&closed, |state| state.freeze(frozen, day().start())).unwrap();
    verify::check_day(store, &state, || ()).unwrap();
    state
}

fn add(store: &Store, n: u64) -> Result<Added> {
    Ok(offer(store, &[run(n, None)], false)?.remove(0))
}
