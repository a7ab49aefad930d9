//! `make dev`: a daemon on today's date, with both chains moving, until it is interrupted.

use std::net::TcpListener;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use fairplay_protocol::Day;
use fairplay_tests::{Daemon, Localnet, World, now};
use serde_json::json;
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};

/// The daemon's default, which the examples use.
const ADDRESS: &str = "127.0.0.1:8124";

/// The variables that reach the daemon. Others could point it at real chains or real data.
const SECTIONS: [&str; 6] = [
    "FAIRPLAY_GAME__",
    "FAIRPLAY_RULES__",
    "FAIRPLAY_HTTP__",
    "FAIRPLAY_PAGE__",
    "FAIRPLAY_SEAL__",
    "FAIRPLAY_LOG__",
];

fn main() -> anyhow::Result<ExitCode> {
    let today = now().day();
    let mut world = history(today);
    if let Err(why) = apply_own_settings(&mut world) {
        eprintln!("{why}");
        return Ok(ExitCode::from(2));
    }
    world.open(today);
    world.net.control("/bitcoin/mine", json!({"until": now()}));
    world.net.control("/bitcoin/auto", json!({"every_ms": 5000}));
    world.net.control("/stacks/auto", json!({"every_ms": 5000}));

    let World { daemon, site, net, .. } = &mut world;
    let runtime = Runtime::new()?;
    let mut stops = {
        let _inside = runtime.enter();
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    println!(
        "\nThe daemon is open for {today}, and a block comes every five seconds. Ctrl-C ends it all.\n"
    );
    println!("  export FAIRPLAY_URL={} FAIRPLAY_TOKEN={}", daemon.url, daemon.token);
    println!("  export FAIRPLAY_CONFIG={}", site.path("fairplay.toml").display());
    println!("\nThe second line is for target/debug/fairplay. The chains take the controls of");
    println!("tests/localnet/README.md at {}.\n", net.info["control"].as_str().unwrap_or_default());

    let mut shown = daemon.log().len();
    runtime.block_on(async {
        while daemon.exit_status().is_none() {
            tokio::select! {
                _ = stops.0.recv() => return Ok(ExitCode::SUCCESS),
                _ = stops.1.recv() => return Ok(ExitCode::SUCCESS),
                () = tokio::time::sleep(Duration::from_millis(250)) => {}
            }
            let log = daemon.log();
            eprint!("{}", &log[shown..]);
            shown = log.len();
        }
        anyhow::bail!("the daemon has stopped")
    })
}

/// Seals the day before yesterday and plays yesterday, so that there are proofs to try. This is
/// done on default settings, since the developer's engine would refuse made-up runs.
fn history(today: Day) -> World {
    let first = today.offset(-2);
    let net = Localnet::before(first, &["--cors"]);
    let world = World::on(net, first, Some("full"), |_, _| ());
    world.play(first, 20);
    world.play(first.next(), 20);
    world.daemon.wait_for_status(first, "sealed");
    world
}

/// Restarts the daemon with the developer's variables.
fn apply_own_settings(world: &mut World) -> anyhow::Result<()> {
    let site = &mut world.site;
    site.set("page.esplora", &world.net.info["esplora"][0]);
    site.set("stacks.public_node", &world.net.info["stacks"][0]);
    if TcpListener::bind(ADDRESS).is_ok() {
        site.set("http.listen", ADDRESS);
    }
    site.set("bitcoin.poll_interval", "500ms").set("stacks.poll_interval", "1s");
    for (name, file) in [
        ("data_dir", "data"),
        ("http.token_file", "api-token"),
        ("stacks.key_file", "sealer.key"),
        ("receipts.key_file", "receipt.key"),
    ] {
        site.set(name, site.path(file));
    }
    // Relative paths start at the settings file, and an engine's should start where make was run.
    let copy = tempfile::Builder::new().prefix(".dev-").tempfile_in(env::current_dir()?)?;
    fs::copy(site.path("fairplay.toml"), copy.path())?;
    let mut command = site.command(&["run"]);
    let own = |name: &str| SECTIONS.iter().any(|section| name.starts_with(section));
    command.envs(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(own)));
    command.arg("--config").arg(copy.path());
    world.daemon.stop();
    world.daemon = Daemon::try_spawn(command, &site.token()).map_err(anyhow::Error::msg)?;
    Ok(())
}
