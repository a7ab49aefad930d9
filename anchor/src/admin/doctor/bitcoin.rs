//! Each Bitcoin source, and our clock against the chain's.

use std::time::Duration;

use fairplay_chain_clients::bitcoin::Block;
use fairplay_io::bitcoin::{self, Finder, Health, Settings, SourceError, SourceSettings};
use fairplay_protocol::{Network, Timestamp};
use futures_util::future::try_join_all;

use super::{Check, Finding, Severity};
use crate::config;

const SOURCE: Check = Check("bitcoin");
const CLOCK: Check = Check("clock");

/// Honest sources differ by a block or so.
const LAG: u32 = 3;
/// No node accepts a block that is stamped further ahead than this.
const MOST_AHEAD: Duration = Duration::from_secs(2 * 3600);
/// A longer gap between two blocks is rare.
const LONG_GAP: Duration = Duration::from_secs(2 * 3600);
/// A longer one does not happen.
const ABSURD_GAP: Duration = Duration::from_secs(6 * 3600);

pub async fn check(settings: &Settings, now: Timestamp) -> Result<Vec<Finding>, config::Error> {
    let probes =
        try_join_all(settings.sources.iter().map(|source| probe(settings, source))).await?;
    let working = || probes.iter().filter_map(|probe| probe.tip.as_ref().ok());
    let newest = working().max_by_key(|tip| tip.height);
    let down =
        if working().count() < settings.min_sources { Severity::Fail } else { Severity::Warn };

    let judge = |Probe { tip, health: Health { name, failure, .. } }: &Probe| match tip {
        Ok(tip) => match newest.map_or(0, |newest| newest.height.get() - tip.height.get()) {
            ..=LAG => SOURCE.ok(format_args!("{name} is at block {}", tip.height)),
            lag => SOURCE.warn(
                format_args!("{name} is {lag} blocks behind"),
                "let it catch up, or replace it in bitcoin.sources",
            ),
        },
        Err(error) => {
            let why = failure.as_ref().map_or_else(|| error.to_string(), ToString::to_string);
            let fix =
                if let Some(SourceError::Request(error)) = failure { error.fix() } else { None };
            SOURCE.flag(
                down,
                why,
                fix.unwrap_or("check its entry in bitcoin.sources, and bitcoin.network"),
            )
        }
    };
    let mut findings: Vec<_> = probes.iter().map(judge).collect();
    if settings.sources.len() == settings.min_sources {
        let detail = "no source is spare, so one outage delays the seed";
        findings.push(SOURCE.warn(detail, "add one to bitcoin.sources"));
    }
    findings.push(match newest {
        Some(tip) => clock(now, tip.header.time(), settings.network),
        None => CLOCK.warn("there is no block to compare it with", "make a Bitcoin source work"),
    });
    Ok(findings)
}

struct Probe {
    tip: Result<Block, bitcoin::Error>,
    health: Health,
}

/// Asks one source by itself, so that it gets its full time and its own finding.
async fn probe(settings: &Settings, source: &SourceSettings) -> Result<Probe, config::Error> {
    let alone = Settings { sources: vec![source.clone()], ..settings.clone() };
    let finder = Finder::connect(&alone).map_err(config::Error::HttpClient)?;
    let tip = finder.tip(Duration::ZERO).await;
    Ok(Probe { tip, health: finder.health().remove(0) })
}

fn clock(now: Timestamp, block: Timestamp, network: Network) -> Finding {
    let detail = format!("it is {now} here, and the newest block is stamped {block}");
    let ahead = now.since(block);
    let behind = block.since(now);
    let severity = match network {
        _ if ahead <= LONG_GAP && behind <= MOST_AHEAD => return CLOCK.ok(detail),
        // Its blocks are mined at will.
        Network::Regtest => Severity::Warn,
        _ if ahead > ABSURD_GAP || behind > MOST_AHEAD => Severity::Fail,
        _ => Severity::Warn,
    };
    CLOCK.flag(
        severity,
        detail,
        "set the clock by NTP; if it is right, the sources are out of date",
    )
}

#[cfg(test)]
#[test]
fn the_clock_may_differ_from_the_chain_only_as_blocks_do() {
    let at = |minutes: u64| Timestamp::new(60 * minutes);
    let severities =
        [879, 880, 1120, 1121, 1361].map(|now| clock(at(now), at(1000), Network::Mainnet).severity);
    assert!(
        severities == [Severity::Fail, Severity::Ok, Severity::Ok, Severity::Warn, Severity::Fail]
    );
}
