//! `export_dir`.

use std::fs;

use fairplay_tests::{World, wait_for};
use serde_json::Value;

#[test]
fn a_day_is_not_sealed_until_its_bundle_is_in_the_mirror() {
    let world = World::with(|site, _| {
        site.set("export_dir", "public").write("public", "a file is in the folder's place");
    });
    let (day, public) = (world.first, world.site.path("public"));
    world.play(day, 3);
    world.freeze(day);
    world.daemon.wait_for_problem(day, "its bundle cannot be written to export_dir");
    let public_words = "its bundle cannot be written to export_dir: not a directory";
    assert_eq!(world.daemon.day(day)["problem"], public_words);
    assert_eq!(world.get_week(day), "none");
    let refusal = world.site.run(&["export", "public"]).expect(1).says("cannot write public/days/");
    assert!(!refusal.stderr.contains("database"), "{}", refusal.stderr);

    fs::remove_file(&public).unwrap();
    let sealed = world.daemon.wait_for_status(day, "sealed");
    let bundle = public.join(format!("days/{day}.jsonl"));
    assert_eq!(fs::read_to_string(&bundle).unwrap().lines().count(), 1 + 3);
    let audit = ["audit", "day", &day.to_string(), "--bundle", bundle.to_str().unwrap()];
    world.site.run(&audit).expect(0);
    let listed = wait_for("the index to show the seal", || {
        let index: Value =
            serde_json::from_slice(&fs::read(public.join("days/index.json")).ok()?).unwrap();
        index["days"].as_array()?.iter().find(|record| record["status"] == "sealed").cloned()
    });
    assert_eq!(listed["root"], sealed["root"]);
}
