//! Audits a day from its saved bundle. The game's server is not needed.

use std::process::ExitCode;

use fairplay_audit::protocol::Network;
use fairplay_audit::{Auditor, Documents, Origin, Trust, Verdict};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [contract, day, bundle, stacks_node, esplora, flags @ ..] = &args[..] else {
        eprintln!("usage: saved_day CONTRACT DAY BUNDLE STACKS_NODE ESPLORA [--regtest]");
        return Ok(ExitCode::from(2));
    };

    // Only these two servers are believed. The bundle may come from anyone.
    let trust = Trust::new(contract.parse()?)
        .stacks_node(stacks_node.parse()?)
        .esplora(esplora.parse()?)
        .bitcoin_network(if flags == ["--regtest"] { Network::Regtest } else { Network::Mainnet });
    let documents = Documents::bundle(Origin::file(bundle));
    let report = Auditor::new(trust)?.day(day.parse()?, &documents).await?;

    for check in report.checks() {
        println!("{:<12} {:<16} {}", check.verdict, check.name, check.reason);
    }
    println!("\nResult: {}", report.verdict());
    Ok(if report.verdict() == Verdict::Pass { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
