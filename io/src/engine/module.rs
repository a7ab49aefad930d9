//! An engine that is one ES module, which Node runs through our own host script.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::program::spawn;
use super::{Error, Launcher, LoadError, Pipes, Process, read_file};

/// The most bytes that a module may have. A player's browser has to download and compile it.
const LARGEST_MODULE: u64 = 16 << 20;

/// The least time that a module gets to load, however little one replay may take.
const LOAD_PATIENCE: Duration = Duration::from_secs(10);

const HOST: &str = include_str!("../../assets/engine-host.js");

/// Gives the text of a module, each time that a process is started for it.
pub(super) type Source = Box<dyn Fn() -> io::Result<Arc<str>> + Send + Sync>;

/// The file's exact bytes, with any byte order mark, which JavaScript takes for a space.
pub(super) fn read(path: &Path) -> Result<Arc<str>, LoadError> {
    let text = String::from_utf8(read_file(path, LARGEST_MODULE)?);
    text.map(Arc::from).map_err(|_| LoadError::NotUtf8(path.into()))
}

/// Starts the host, which then waits for a module.
pub(super) struct Host;

impl Launcher for Host {
    fn launch(&self) -> Result<Pipes, Error> {
        let mut node = tokio::process::Command::new("node");
        // Code that is made from a string could hide an import until some run reaches it.
        node.arg("--disallow-code-generation-from-strings");
        node.args(["--experimental-vm-modules", "--no-warnings", "--input-type=module"]);
        spawn(node.args(["--eval", HOST])).map_err(|error| Error::NoNode(error.into()))
    }
}

/// Hands `text` to a host that has just started, and waits until it can replay.
pub(super) async fn load(host: &mut Process, text: &str, timeout: Duration) -> Result<(), Error> {
    let patience = timeout.max(LOAD_PATIENCE);
    let line = tokio::time::timeout(patience, host.exchange(&text)).await;
    let unfit = |why: &str| Error::Unfit(why.chars().take(300).collect());
    let line = line
        .map_err(|_| unfit(&format!("it did not finish loading within {patience:?}")))?
        .map_err(|_| unfit("Node.js stopped while loading it"))?;
    match serde_json::from_slice::<Option<String>>(&line) {
        Ok(None) => Ok(()),
        Ok(Some(why)) => Err(unfit(&why)),
        Err(_) => Err(unfit("`node` wrote something of its own to standard output")),
    }
}
