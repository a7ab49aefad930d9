//! Each Bitcoin source, and our clock against the chain's.

use std::time::Duration;

use fairplay_chain_clients::bitcoin::Block;
use fairplay_protocol::{Network, Timestamp};
use futures_util::future::try_join_all;

use super::{Check, Finding, Verdict};
use crate::bitcoin::Finder;
use crate::settings::{Bitcoin, Source};

const SOURCE: Check = Check("bitcoin");
const CLOCK: Check = Check("clock");

/// Honest sources differ by a block or so.
const LAG: u32 = 3;
/// No node accepts a block that is stamped further ahead than this.
const MOST_AHEAD: Duration = Duration::from_secs(2 * 3600);
/// Gaps between blocks that are rare, and that do not happen.
const LONG_GAP: Duration = Duration::from_secs(2 * 3600);
const ABSURD_GAP: Duration = Duration::from_secs(6 * 3600);

pub async fn check(settings: &Bitcoin, now: Timestamp) -> anyhow::Result<Vec<Finding>> {
    let tips = try_join_all(settings.sources.iter().map(|source| tip(settings, source))).await?;
    let working = || tips.iter().flatten().map(|(_, tip)| *tip);
    let newest = working().max_by_key(|tip| tip.height);
    let down = if working().count() < settings.min_sources { Verdict::Fail } else { Verdict::Warn };

    let judge = |answer: &Result<(String, Block), String>| match answer {
        Ok((name, tip)) => {
            match newest.map_or(0, |newest| newest.height.get() - tip.height.get()) {
                ..=LAG => SOURCE.ok(format_args!("{name} is at block {}", tip.height)),
                lag => SOURCE.warn(
                    format_args!("{name} is {lag} blocks behind"),
                    "let it catch up, or replace it in bitcoin.sources",
                ),
            }
        }
        Err(why) => {
            SOURCE.flag(down, why, "check its entry in bitcoin.sources, and bitcoin.network")
        }
    };
    let mut findings: Vec<_> = tips.iter().map(judge).collect();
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

/// Asks one source by itself, so that it gets its full time and its own verdict.
async fn tip(
    settings: &Bitcoin,
    source: &Source,
) -> anyhow::Result<Result<(String, Block), String>> {
    let finder = Finder::connect(&Bitcoin { sources: vec![source.clone()], ..settings.clone() })?;
    let (tip, health) = (finder.tip(Duration::ZERO).await, finder.health().remove(0));
    Ok(tip.map(|tip| (health.name, tip)).map_err(|note| health.failure.unwrap_or(note.to_string())))
}

fn clock(now: Timestamp, block: Timestamp, network: Network) -> Finding {
    let detail = format!("it is {now} here, and the newest block is stamped {block}");
    let (ahead, behind) = (now.since(block), block.since(now));
    let verdict = match network {
        _ if ahead <= LONG_GAP && behind <= MOST_AHEAD => return CLOCK.ok(detail),
        // Its blocks are mined at will.
        Network::Regtest => Verdict::Warn,
        _ if ahead > ABSURD_GAP || behind > MOST_AHEAD => Verdict::Fail,
        _ => Verdict::Warn,
    };
    CLOCK.flag(verdict, detail, "set the clock by NTP; if it is right, the sources are out of date")
}

#[cfg(test)]
#[test]
fn the_clock_may_differ_from_the_chain_only_as_blocks_do() {
    let at = |minutes: u64| Timestamp::new(60 * minutes);
    let verdicts =
        [879, 880, 1120, 1121, 1361].map(|now| clock(at(now), at(1000), Network::Mainnet).verdict);
    assert!(verdicts == [Verdict::Fail, Verdict::Ok, Verdict::Ok, Verdict::Warn, Verdict::Fail]);
}
