//! The program as `cargo install` makes it.

use std::env;

use fairplay_anchor::internals::publish::page::FILES;
use fairplay_tests::{Installation, Localnet, World};
use serde_json::json;

#[test]
#[ignore = "`make check-install` runs it"]
fn the_installed_program_deploys_seals_and_audits_by_itself() {
    let first = World::first_day();
    let net = Localnet::before(first, &[]);
    let mut site = Installation::new(&net, first);
    site.program = Some(env::var_os("INSTALLED_FAIRPLAY").expect("it names the program").into());
    site.env.push(("PATH".into(), "/nonexistent".into()));
    site.init();
    net.control("/stacks/fund", json!({"address": site.address}));
    site.run(&["deploy"]).expect(0);

    let world = World { daemon: site.start(), site, net, first };
    let runs = world.play(first, 5);
    world.seal(first);
    world.assert_sealed(first, &runs);
    let audit = ["audit", "day", &first.to_string(), "--server", &world.daemon.url];
    world.site.run(&audit).expect(0);
    // This file is a symbolic link in the source, which packaging must follow.
    let served = world.daemon.get("/assets/client/tree.js").text;
    assert!(served.contains("export function verifyProof("), "{served}");
    let built_here = FILES.iter().find(|(path, _)| *path == "assets/client/tree.js").unwrap().1;
    assert_eq!(served.as_bytes(), built_here);
}
