//! Each Stacks node, the contract, and whether our keys and funds can seal on it.

use fairplay_chain_clients::stacks::{Address, Network};
use fairplay_io::board::{ContractError, Nodes, Reader, Role, SealCall, Unknown, Unusable, fee};
use fairplay_protocol::board::{Details, Edition, Summary};
use fairplay_protocol::tree::Root;
use fairplay_protocol::{BlockHash, Day, Digest, Height};
use futures_util::future::join_all;

use super::{Check, Finding, Severity, terms};
use crate::config::secrets::ReceiptKeys;
use crate::config::{Settings, Stacks};
use crate::cycle::sealer::{FOREIGN_BOARD, is_foreign};
use crate::daemon::LOW_FUNDS_SEALS;

const NODE: Check = Check("stacks");
const CONTRACT: Check = Check("contract");
const SEALER: Check = Check("sealer");
const RECEIPTS: Check = Check("receipts");
const BALANCE: Check = Check("balance");

/// A few minutes of blocks.
const LAG: u64 = 100;

/// Whose code a board runs.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// This program's own, whose roles can be read.
    Ours(Edition),
    Other,
}

/// `deployed_at` is the height at which the daemon has seen the contract deployed, if it has.
pub async fn check(
    settings: &Settings,
    sealer: Option<Address>,
    keys: Option<&ReceiptKeys>,
    deployed_at: Option<u64>,
    today: Day,
) -> Vec<Finding> {
    let nodes = match settings.stacks.connect() {
        Ok(nodes) => nodes,
        Err(why) => return vec![NODE.fail(why, "put the file there, or remove that setting")],
    };
    let (mut findings, reader) = each_node(&nodes).await;
    let Some(reader) = reader else {
        let detail = "the contract, our keys on it and the balance cannot be checked";
        findings.push(CONTRACT.warn(detail, "make a Stacks node work"));
        return findings;
    };
    if let Some(behind) = reader.is_before(deployed_at, nodes.network())
        && reader.edition().await.is_ok_and(|edition| edition == Err(Unusable::NotDeployed))
    {
        // Its view of our keys and balance is just as old.
        let fix = "see in an explorer whether the contract is there. If it is, let the node \
                   catch up, or add another to stacks.nodes";
        findings.push(CONTRACT.fail(behind, fix));
        return findings;
    }
    let (finding, source) =
        contract(&reader).await.unwrap_or_else(|why| (unknown(CONTRACT, why), None));
    findings.push(finding);
    if let (Some(source), Some(sealer)) = (source, sealer) {
        let finding = may_seal(&reader, source, sealer, today).await;
        findings.push(finding.unwrap_or_else(|why| unknown(SEALER, why)));
    }
    if let (Some(Source::Ours(_)), Some(keys)) = (source, keys) {
        let finding = receipts(&reader, keys, today).await;
        findings.push(finding.unwrap_or_else(|why| unknown(RECEIPTS, why)));
    }
    if source == Some(Source::Ours(Edition::Second)) {
        let found = terms::check(&reader, settings, today).await;
        findings.extend(found.unwrap_or_else(|why| vec![unknown(terms::TERMS, why)]));
    }
    if let Some(sealer) = sealer {
        let finding = balance(&reader, &settings.stacks, sealer, today).await;
        findings.push(finding.unwrap_or_else(|why| unknown(BALANCE, why)));
    }
    findings
}

fn unknown(check: Check, why: Unknown) -> Finding {
    check.warn(format_args!("it could not be checked: {why}"), "try again, or with another node")
}

/// Also gives the node that is furthest along.
async fn each_node(nodes: &Nodes) -> (Vec<Finding>, Option<Reader>) {
    let readers = join_all((0..nodes.count()).map(|position| nodes.reader_at(position))).await;
    let highest = readers.iter().flatten().map(|reader| reader.info.tip_height).max();
    let judge = |reader: &Result<Reader, Unknown>| match reader {
        Ok(Reader { node, info, .. }) => {
            let name = node.name();
            let network = nodes.network();
            let height = info.tip_height;
            match highest.unwrap_or(height) - height {
                ..=LAG => NODE.ok(format_args!("{name} is on {network}, at block {height}")),
                lag => NODE.warn(
                    format_args!("{name} is {lag} blocks behind"),
                    "let it catch up, or replace it in stacks.nodes",
                ),
            }
        }
        Err(why) => {
            let severity = if highest.is_some() { Severity::Warn } else { Severity::Fail };
            let fix = if let Unknown::Request(error) = why { error.fix() } else { None };
            NODE.flag(
                severity,
                why,
                fix.unwrap_or("check its entry in stacks.nodes, and stacks.network"),
            )
        }
    };
    let findings = readers.iter().map(judge).collect();
    (findings, readers.into_iter().flatten().find(|reader| Some(reader.info.tip_height) == highest))
}

async fn contract(reader: &Reader) -> Result<(Finding, Option<Source>), Unknown> {
    let id = &reader.contract;
    Ok(match reader.edition().await? {
        Err(unusable) => {
            let fix = match unusable {
                Unusable::NotDeployed => "fund the sealer, then run `fairplay deploy`",
                Unusable::NotABoard => "set stacks.contract to a board, or to an unused name",
            };
            (CONTRACT.fail(format_args!("{id} {unusable}"), fix), None)
        }
        Ok(Edition::FourFunction) => {
            let detail = format!(
                "{id} is a four-function board: no terms, anchors, manifests or receipt keys"
            );
            (CONTRACT.ok(detail), Some(Source::Other))
        }
        Ok(edition) if reader.has_our_source().await? == Some(true) => {
            let limit = if edition.has_terms() { "" } else { ", in its first edition: no terms" };
            let detail = format!("{id} has fairplay-board's source{limit}");
            (CONTRACT.ok(detail), Some(Source::Ours(edition)))
        }
        Ok(_) => {
            let detail = format!("{id} has fairplay-board's functions, but other source");
            (
                CONTRACT.warn(detail, "read it, to be sure that no seal can be changed"),
                Some(Source::Other),
            )
        }
    })
}

async fn may_seal(
    reader: &Reader,
    source: Source,
    sealer: Address,
    today: Day,
) -> Result<Finding, Unknown> {
    if source != Source::Other {
        let named = reader.role(Role::Sealer).await?;
        return Ok(if named.is(sealer) {
            SEALER.ok("the contract names our key as its sealer")
        } else {
            SEALER.fail(
                format_args!("{sealer} may not seal: the contract's sealer is {named}"),
                "put that key in stacks.key_file, or name ours with \
                 `fairplay deploy --owner-key FILE`",
            )
        });
    }
    let call = SealCall::week(today.previous(), sample());
    Ok(match reader.dry_run(&call, &sealer).await? {
        Some(code @ ContractError::NOT_ALLOWED) => SEALER.fail(
            format_args!("{sealer} may not seal: a dry run gives (err {code})"),
            "put the key of the board's owner in stacks.key_file",
        ),
        _ => SEALER.warn(
            "this board's owner cannot be known, but a dry run did not refuse our key",
            "watch the first seal in `fairplay status`",
        ),
    })
}

async fn receipts(reader: &Reader, keys: &ReceiptKeys, today: Day) -> Result<Finding, Unknown> {
    let registered = reader.registered_keys().await?;
    let newest = keys.newest().key.public();
    let signer = keys.for_day(today).public();
    let replace = "put back the newest receipts.key_file, or run `fairplay keys rotate-receipt`";
    let ours: Vec<_> = keys.in_force().map(|line| line.key.public()).collect();
    Ok(match registered.iter().position(|registered| registered.key == newest) {
        None if is_foreign(&registered, &ours) => RECEIPTS.fail(
            format_args!("{} {FOREIGN_BOARD}", reader.contract),
            "decide which of those it is; until then nothing is sealed",
        ),
        None => RECEIPTS.fail(
            "our receipt key is not registered, so its receipts prove nothing yet",
            "run `fairplay deploy`, which registers it",
        ),
        Some(position) if position + 1 < registered.len() => {
            RECEIPTS.fail("our receipt key has been retired on the contract", replace)
        }
        _ if !reader.key_covers(signer, today).await? => {
            RECEIPTS.fail(format_args!("the key {signer} does not cover {today}"), replace)
        }
        _ => RECEIPTS.ok(format_args!("our receipt key is registered, and covers {today}")),
    })
}

async fn balance(
    reader: &Reader,
    settings: &Stacks,
    sealer: Address,
    today: Day,
) -> Result<Finding, Unknown> {
    let anchor_hash = BlockHash::from_bytes([1; 32]);
    let manifest = Digest::from_bytes([1; 32]);
    let details = Details { anchor_height: Height::new(1), anchor_hash, manifest };
    let call = match reader.edition().await? {
        Ok(Edition::FourFunction) => SealCall::week(today, sample()),
        _ => SealCall::day(today, sample(), details, None),
    };
    let payload = call.payload(&reader.contract);
    let cap = settings.max_fee;
    let floor = fee::floor(&payload);
    if floor > cap {
        let detail = format!("stacks.max_fee is {cap} µSTX, but a seal's size needs {floor}");
        return Ok(BALANCE.fail(detail, "raise stacks.max_fee"));
    }
    let fee = fee::estimate(&*reader.node, &payload).await.min(cap);
    let balance = reader.node.account(&sealer).await?.balance;
    let days = balance / u128::from(fee.get());
    let detail = format!("{balance} µSTX, which pays for {days} days at {fee} µSTX a seal");
    let fix = match settings.network {
        Network::Mainnet => format!("send STX to {sealer}"),
        Network::Testnet => format!("send testnet STX to {sealer}"),
    };
    Ok(match days {
        0 => BALANCE.fail(detail, fix),
        _ if days < LOW_FUNDS_SEALS.into() => BALANCE.warn(detail, fix),
        _ => BALANCE.ok(detail),
    })
}

/// Stands in for a day, in calls that are never sent.
fn sample() -> Summary {
    Summary { root: Root::from_bytes([1; 32]), entries: 1, top_score: 1 }
}
