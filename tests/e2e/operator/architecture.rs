//! `docs/architecture.md`, held to the code.

use std::fs;
use std::path::{Path, PathBuf};

use fairplay_tests::repository;

use super::read;

/// Each may use only those after it.
const LAYERS: [&str; 9] =
    ["cli", "admin", "daemon", "cycle", "publish", "store", "day", "config", "sys"];
const CRATES: [&str; 5] = ["protocol", "chain-clients", "io", "audit", "anchor"];

fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn descendants(folder: &Path) -> Vec<PathBuf> {
    let mut found = children(folder);
    found.extend(
        found.clone().iter().filter(|path| path.is_dir()).flat_map(|path| descendants(path)),
    );
    found
}

fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

#[test]
fn modules_use_only_the_layers_below_them() {
    let source = repository().join("anchor/src");
    for path in children(&source) {
        assert!(
            LAYERS.contains(&name(&path)) || ["lib.rs", "main.rs"].contains(&name(&path)),
            "{path:?}"
        );
    }
    for (level, layer) in LAYERS.iter().enumerate() {
        for file in descendants(&source.join(layer)).iter().filter(|path| path.is_file()) {
            let code = fs::read_to_string(file).unwrap();
            // These would let a path to another layer slip past the search below.
            assert!(!code.contains("super::super") && !code.contains("crate::{"), "{file:?}");
            for path in code.split("crate::").skip(1) {
                let used = path.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                assert!(LAYERS[level..].contains(&used), "{file:?} uses `{used}`");
            }
        }
    }
}

#[test]
fn the_page_names_every_folder_and_no_file_that_is_gone() {
    let page = read("docs/architecture.md");
    let root = repository();
    let anchor = root.join("anchor/src");
    let is_made = |path: &PathBuf| {
        ["target", "node_modules", "dist", "data"].contains(&name(path))
            || name(path).starts_with('.')
    };
    let mut folders = children(root);
    folders.extend(children(&root.join("tests")));
    folders.extend(CRATES.iter().flat_map(|name| descendants(&root.join(name).join("src"))));
    for folder in folders.iter().filter(|path| path.is_dir() && !is_made(path)) {
        let short = folder.strip_prefix(&anchor).or(folder.strip_prefix(root)).unwrap();
        assert!(page.contains(&format!("`{}/", short.display())), "{short:?} is not named");
    }
    let prose = page.split("```").step_by(2);
    for path in prose.flat_map(|text| text.split('`').skip(1).step_by(2)) {
        if path.ends_with('/') || path.ends_with(".rs") {
            assert!(root.join(path).exists() || anchor.join(path).exists(), "there is no {path}");
        }
    }
}

#[test]
fn the_page_has_every_transition_of_a_day() {
    let page = read("docs/architecture.md");
    let table = page.split("\n\n").find(|block| block.starts_with("| Transition |")).unwrap();
    let cells = table.lines().skip(2).map(|row| row.split('|').nth(1).unwrap());
    let mut documented: Vec<_> =
        cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    let code = read("anchor/src/day/transitions.rs");
    let mut defined: Vec<_> =
        code.split("pub fn ").skip(1).map(|rest| rest.split('(').next().unwrap()).collect();
    documented.sort_unstable();
    defined.sort_unstable();
    assert_eq!(documented, defined);
}
