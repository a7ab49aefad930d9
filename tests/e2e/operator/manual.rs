//! The settings reference and the examples, held to the program.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{fs, iter};

use fairplay_anchor::internals::config::Settings;
use fairplay_tests::{Outcome, binary};

use super::read;

fn parse(text: &str) -> Result<Settings, String> {
    Settings::parse(text, iter::empty(), Path::new(".")).map_err(|error| error.to_string())
}

/// What stands between backticks.
fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// The keys that the parser offers in place of the unknown one in `text`.
fn offered(text: &str) -> Vec<String> {
    let error = parse(text).unwrap_err();
    let Some((_, keys)) = error.split_once("unknown field `nothing`") else { return Vec::new() };
    quoted(keys).map(String::from).collect()
}

/// The cells of every row under this heading of the reference's tables.
fn rows<'a>(page: &'a str, heading: &str) -> Vec<Vec<&'a str>> {
    let tables = page.split("\n\n").filter(|block| block.starts_with(&format!("| {heading} |")));
    let rows = tables.flat_map(|table| table.lines().skip(2));
    rows.map(|row| row.split('|').skip(1).map(str::trim).collect()).collect()
}

/// The first word of each quotation in the first column.
fn names(rows: &[Vec<&str>]) -> BTreeSet<String> {
    rows.iter()
        .flat_map(|row| quoted(row[0]))
        .filter_map(|name| name.split(' ').next())
        .map(String::from)
        .collect()
}

#[test]
fn the_reference_has_every_setting_with_its_default() {
    let mut settings = BTreeSet::new();
    for top in offered("nothing = 1") {
        match offered(&format!("{top}.nothing = 1")) {
            keys if keys.is_empty() => settings.extend([top]),
            keys => settings.extend(keys.iter().map(|key| format!("{top}.{key}"))),
        }
    }
    let page = read("docs/configuration.md");
    let documented = rows(&page, "Setting");
    assert_eq!(names(&documented), settings);
    let fields = offered("bitcoin.sources = [{nothing = 1}]");
    assert_eq!(names(&rows(&page, "A source's field")), fields.into_iter().collect());

    let defaults = format!("{:?}", parse(""));
    for row in documented.iter().filter(|row| row[1].starts_with('`')) {
        let line = format!("{} = {}", row[0], row[1]).replace('`', "");
        assert_eq!(format!("{:?}", parse(&line)), defaults, "{line}");
    }
}

#[test]
fn the_reference_has_every_command() {
    let help = Outcome::of(Command::new(binary("fairplay")).arg("--help")).expect(0).stdout;
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands =
        lines.map_while(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let page = read("docs/configuration.md");
    assert_eq!(names(&rows(&page, "Command")), commands.map(String::from).collect());
}

/// `init` asks no chain, so the examples' public URLs are never called.
#[test]
fn init_completes_each_example() {
    for (network, prefix) in [("testnet", "ST"), ("mainnet", "SP")] {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("fairplay.toml");
        fs::write(&file, read(&format!("config/{network}.toml"))).unwrap();
        let mut init = Command::new(binary("fairplay"));
        init.env_clear().env("FAIRPLAY_DATA_DIR", "data").current_dir(folder.path());
        Outcome::of(init.arg("init")).expect(0);
        let stacks = parse(&fs::read_to_string(file).unwrap()).unwrap().stacks;
        assert_eq!(stacks.network.to_string(), network);
        assert!(stacks.contract().unwrap().to_string().starts_with(prefix));
    }
}
