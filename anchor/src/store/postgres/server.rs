//! Where the database is, and how to know that it is the right one.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fairplay_chain_clients::{HostName, Trust, TrustError};
use secrecy::{ExposeSecret, SecretString};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::PATIENCE;
use super::url::{Url, UrlError};
use crate::store::error::Cause;
use crate::store::{self, Error};

#[derive(Clone)]
pub struct Server {
    /// There is at least one.
    hosts: Vec<Config>,
    /// The position of the host that last took a connection. Clones share it.
    last_good: Arc<AtomicUsize>,
    pub(super) tls: MakeRustlsConnect,
}

/// The settings name no server, or one that cannot hold our data. No message holds a password.
#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error("database_url: {0}")]
    Url(#[from] UrlError),
    #[error("{setting}: {}: {cause}", .path.display())]
    Authorities { setting: &'static str, path: PathBuf, cause: TrustError },
    #[error(
        "database_url leads to a pooler that shares connections, as PgBouncer does in transaction \
         mode. Locks and settings must last for a session: set pool_mode = session, or connect \
         directly"
    )]
    TransactionPooling,
    #[error(
        "database_url: PgBouncer does not pass on `options`. Take it out, and choose a schema with \
         ALTER ROLE … SET search_path"
    )]
    PoolerOptions,
    #[error("the database's encoding is {0}. Create it with ENCODING 'UTF8'")]
    Encoding(String),
    #[error("the database user's search_path names no schema")]
    NoSchema,
}

/// Why each of several hosts failed, with its position in the URL.
#[derive(Debug, thiserror::Error)]
pub(super) struct NoHost(pub Vec<(usize, Cause)>);

impl fmt::Display for NoHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = self.0.iter().map(|(position, cause)| format!("host {}: {cause}", position + 1));
        f.write_str(&each.collect::<Vec<_>>().join("; "))
    }
}

impl Server {
    /// A relative `sslrootcert` in `url` starts at `folder`.
    pub fn new(
        url: &SecretString,
        ca_file: Option<&Path>,
        folder: &Path,
    ) -> Result<Self, ServerError> {
        let Url { mut hosts, is_verify_ca, sslrootcert } = Url::parse(url.expose_secret())?;
        let read = |setting, path: PathBuf| {
            Trust::file(&path).map_err(|cause| ServerError::Authorities { setting, path, cause })
        };
        let private = match (sslrootcert.as_deref(), ca_file) {
            (Some(_), Some(_)) => return Err(UrlError::TwoAuthorities.into()),
            (Some("system") | None, None) => None,
            (Some(path), None) => Some(read("database_url: sslrootcert", folder.join(path))?),
            (None, Some(path)) => Some(read("database_ca_file", path.into())?),
        };
        let tls = match private {
            Some(trust) if is_verify_ca => trust.into_tls(HostName::MayDiffer),
            Some(trust) => trust.into_tls(HostName::MustMatch),
            None if hosts[0].get_ssl_mode() == SslMode::Disable => {
                Trust::default().into_tls(HostName::MustMatch)
            }
            // Anyone can get a certificate from a public authority, so only the name tells them apart.
            None => Trust::system().into_tls(HostName::MustMatch),
        };

        let are_several = hosts.len() > 1;
        for host in &mut hosts {
            // Naming an authority asks for TLS, so a server that offers none must be refused.
            if (ca_file.is_some() || sslrootcert.is_some())
                && host.get_ssl_mode() == SslMode::Prefer
            {
                host.ssl_mode(SslMode::Require);
            }
            if are_several {
                host.target_session_attrs(TargetSessionAttrs::ReadWrite);
            }
            if host.get_connect_timeout().is_none() {
                host.connect_timeout(PATIENCE / 2);
            }
            if host.get_application_name().is_none() {
                host.application_name("fairplay");
            }
        }
        Ok(Self { hosts, last_good: Arc::default(), tls: MakeRustlsConnect::new(tls) })
    }

    /// Gives `connect` each host in turn until one is available, starting with the last that was.
    pub(super) fn try_hosts<T>(
        &self,
        connect: impl Fn(&Config) -> store::Result<T>,
    ) -> store::Result<T> {
        let first = self.last_good.load(Ordering::Relaxed);
        let mut failures = Vec::new();
        for position in (first..self.hosts.len()).chain(0..first) {
            match connect(&self.hosts[position]) {
                Ok(connected) => {
                    self.last_good.store(position, Ordering::Relaxed);
                    return Ok(connected);
                }
                Err(Error::Unavailable(cause)) if self.hosts.len() > 1 => {
                    failures.push((position, cause));
                }
                Err(error) => return Err(error),
            }
        }
        Err(Error::unavailable(NoHost(failures)))
    }
}

/// The hosts and the database, without user or password.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |host: &Config| {
            let name = match host.get_hosts().first() {
                Some(Host::Tcp(name)) => name.clone(),
                Some(Host::Unix(folder)) => folder.display().to_string(),
                None => host.get_hostaddrs().iter().map(ToString::to_string).collect(),
            };
            format!("{name}:{}", host.get_ports()[0])
        };
        let hosts: Vec<_> = self.hosts.iter().map(show).collect();
        let database = self.hosts[0].get_dbname().unwrap_or_default();
        write!(f, "postgres://{}/{database}", hosts.join(","))
    }
}

#[cfg(test)]
#[test]
fn a_url_is_understood_or_refused_without_its_password() {
    for (url, expected) in [
        ("postgres://u:hunter2@db/game?sslmode=verify-full", "postgres://db:5432/game"),
        ("postgresql://u:a%40hunter2@db:6543,db2/game", "postgres://db:6543,db2:5432/game"),
        ("postgres://u:hunter2@/game?host=%2Frun&port=1", "postgres:///run:1/game"),
        ("postgres://u:hunter2@[::1]:1?dbname=game&sslrootcert=system", "postgres://::1:1/game"),
        ("mysql://u:hunter2@db/game", "database_url: expected a URL that starts with"),
        ("postgres://u:a@hunter2@db/game", "as %40"),
        ("postgres://db/game?password=a@hunter2", "as %40"),
        ("postgres://u:hunter2/game", "invalid value for option `port`"),
        ("postgres://u:hunter2@/game", "it names no host"),
        ("postgres://u:hunter2@a,b/game?hostaddr=127.0.0.1", "a hostaddr for each host"),
        ("postgres://u:hunter2@db/game?sslmode=maybe", "invalid value for option `sslmode`"),
        ("postgres://u:hunter2@db/game?sslrootcert=no%20ca.pem", "sslrootcert: etc/no ca.pem: "),
    ] {
        let server = Server::new(&url.into(), None, Path::new("etc"));
        let shown = server.map_or_else(|e| e.to_string(), |s| s.to_string());
        assert!(shown.contains(expected) && !shown.contains("hunter2"), "{shown}");
    }
}
