//! The plainest other way to do each job.

use std::fs::{self, Permissions};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use fairplay_protocol::{Digest, Fingerprint};
use fairplay_tests::wait_for;
use rs_merkle::{Hasher, MerkleTree};

use crate::load::{self, Served};
use crate::measure::timed;

pub const RS_MERKLE: &str = "--rs-merkle";

/// nginx serving `content` from a file, with a worker for each core and no access log.
pub fn nginx(content: &str, connections: u32) -> Served {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let root = folder.path().display();
    let address = TcpListener::bind("127.0.0.1:0")
        .and_then(|free| free.local_addr())
        .expect("a port is free");
    let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {root}/tmp;"))
        .concat();
    let settings = format!(
        "daemon off; worker_processes auto; pid {root}/pid; events {{}}
         http {{ access_log off; keepalive_requests 100000000; open_file_cache max=10; {temporary}
                 default_type application/json; server {{ listen {address}; root {root}; }} }}"
    );
    fs::set_permissions(&folder, Permissions::from_mode(0o755))
        .and_then(|()| fs::write(folder.path().join("today"), content))
        .and_then(|()| fs::write(folder.path().join("nginx.conf"), settings))
        .expect("the folder can be written");
    let mut nginx = Command::new("nginx")
        .args(["-e", "stderr", "-c", &format!("{root}/nginx.conf")])
        .spawn()
        .expect("nginx starts");
    wait_for("nginx to listen", || TcpStream::connect(address).ok());
    let served = load::get(&format!("http://{address}/today"), connections);
    Command::new("kill")
        .arg(nginx.id().to_string())
        .status()
        .and_then(|_| nginx.wait())
        .expect("nginx stops");
    served
}

/// Rows a second of a loop that commits 1 KB rows, keyed by fingerprint, in groups of `group`.
/// It is as durable as the daemon, and has no HTTP, JSON, receipt or second index.
pub fn sqlite_loop(rows: u64, group: u64) -> f64 {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let insert = || {
        let mut connection = rusqlite::Connection::open(folder.path().join("baseline.db"))?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
             CREATE TABLE runs (fingerprint BLOB PRIMARY KEY, score INTEGER, run TEXT)",
        )?;
        let run = "x".repeat(1000);
        for first in (0..rows).step_by(group as usize) {
            let transaction = connection.transaction()?;
            for n in first..rows.min(first + group) {
                let row = (load::fingerprint(n).to_bytes(), load::score(n).cast_signed(), &run);
                transaction.prepare_cached("INSERT INTO runs VALUES (?, ?, ?)")?.execute(row)?;
            }
            transaction.commit()?;
        }
        Ok::<(), rusqlite::Error>(())
    };
    let (seconds, result) = timed(insert);
    result.expect("SQLite takes the rows");
    rows as f64 / seconds
}

#[derive(Clone)]
struct Rfc6962;

impl Hasher for Rfc6962 {
    type Hash = [u8; 32];

    fn hash(data: &[u8]) -> [u8; 32] {
        Digest::of(data).to_bytes()
    }

    fn concat_and_hash(left: &[u8; 32], right: Option<&[u8; 32]>) -> [u8; 32] {
        right.map_or(*left, |right| Self::hash(&[&[1], &left[..], right].concat()))
    }
}

/// One rs_merkle tree over the fingerprints in `file`, with the same SHA-256 as ours.
pub fn print_rs_merkle_root(file: &str) {
    let text = fs::read_to_string(file).expect("the list can be read");
    let mut leaves: Vec<Fingerprint> =
        text.lines().map(|line| line.parse().expect("it is hex")).collect();
    drop(text);
    leaves.sort_unstable();
    let hashes: Vec<_> = leaves
        .into_iter()
        .map(|leaf| Rfc6962::hash(&[&[0], &leaf.as_bytes()[..]].concat()))
        .collect();
    let root = MerkleTree::<Rfc6962>::from_leaves(&hashes).root_hex();
    println!("{}", root.expect("the list is not empty"));
}
