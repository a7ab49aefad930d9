//! Puts the parts together, and keeps them all running or none.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use fairplay_chain_clients::stacks::PrivateKey;
use fairplay_protocol::seal::Status;
use futures_util::FutureExt;
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;

use crate::api::{self, App, Slots};
use crate::bitcoin::Finder;
use crate::blocking::blocking;
use crate::board::Nodes;
use crate::clock::Clock;
use crate::cycle::{Freezer, Publisher, Sealer};
use crate::exit::Usage;
use crate::export::Exporter;
use crate::intake::{Engines, Intake};
use crate::live::Live;
use crate::monitor::Monitor;
use crate::page::Site;
use crate::replica::{self, Job, job};
use crate::secrets::{self, ReceiptKeys, Tokens, Validity};
use crate::settings::Settings;
use crate::store::{self, Candidate, Installation, Location, Store};

/// How soon a worker notices a jump of the clock, and how often the token and key files are read.
pub const TICK: Duration = Duration::from_secs(1);

/// Tasks that should never end.
#[derive(Default)]
pub struct Tasks(JoinSet<anyhow::Error>);

impl Tasks {
    pub fn spawn(&mut self, task: impl Future<Output = Infallible> + Send + 'static) {
        self.0.spawn(task.map(|never| match never {}));
    }

    /// For a task that may find a reason to stop everything.
    pub fn watch(&mut self, task: impl Future<Output = anyhow::Error> + Send + 'static) {
        self.0.spawn(task);
    }

    /// Waits for one to die.
    pub async fn death(&mut self) -> anyhow::Error {
        match self.0.join_next().await {
            Some(Ok(reason)) => reason,
            Some(Err(error)) => anyhow!("a background task died, so the daemon stops: {error}"),
            None => std::future::pending().await,
        }
    }
}

/// Opens the store, and refuses settings that would break what it holds or that differ from the
/// replicas'.
pub fn open_store(settings: &Settings) -> anyhow::Result<(Store, Installation)> {
    let store = Store::open(settings)?;
    join(&store, settings)?;
    let installation = adopt(&store, settings)?;
    Ok((store, installation))
}

/// Refuses settings that differ from the replicas'.
pub fn join(store: &Store, settings: &Settings) -> anyhow::Result<()> {
    replica::agreement(store, settings)?
        .map_or(Ok(()), |ours| store.join(&ours))
        .map_err(replica::explain)
}

fn adopt(store: &Store, settings: &Settings) -> anyhow::Result<Installation> {
    let board = settings.stacks.board()?;
    store.adopt(settings.first_day, settings.bitcoin.network, &board).map_err(as_usage)
}

/// Runs until SIGTERM or SIGINT. With `adopt_settings`, ours become those of all replicas.
pub async fn run(settings: Settings, clock: Clock, adopt_settings: bool) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Files are reloaded by themselves. These two must only not kill us.
    let _ignored = (signal(SignalKind::hangup())?, signal(SignalKind::from_raw(SIGXFSZ))?);

    let (store, location) = (Store::open(&settings)?, Location::new(&settings)?);
    let (mut candidate, mut lead) = (Candidate::new(location.clone()), None);
    if !location.is_shared() {
        lead = Some(candidate.try_lead()?.with_context(|| {
            let folder = settings.data_dir.display();
            format!(
                "another fairplay is already using {folder}; one daemon may run on a data folder"
            )
        })?);
    }
    if !adopt_settings {
        join(&store, &settings)?;
    }
    let installation = adopt(&store, &settings)?;
    let tokens = Tokens::load(&settings.http.token_file)?;
    let sealer_key = secrets::stacks_key("stacks.key_file", &settings.stacks.key_file)?;
    let keys = ReceiptKeys::load(&settings.receipts.key_file)?;
    adopt_keys(&store, &keys).map_err(as_usage)?;
    let engines = Engines::new(&settings.game, &settings.folder)?;
    check_engines(&store, &engines).await?;

    let live = Live::new(store.clone())?;
    let (intake, writer) =
        Intake::new(store.clone(), live.clone(), clock.clone(), engines, keys, &settings)?;
    let listener = listen(&settings)?;
    let finder = Arc::new(Finder::connect(&settings.bitcoin)?);
    let app = Arc::new(App {
        monitor: Monitor::new(&store, live.clone(), finder.clone(), clock.clone(), &settings)?,
        finder,
        site: Site::new(&settings, &installation),
        tokens: tokens.into(),
        slots: Slots::new(&settings.http),
        stopping: Default::default(),
        settings,
        clock,
        store,
        live,
        intake,
    });
    // A replica that could not drive the cycle must fail now, not when its turn comes.
    workers(&app, &sealer_key)?;
    let mut tasks = Tasks::default();
    // Last of all, so that a start that fails stops no other replica.
    if let Some(ours) = replica::agreement(&app.store, &app.settings)? {
        app.store.agree(&ours, adopt_settings).map_err(replica::explain)?;
        tasks.watch(replica::outdated(app.store.clone()));
    }
    tasks.spawn(writer.run());
    tasks.spawn(app.live.clone().follow());
    tasks.spawn(app.monitor.clone().follow(app.store.clone()));
    tasks.spawn(reload(app.clone()));
    let leader = app.clone();
    tasks.watch(replica::lead(candidate, lead, move || workers(&leader, &sealer_key)));

    let address = listener.local_addr()?;
    crate::cli::output::print(format_args!("listening on http://{address}"))?;
    tracing::info!(%address, contract = %app.live.board.contract, version = env!("CARGO_PKG_VERSION"), "fairplay has started");
    let mut server = tokio::spawn(api::server::serve(listener, app.clone()));
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        error = tasks.death() => return Err(error),
        ended = &mut server => return ended.context("the server died, so the daemon stops"),
    }
    tracing::info!("finishing the requests in flight");
    app.stopping.cancel();
    Ok(server.await?)
}

/// Sent for a write beyond the file size limit, which should fail as on a full disk.
const SIGXFSZ: i32 = 25;

/// The daily cycle.
fn workers(app: &Arc<App>, key: &PrivateKey) -> anyhow::Result<Vec<Job>> {
    let App { settings, store, clock, .. } = &**app;
    let game = app.intake.engines.game(&settings.game);
    let publisher =
        Publisher::new(store.clone(), app.finder.clone(), clock.clone(), game, &settings.bitcoin)?;
    let accepting = {
        let app = app.clone();
        move || app.intake.readiness().is_ok()
    };
    let freezer = Freezer::new(store.clone(), clock.clone(), &settings.seal, accepting)?;
    let sealer = Sealer::new(
        store.clone(),
        Nodes::connect(&settings.stacks)?,
        clock.clone(),
        key.clone(),
        settings,
    )?;
    let exporter = sealer.mirror().map(|mirror| {
        job(Exporter::new(store.clone(), clock.clone(), app.site.clone(), mirror.clone()), store)
    });
    let monitor = app.monitor.clone().lead()?.boxed();
    let mut jobs = vec![job(publisher, store), job(freezer, store), job(sealer, store), monitor];
    jobs.extend(exporter);
    Ok(jobs)
}

fn listen(settings: &Settings) -> anyhow::Result<TcpListener> {
    let address = settings.http.listen;
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        // A burst of players overflows the usual queue of 128.
        socket.listen(4096)
    };
    bind().with_context(|| format!("http.listen: cannot listen on {address}"))
}

/// Every open day must be able to replay its runs with the engine that it was opened with.
pub async fn check_engines(store: &Store, engines: &Engines) -> anyhow::Result<()> {
    for state in store.unsettled_days()?.iter().filter(|state| state.status() == Status::Open) {
        if let Some(hash) = state.opening.as_ref().and_then(|opening| opening.game.engine)
            && engines.all().all(|engine| engine.hash != hash)
        {
            bail!(Usage(format!(
                "game.engine: {} is open with the engine file {hash}. Keep that engine, in \
                 game.retired_engines if you are replacing it, until the day is frozen",
                state.day
            )));
        }
    }
    for engine in engines.all() {
        engine.ensure_started().await.map_err(|error| Usage(format!("game.engine: {error}")))?;
    }
    Ok(())
}

/// Follows the token and receipt key files. A file that cannot be read leaves things as they were.
async fn reload(app: Arc<App>) -> Infallible {
    let mut complaints = [None, None];
    loop {
        tokio::time::sleep(TICK).await;
        let results = blocking(|| [reload_tokens(&app), reload_keys(&app)]);
        for (result, before) in results.into_iter().zip(&mut complaints) {
            let complaint = result.err().map(|error| error.to_string());
            if complaint != *before
                && let Some(complaint) = &complaint
            {
                tracing::error!("{complaint}");
            }
            *before = complaint;
        }
        for engine in app.intake.engines.all().filter(|engine| !engine.starts()) {
            // Its failure shows in `starts`.
            let _ = engine.ensure_started().await;
        }
    }
}

fn reload_tokens(app: &App) -> anyhow::Result<()> {
    let tokens = Tokens::load(&app.settings.http.token_file)?;
    if *app.tokens.read() != tokens {
        tracing::info!(count = tokens.count(), "the tokens were reloaded");
        *app.tokens.write() = tokens;
    }
    Ok(())
}

fn reload_keys(app: &App) -> anyhow::Result<()> {
    let keys = ReceiptKeys::load(&app.settings.receipts.key_file)?;
    match adopt_keys(&app.store, &keys) {
        Ok(()) => app.intake.set_keys(Some(keys)),
        // A receipt from a retired key would promise nothing, so none is given.
        Err(error @ store::Error::Incompatible(_)) => {
            app.intake.set_keys(None);
            bail!(error);
        }
        // An absent database is reported where it is followed.
        Err(_) => {}
    }
    Ok(())
}

fn adopt_keys(store: &Store, keys: &ReceiptKeys) -> store::Result<()> {
    let newest = keys.newest();
    store.adopt_receipt_key(newest.key.public(), newest.validity != Validity::Always)
}

fn as_usage(error: store::Error) -> anyhow::Error {
    match error {
        store::Error::Incompatible(why) => Usage(why).into(),
        other => other.into(),
    }
}
