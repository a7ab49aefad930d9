//! Logs, on standard error.

use std::sync::OnceLock;

use serde::Deserialize;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

static FORMAT: OnceLock<LogFormat> = OnceLock::new();

/// The `[log]` section of the settings.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    pub format: LogFormat,
    pub level: LogLevel,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
}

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
    let targets = Targets::new().with_targets([("fairplay_anchor", level), ("fairplay_io", level)]);
    let ours = tracing_subscriber::registry().with(targets);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    // This fails only if a logger is set already, and that one is then used.
    let _ = match FORMAT.get_or_init(|| settings.format) {
        LogFormat::Text => ours.with(lines).try_init(),
        LogFormat::Json => ours.with(lines.json().flatten_event(true)).try_init(),
    };
}
