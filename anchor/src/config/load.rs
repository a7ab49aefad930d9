//! From a file and the environment to checked [`Settings`].

use std::path::Path;
use std::time::Duration;
use std::{env, fs, io};

use toml::{Table, Value};

use super::{Settings, SourceKind};
use crate::exit::Usage;
use crate::{durable, input};

/// The settings outside any section. Other variables without `__` are not ours to judge.
const TOP_LEVEL: [&str; 5] =
    ["data_dir", "database_url", "database_ca_file", "export_dir", "first_day"];

impl Settings {
    pub const DEFAULT_FILE: &str = "fairplay.toml";

    /// Reads `file`, or else the default file if there is one, and then the environment.
    pub fn load(file: Option<&Path>) -> Result<Self, Usage> {
        let path = file.unwrap_or(Path::new(Self::DEFAULT_FILE));
        let text = match fs::read(path).and_then(|bytes| input::decode(&bytes)) {
            Ok(text) => text,
            Err(error) if error.kind() == io::ErrorKind::NotFound && file.is_none() => {
                String::new()
            }
            Err(error) => return Err(Usage(format!("cannot read {}: {error}", path.display()))),
        };
        Self::from_text(&text, path)
    }

    /// As [`Settings::load`], for a file that holds `text` or is about to.
    pub fn from_text(text: &str, path: &Path) -> Result<Self, Usage> {
        let variables = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self::parse(text, variables, durable::folder_of(path))
            .map_err(|error| Usage(format!("{}: {error}", path.display())))
    }

    /// Applies the `FAIRPLAY_` ones among `variables` to `text`. An error names its setting.
    pub fn parse(
        text: &str,
        variables: impl Iterator<Item = (String, String)>,
        folder: &Path,
    ) -> Result<Self, String> {
        // The parser's own message quotes the line, which may hold a password.
        let mut table: Table = text.parse().map_err(|error: toml::de::Error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = before.split(|byte| *byte == b'\n').count();
            format!("line {line}: {}", error.message())
        })?;
        if let Some(day) = table.get_mut("first_day").filter(|day| day.is_datetime()) {
            *day = day.to_string().into();
        }
        for (name, value) in variables {
            apply(&mut table, &name, &value).map_err(|error| format!("{name}: {error}"))?;
        }
        let mut settings = deserialize(table)?;
        settings.check()?;
        settings.anchor_paths(folder);
        Ok(settings)
    }

    fn check(&self) -> Result<(), String> {
        let Self { http, bitcoin, stacks, game, .. } = self;
        let counts = [
            ("http.max_connections", http.max_connections),
            ("http.max_event_streams", http.max_event_streams),
            ("http.max_downloads", http.max_downloads),
            ("http.max_request_bytes", http.max_request_bytes),
            ("http.max_buffered_bytes", http.max_buffered_bytes),
            ("http.max_run_bytes", http.max_run_bytes),
            ("http.max_batch", http.max_batch),
            ("http.write_queue", http.write_queue),
            ("bitcoin.min_sources", bitcoin.min_sources),
            ("bitcoin.requests_per_hour", bitcoin.requests_per_hour.unwrap_or(1) as usize),
            ("stacks.requests_per_minute", stacks.requests_per_minute.unwrap_or(1) as usize),
        ];
        if let Some((name, _)) = counts.iter().find(|(_, count)| !(1..=1 << 30).contains(count)) {
            return Err(format!("{name}: must be from 1 to 2^30"));
        }
        let spans = [
            ("game.engine_timeout", game.engine_timeout),
            ("http.client_timeout", http.client_timeout),
            ("bitcoin.poll_interval", bitcoin.poll_interval),
            ("bitcoin.request_timeout", bitcoin.request_timeout),
            ("stacks.poll_interval", stacks.poll_interval),
            ("stacks.bump_after", stacks.bump_after),
            ("stacks.request_timeout", stacks.request_timeout),
        ];
        let sane = Duration::from_millis(1)..=Duration::from_secs(86_400);
        if let Some((name, _)) = spans.iter().find(|(_, span)| !sane.contains(span)) {
            return Err(format!("{name}: must be from 1ms to 24h"));
        }
        let sources = || bitcoin.sources.iter();
        let has_login = |s: &super::Source| s.user.is_some() || s.password.is_some();
        let is_web = |url: &String| url.starts_with("https://") || url.starts_with("http://");
        let broken = [
            (game.id.as_str().is_empty(), "game.id: may not be empty"),
            (
                game.engine_file.is_some() && game.engine.is_none(),
                "game.engine_file: needs game.engine",
            ),
            (
                !game.replay_url.iter().all(is_web),
                "game.replay_url: must start with https:// or http://",
            ),
            (
                http.write_queue < http.max_batch,
                "http.write_queue: must be at least http.max_batch",
            ),
            (
                http.max_buffered_bytes < http.max_request_bytes,
                "http.max_buffered_bytes: must be at least http.max_request_bytes",
            ),
            (
                !(1..=100).contains(&bitcoin.confirmations),
                "bitcoin.confirmations: must be from 1 to 100",
            ),
            (
                !(0.0..f64::INFINITY).contains(&bitcoin.min_difficulty),
                "bitcoin.min_difficulty: must be 0 or more",
            ),
            (
                bitcoin.sources.len() < bitcoin.min_sources,
                "bitcoin.sources: needs at least bitcoin.min_sources entries",
            ),
            (
                sources().any(|s| {
                    s.user.is_some() != s.password.is_some()
                        || has_login(s) && s.cookie_file.is_some()
                }),
                "bitcoin.sources: give both user and password, or cookie_file",
            ),
            (
                sources().any(|s| {
                    s.kind != SourceKind::Core && (has_login(s) || s.cookie_file.is_some())
                }),
                "bitcoin.sources: user, password and cookie_file are for kind = \"core\"",
            ),
            (stacks.nodes().is_empty(), "stacks.nodes: needs at least one URL"),
            (
                stacks
                    .public_node
                    .as_ref()
                    .is_some_and(|node| node.expose().authority().contains('@')),
                "stacks.public_node: is shown to everyone, so it may not hold a user or password",
            ),
        ];
        broken
            .iter()
            .find(|(is_broken, _)| *is_broken)
            .map_or(Ok(()), |(_, rule)| Err((*rule).into()))
    }

    fn anchor_paths(&mut self, folder: &Path) {
        self.folder = folder.into();
        let required = [
            &mut self.data_dir,
            &mut self.http.token_file,
            &mut self.stacks.key_file,
            &mut self.receipts.key_file,
        ];
        let optional = [
            &mut self.database_ca_file,
            &mut self.export_dir,
            &mut self.game.engine_file,
            &mut self.stacks.api_key_file,
        ];
        let cookies = self.bitcoin.sources.iter_mut().map(|source| &mut source.cookie_file);
        for path in optional.into_iter().chain(cookies).flatten().chain(required) {
            if folder != Path::new(".") {
                *path = folder.join(&path);
            }
        }
    }
}

/// Sets what one variable names. Its value is TOML where that fits the setting, and else text.
fn apply(table: &mut Table, name: &str, value: &str) -> Result<(), String> {
    let Some(name) = name.strip_prefix("FAIRPLAY_").map(str::to_lowercase) else { return Ok(()) };
    let (section, key) = match name.split_once("__") {
        Some((section, key)) => (Some(section), key),
        None if TOP_LEVEL.contains(&name.as_str()) => (None, name.as_str()),
        None => return Ok(()),
    };
    let set = |table: &mut Table, value: Value| {
        let target = match section {
            Some(section) => table.entry(section).or_insert(Table::new().into()).as_table_mut(),
            None => Some(table),
        };
        target.map(|target| target.insert(key.into(), value));
    };
    let fits = |value: &Value| {
        let mut alone = Table::new();
        set(&mut alone, value.clone());
        deserialize(alone).map(|_| value.clone())
    };
    let as_text = || fits(&value.into());
    let value = match value.parse::<Value>() {
        Ok(typed) => fits(&typed).or_else(|error| as_text().map_err(|_| error))?,
        Err(_) => as_text()?,
    };
    set(table, value);
    Ok(())
}

fn deserialize(table: Table) -> Result<Settings, String> {
    serde_path_to_error::deserialize(table).map_err(|error| {
        // A string of the wrong type is quoted whole, and may be a URL with a password.
        let message = error.inner().message();
        match (message.find('"'), message.rfind('"')) {
            (Some(open), Some(close)) if message.starts_with("invalid type") => {
                format!("{}: {}{}", error.path(), message[..open].trim_end(), &message[close + 1..])
            }
            _ => format!("{}: {message}", error.path()),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str, variables: &[(&str, &str)]) -> Result<Settings, String> {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        Settings::parse(text, variables, Path::new("/etc/fairplay"))
    }

    #[test]
    fn the_environment_overrides_the_file() {
        let variables = [
            ("FAIRPLAY_GAME__SEED_SALT", "0x10"),
            ("FAIRPLAY_GAME__ID", "2048"),
            ("FAIRPLAY_FIRST_DAY", "2026-01-02"),
            ("FAIRPLAY_STACKS__NODES", r#"["http://a", "http://b"]"#),
            ("FAIRPLAY_TOKEN", "a game server's own"),
        ];
        let settings = parse("first_day = 2025-01-01\n[game]\nseed_salt = 1", &variables).unwrap();
        assert_eq!((settings.game.seed_salt, settings.game.id.as_str()), (16, "2048"));
        assert_eq!(settings.first_day.unwrap().to_string(), "2026-01-02");
        assert_eq!(settings.stacks.nodes().len(), 2);
        assert_eq!(settings.data_dir, Path::new("/etc/fairplay/data"));
    }

    #[test]
    fn an_error_names_the_setting_and_no_secret() {
        for (text, expected) in [
            ("[seal]\ngraze = '1m'", "unknown field `graze`"),
            ("[seal]\ngrace = 'soon'", "seal.grace: "),
            ("[bitcoin]\nconfirmations = 0", "bitcoin.confirmations: must be from 1 to 100"),
            ("[stacks]\npoll_interval = '0s'", "stacks.poll_interval: must be"),
            ("first_day = '2026-02-30'", "first_day: 2026-02-30 is not a real date"),
            (
                "[stacks]\nnodes = 'https://u:hunter2@h'",
                "stacks.nodes: invalid type: string, expected",
            ),
            ("[stacks]\nnodes = ['ftp://u:hunter2@h']", "stacks.nodes[0]: expected a URL"),
            ("\ndatabase_url = \"postgres://u:hunter2@h", "line 2: "),
        ] {
            let error = parse(text, &[]).err().unwrap();
            assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
        }
        let error = parse("", &[("FAIRPLAY_SEAL__GRAZE", "1m")]).err().unwrap();
        assert!(error.starts_with("FAIRPLAY_SEAL__GRAZE: "), "{error}");
    }
}
