//! This machine: its secret files, its disk and its limits.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fs, iter};

use fairplay_chain_clients::stacks::Address;
use fairplay_io::Endpoint;
use indicatif::HumanBytes;

use super::{Check, Finding, Severity};
use crate::config::secrets::{self, ReceiptKeys, Tokens};
use crate::config::{self, Settings};
use crate::sys::limits;

pub fn secrets(
    settings: &Settings,
    sealer: Result<&Address, &config::Error>,
    receipt_keys: Result<&ReceiptKeys, &secrets::Error>,
) -> [Finding; 3] {
    let keys = Check("keys");
    let tokens = Check("tokens");
    let file = &settings.http.token_file;
    let restore = "put the file back from your copy; on a first start, `fairplay init` makes it";
    let add = format!("put a long random token on a line of {}", file.display());
    [
        match sealer {
            Ok(address) => keys.ok(format_args!("the sealer is {address}")),
            Err(why) => keys.fail(why, restore),
        },
        match receipt_keys {
            Ok(all) => keys.ok(format_args!("the receipt key is {}", all.newest().key.public())),
            Err(why) => keys.fail(why, restore),
        },
        match Tokens::load(file).map(|tokens| tokens.count()) {
            Ok(0) => tokens.fail("there is no token, so nobody can post a run", add),
            Ok(count) => tokens.ok(format_args!("{count} in {}", file.display())),
            Err(why) => tokens.fail(why, add),
        },
    ]
}

pub fn file_modes(settings: &Settings, settings_file: &Path) -> Vec<Finding> {
    let check = Check("file modes");
    let secrets =
        [&settings.stacks.key_file, &settings.receipts.key_file, &settings.http.token_file];
    let secrets = secrets.into_iter().chain(&settings.stacks.api_key_file);
    let files = secrets.map(|path| (path.as_path(), true));
    let judge = |(path, is_secret): (&Path, bool)| {
        // A file that is missing has its own finding.
        let mode = fs::metadata(path).ok()?.permissions().mode() & 0o777;
        let exposed = mode & if is_secret { 0o066 } else { 0o002 };
        let (severity, who) = match exposed {
            0 => return None,
            _ if exposed & 0o006 == 0 => (Severity::Warn, "its group"),
            _ => (Severity::Fail, "every user"),
        };
        let path = path.display();
        let detail = format!("{path} has mode {mode:04o}, which opens it to {who}");
        Some(check.flag(severity, detail, format_args!("chmod 600 {path}")))
    };
    let files = files.chain([(settings_file, holds_a_secret(settings_file))]);
    let findings: Vec<_> = files.filter_map(judge).collect();
    if findings.is_empty() { vec![check.ok("no secret is open to other users")] } else { findings }
}

/// Judges the file alone, since its secrets may well come from the environment.
fn holds_a_secret(settings_file: &Path) -> bool {
    let text = Settings::read_text(settings_file).unwrap_or_default();
    let Ok(settings) = Settings::parse(&text, iter::empty(), Path::new(".")) else { return false };
    let has_login =
        |url: &Endpoint| url.expose().password().is_some() || url.expose().query().is_some();
    settings.database_url.is_some()
        || settings.webhook.url.is_some()
        || settings.bitcoin.sources.iter().any(|s| s.password.is_some() || has_login(&s.url))
        || settings.stacks.nodes().iter().any(has_login)
}

/// `None` if there is no such folder, which the database's check explains.
pub fn disk(folder: &Path) -> Option<Finding> {
    if !folder.exists() {
        return None;
    }
    Some(match tempfile::tempfile_in(folder).and_then(|_| fs4::available_space(folder)) {
        Ok(bytes) => free_space(folder, bytes),
        Err(error) => Check("disk").fail(
            format_args!("cannot write in {}: {error}", folder.display()),
            "let the daemon's user write there, and run this as that user",
        ),
    })
}

fn free_space(folder: &Path, bytes: u64) -> Finding {
    let check = Check("disk");
    let detail = format!("{} free in {}", HumanBytes(bytes), folder.display());
    let fix = "free some space or enlarge the volume; a full disk refuses runs";
    match bytes >> 20 {
        ..100 => check.fail(detail, fix),
        100..1024 => check.warn(detail, fix),
        1024.. => check.ok(detail),
    }
}

pub fn open_files(settings: &Settings) -> Finding {
    let check = Check("open files");
    let limit = limits::raise_open_files();
    let needed = settings.http.max_connections + settings.spare_files();
    let detail = format!("the limit here is {limit}, and http.max_connections needs {needed}");
    let fix =
        "raise it for the daemon (`ulimit -Hn`, or LimitNOFILE), or lower http.max_connections";
    if limit < needed { check.warn(detail, fix) } else { check.ok(detail) }
}

#[cfg(test)]
#[test]
fn little_room_is_a_warning_and_almost_none_a_failure() {
    let severities =
        [99, 100, 1023, 1024].map(|mib| free_space(Path::new("data"), mib << 20).severity);
    assert!(severities == [Severity::Fail, Severity::Warn, Severity::Warn, Severity::Ok]);
}
