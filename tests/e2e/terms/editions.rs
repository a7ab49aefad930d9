//! Boards that cannot hold terms, and the way from one to the second edition.

use fairplay_protocol::{Salts, Seeds};
use fairplay_tests::parse;

use super::*;
use crate::audit::trusting_four_functions;

fn on_older_board(board: &str, adjust: impl FnOnce(&mut Installation, &Localnet)) -> World {
    let (net, mut site) = funded(&[], |_| ());
    site.install_board(&net, board);
    adjust(&mut site, &net);
    World { daemon: site.start(), site, net, first: day(-1) }
}

#[test]
fn a_seed_that_was_picked_after_the_block_passes_on_no_board() {
    for board in ["four-function", "first-edition", "full"] {
        let world = on_older_board(board, |site, net| {
            net.reach(day(-1));
            let map_number =
                Seeds::new(parse(&net.anchor(day(-1))["hash"]), Salts::default()).map_number;
            site.set("game.seed_salt", map_number ^ 123_456_789);
        });
        let record = world.open(day(-1));
        assert_eq!((&record["seed"], &record["announced"]), (&json!(123_456_789), &json!(false)));
        world.post_runs([whole_run(&record, 1)]);
        open(&world, 0);
        world.daemon.wait_for_status(day(-1), "sealed");

        let lacks = if board == "full" { "none are announced" } else { "cannot hold terms" };
        audit_day(&world, -1, 3).has("terms", "note", lacks).has(
            "seed",
            "cannot-tell",
            "--seed-salt",
        );
        let line =
            format!("day {} --server {}{}", day(-1), world.daemon.url, trusting_four_functions());
        let salt: u32 = parse(&record["game"]["seed_salt"]);
        audit(&world.site, &format!("{line} --seed-salt {salt:#x}"), 0).has(
            "seed",
            "pass",
            "given salts",
        );
        audit(&world.site, &format!("{line} --seed-salt {salt} --dice-salt 1"), 3);
    }
}

#[test]
fn a_first_edition_board_follows_the_settings_until_the_game_moves_to_a_new_one() {
    let mut old = on_older_board("first-edition", |_, _| ());
    old.open(day(-1));
    old.site.set("game.id", "v2").set("http.public_url", "https://fair.example.com");
    old.site.run(&["announce"]).expect(2).says("first-edition");
    old.site.run(&["deploy"]).expect(0).says("nothing: the contract was up to date");
    old.site.run(&["doctor"]).expect(0).says("first edition");
    old.site.run(&["audit"]).expect(0).says("cannot hold terms");
    old.restart();
    let record = open(&old, 0);
    assert_eq!(record["game"]["id"], "v2");
    let runs = old.post_runs([whole_run(&record, 1)]);
    wait_for_alert(&old, "terms_differ", false);

    // From here on, the steps of `docs/operating/terms.md`.
    let mut site = Installation::new(&old.net, day(1));
    site.set_clock(at(0, 12, 0));
    site.set("game.id", "v2").init();
    old.net.control("/stacks/fund", json!({"address": site.address}));
    site.run(&["deploy"]).expect(0).says(&format!("announced from {}", day(1)));
    let daemon = site.start();
    site.set_clock(at(1, 12, 0));
    let seed = open(&old, 1)["seed"].clone();
    old.assert_sealed(day(0), &runs);
    audit_day(&old, 0, 0).has("contract", "pass", "first edition");

    drop(old.daemon);
    let new = World { daemon, site, net: old.net, first: day(1) };
    assert_eq!(new.open(day(1))["seed"], seed);
    open(&new, 2);
    new.daemon.wait_for_status(day(1), "sealed");
    audit_day(&new, 1, 0).has("terms", "pass", "the game v2");
}
