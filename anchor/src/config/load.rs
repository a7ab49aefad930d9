//! From a file and the environment to checked [`Settings`].

use std::path::Path;
use std::{env, io};

use fairplay_io::{file, text};
use fairplay_protocol::Network;
use toml::{Table, Value};

use super::names::{self, Name};
use super::{Error, Invalid, Settings};
use crate::sys::durable;

impl Settings {
    pub const DEFAULT_FILE: &str = "fairplay.toml";

    /// Reads `file`, or else the default file if there is one, and then the environment.
    ///
    /// A `network` overrides `bitcoin.network` before anything is checked.
    pub fn load(file: Option<&Path>, network: Option<Network>) -> Result<Self, Error> {
        let path = file.unwrap_or(Path::new(Self::DEFAULT_FILE));
        let text = match Self::read_text(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && file.is_none() => {
                String::new()
            }
            text => text.map_err(Error::Unreadable)?,
        };
        let network = network.map(|name| ("FAIRPLAY_BITCOIN__NETWORK".into(), name.to_string()));
        environment()
            .and_then(|set| Self::parse(&text, set.chain(network), durable::folder_of(path)))
            .map_err(|cause| Error::Invalid { path: path.into(), cause })
    }

    pub fn read_text(path: &Path) -> Result<String, file::Error> {
        text::read_file(path).map_err(file::Error::on("read", path))
    }

    /// As [`Settings::load`], for a file that holds `text` or is about to.
    pub fn from_text(text: &str, path: &Path) -> Result<Self, Error> {
        environment()
            .and_then(|set| Self::parse(text, set, durable::folder_of(path)))
            .map_err(|cause| Error::Invalid { path: path.into(), cause })
    }

    /// Applies the `FAIRPLAY_` ones among `variables` to `text`. Relative paths start at `folder`.
    pub fn parse(
        text: &str,
        variables: impl Iterator<Item = (String, String)>,
        folder: &Path,
    ) -> Result<Self, Invalid> {
        // The parser's own message quotes the line, which may hold a password.
        let mut table: Table = text.parse().map_err(|error: toml::de::Error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = before.split(|byte| *byte == b'\n').count();
            Invalid::Syntax { line, message: error.message().into() }
        })?;
        if let Some(day) = table.get_mut("first_day").filter(|day| day.is_datetime()) {
            *day = day.to_string().into();
        }
        // Compose passes on a variable that the host does not have as an empty one.
        for (name, value) in variables.filter(|(_, value)| !value.is_empty()) {
            if let Some(setting) = names::of_variable(&name)? {
                apply(&mut table, &setting, &value)
                    .map_err(|cause| Invalid::Variable { name, cause: cause.into() })?;
            }
        }
        let mut settings = deserialize(table)?;
        settings.check()?;
        settings.resolve_paths(folder);
        Ok(settings)
    }

    fn resolve_paths(&mut self, folder: &Path) {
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
            &mut self.game.engine_module,
            &mut self.stacks.api_key_file,
            &mut self.dev.clock_file,
        ];
        let cookies = self.bitcoin.sources.iter_mut().map(|source| &mut source.cookie_file);
        for path in optional.into_iter().chain(cookies).flatten().chain(required) {
            if folder != Path::new(".") {
                *path = folder.join(&path);
            }
        }
    }
}

fn environment() -> Result<impl Iterator<Item = (String, String)>, Invalid> {
    let mut variables = Vec::new();
    for (name, value) in env::vars_os() {
        let name = name.to_string_lossy().into_owned();
        match value.into_string() {
            Ok(value) => variables.push((name, value)),
            Err(_) if names::of_variable(&name)?.is_some() => {
                return Err(Invalid::NotUnicode(name));
            }
            Err(_) => {}
        }
    }
    Ok(variables.into_iter())
}

/// Sets what one variable names. Its value is TOML where that fits the setting, and else text.
fn apply(table: &mut Table, Name { section, key }: &Name, value: &str) -> Result<(), Invalid> {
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

fn deserialize(table: Table) -> Result<Settings, Invalid> {
    serde_path_to_error::deserialize(table).map_err(|error| {
        // A string of the wrong type is quoted whole, and may be a URL with a password.
        let message = error.inner().message();
        let rule = match (message.find('"'), message.rfind('"')) {
            (Some(open), Some(close)) if message.starts_with("invalid type") => {
                [message[..open].trim_end(), &message[close + 1..]].concat()
            }
            _ => message.into(),
        };
        Invalid::Value { setting: error.path().to_string(), rule }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str, variables: &[(&str, &str)]) -> Result<Settings, Invalid> {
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
            ("[dev]\nclock_file = 'offset'", "dev.clock_file: is allowed only when"),
            ("\ndatabase_url = \"postgres://u:hunter2@h", "line 2: "),
        ] {
            let error = parse(text, &[]).err().unwrap().to_string();
            assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
        }
        let error = parse("", &[("FAIRPLAY_SEAL__GRAZE", "1m")]).err().unwrap().to_string();
        assert!(error.starts_with("FAIRPLAY_SEAL__GRAZE: "), "{error}");
    }
}
