//! `fairplay seal`. It marks the day as released, and the ordinary cycle does the rest: the
//! daemon's if one is running, and otherwise one that this command runs for the purpose.

use std::time::Duration;

use anyhow::bail;
use fairplay_chain_clients::stacks::{Fee, PrivateKey};
use fairplay_protocol::Day;
use fairplay_protocol::seal::Status;
use serde_json::json;

use super::{Context, output};
use crate::board::{Edition, Nodes, Reader, Unknown};
use crate::cycle::{Bounds, Freezer, Plan, Sealer, Trouble, conflict};
use crate::daemon::{self, Tasks};
use crate::day::{DayState, Note};
use crate::exit::{Exit, NotYet};
use crate::record::DayRecord;
use crate::replica::{self, job};
use crate::settings::Settings;
use crate::store::{self, Candidate, Location, Store};
use crate::{secrets, verify};

#[derive(clap::Args)]
pub struct Args {
    /// A UTC date, as YYYY-MM-DD
    day: Day,
    /// Show what would be sent, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How long to wait for the seal to be mined
    #[arg(long, default_value = "15m", value_parser = humantime::parse_duration, value_name = "TIME")]
    wait: Duration,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let (settings, day) = (context.settings()?, args.day);
    let (store, installation) = daemon::open_store(&settings)?;
    let key = secrets::stacks_key("stacks.key_file", &settings.stacks.key_file)?;
    let state = store.day(day)?;
    let report = |state: &DayState, verb| {
        let record = DayRecord::new(state, &installation.board);
        let text = format!("{day} {verb} sealed: {}", record.url.as_deref().unwrap_or_default());
        context.report(&record, text).map(|()| Exit::Done)
    };
    if state.seal.is_some() {
        return report(&state, "is already");
    }
    if state.opening.is_none() {
        bail!(NotYet(format!("{day} has no seed here, so it cannot be sealed")));
    }
    let is_over = context.clock.now() >= day.end() && store.day(day.next())?.opening.is_some();
    if !is_over && state.frozen.is_none() {
        let why = format!("{day} is not over until the daemon has published the next day's block");
        if state.hold.is_none() || args.dry_run {
            bail!(NotYet(why));
        }
        store.advance(&state, |state| state.hold = None)?;
        bail!(NotYet(format!("the hold is lifted, and the day will be sealed on schedule; {why}")));
    }

    // Freezing cannot be undone, so first see that the day, as it would freeze, can be sealed.
    let preview = preview(&store, &state)?;
    let nodes = Nodes::connect(&settings.stacks)?;
    let plan =
        nodes.ask(async |reader| rehearse(&store, reader, &preview, &key, &settings).await).await;
    let plan =
        plan.map_err(|why| NotYet(format!("cannot tell whether {day} is sealed: {why}")))??;
    if args.dry_run {
        return describe(context, &preview, plan).map(|()| Exit::Done);
    }

    // Once this commits the day gets sealed, whether or not this command lives to see it.
    store.advance(&state, |state| {
        (state.hold, state.on_chain, state.note) = (None, None, None);
        (state.released, state.left_empty) = (true, false);
    })?;
    let (mut tasks, mut candidate) = (Tasks::default(), Candidate::new(Location::new(&settings)?));
    // Asked only once, so that a daemon which restarts meanwhile finds its place free.
    if let lead @ Some(_) = candidate.try_lead()? {
        let (store, clock) = (store.clone(), context.clock.clone());
        tasks.watch(replica::lead(candidate, lead, move || {
            // No runs are being taken meanwhile, so no other day may freeze.
            let freezer = Freezer::new(store.clone(), clock.clone(), &settings.seal, || false)?;
            let nodes = Nodes::connect(&settings.stacks)?;
            let sealer = Sealer::new(store.clone(), nodes, clock.clone(), key.clone(), &settings)?;
            Ok(vec![job(freezer, &store), job(sealer, &store)])
        }));
    }
    let state = tokio::select! {
        state = wait(&store, day, args.wait) => state?,
        error = tasks.death() => return Err(error),
    };
    report(&state, "is")
}

/// The day with the root that it has, or would freeze with.
fn preview(store: &Store, state: &DayState) -> anyhow::Result<DayState> {
    let bar = output::progress("checking", state.tally.runs.count);
    let frozen = match &state.frozen {
        Some(frozen) => verify::check_day(store, state, || bar.inc(1)).map(|()| frozen.clone()),
        None => verify::recompute(store, state.day, |_, _| Ok(()), || bar.inc(1)),
    };
    Ok(DayState { frozen: Some(frozen?), ..state.clone() })
}

/// What would be sent, or `None` if the chain has this very record. The inner error is final.
async fn rehearse(
    store: &Store,
    reader: &Reader,
    state: &DayState,
    key: &PrivateKey,
    settings: &Settings,
) -> Result<anyhow::Result<Option<Plan>>, Unknown> {
    let (day, contract, sender) =
        (state.day, &reader.contract, key.address(settings.stacks.network));
    let refuse = |why: String| Ok(Err(anyhow::anyhow!("{day} cannot be sealed: {why}")));
    let edition = match reader.edition().await? {
        None => return refuse(format!("{contract} is not deployed; run `fairplay deploy`")),
        Some(Edition::Foreign) => {
            return refuse(format!("{contract} is not a board; check stacks.contract"));
        }
        Some(edition) => edition,
    };
    if let Some(record) = reader.record(edition, day).await? {
        return conflict(state, &record).map_or(Ok(Ok(None)), refuse);
    }
    if edition == Edition::FourFunction && state.tally.runs.count == 0 {
        return refuse("it has no runs, and this board cannot seal an empty day".into());
    }
    let balance = reader.node.account(&sender).await?.balance;
    let bounds = Bounds {
        least: Fee::new(0),
        max_fee: settings.stacks.max_fee,
        balance,
        best_run: settings.seal.best_run,
    };
    let planned = async {
        let plan = Plan::new(store, reader, edition, state, bounds).await?;
        plan.rehearse(reader, &sender, balance).await.map(|()| plan)
    };
    match planned.await {
        Ok(plan) => Ok(Ok(Some(plan))),
        Err(Trouble::Node(why)) => Err(why),
        Err(Trouble::Blocked(Note::Waiting(why))) => Ok(Err(NotYet(why).into())),
        Err(why) => refuse(why.to_string()),
    }
}

fn describe(context: &Context, state: &DayState, plan: Option<Plan>) -> anyhow::Result<()> {
    let (day, summary) = (state.day, state.frozen.as_ref().ok_or(store::Error::Stale)?.summary);
    let action = match &plan {
        Some(plan) => {
            format!("It would call {} for a fee of about {} µSTX.", plan.call.function, plan.fee)
        }
        None => "The chain holds this record already, so nothing would be sent.".into(),
    };
    let report = json!({
        "day": day, "root": summary.root, "entries": summary.entries, "top_score": summary.top_score,
        "function": plan.as_ref().map(|plan| plan.call.function), "fee": plan.as_ref().map(|plan| plan.fee),
    });
    context.report(&report, format!("{day} has {summary}.\n{action}"))
}

async fn wait(store: &Store, day: Day, patience: Duration) -> anyhow::Result<DayState> {
    let started = tokio::time::Instant::now();
    loop {
        let state = store.day(day)?;
        let why = state.note.as_ref().map_or_else(|| "it is in line".into(), Note::to_string);
        match (&state.hold, state.status()) {
            (_, Status::Sealed | Status::Final) => return Ok(state),
            (Some(hold), _) => bail!("{day} is held: {}", hold.reason),
            (_, Status::Empty) => bail!("{day} cannot be sealed: {why}"),
            _ if started.elapsed() >= patience => {
                bail!(NotYet(format!(
                    "{day} is released and not sealed yet: {why}. `fairplay run` goes on with it"
                )))
            }
            _ => tokio::time::sleep(Duration::from_millis(200)).await,
        }
    }
}
