//! Where the database is, and how to know that it is the right one.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::{self, PemObject};
use rustls::{ClientConfig, RootCertStore};
use secrecy::{ExposeSecret, SecretString};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{DriverError, PATIENCE};

#[derive(Clone)]
pub struct Server {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

/// The settings name no server, or one that cannot hold our data. No message holds a password.
#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error("database_url: expected a URL that starts with postgres://")]
    Scheme,
    #[error("database_url: write @, / and ? in a user name or password as %40, %2F and %3F")]
    UnescapedLogin,
    #[error("database_url: set database_ca_file in place of sslrootcert")]
    SslRootCert,
    #[error("database_url: {0}")]
    Url(DriverError),
    #[error("database_ca_file: {}: {cause}", .path.display())]
    Authorities { path: PathBuf, cause: AuthoritiesError },
    #[error("the database's encoding is {0}. Create it with ENCODING 'UTF8'")]
    Encoding(String),
    #[error("the database user's search_path names no schema")]
    NoSchema,
}

#[derive(Debug, thiserror::Error)]
pub enum AuthoritiesError {
    #[error(transparent)]
    Pem(#[from] pem::Error),
    #[error(transparent)]
    Certificate(#[from] rustls::Error),
    #[error("it holds no PEM certificate")]
    Empty,
}

impl Server {
    pub fn new(url: &SecretString, ca_file: Option<&Path>) -> Result<Self, ServerError> {
        let mut config = parse(url.expose_secret())?;
        // Naming an authority asks for TLS, so a server that offers none must be refused.
        if ca_file.is_some() && config.get_ssl_mode() == SslMode::Prefer {
            config.ssl_mode(SslMode::Require);
        }
        if config.get_hosts().len() > 1 {
            config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(PATIENCE / 2);
        }
        if config.get_application_name().is_none() {
            config.application_name("fairplay");
        }
        let tls = tls(config.get_ssl_mode(), ca_file)?;
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }
}

/// The first host and the database, without user or password.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => String::new(),
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        write!(f, "postgres://{host}:{port}/{}", self.config.get_dbname().unwrap_or_default())
    }
}

fn parse(url: &str) -> Result<Config, ServerError> {
    let url = url.trim();
    let rest = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://"));
    let rest = rest.ok_or(ServerError::Scheme)?;
    // Otherwise a piece of the password would be taken for the host, and shown.
    if rest.rsplit_once('@').is_some_and(|(login, _)| login.contains(['@', '/', '?'])) {
        return Err(ServerError::UnescapedLogin);
    }
    // Every certificate is verified in full, so these two ask for nothing more.
    let url = ["sslmode=verify-full", "sslmode=verify-ca"]
        .iter()
        .fold(url.to_owned(), |url, mode| url.replace(mode, "sslmode=require"));
    if url.contains("sslrootcert=") {
        return Err(ServerError::SslRootCert);
    }
    url.parse().map_err(|error| ServerError::Url(DriverError(error)))
}

/// Trusts the authorities in `ca_file` alone, or else the system's.
fn tls(mode: SslMode, ca_file: Option<&Path>) -> Result<ClientConfig, ServerError> {
    #[allow(deprecated, reason = "ring builds with a C compiler alone")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions");
    let builder = match ca_file {
        Some(path) => builder.with_root_certificates(
            authorities(path)
                .map_err(|cause| ServerError::Authorities { path: path.into(), cause })?,
        ),
        None if mode != SslMode::Disable
            && let Ok(system) = rustls_platform_verifier::Verifier::new(provider) =>
        {
            builder.dangerous().with_custom_certificate_verifier(Arc::new(system))
        }
        // A machine that trusts nobody can still reach a server that offers no TLS.
        None => builder.with_root_certificates(RootCertStore::empty()),
    };
    Ok(builder.with_no_client_auth())
}

fn authorities(path: &Path) -> Result<RootCertStore, AuthoritiesError> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_file_iter(path)? {
        roots.add(certificate?)?;
    }
    if roots.is_empty() { Err(AuthoritiesError::Empty) } else { Ok(roots) }
}

#[cfg(test)]
#[test]
fn a_url_is_understood_or_refused_without_its_password() {
    for (url, expected) in [
        ("postgres://u:hunter2@db/game?sslmode=verify-full", "postgres://db:5432/game"),
        ("postgresql://u:a%40hunter2@db:6543,db2/game", "postgres://db:6543/game"),
        ("mysql://u:hunter2@db/game", "database_url: expected a URL that starts with"),
        ("postgres://u:a@hunter2@db/game", "as %40"),
        ("postgres://db/game?password=a@hunter2", "as %40"),
        ("postgres://u:hunter2/game", "invalid value for option `port`"),
        ("postgres://u:hunter2@db/game?sslmode=maybe", "invalid value for option `sslmode`"),
        ("postgres://u:hunter2@db/game?sslrootcert=ca.pem", "set database_ca_file"),
    ] {
        let shown =
            Server::new(&url.into(), None).map_or_else(|e| e.to_string(), |s| s.to_string());
        assert!(shown.contains(expected) && !shown.contains("hunter2"), "{shown}");
    }
}
