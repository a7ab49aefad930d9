//! A private PostgreSQL server.

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, thread};

use tempfile::TempDir;

use crate::{Outcome, wait_for};

/// A server on a free loopback port, with PostgreSQL's default durability. Dropping it ends it.
pub struct Postgres {
    pub port: u16,
    programs: PathBuf,
    /// The user and group that it runs as, since it refuses to run as root.
    owner: Option<(u32, u32)>,
    server: Option<Child>,
    /// The processes that [`Postgres::pause`] stopped.
    paused: Vec<String>,
    folder: TempDir,
}

impl Postgres {
    pub const PASSWORD: &str = "open-sesame";

    /// `None`, with a notice, where PostgreSQL is not installed. With `CI` set that is a failure.
    pub fn start() -> Option<Self> {
        let Some(programs) = programs() else {
            assert!(env::var_os("CI").is_none(), "PostgreSQL is not installed, and CI needs it");
            // Not `eprintln!`, which the test runner hides.
            let test = thread::current().name().unwrap_or_default().to_owned();
            let _ = writeln!(io::stderr(), "SKIPPED {test}: PostgreSQL is not installed");
            return None;
        };
        let folder = TempDir::with_prefix("postgres-").expect("there is a temporary folder");
        let is_root = folder.path().metadata().is_ok_and(|made| made.uid() == 0);
        let owner = is_root.then(|| (postgres_id("-u"), postgres_id("-g")));
        let mut this = Self { port: 0, programs, owner, server: None, paused: Vec::new(), folder };
        this.hand_over(this.folder.path().into(), 0o700);
        this.put("password", Self::PASSWORD.as_bytes());
        let flags = "-D data -U admin --pwfile password -A scram-sha-256 -E UTF8 --no-locale -N";
        Outcome::of(this.command("initdb").args(flags.split(' '))).expect(0);
        this.configure("listen_addresses = '127.0.0.1'\nunix_socket_directories = ''");

        // Another process may take a port between our look and the server's start.
        let started = (0..5).any(|_| {
            let free = TcpListener::bind("127.0.0.1:0").and_then(|socket| socket.local_addr());
            this.port = free.expect("there is a free port").port();
            this.launch()
        });
        assert!(started, "PostgreSQL did not start:\n{}", this.log());
        this.sql("postgres", &format!("CREATE USER fairplay PASSWORD '{}'", Self::PASSWORD));
        Some(this)
    }

    /// Makes an empty database, owned by a user with no other rights, and gives its URL.
    pub fn create_database(&self, name: &str) -> String {
        self.sql("postgres", &format!("CREATE DATABASE {name} OWNER fairplay"));
        self.url("fairplay", name)
    }

    /// Runs SQL as the administrator, and gives a line for each row.
    #[track_caller]
    pub fn sql(&self, database: &str, sql: &str) -> String {
        let mut psql = self.command("psql");
        psql.args(["-XqAt", "-d", &self.url("admin", database), "-c", sql]);
        Outcome::of(&mut psql).expect(0).stdout.trim().into()
    }

    /// A database as plain SQL statements, which [`Postgres::load`] takes.
    pub fn dump(&self, database: &str) -> String {
        let mut dump = self.command("pg_dump");
        dump.args(["--no-owner", "--inserts", "-d", &self.url("fairplay", database)]);
        let script = Outcome::of(&mut dump).expect(0).stdout;
        // Comments name the server's version, and psql's own commands differ between versions.
        let is_statement = |line: &&str| !line.is_empty() && !line.starts_with(['-', '\\']);
        script.lines().filter(is_statement).flat_map(|line| [line, "\n"]).collect()
    }

    /// Runs a script as the database's owner.
    #[track_caller]
    pub fn load(&self, database: &str, script: &str) {
        let mut psql = self.command("psql");
        psql.args(["-Xq", "-v", "ON_ERROR_STOP=1", "-d", &self.url("fairplay", database), "-f"]);
        Outcome::of(psql.arg(self.put("script.sql", script.as_bytes()))).expect(0);
    }

    /// Adds lines to `postgresql.conf`, for the next start.
    pub fn configure(&self, lines: &str) {
        let file =
            File::options().append(true).open(self.folder.path().join("data/postgresql.conf"));
        file.and_then(|mut file| writeln!(file, "{lines}")).expect("its settings can be written");
    }

    /// Writes a file that only the server may read, and gives its path.
    pub fn put(&self, name: &str, content: &[u8]) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, content).expect(name);
        self.hand_over(path.clone(), 0o600);
        path
    }

    /// Ends it without a checkpoint, so that the next start recovers from its log.
    pub fn crash(&mut self) {
        self.wake();
        if let Some(mut server) = self.server.take() {
            signal("QUIT", &[server.id().to_string()]);
            let _ = server.wait();
        }
    }

    /// Crashes it if it runs, and starts it on the same port.
    pub fn restart(&mut self) {
        self.crash();
        wait_for("PostgreSQL to start again", || self.launch().then_some(()));
    }

    /// Makes it hang: connections stay open, and nothing is answered.
    pub fn pause(&mut self) {
        let Some(server) = &self.server else { return };
        self.paused = vec![server.id().to_string()];
        signal("STOP", &self.paused);
        let children = Outcome::of(Command::new("pgrep").args(["-P", &self.paused[0]])).expect(0);
        self.paused.extend(children.stdout.lines().map(String::from));
        signal("STOP", &self.paused);
    }

    /// Undoes [`Postgres::pause`].
    pub fn wake(&mut self) {
        if !self.paused.is_empty() {
            signal("CONT", &std::mem::take(&mut self.paused));
        }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }

    fn url(&self, user: &str, database: &str) -> String {
        format!("postgres://{user}:{}@127.0.0.1:{}/{database}", Self::PASSWORD, self.port)
    }

    /// Whether the server came up.
    fn launch(&mut self) -> bool {
        let log = File::create(self.folder.path().join("log")).expect("its log can be written");
        let mut command = self.command("postgres");
        command.args(["-D", "data", "-p", &self.port.to_string()]).stderr(log);
        let mut server = command.spawn().expect("`postgres` runs");
        let is_up = wait_for("PostgreSQL to start", || match server.try_wait() {
            Ok(None) => self.log().contains("ready to accept connections").then_some(true),
            _ => Some(false),
        });
        self.server = is_up.then_some(server);
        is_up
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.env_clear().current_dir(self.folder.path()).stdin(Stdio::null());
        if let Some((user, group)) = self.owner {
            command.uid(user).gid(group);
        }
        command
    }

    fn hand_over(&self, path: PathBuf, mode: u32) {
        let (user, group) = self.owner.unzip();
        let set = fs::set_permissions(&path, fs::Permissions::from_mode(mode));
        set.and_then(|()| chown(&path, user, group)).expect("the file is ours");
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

/// The folder of the server's programs: Debian's newest, or one on the `PATH`.
fn programs() -> Option<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let debian = versions.map(|version| version.path().join("bin"));
    let has_server = |folder: &PathBuf| folder.join("initdb").exists();
    let path = env::var_os("PATH").unwrap_or_default();
    debian.filter(has_server).max().or_else(|| env::split_paths(&path).find(has_server))
}

fn postgres_id(flag: &str) -> u32 {
    let id = Outcome::of(Command::new("id").args([flag, "postgres"])).expect(0);
    id.stdout.trim().parse().expect("`id` prints a number")
}

fn signal(name: &str, processes: &[String]) {
    let _ = Command::new("sh").args(["-c", r#"kill -s "$0" "$@""#, name]).args(processes).output();
}
