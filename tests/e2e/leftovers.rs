//! What a command that was killed leaves half-written is removed by the next.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use fairplay_tests::{World, wait_for, whole_run};

fn drafts(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_draft = |name: &str| name.contains(".tmp") || name.ends_with(".partial");
    paths.filter(|path| is_draft(&path.file_name().unwrap().to_string_lossy())).collect()
}

/// Runs a command again and again, until it has been killed with a draft in `folder`.
fn kill_while_writing(world: &World, folder: &Path, args: &[&str], undo: impl Fn()) {
    wait_for("a draft to be left", || {
        undo();
        let mut child = world.site.command(args).stdout(Stdio::null()).spawn().unwrap();
        while drafts(folder).is_empty() && child.try_wait().unwrap().is_none() {}
        child.kill().and_then(|()| child.wait()).unwrap();
        drafts(folder).pop()
    });
}

#[test]
fn the_next_export_backup_or_start_removes_what_a_kill_left() {
    let mut world = World::without_stacks(World::first_day(), |_, _| ());
    let record = world.open(world.first);
    world.post_runs((1..=2000).map(|n| whole_run(&record, n)));
    world.freeze(world.first);
    let [days, safe, new] = ["public/days", "safe", "new"].map(|name| world.site.path(name));

    kill_while_writing(&world, &days, &["export", "public"], || ());
    world.site.run(&["export", "public"]).expect(0);
    assert_eq!(drafts(&days), [] as [PathBuf; 0]);

    fs::create_dir(&safe).unwrap();
    let remove = |path: PathBuf| move || drop(fs::remove_file(&path));
    kill_while_writing(&world, &safe, &["backup", "safe/1.db"], remove(safe.join("1.db")));
    world.site.run(&["backup", "safe/2.db"]).expect(0);
    assert_eq!(drafts(&safe), [] as [PathBuf; 0]);

    kill_while_writing(&world, &days, &["export", "public"], || ());
    world.daemon.kill();
    world.site.set("data_dir", "new").set("export_dir", "public");
    kill_while_writing(&world, &new, &["restore", "safe/2.db"], remove(new.join("fairplay.db")));
    world.site.init();
    world.restart();
    wait_for("both to be swept", || {
        (drafts(&new).is_empty() && drafts(&days).is_empty()).then_some(())
    });
}
