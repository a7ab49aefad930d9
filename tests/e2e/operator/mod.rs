//! What an operator meets: the doctor, monitoring, the manual and the installed program.

mod architecture;
mod certificates;
mod chats;
mod database;
mod doctor;
mod environment;
mod install;
mod manual;
mod monitoring;
mod openssl;
mod proxies;
pub mod receiver;
mod secrets;
mod wire;

use std::fs;

use fairplay_tests::{Installation, Localnet, now, repository};
use serde_json::Value;

/// A file of the repository.
fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).expect(path)
}

/// After `init`, with today's anchor mined and nothing on Stacks.
fn initialized() -> (Localnet, Installation) {
    let today = now().day();
    let net = Localnet::before(today, &[]);
    net.reach(today);
    let mut site = Installation::new(&net, today);
    site.init();
    (net, site)
}

fn variables(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect()
}

/// The first finding of `check` in the JSON that `doctor` prints.
#[track_caller]
fn finding<'a>(report: &'a Value, check: &str) -> &'a Value {
    let found = report["checks"].as_array().unwrap().iter().find(|found| found["check"] == check);
    found.unwrap_or_else(|| panic!("no finding of {check} in {report:#}"))
}
