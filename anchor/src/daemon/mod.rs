//! The running daemon. It puts the parts together, and keeps all of them running or none.

mod api;
pub mod day_cache;
mod error;
pub mod intake;
mod monitor;
mod reload;
pub mod replica;
pub mod startup;
mod tasks;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use fairplay_chain_clients::stacks::PrivateKey;
use fairplay_io::on_own_thread;
use futures_util::FutureExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};

use crate::config::Settings;
use crate::config::secrets::{ReceiptKeys, Tokens};
use crate::cycle::{Exporter, Freezer, Publisher, Sealer, TermsWatch};
use crate::publish::page::Site;
use crate::store::{Election, Location, Store};
use crate::sys::Clock;
use api::{App, Public, Slots};
use day_cache::DayCache;
pub use error::Error;
use intake::{Engines, Intake, Writer};
use monitor::Monitor;
pub use monitor::{LOW_FUNDS_SEALS, Message, Receiver, Status};
use replica::{Job, job};
pub use tasks::Tasks;

/// Sent for a write beyond the file size limit, which should fail as on a full disk.
const SIGXFSZ: i32 = 25;

/// Runs until SIGTERM or SIGINT, and calls `on_listening` once it is listening.
///
/// With `adopt_settings`, our settings become those of all replicas.
pub async fn run(
    settings: Settings,
    clock: Clock,
    adopt_settings: bool,
    on_listening: impl FnOnce(SocketAddr) -> io::Result<()>,
) -> Result<(), Error> {
    let handle = |kind| signal(kind).map_err(Error::Signals);
    let mut terminate = handle(SignalKind::terminate())?;
    let mut interrupt = handle(SignalKind::interrupt())?;
    // Files are reloaded without a signal. These two are handled only so that they do not kill us.
    let _ignored = [handle(SignalKind::hangup())?, handle(SignalKind::from_raw(SIGXFSZ))?];
    let mut stop = std::pin::pin!(async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    });

    let store = tokio::select! {
        biased;
        store = startup::open_store(&settings) => store?,
        () = &mut stop => return Ok(()),
    };
    let location = Location::new(&settings)?;
    let mut election = Election::new(location.clone());
    let mut lead = None;
    if !location.is_shared() {
        let in_use = || Error::FolderInUse(settings.data_dir.clone());
        lead = Some(election.try_lead()?.ok_or_else(in_use)?);
    }
    if !adopt_settings {
        replica::join(&store, &settings)?;
    }
    startup::sweep_drafts(&settings);
    let max_connections = startup::max_connections(&settings);
    let (app, writer, sealer_key) = assemble(settings, clock, store, max_connections).await?;
    let (listener, address) = listen(app.settings.http.listen)?;
    // A replica that could not drive the cycle must fail now, not when its turn comes.
    workers(&app, &sealer_key)?;

    let mut tasks = Tasks::default();
    // This comes last, so that a start that fails stops no other replica.
    if replica::agree(&app.store, &app.settings, adopt_settings)? {
        tasks.spawn_fallible(replica::until_outdated(app.store.clone()));
    }
    tasks.spawn(on_own_thread(writer.run()));
    tasks.spawn(app.intake.watch.clone().run(tasks::TICK));
    tasks.spawn(app.cache.clone().follow());
    tasks.spawn(app.monitor.clone().follow(app.store.clone()));
    tasks.spawn(reload::follow(app.clone()));
    let leader = app.clone();
    tasks.spawn_fallible(replica::lead(election, lead, move || workers(&leader, &sealer_key)));

    on_listening(address).map_err(Error::Greeting)?;
    tracing::info!(%address, contract = %app.cache.board.contract, version = env!("CARGO_PKG_VERSION"), "fairplay has started");
    let mut server = tokio::spawn(api::server::serve(listener, app.clone(), max_connections));
    tokio::select! {
        () = stop => {}
        error = tasks.first_failure() => return Err(error),
        ended = &mut server => return ended.map_err(Error::ServerDied),
    }
    tracing::info!("finishing the requests in flight");
    app.stopping.cancel();
    server.await.map_err(Error::ServerDied)
}

/// Reads the keys, checks that they and the settings go with the database, and builds what serves
/// requests. Nothing runs yet.
async fn assemble(
    settings: Settings,
    clock: Clock,
    store: Store,
    max_connections: usize,
) -> Result<(Arc<App>, Writer, PrivateKey), Error> {
    let installation = startup::adopt(&store, &settings)?;
    let tokens = Tokens::load(&settings.http.token_file)?;
    let sealer_key = settings.stacks.sealer_key()?;
    let keys = ReceiptKeys::load(&settings.receipts.key_file)?;
    reload::adopt_keys(&store, &keys)?;
    let mut engines = Engines::new(&settings.game, &settings.folder)?;
    engines.add_earlier_modules(&store, &settings.game)?;
    startup::check_engines(&store, &engines).await?;
    if let Some((content, kind)) = startup::public_engine(&engines, &settings.game)? {
        // This commits before any day can open with the engine. A crash after it leaves a public
        // file that no day names yet.
        store.keep_engine(&content, kind)?;
    }

    let cache = DayCache::new(store.clone())?;
    let (intake, writer) =
        Intake::new(store.clone(), cache.clone(), clock.clone(), engines, keys, &settings)?;
    let finder = Arc::new(settings.connect_bitcoin()?);
    let app = App {
        monitor: Monitor::new(
            &store,
            cache.clone(),
            finder.clone(),
            intake.watch.clone(),
            clock.clone(),
            &settings,
        )?,
        finder,
        site: Site::new(&settings, &installation),
        tokens: tokens.into(),
        slots: Slots::new(&settings.http),
        public: Public::new(&settings.http, max_connections).map_err(Error::Threads)?,
        last_probe: Default::default(),
        stopping: Default::default(),
        settings,
        clock,
        store,
        cache,
        intake,
    };
    Ok((app.into(), writer, sealer_key))
}

/// What only the leader runs: the daily cycle, and the alerts.
fn workers(app: &Arc<App>, key: &PrivateKey) -> Result<Vec<Job>, Error> {
    let App { settings, store, clock, .. } = &**app;
    let nodes = settings.stacks.connect()?;
    let watch = TermsWatch::new(store.clone(), nodes.share(), clock.clone());
    let terms = app.intake.watch.engines.terms(settings);
    let publisher =
        Publisher::new(store.clone(), app.finder.clone(), clock.clone(), watch.clone(), terms)?;
    let takes_runs = {
        let app = app.clone();
        move |state: &_| app.intake.takes_runs(state)
    };
    let freezer = Freezer::new(store.clone(), clock.clone(), &settings.seal, takes_runs)?;
    let sealer = Sealer::new(store.clone(), nodes, clock.clone(), key.clone(), settings)?;
    let exporter = sealer.mirror().map(|mirror| {
        job(Exporter::new(store.clone(), clock.clone(), app.site.clone(), mirror.clone()), store)
    });
    let monitor = app.monitor.clone().lead()?.boxed();
    let mut jobs = vec![
        job(watch, store),
        job(publisher, store),
        job(freezer, store),
        job(sealer, store),
        monitor,
    ];
    jobs.extend(exporter);
    Ok(jobs)
}

/// Also gives the address with its real port, in case port 0 was asked for.
fn listen(address: SocketAddr) -> Result<(TcpListener, SocketAddr), Error> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        let bound = socket.local_addr()?;
        // A burst of players overflows the usual queue of 128.
        Ok((socket.listen(4096)?, bound))
    };
    bind().map_err(|cause| Error::Listen { address, cause })
}
