//! `fairplay-audit`, used without the `fairplay` program.

use std::process::Command;

use fairplay_audit::protocol::Network;
use fairplay_audit::{Auditor, Documents, Origin, Trust, Verdict};
use fairplay_tests::{Outcome, World, binary, whole_run};

use super::audit;

#[test]
fn a_saved_day_and_a_receipt_are_audited_as_the_command_does() {
    let mut world = World::start();
    let day = world.first;
    world.play(day, 20);
    let run = whole_run(&world.daemon.day(day), 21);
    world.site.write("reply.json", world.daemon.post("/v1/runs", &run).expect(201).to_string());
    world.seal(day);
    let bundle = world.daemon.get(&format!("/v1/days/{day}/bundle")).text;
    world.daemon.stop();
    world.site.write("bundle.jsonl", &bundle);
    world.site.write("short.jsonl", bundle.trim_end().rsplit_once('\n').unwrap().0);
    let [node, esplora] =
        ["stacks", "esplora"].map(|kind| world.net.info[kind][0].as_str().unwrap());

    let example = |bundle: &str| {
        let mut example = Command::new(binary("examples/saved_day"));
        example.env_clear().args([&world.site.contract, &day.to_string()]);
        Outcome::of(example.arg(world.site.path(bundle)).args([node, esplora, "--regtest"]))
    };
    example("bundle.jsonl").expect(0).says("a count of 21, as sealed").says("Result: pass");
    example("short.jsonl").expect(1).says("only 20 of the 21").says("Result: cannot-tell");

    let trust = Trust::new(world.site.contract.parse().unwrap())
        .stacks_node(node.parse().unwrap())
        .esplora(esplora.parse().unwrap())
        .bitcoin_network(Network::Regtest);
    let documents = Documents::bundle(Origin::file(world.site.path("bundle.jsonl")));
    let reply = Origin::file(world.site.path("reply.json"));
    let check_receipt =
        async move { Auditor::new(trust)?.receipt(reply.read_receipt().await?, &documents).await };
    // It is spawned, as a server would, which needs the future to be `Send`.
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let report = runtime.block_on(runtime.spawn(check_receipt)).unwrap().unwrap();
    assert_eq!(report.verdict(), Verdict::Pass);
    let printed = audit(&world.site, "receipt reply.json --bundle bundle.jsonl", 0).0;
    assert_eq!(serde_json::json!(report.checks()), printed["checks"]);
}

/// It only has to compile.
#[expect(dead_code, reason = "the compiler makes this check")]
fn every_audit_can_be_spawned(
    auditor: &Auditor,
    commitment: fairplay_protocol::record::CommitmentRecord,
) {
    fn is_send(_: impl Send) {}
    let (day, digest, none) = (commitment.day, commitment.digest, Documents::default());
    is_send(auditor.day(day, &none));
    is_send(auditor.run(commitment.receipt.leaf(), None, &none));
    is_send(auditor.range(day, day, day));
    is_send(auditor.served_commitment(digest, None, &none));
    is_send(auditor.commitment(commitment.into(), &none));
}
