//! `fairplay keys`.

use fairplay_chain_clients::stacks::Address;
use fairplay_protocol::PublicKey;
use serde::Serialize;

use super::output::table;
use super::{Context, deploy};
use crate::board::{self, Nodes, Reader, Roles, Unknown};
use crate::exit::Exit;
use crate::owner::{Options, Owner, next_sealer_file};
use crate::secrets::{self, ReceiptKeys, Validity};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    rotation: Option<Rotation>,
}

#[derive(clap::Subcommand)]
enum Rotation {
    /// Make a new sealer key and name it on the contract, or finish doing so
    RotateSealer(Options),
    /// Make a new receipt key and register it, or finish doing so
    RotateReceipt(Options),
}

#[derive(Serialize)]
struct Keys {
    sealer: Address,
    receipt_key: PublicKey,
    /// The commands that would finish a rotation.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unfinished: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    on_chain: Option<Roles>,
    /// Why there is no `on_chain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let settings = context.settings()?;
    let outcome = match args.rotation {
        Some(Rotation::RotateSealer(options)) => {
            Owner::new(&settings, options)?.rotate_sealer().await?
        }
        Some(Rotation::RotateReceipt(options)) => {
            Owner::new(&settings, options)?.rotate_receipt().await?
        }
        None => {
            let keys = Keys::read(&settings).await?;
            return context.report(&keys, keys.text()).map(|()| Exit::Done);
        }
    };
    deploy::report(outcome, &settings, context)
}

impl Keys {
    async fn read(settings: &Settings) -> anyhow::Result<Self> {
        let (sealer_file, receipt_file) = (&settings.stacks.key_file, &settings.receipts.key_file);
        let sealer =
            secrets::stacks_key("stacks.key_file", sealer_file)?.address(settings.stacks.network);
        let receipt_key = ReceiptKeys::load(receipt_file)?.newest().key.public();
        let pending = ReceiptKeys::read_lines(receipt_file)?
            .iter()
            .any(|line| line.validity == Validity::Pending);
        let unfinished = [
            next_sealer_file(sealer_file).exists().then_some("rotate-sealer"),
            pending.then_some("rotate-receipt"),
        ];
        // The address is needed before there is a contract: to fund it, or to name the contract.
        let (on_chain, problem) = match roles(settings).await {
            Ok(roles) => (Some(roles), None),
            Err(error) => (None, Some(format!("{error:#}"))),
        };
        Ok(Self {
            sealer,
            receipt_key,
            unfinished: unfinished.into_iter().flatten().collect(),
            on_chain,
            problem,
        })
    }

    fn text(&self) -> String {
        let mut rows = vec![
            ("sealer", self.sealer.to_string()),
            ("receipt key", self.receipt_key.to_string()),
        ];
        rows.extend(
            self.unfinished
                .iter()
                .map(|command| ("unfinished", format!("run `fairplay keys {command}` again"))),
        );
        rows.extend(self.problem.clone().map(|why| ("on chain", why)));
        if let Some(Roles { owner, sealer, receipt_keys }) = &self.on_chain {
            let whose = |ours| if ours { "ours" } else { "not the one above" };
            rows.push(("on chain", format!("owner {owner}")));
            rows.push(("", format!("sealer {sealer} ({})", whose(sealer.is(self.sealer)))));
            for (count, registered) in (1..).zip(receipt_keys) {
                let standing = if count < receipt_keys.len() {
                    "retired"
                } else {
                    whose(registered.key == self.receipt_key)
                };
                rows.push((
                    "",
                    format!(
                        "receipt key {}, added {} ({standing})",
                        registered.key,
                        registered.added_at.day()
                    ),
                ));
            }
            rows.extend(
                receipt_keys
                    .is_empty()
                    .then(|| ("", "no receipt key; run `fairplay deploy`".into())),
            );
        }
        table(rows.into_iter().map(|(name, value)| [name.into(), value]))
    }
}

async fn roles(settings: &Settings) -> anyhow::Result<Roles> {
    let read = async |reader: &Reader| -> Result<_, Unknown> {
        Ok(match reader.source().await? {
            Some(source) if board::is_ours(&source) => Ok(reader.roles().await?),
            Some(_) => Err("is another kind of board, whose keys cannot be read"),
            None => Err("is not deployed"),
        })
    };
    let nodes = Nodes::connect(&settings.stacks)?;
    nodes.ask_furthest(read).await?.map_err(|why| anyhow::anyhow!("{} {why}", nodes.contract))
}
