//! URLs of outside services.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use url::Url;

/// An HTTP URL. It may hold a password or a key, so only its host can be printed.
// `fairplay-audit` exports this type. The hidden methods are for this project's crates alone.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint(Url);

/// Text that is no [`Endpoint`]. The message never repeats it.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum EndpointError {
    #[error("expected a URL that starts with http:// or https://")]
    Scheme,
    #[error("expected an http:// or https:// URL: {0}")]
    Malformed(url::ParseError),
}

impl Endpoint {
    /// The whole URL, with any secret in it.
    #[doc(hidden)]
    pub fn expose(&self) -> &Url {
        &self.0
    }

    /// The same URL with `path` after its own.
    #[doc(hidden)]
    pub fn below(&self, path: &str) -> Self {
        let mut url = self.0.clone();
        url.path_segments_mut()
            .expect("an HTTP URL has a path")
            .pop_if_empty()
            .extend(path.split('/'));
        Self(url)
    }

    /// The same URL with these fields added to its query.
    #[doc(hidden)]
    pub fn with_query(mut self, fields: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        self.0.query_pairs_mut().extend_pairs(fields);
        self
    }

    /// The host and any port, which are safe to print.
    pub fn host(&self) -> &str {
        self.0.authority().rsplit('@').next().unwrap_or_default()
    }

    /// Whether it is this machine. Such a server is the user's own, so it gets no request budget.
    #[doc(hidden)]
    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(url::Host::Ipv4(address)) => address.is_loopback(),
            Some(url::Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(url::Host::Domain("localhost")),
        }
    }

    pub(crate) fn known(url: &str) -> Self {
        Self(url.parse().expect("a built-in URL is valid"))
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.host_str().unwrap_or_default())
    }
}

impl FromStr for Endpoint {
    type Err = EndpointError;

    fn from_str(text: &str) -> Result<Self, EndpointError> {
        let url = Url::parse(text).map_err(EndpointError::Malformed)?;
        if matches!(url.scheme(), "http" | "https") {
            Ok(Self(url))
        } else {
            Err(EndpointError::Scheme)
        }
    }
}

impl TryFrom<String> for Endpoint {
    type Error = EndpointError;

    fn try_from(text: String) -> Result<Self, EndpointError> {
        text.parse()
    }
}
