//! `fairplay audit`.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use fairplay_chain_clients::stacks::{self, ContractId};
use fairplay_protocol::{Day, Fingerprint, Network, PublicKey};
use serde::Serialize;

use super::Context;
use crate::audit::{Auditor, CommitmentQuery, Origin, Server, Unreadable, Verdict};
use crate::exit::{Exit, Usage};
use crate::intake::engine::Engine;
use crate::settings::{Command, Endpoint, Settings, Source, SourceKind};

/// Ten years, which take over an hour at Hiro's pace. More is a slip of the keyboard.
const LONGEST_RANGE: i32 = 3660;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    subject: Subject,
    #[command(flatten)]
    trust: Trust,
    /// The operator's daemon or a static mirror, to fetch bundles, proofs and commitments from
    #[arg(long, global = true, value_name = "URL", value_parser = endpoint)]
    server: Option<Endpoint>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What you trust (these override the settings)")]
struct Trust {
    /// The game's contract, as ADDRESS.name
    #[arg(long, global = true, value_name = "ID")]
    contract: Option<String>,
    /// mainnet or testnet [default: the one that the contract's address is on]
    #[arg(long, global = true, value_name = "NETWORK")]
    stacks_network: Option<stacks::Network>,
    /// A Stacks node; repeat it to compare several [default: Hiro's]
    #[arg(long, global = true, value_name = "URL", value_parser = endpoint)]
    stacks_node: Vec<Endpoint>,
    /// An Esplora server; may be repeated [default: mempool.space and blockstream.info]
    #[arg(long, global = true, value_name = "URL", value_parser = endpoint)]
    esplora: Vec<Endpoint>,
    /// A Bitcoin Core node, as http://USER:PASSWORD@HOST:PORT; may be repeated
    #[arg(long, global = true, value_name = "URL", value_parser = endpoint)]
    core: Vec<Endpoint>,
    /// mainnet or regtest [default: mainnet]
    #[arg(long, global = true, value_name = "NETWORK", value_parser = bitcoin_network)]
    bitcoin_network: Option<Network>,
    /// The game's public receipt key, for a four-function board; may be repeated
    #[arg(long, global = true, value_name = "HEX")]
    receipt_key: Vec<PublicKey>,
}

#[derive(clap::Subcommand)]
enum Subject {
    /// Check a day's block, seed, runs and seal
    Day {
        day: Day,
        /// The day's bundle. Without one, only what the chains show is checked
        #[arg(long, value_name = "FILE_OR_URL")]
        bundle: Option<Origin>,
        /// Replay every run with this command, which must be one that you trust
        #[arg(long, value_name = "COMMAND")]
        engine: Option<String>,
        /// The file whose hash the manifest names [default: the last file that COMMAND names]
        #[arg(long, value_name = "FILE", requires = "engine")]
        engine_file: Option<PathBuf>,
    },
    /// Check that a fingerprint is under its day's sealed root
    Run {
        fingerprint: Fingerprint,
        /// The run's day, if no proof names it
        #[arg(long)]
        day: Option<Day>,
        #[command(flatten)]
        witness: Witness,
    },
    /// Check that a receipt is the operator's and was honoured, or check the evidence that it was not
    Receipt {
        #[arg(value_name = "FILE_OR_URL")]
        receipt: Origin,
        #[command(flatten)]
        witness: Witness,
        /// Where to write the evidence of a dropped run [default: dropped-DAY-FINGERPRINT.json]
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
        /// Its record or receipt, or with --server its digest
        #[arg(value_name = "FILE_OR_URL_OR_DIGEST")]
        commitment: String,
        /// The day of a digest, which a mirror needs
        #[arg(long)]
        day: Option<Day>,
    },
}

#[derive(clap::Args)]
struct Witness {
    /// The run's proof
    #[arg(long, value_name = "FILE_OR_URL", conflicts_with = "bundle")]
    proof: Option<Origin>,
    /// The day's bundle, which can also show that the run is missing
    #[arg(long, value_name = "FILE_OR_URL")]
    bundle: Option<Origin>,
}

pub async fn run(
    Args { subject, mut trust, server }: Args,
    context: &Context,
) -> anyhow::Result<Exit> {
    let receipt_keys = std::mem::take(&mut trust.receipt_key);
    let auditor =
        Auditor::new(trust.applied_to(context.settings()?)?, server.map(Server), receipt_keys)?;
    let report = match subject {
        Subject::Day { day, bundle, engine, engine_file } => {
            let timeout = auditor.settings.game.engine_timeout;
            let prepare = |line| {
                Engine::new(&Command::Line(line), engine_file.as_deref(), Path::new("."), timeout)
            };
            auditor.day(day, bundle, engine.map(prepare).transpose()?.as_ref()).await?
        }
        Subject::Run { fingerprint, day, witness } => {
            auditor.run(fingerprint, day, witness.proof, witness.bundle).await?
        }
        Subject::Receipt { receipt, witness, evidence } => {
            let claim = receipt.json("a receipt").await.map_err(Unreadable::fatal)?;
            auditor.receipt(claim, witness.proof, witness.bundle, evidence).await?
        }
        Subject::Commitment { commitment, day } => {
            let query = match commitment.parse() {
                Ok(digest) => CommitmentQuery::Digest(digest, day),
                Err(_) => CommitmentQuery::Held(commitment.parse().map_err(Usage)?),
            };
            auditor.commitment(query).await?
        }
        Subject::Range { first, last } => {
            let today = context.clock.now().day();
            let last = last.unwrap_or(today.previous());
            if !(first..first.offset(LONGEST_RANGE)).contains(&last) {
                return Err(Usage(format!(
                    "{first} to {last} is not a range of 1 to {LONGEST_RANGE} days"
                ))
                .into());
            }
            let range = auditor.range(first, last, today).await;
            return conclude(range.verdict(), &range, context);
        }
    };
    conclude(report.verdict(), &report, context)
}

fn conclude<T: Serialize + Display>(
    verdict: Verdict,
    findings: &T,
    context: &Context,
) -> anyhow::Result<Exit> {
    #[derive(Serialize)]
    struct Conclusion<'a, T> {
        verdict: Verdict,
        #[serde(flatten)]
        findings: &'a T,
    }
    context.report(
        &Conclusion { verdict, findings },
        format_args!("{findings}\n\nResult: {verdict}"),
    )?;
    Ok(verdict.exit())
}

impl Trust {
    fn applied_to(self, mut settings: Settings) -> Result<Settings, Usage> {
        let Settings { stacks, bitcoin, .. } = &mut settings;
        let name = if self.contract.is_some() { "--contract" } else { "stacks.contract" };
        stacks.contract = self.contract.or(stacks.contract.take());
        let missing = || Usage("give --contract, with the id that the game has published".into());
        let contract: ContractId = stacks
            .contract
            .as_deref()
            .ok_or_else(missing)?
            .trim()
            .parse()
            .map_err(|why| Usage(format!("{name}: {why}")))?;
        let on_mainnet = contract.address().is_on(stacks::Network::Mainnet);
        stacks.network = self.stacks_network.unwrap_or(if on_mainnet {
            stacks::Network::Mainnet
        } else {
            stacks::Network::Testnet
        });
        if !self.stacks_node.is_empty() {
            // The key is for the node in the settings, and no other.
            (stacks.nodes, stacks.api_key_file) = (Some(self.stacks_node), None);
        }

        bitcoin.network = self.bitcoin_network.unwrap_or(bitcoin.network);
        let esplora = self.esplora.into_iter().map(|url| Source::new(SourceKind::Esplora, url));
        let sources: Vec<_> = esplora
            .chain(self.core.into_iter().map(|url| Source::new(SourceKind::Core, url)))
            .collect();
        if !sources.is_empty() {
            (bitcoin.min_sources, bitcoin.sources) =
                (bitcoin.min_sources.min(sources.len()), sources);
        }
        Ok(settings)
    }
}

fn endpoint(text: &str) -> Result<Endpoint, String> {
    text.to_owned().try_into()
}

fn bitcoin_network(text: &str) -> Result<Network, &'static str> {
    [Network::Mainnet, Network::Regtest]
        .into_iter()
        .find(|network| network.to_string() == text)
        .ok_or("expected mainnet or regtest")
}
