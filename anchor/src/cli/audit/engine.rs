//! The engine that an auditor runs, and the one that she only saves.

use std::path::{Path, PathBuf};

use fairplay_audit::{Auditor, Report};
use fairplay_io::engine::{Command, Engine};
use fairplay_protocol::Digest;

use crate::cli::{Exit, Result};
use crate::config::Settings;
use crate::sys::durable::{self, Access};

#[derive(clap::Args)]
pub struct EngineArgs {
    /// Replay every run with this command, which must be one that you trust
    #[arg(long, value_name = "COMMAND")]
    engine: Option<String>,
    /// The file whose hash the manifest names [default: the last file that COMMAND names]
    #[arg(long, value_name = "FILE", requires = "engine")]
    engine_file: Option<PathBuf>,
    /// Replay every run with this engine module, under Node.js. It must be one that you trust
    #[arg(long, value_name = "FILE", conflicts_with_all = ["engine", "engine_file"])]
    engine_module: Option<PathBuf>,
}

impl EngineArgs {
    pub async fn open(self, settings: &Settings) -> Result<Option<Engine>> {
        let timeout = settings.game.engine_timeout;
        if let Some(file) = &self.engine_module {
            let module =
                Engine::from_module(file, timeout).map_err(|why| Exit::Usage.because(why))?;
            // Otherwise a missing Node would make each day cannot-tell, after its download.
            module.ensure_started().await.map_err(|why| Exit::Usage.because(why))?;
            return Ok(Some(module));
        }
        let file = self.engine_file.as_deref();
        let open = |line| Engine::new(&Command::Line(line), file, Path::new("."), timeout);
        self.engine.map(open).transpose().map_err(|why| Exit::Usage.because(why))
    }
}

/// Saves the engine of the day that `report` is about, and adds the check `engine-file`.
///
/// Without the file the audit cannot pass, so that a script never goes on to run an older one.
pub async fn save(auditor: &Auditor, report: &mut Report, path: &Path) {
    const CHECK: &str = "engine-file";
    let named = report.field("engine").and_then(|hash| hash.as_str()?.parse::<Digest>().ok());
    let Some(hash) = named else {
        let why = "nothing is saved: no sealed manifest or fixed terms were seen to name an engine";
        return report.cannot_tell(CHECK, why);
    };
    let content = match auditor.fetch_engine(hash).await {
        Ok(content) => content,
        Err(why) => return report.cannot_tell(CHECK, format!("{hash} is not saved: {why}")),
    };
    let name = path.display();
    match durable::replace(path, Access::Everyone, |file| file.write_all(&content)) {
        Ok(()) => report.remark(CHECK, format!("{name} now has the day's engine, {hash}")),
        Err(error) => report.cannot_tell(CHECK, format!("cannot write {name}: {error}")),
    }
}
