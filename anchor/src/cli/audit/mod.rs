//! `fairplay audit`.

mod engine;
mod print;
mod trust;
mod watch;

use std::path::PathBuf;

use fairplay_audit::{Documents, Origin, Progress};
use fairplay_io::Endpoint;
use fairplay_protocol::{Day, Fingerprint};
use parking_lot::Mutex;

use super::{Context, Exit, Result, output};
use engine::EngineArgs;
use trust::Trust;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    subject: Option<Subject>,
    #[command(flatten)]
    trust: Trust,
    /// The operator's daemon or a static mirror, to fetch documents from [default: the site that the board names]
    #[arg(long, global = true, value_name = "URL")]
    server: Option<Endpoint>,
}

#[derive(clap::Subcommand)]
enum Subject {
    /// Audit every day in full as it is sealed, name its winner, keep its files and raise alerts
    Watch {
        #[command(flatten)]
        args: watch::Args,
        #[command(flatten)]
        engine: EngineArgs,
    },
    /// Check a day's terms, block, seed, runs, results, duels and seal, and name its top ten players
    Day {
        day: Day,
        /// The day's bundle. Without one or a server, only what the chains show is checked
        #[arg(long, value_name = "FILE_OR_URL")]
        bundle: Option<Origin>,
        /// The day's results, which say who played and in which place
        #[arg(long, value_name = "FILE_OR_URL")]
        results: Option<Origin>,
        /// The day's commitments, which are its duels
        #[arg(long, value_name = "FILE_OR_URL")]
        commitments: Option<Origin>,
        #[command(flatten)]
        engine: EngineArgs,
        /// Save the day's engine file here, if it has the sealed or announced hash. It is not run
        #[arg(long, value_name = "FILE")]
        save_engine: Option<PathBuf>,
    },
    /// Check that a fingerprint is under its day's sealed root
    Run {
        fingerprint: Fingerprint,
        /// The run's day, if no proof names it
        #[arg(long)]
        day: Option<Day>,
        #[command(flatten)]
        documents: DocumentArgs,
    },
    /// Check that a receipt is the operator's and show its place, or check the evidence that it has none
    Receipt {
        #[arg(value_name = "FILE_OR_URL")]
        receipt: Origin,
        #[command(flatten)]
        documents: DocumentArgs,
        /// The day's results, which show the receipt's place or that it has none
        #[arg(long, value_name = "FILE_OR_URL")]
        results: Option<Origin>,
        /// Where to write the evidence of a broken promise [default: dropped-DAY-FINGERPRINT.json]
        #[arg(long, value_name = "FILE")]
        evidence: Option<PathBuf>,
    },
    /// List the seals of a range of days, with gaps and delays
    Range {
        first: Day,
        /// [default: yesterday]
        last: Option<Day>,
    },
    /// Rebuild a duel's dice, and check its commitment
    Commitment {
        /// Its record, its receipt or the evidence that it was dropped, or with a server its digest
        #[arg(value_name = "FILE_OR_URL_OR_DIGEST")]
        commitment: String,
        /// The day of a digest, which a mirror needs
        #[arg(long)]
        day: Option<Day>,
        /// The day's commitments, which can also show that it is missing
        #[arg(long, value_name = "FILE_OR_URL")]
        commitments: Option<Origin>,
        /// The day's bundle, whose manifest --commitments is held to
        #[arg(long, value_name = "FILE_OR_URL")]
        bundle: Option<Origin>,
        /// Where to write the evidence that it was dropped [default: dropped-DAY-DIGEST.json]
        #[arg(long, value_name = "FILE")]
        evidence: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
struct DocumentArgs {
    /// The run's proof
    #[arg(long, value_name = "FILE_OR_URL", conflicts_with = "bundle")]
    proof: Option<Origin>,
    /// The day's bundle, which can also show that the run is missing
    #[arg(long, value_name = "FILE_OR_URL")]
    bundle: Option<Origin>,
}

impl From<DocumentArgs> for Documents {
    fn from(args: DocumentArgs) -> Self {
        let mut documents = Self::default();
        documents.proof = args.proof;
        documents.bundle = args.bundle;
        documents
    }
}

pub async fn run(Args { subject, trust, server }: Args, context: &Context) -> Result {
    let mut settings = context.settings_for(trust.bitcoin_network)?;
    let clock = settings.clock()?;
    let mut standards = trust.standards();
    let bars = Mutex::new(output::progress_bars());
    let show = move |Progress { task, done, total, .. }| bars.lock()(task, done, total);
    let mut auditor = trust.auditor(&mut settings)?.with_progress(show);
    if let Some(url) = server {
        auditor = auditor.with_server(url);
    }
    let Some(subject) = subject else {
        return print::report(&auditor.game(clock.now().day()).await, context);
    };
    let report = match subject {
        Subject::Watch { args, engine } => {
            if let Some(engine) = engine.open(&settings).await? {
                standards += &engine.hash.to_string();
                auditor = auditor.with_engine(engine);
            }
            return watch::run(args, auditor, standards, settings, context).await;
        }
        Subject::Day { day, bundle, results, commitments, engine, save_engine } => {
            if let Some(engine) = engine.open(&settings).await? {
                auditor = auditor.with_engine(engine);
            }
            let mut documents = bundle.map(Documents::bundle).unwrap_or_default();
            (documents.results, documents.commitments) = (results, commitments);
            let mut report = auditor.day(day, &documents).await?;
            if let Some(path) = save_engine {
                engine::save(&auditor, &mut report, &path).await;
            }
            report
        }
        Subject::Run { fingerprint, day, documents } => {
            auditor.run(fingerprint, day, &documents.into()).await?
        }
        Subject::Receipt { receipt, documents, results, evidence } => {
            let held = receipt.read_receipt().await?;
            let is_evidence = held.is_evidence();
            let mut documents = Documents::from(documents);
            documents.results = results;
            let mut report = auditor.receipt(held, &documents).await?;
            if !is_evidence || evidence.is_some() {
                print::save_evidence(&mut report, evidence);
            }
            report
        }
        Subject::Commitment { commitment, day, commitments, bundle, evidence } => {
            let mut documents = bundle.map(Documents::bundle).unwrap_or_default();
            documents.commitments = commitments;
            let (mut report, is_evidence) = match commitment.parse() {
                Ok(digest) => (auditor.served_commitment(digest, day, &documents).await?, false),
                Err(_) => {
                    let origin: Origin =
                        commitment.parse().map_err(|why| Exit::Usage.because(why))?;
                    let held = origin.read_commitment().await?;
                    let is_evidence = held.absence.is_some();
                    (auditor.commitment(held, &documents).await?, is_evidence)
                }
            };
            if !is_evidence || evidence.is_some() {
                print::save_evidence(&mut report, evidence);
            }
            report
        }
        Subject::Range { first, last } => {
            let today = clock.now().day();
            let range = auditor.range(first, last.unwrap_or(today.previous()), today).await?;
            drop(auditor);
            return print::range(&range, context);
        }
    };
    // This clears the bar of a task that ended early.
    drop(auditor);
    print::report(&report, context)
}
