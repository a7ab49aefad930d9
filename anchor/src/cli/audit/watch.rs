//! `fairplay audit watch`.

use std::path::PathBuf;
use std::time::Duration;

use fairplay_audit::{Auditor, Verdict};
use fairplay_io::Endpoint;
use fairplay_protocol::{Board, Day, Digest};
use humantime::parse_duration;
use indicatif::HumanCount;
use serde::Serialize;

use super::print;
use crate::admin::watch::{self, Finding, Options, Watcher};
use crate::cli::{Context, Result, output};
use crate::config::Settings;
use crate::daemon::Receiver;
use crate::publish::Archive;
use crate::publish::page::Site;

/// A backlog or a slow site must not keep a running watcher from new days and announcements.
const LONGEST_ROUND: Duration = Duration::from_secs(3600);

#[derive(clap::Args)]
pub struct Args {
    /// Audit the days that are over, list them, and exit with the worst verdict
    #[arg(long)]
    once: bool,
    /// Keep each day's files in this folder, which is then a mirror
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// The first day to audit [default: the first that has terms]
    #[arg(long, value_name = "DAY")]
    from: Option<Day>,
    /// Where to remember how far it has come [default: DIR/watch.json, or else watch-CONTRACT.json]
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Where to post alerts, in the form that webhook.format names [default: webhook.url]
    #[arg(long, value_name = "URL")]
    webhook: Option<Endpoint>,
    /// The pause between rounds
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = span, conflicts_with = "once")]
    interval: Duration,
    /// Give up on a file that is larger than this, without gzip
    #[arg(long, value_name = "MIB", default_value_t = 2048, value_parser = clap::value_parser!(u32).range(1..))]
    max_file_mib: u32,
    /// Save no further file once the folder would hold more than this
    #[arg(long, value_name = "MIB", default_value_t = 102_400, requires = "save")]
    max_save_mib: u32,
    /// Give up on a file that takes longer than this to download and check
    #[arg(long, value_name = "TIME", default_value = "30m", value_parser = span)]
    max_file_time: Duration,
}

#[derive(Serialize)]
struct Summary<'a> {
    contract: String,
    /// Why the round stopped early.
    #[serde(skip_serializing_if = "Option::is_none")]
    stopped: Option<String>,
    days: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    day: Day,
    #[serde(flatten)]
    finding: &'a Finding,
}

/// `standards` has the flags of the audit that could change a verdict.
pub async fn run(
    args: Args,
    auditor: Auditor,
    standards: String,
    mut settings: Settings,
    context: &Context,
) -> Result {
    let (board, clock) = (auditor.board(), settings.clock()?);
    settings.webhook.url = args.webhook.or(settings.webhook.url.take());
    let beside_files = args.save.as_ref().map(|folder| folder.join("watch.json"));
    let room = u64::from(args.max_save_mib) << 20;
    let site = site(&settings, board.clone(), clock.now().day());
    let options = Options {
        state: args
            .state
            .or(beside_files)
            .unwrap_or_else(|| format!("watch-{}.json", board.contract).into()),
        standards: Digest::of(
            format!("{standards} {}", args.save.as_ref().map_or(0, |_| room)).as_bytes(),
        ),
        from: args.from,
        archive: args
            .save
            .map(|folder| Archive::open(folder, site, room))
            .transpose()
            .map_err(watch::Error::from)?,
        receiver: Receiver::new(&settings.webhook)?,
    };
    let auditor = auditor.with_file_limits(u64::from(args.max_file_mib) << 20, args.max_file_time);
    let mut watcher = Watcher::new(auditor, clock, options)?;
    loop {
        let stopped = watcher
            .round(if args.once { Duration::MAX } else { LONGEST_ROUND })
            .await?
            .map(|why| why.to_string());
        if args.once {
            let days = watcher.findings().map(|(day, finding)| Row { day, finding }).collect();
            return conclude(
                &Summary { contract: board.contract.to_string(), stopped, days },
                context,
            );
        }
        if let Some(why) = stopped {
            tracing::warn!("Stacks cannot be read, and will be asked again: {why}");
        }
        tokio::time::sleep(args.interval).await;
    }
}

/// The watcher's own nodes may be private, so the page suggests the public one. Her settings may
/// be those of another game, so its name and links are left out.
fn site(settings: &Settings, board: Board, today: Day) -> Site {
    let site = Site::of(settings, board, settings.bitcoin.network, today);
    Site { replay_url: None, title: None, home_url: None, ..site }
}

fn conclude(summary: &Summary, context: &Context) -> Result {
    let findings = || summary.days.iter().map(|row| row.finding);
    // Days on which nothing was owed show nothing, so by themselves they do not pass.
    let worst = findings().map(|it| it.verdict).max().filter(|worst| *worst >= Verdict::Pass);
    let unread = summary.stopped.as_ref().map(|_| Verdict::CannotTell);
    let verdict = worst.max(unread).unwrap_or(Verdict::CannotTell);

    let titles = ["day", "verdict", "winner", "score", ""].map(String::from);
    let mut text = vec![match summary.days.is_empty() {
        true => "No day has been audited yet.".into(),
        false => output::table([titles].into_iter().chain(summary.days.iter().map(day_row))),
    }];
    let spans = summary.days.chunk_by(|one, next| one.finding.terms == next.finding.terms);
    text.extend(spans.filter_map(|days| {
        let terms = days[0].finding.terms.as_ref()?.lines().skip(1).collect::<Vec<_>>().join(" ");
        Some(format!("Terms from {}: {}", days[0].day, terms.escape_debug()))
    }));
    text.extend(
        summary
            .stopped
            .as_ref()
            .map(|why| format!("Stacks could not be read: {}", why.escape_debug())),
    );
    print::conclude(
        verdict,
        findings().filter_map(|it| it.blames).max(),
        summary,
        text.join("\n\n"),
        context,
    )
}

fn day_row(Row { day, finding }: &Row) -> [String; 5] {
    let Finding { verdict, blames, reason, caveats, winner, .. } = finding;
    let caveats = (!caveats.is_empty()).then(|| format!("caveats: {}", caveats.join(", ")));
    [
        day.to_string(),
        print::verdict_cell(*verdict, *blames),
        winner.as_ref().map_or("-".into(), print::player_cell),
        winner.as_ref().map_or("-".into(), |it| HumanCount(it.result.score.get()).to_string()),
        reason.clone().or(caveats).unwrap_or_default(),
    ]
}

fn span(text: &str) -> std::result::Result<Duration, String> {
    let span = parse_duration(text).map_err(|why| why.to_string())?;
    let is_sane = !span.is_zero() && span <= Duration::from_secs(30 * 24 * 3600);
    is_sane.then_some(span).ok_or_else(|| "expected more than nothing, and at most 30 days".into())
}
