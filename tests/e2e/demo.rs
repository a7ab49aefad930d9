//! The program behind `make demo`.

use std::process::Command;

use fairplay_tests::{Outcome, binary, shared_data};

fn demo(headers: Option<&str>) -> Outcome {
    let mut command = Command::new(binary("fairplay-demo"));
    let outcome = Outcome::of(command.args(headers.map(shared_data))).expect(0);
    assert_eq!(outcome.stdout.matches("get-week (some").count(), 3, "{}", outcome.stdout);
    assert_eq!(outcome.stdout.matches("was on chain before the block").count(), 3);
    outcome.says("it is too late to announce").says("Its salt, 7,").says("results keep to them")
}

#[test]
fn the_demo_seals_three_days() {
    demo(None);
}

#[test]
#[ignore = "needs ../shared"]
fn shared_data_the_demo_runs_on_mainnet_headers() {
    demo(Some("headers/mainnet-822528-830592.bin")).says("822635").says("822806").says("822945");
}
