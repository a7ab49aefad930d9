//! Lists the page's files, so that the binary holds them and needs no Node to build.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let page = folder("CARGO_MANIFEST_DIR").join("assets/page");
    println!("cargo::rerun-if-changed=assets/page");
    let out = folder("OUT_DIR");
    let mut list = String::new();
    for (number, file) in files(&page)?.into_iter().enumerate() {
        let name = file.strip_prefix(&page).expect("it was found there").display().to_string();
        let path = if name == "index.html" { name } else { format!("assets/{name}") };
        let served = out.join(format!("page-{number}"));
        fs::write(&served, without_jsdoc(&fs::read_to_string(&file)?))?;
        writeln!(list, "({path:?}, include_bytes!({served:?})),").expect("a string takes any text");
    }
    fs::write(out.join("page.rs"), format!("&[{list}]"))
}

/// Types are a fifth of the page's size, and of no use to a browser. Their lines are left empty, so
/// that the line numbers in an error are still those of the source.
fn without_jsdoc(text: &str) -> String {
    let mut is_inside = false;
    let mut kept = String::new();
    for line in text.lines() {
        is_inside |= line.trim_start().starts_with("/**");
        let end = line.split_once("*/").map(|(_, code)| code);
        kept.push_str(if is_inside { end.unwrap_or_default() } else { line });
        kept.push('\n');
        is_inside &= end.is_none();
    }
    kept
}

fn files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() { found.extend(files(&path)?) } else { found.push(path) }
    }
    found.sort();
    Ok(found)
}
