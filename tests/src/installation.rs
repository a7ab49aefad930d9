//! An operator's folder, and the commands run in it.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use fairplay_protocol::{Day, Timestamp};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Daemon, Localnet, binary, now};

/// What `dev.clock_file` names, once a test has set the clock.
const CLOCK_FILE: &str = "clock-offset";

/// A temporary folder whose `fairplay.toml` points at a local network.
pub struct Installation {
    /// The sealer's address. This and the next two are empty until [`Installation::init`].
    pub address: String,
    pub contract: String,
    pub receipt_key: String,
    /// Variables for every command. No other `FAIRPLAY_` variable reaches one.
    pub env: Vec<(String, String)>,
    /// Runs in place of the `fairplay` that was built beside the tests.
    pub program: Option<PathBuf>,
    settings: Value,
    folder: TempDir,
}

impl Installation {
    /// Writes only the settings: every server of `net` but Core, quick polls and a second's grace.
    pub fn new(net: &Localnet, first_day: Day) -> Self {
        let info = &net.info;
        let esplora = info["esplora"].as_array().into_iter().flatten();
        let sources: Vec<_> = esplora.map(|url| json!({"kind": "esplora", "url": url})).collect();
        let settings = json!({
            "first_day": first_day,
            "http": {"listen": "127.0.0.1:0"},
            "bitcoin": {"network": info["bitcoin_network"], "poll_interval": "100ms", "sources": sources},
            "stacks": {
                "network": info["stacks_network"],
                "nodes": info["stacks"],
                "public_node": info["stacks"][0],
                "poll_interval": "100ms",
            },
            // Midnight itself, so that yesterday can be sealed at any time of day.
            "seal": {"schedule": "0 0 * * *", "grace": "1s"},
        });
        let folder = TempDir::with_prefix("fairplay-").expect("there is a temporary folder");
        let [address, contract, receipt_key] = Default::default();
        let this = Self {
            address,
            contract,
            receipt_key,
            env: Vec::new(),
            program: None,
            settings,
            folder,
        };
        this.write_settings();
        this
    }

    /// Changes a setting such as `seal.grace` in the file. Null removes it.
    pub fn set(&mut self, name: &str, value: impl serde::Serialize) -> &mut Self {
        let (table, key) = match name.split_once('.') {
            Some((section, key)) => (&mut self.settings[section], key),
            None => (&mut self.settings, name),
        };
        table[key] = json!(value);
        table.as_object_mut().expect("it was just indexed").retain(|_, value| !value.is_null());
        self.write_settings();
        self
    }

    fn write_settings(&self) {
        self.write(
            "fairplay.toml",
            toml::to_string(&self.settings).expect("the settings are TOML"),
        );
    }

    /// Runs `fairplay init`.
    #[track_caller]
    pub fn init(&mut self) -> &mut Self {
        let made = self.run(&["--json", "init"]).expect(0).json();
        let field = |name| made[name].as_str().expect("`init` prints it").to_owned();
        [self.address, self.contract, self.receipt_key] =
            ["address", "contract", "receipt_key"].map(field);
        self.set("stacks.contract", &made["contract"])
    }

    /// Funds the sealer and puts a board on chain, without `fairplay deploy` and so without terms.
    /// It is `full`, which is the newest edition, `first-edition` or `four-function`.
    pub fn install_board(&self, net: &Localnet, board: &str) {
        net.control("/stacks/fund", json!({"address": self.address}));
        net.control("/stacks/deploy", json!({"sender": self.address, "board": board}));
        if board != "four-function" {
            let call = json!({
                "sender": self.address,
                "contract": self.contract,
                "function": "add-receipt-key",
                "args": [format!("=0x{}", self.receipt_key)],
            });
            let mined = net.control("/stacks/call", call);
            assert_eq!(mined["status"], "success", "{mined}");
        }
    }

    /// A path in the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Replaces a file in the folder at one stroke.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let draft = self.path(&format!("{name}.draft"));
        fs::write(&draft, content).and_then(|()| fs::rename(&draft, self.path(name))).expect(name);
    }

    /// The first API token.
    pub fn token(&self) -> String {
        let text = fs::read_to_string(self.path("api-token")).unwrap_or_default();
        text.lines().find(|line| !line.starts_with('#')).unwrap_or_default().trim().into()
    }

    /// Makes the clock show `time` and run on from there. Commands started after the first call
    /// follow every later one at once.
    pub fn set_clock(&self, time: Timestamp) {
        self.write(CLOCK_FILE, (time.get().cast_signed() - now().get().cast_signed()).to_string());
    }

    /// `fairplay` with these arguments, in the folder.
    pub fn command(&self, args: &[&str]) -> Command {
        self.command_under(&[], args)
    }

    /// As [`Installation::command`], as the last arguments of the command `wrapper`.
    pub fn command_under(&self, wrapper: &[&str], args: &[&str]) -> Command {
        let program = self.program.clone().unwrap_or_else(|| binary("fairplay"));
        let mut command = Command::new(wrapper.first().map_or(program.clone(), PathBuf::from));
        if let [_, rest @ ..] = wrapper {
            command.args(rest).arg(program);
        }
        for (name, _) in env::vars_os() {
            let upper = name.to_string_lossy().to_uppercase();
            if upper.starts_with("FAIRPLAY_") || upper.ends_with("_PROXY") {
                command.env_remove(name);
            }
        }
        let clock = self.path(CLOCK_FILE);
        if clock.exists() {
            command.env("FAIRPLAY_DEV__CLOCK_FILE", clock);
        }
        command.envs(self.env.iter().cloned());
        command.current_dir(self.folder.path()).args(args).stdin(Stdio::null());
        command
    }

    /// Runs a command to its end.
    pub fn run(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    /// Starts the daemon, and waits until it listens.
    #[track_caller]
    pub fn start(&self) -> Daemon {
        Daemon::spawn(self.command(&["run"]), &self.token())
    }
}

/// How a command ended.
#[derive(Debug)]
pub struct Outcome {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Runs `command` to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("the command starts");
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|s| String::from_utf8_lossy(&s).into());
        Self { status: output.status.code(), stdout, stderr }
    }

    /// Asserts the exit status.
    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that either output holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let Self { stdout, stderr, .. } = &self;
        assert!(
            stdout.contains(text) || stderr.contains(text),
            "no `{text}` in:\n{stdout}{stderr}"
        );
        self
    }

    /// Standard output, as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        let parsed = serde_json::from_str(&self.stdout);
        assert!(parsed.is_ok(), "not JSON: {self:?}");
        parsed.unwrap_or_default()
    }
}
