//! `export_dir` and `fairplay export`.

use std::fs;
use std::time::Duration;

use fairplay_tests::{World, wait_for};
use serde_json::{Value, json};

/// A JSON file in the installation's folder, or null while it is not there.
fn read(world: &World, name: &str) -> Value {
    let content = fs::read(world.site.path(name));
    content.map_or(Value::Null, |content| serde_json::from_slice(&content).unwrap())
}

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
        let index = read(&world, "public/days/index.json");
        index["days"].as_array()?.iter().find(|record| record["status"] == "sealed").cloned()
    });
    assert_eq!(listed["root"], sealed["root"]);
}

#[test]
fn a_pending_day_is_listed_as_the_api_lists_it_and_has_no_files() {
    let first = World::first_day();
    let noon = |nth| first.offset(nth).start() + Duration::from_secs(12 * 3600);
    let world = World::without_stacks(first, |site, _| {
        site.set("export_dir", "public").set_clock(noon(0));
    });
    let wait_for_index = |mirror: &str, statuses: &[&str]| {
        wait_for("the index to be the API's list", || {
            if mirror == "once" {
                world.site.run(&["export", "once"]).expect(0);
            }
            let listed = world.daemon.get("/v1/days").expect(200);
            let days = listed["days"].as_array()?.iter().map(|record| &record["status"]);
            (days.eq(statuses) && read(&world, &format!("{mirror}/days/index.json")) == listed)
                .then_some(())
        });
    };
    wait_for_index("public", &["pending"]);
    world.open(first);
    wait_for_index("public", &["open"]);
    world.site.set_clock(noon(2));
    for mirror in ["public", "once"] {
        wait_for_index(mirror, &["pending", "pending", "open"]);
        let files = fs::read_dir(world.site.path(&format!("{mirror}/days"))).unwrap();
        let mut names: Vec<_> = files.map(|file| file.unwrap().file_name()).collect();
        names.retain(|name| !name.to_string_lossy().starts_with('.'));
        names.sort();
        assert_eq!(names, [&format!("{first}.headers.json"), "index.json"]);
    }
}

#[test]
fn the_title_and_the_home_url_are_in_every_site_json_once_they_are_set() {
    let mut world = World::without_stacks(World::first_day(), |_, _| ());
    let unset = world.daemon.get("/site.json").expect(200);
    assert_eq!((unset.get("title"), unset.get("home_url")), (None, None));

    for (setting, value, rule) in [
        ("page.title", " ", "must have 1 to 80 characters"),
        ("page.title", &"é".repeat(81), "must have 1 to 80 characters"),
        ("page.title", "two\nlines", "must be one line"),
        ("page.home_url", "javascript:alert(1)", "must start with https://"),
        ("page.home_url", "game.example", "must start with https://"),
        ("page.esplora", "https://me:secret@esplora.example", "is shown to everyone"),
        ("page.home_url", "https://", "is not a URL"),
        ("page.home_url", "https://game.example/a b", "may have 2000 characters, and no spaces"),
        ("page.home_url", "https://me:secret@game.example", "is shown to everyone"),
    ] {
        world
            .site
            .set(setting, value)
            .run(&["status"])
            .expect(2)
            .says(&format!("{setting}: {rule}"));
        world.site.set(setting, ());
    }

    let (title, home_url) = ("Sudoku <du jour> & co", "https://game.example/play?from=fair");
    world.site.set("page.title", title).set("page.home_url", home_url).set("export_dir", "public");
    world.restart();
    world.site.run(&["export", "once"]).expect(0);
    let mirrored =
        wait_for("the mirror", || Some(read(&world, "public/site.json")).filter(Value::is_object));
    for site in
        [world.daemon.get("/site.json").expect(200), mirrored, read(&world, "once/site.json")]
    {
        assert_eq!((&site["title"], &site["home_url"]), (&json!(title), &json!(home_url)));
    }
}
