//! Lists the page's files, so that the binary holds them and needs no Node to build.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let page = folder("CARGO_MANIFEST_DIR").join("assets/page");
    println!("cargo::rerun-if-changed=assets/page");
    let mut list = String::new();
    for file in files(&page)? {
        let name = file.strip_prefix(&page).expect("it was found there").display().to_string();
        let path = if name == "index.html" { name } else { format!("assets/{name}") };
        writeln!(list, "({path:?}, include_bytes!({file:?})),").expect("a string takes any text");
    }
    fs::write(folder("OUT_DIR").join("page.rs"), format!("&[{list}]"))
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
