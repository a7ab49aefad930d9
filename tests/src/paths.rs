//! Where things are.

use std::env;
use std::path::{Path, PathBuf};

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is in the repository")
}

/// A file of the real-world data that is kept beside the repository.
pub fn shared_data(name: &str) -> PathBuf {
    repository().join("../shared/data").join(name)
}

/// A program of this workspace, from the same profile as the running one.
pub fn binary(name: &str) -> PathBuf {
    let this = env::current_exe().expect("the running program has a path");
    let found = this.ancestors().skip(1).take(2).map(|dir| dir.join(name)).find(|p| p.is_file());
    found.unwrap_or_else(|| panic!("`{name}` is not built: run `cargo build --workspace --bins`"))
}
