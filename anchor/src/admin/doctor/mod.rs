//! Finds what would stop the daemon before it does. It sends no transaction and moves no day on.

mod bitcoin;
mod data;
mod engines;
mod machine;
mod stacks;
mod terms;
mod webhook;

use std::fmt::Display;
use std::path::Path;

use fairplay_protocol::Timestamp;
use serde::Serialize;

use crate::config::secrets::ReceiptKeys;
use crate::config::{self, Settings};
use crate::store::Store;
pub use webhook::send_test_alert;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Ok,
    /// The daemon can work, or it cannot be known.
    Warn,
    /// The daemon cannot do its job, or a secret is exposed.
    Fail,
}

#[derive(Serialize)]
pub struct Finding {
    pub check: &'static str,
    #[serde(rename = "verdict")]
    pub severity: Severity,
    pub detail: String,
    /// Everything but an `Ok` has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

/// The name that findings go under.
#[derive(Clone, Copy)]
struct Check(&'static str);

impl Check {
    fn ok(self, detail: impl Display) -> Finding {
        Finding { check: self.0, severity: Severity::Ok, detail: detail.to_string(), fix: None }
    }

    fn warn(self, detail: impl Display, fix: impl Display) -> Finding {
        self.flag(Severity::Warn, detail, fix)
    }

    fn fail(self, detail: impl Display, fix: impl Display) -> Finding {
        self.flag(Severity::Fail, detail, fix)
    }

    fn flag(self, severity: Severity, detail: impl Display, fix: impl Display) -> Finding {
        Finding { severity, fix: Some(fix.to_string()), ..self.ok(detail) }
    }
}

/// `file` is where `settings` came from. An error means that too much is missing to check anything.
pub async fn examine(
    settings: &Settings,
    file: &Path,
    now: Timestamp,
) -> Result<Vec<Finding>, config::Error> {
    let board = settings.stacks.board()?;
    let sealer = settings.stacks.sealer_key().map(|key| key.address(settings.stacks.network));
    let receipt_keys = ReceiptKeys::load(&settings.receipts.key_file);

    let mut findings = vec![Check("settings").ok(format_args!(
        "{} on Stacks {}, with seeds from Bitcoin {}",
        settings.game.id, settings.stacks.network, settings.bitcoin.network
    ))];
    findings.extend(game_id(settings));
    findings.extend(machine::secrets(settings, sealer.as_ref(), receipt_keys.as_ref()));
    findings.extend(machine::file_modes(settings, file));
    findings.extend(machine::disk(&settings.data_dir));
    findings.push(machine::open_files(settings));
    findings.extend(data::check(settings, &board, receipt_keys.as_ref().ok()));
    findings.extend(engines::check(settings, now).await);
    // A database that cannot be read has a finding of its own.
    let report = Store::open(settings).and_then(|store| store.sealer_report());
    let deployed_at = report.ok().and_then(|report| report.publish_height);
    let keys = receipt_keys.as_ref().ok();
    let (bitcoin, stacks) = tokio::join!(
        bitcoin::check(&settings.bitcoin, now),
        stacks::check(settings, sealer.ok(), keys, deployed_at, now.day()),
    );
    findings.extend(bitcoin?.into_iter().chain(stacks).chain(schedule(settings, now)));
    Ok(findings)
}

fn game_id(settings: &Settings) -> Option<Finding> {
    settings.game.has_default_id().then(|| {
        Check("game").warn(
            format_args!(
                "game.id is the default, {}, so fingerprints and terms do not name your game",
                settings.game.id
            ),
            "set game.id, such as \"sudoku/v1\", in the game too. After `fairplay deploy`, also run \
             `fairplay announce`",
        )
    })
}

fn schedule(settings: &Settings, now: Timestamp) -> [Finding; 2] {
    let today = now.day();
    let terms = settings.terms(None);
    let due = |day| settings.seal.due(day, terms.closes_at(day), None);
    let day = if due(today.previous()) >= now { today.previous() } else { today };
    [
        Check("next seed").ok(format_args!(
            "from the first block after {}, at confirmation {}",
            today.end(),
            settings.bitcoin.confirmations
        )),
        Check("next seal")
            .ok(format_args!("{day}, from {}, once the next day has its seed", due(day))),
    ]
}
