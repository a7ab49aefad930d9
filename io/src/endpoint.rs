//! URLs of outside services.

use std::fmt;

use serde::Deserialize;
use url::Url;

/// An HTTP URL. It may hold a password or a key, so only its host can be printed.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint(Url);

impl Endpoint {
    pub fn expose(&self) -> &Url {
        &self.0
    }

    /// Whether it is this machine, which needs no protection from our requests.
    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(url::Host::Ipv4(address)) => address.is_loopback(),
            Some(url::Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(url::Host::Domain("localhost")),
        }
    }

    pub(super) fn known(url: &str) -> Self {
        Self(url.parse().expect("a built-in URL is valid"))
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.host_str().unwrap_or_default())
    }
}

impl TryFrom<String> for Endpoint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match Url::parse(&text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Self(url)),
            Ok(_) => Err("expected a URL that starts with http:// or https://".into()),
            Err(error) => Err(format!("expected an http:// or https:// URL: {error}")),
        }
    }
}
