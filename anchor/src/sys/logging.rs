//! Logs, on standard error.

use std::sync::OnceLock;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::settings::{Log, LogFormat, LogLevel};

static FORMAT: OnceLock<LogFormat> = OnceLock::new();

/// Whether whoever reads standard error expects JSON lines.
pub fn is_json() -> bool {
    matches!(FORMAT.get(), Some(LogFormat::Json))
}

pub fn start(settings: &Log) {
    let level = match settings.level {
        LogLevel::Error => Level::ERROR,
        LogLevel::Warn => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
    };
    // Only our own events: a library's may hold a URL with its password.
    let ours =
        tracing_subscriber::registry().with(Targets::new().with_target("fairplay_anchor", level));
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    // This fails only if a logger is set already, which then serves.
    let _ = match FORMAT.get_or_init(|| settings.format) {
        LogFormat::Text => ours.with(lines).try_init(),
        LogFormat::Json => ours.with(lines.json().flatten_event(true)).try_init(),
    };
}
