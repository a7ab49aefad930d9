//! `database_url`, read as psql reads it.
//!
//! The driver parses the URL. What it lacks is taken out first: the two `verify` modes and
//! `sslrootcert`. So are the hosts, because the driver would wait for ever on a silent one.

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::Host;

use super::DriverError;

/// No message holds a password.
#[derive(Debug, thiserror::Error)]
pub enum UrlError {
    #[error("expected a URL that starts with postgres://")]
    Scheme,
    #[error("write @, / and ? in a user name or password as %40, %2F and %3F")]
    UnescapedLogin,
    #[error("it names no host")]
    NoHost,
    #[error("give one port, or one for each host, and a hostaddr for each host or for none")]
    Uneven,
    #[error("it has sslrootcert, and database_ca_file is set too. Keep one of them")]
    TwoAuthorities,
    #[error(transparent)]
    Driver(DriverError),
}

pub struct Url {
    /// The driver's settings for each host by itself. There is at least one.
    pub hosts: Vec<Config>,
    /// Whether `sslmode` is `verify-ca`, which asks for no check of the host's name.
    pub is_verify_ca: bool,
    pub sslrootcert: Option<String>,
}

impl Url {
    pub fn parse(url: &str) -> Result<Self, UrlError> {
        let url = url.trim();
        let rest = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://"));
        let rest = rest.ok_or(UrlError::Scheme)?;
        let (login, rest) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
        // Otherwise a piece of the password would be taken for the host, and shown.
        if login.matches(['@', '/', '?']).count() > 1 {
            return Err(UrlError::UnescapedLogin);
        }
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (hosts, database) = rest.split_once('/').unwrap_or((rest, ""));

        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut is_verify_ca = false;
        let mut sslrootcert = None;
        let mut of_hosts = Vec::new();
        let mut shared = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            match key {
                "host" | "hostaddr" | "port" => of_hosts.push(pair),
                "sslrootcert" => sslrootcert = Some(decode(value)).filter(|path| !path.is_empty()),
                "sslmode" => {
                    is_verify_ca = value == "verify-ca";
                    let verifies = is_verify_ca || value == "verify-full";
                    shared.push(if verifies { "sslmode=require" } else { pair });
                }
                _ => shared.push(pair),
            }
        }
        let parse = |url: String| url.parse().map_err(|error| UrlError::Driver(DriverError(error)));
        let hosts = parse(format!("postgres://{hosts}?{}", of_hosts.join("&")))?;
        let shared = parse(format!("postgres://{login}/{database}?{}", shared.join("&")))?;
        Ok(Self { hosts: one_for_each_host(&hosts, &shared)?, is_verify_ca, sslrootcert })
    }
}

fn one_for_each_host(all: &Config, shared: &Config) -> Result<Vec<Config>, UrlError> {
    let names = all.get_hosts();
    let addresses = all.get_hostaddrs();
    let ports = all.get_ports();
    let count = names.len().max(addresses.len());
    if count == 0 {
        return Err(UrlError::NoHost);
    }
    let is_even = [names.len(), addresses.len()].iter().all(|given| [0, count].contains(given));
    if !is_even || ![0, 1, count].contains(&ports.len()) {
        return Err(UrlError::Uneven);
    }
    let host = |position: usize| {
        let mut config = shared.clone();
        match names.get(position) {
            Some(Host::Tcp(name)) => config.host(name),
            Some(Host::Unix(folder)) => config.host_path(folder),
            None => &mut config,
        };
        if let Some(address) = addresses.get(position) {
            config.hostaddr(*address);
        }
        config.port(ports.get(position).or(ports.first()).copied().unwrap_or(5432));
        config
    };
    Ok((0..count).map(host).collect())
}
