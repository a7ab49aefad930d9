//! Why a request got no reply, in words that tell the proxy's faults from the server's.

use std::{fmt, iter};

use crate::{CertificateFault, Route, Trust};

/// What to do about a request that failed on its way through a proxy.
const PROXY_FIX: &str =
    "check the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY, or list this server in NO_PROXY";

/// A request that broke down. Its message holds no part of the URL, and no login.
///
/// **Unstable.** It is public for the other crates of this project, and may change in any version.
#[doc(hidden)]
#[derive(Debug, thiserror::Error)]
pub struct TransportError {
    route: Route,
    cause: reqwest::Error,
}

impl TransportError {
    pub fn new(route: &Route, cause: reqwest::Error) -> Self {
        Self { route: route.clone(), cause: cause.without_url() }
    }

    /// What to do about it, if the fault lies with a certificate or may lie with a proxy.
    pub fn fix(&self) -> Option<String> {
        match CertificateFault::beneath(&self.cause) {
            Some(fault) => Some(fault.fix("CURL_CA_BUNDLE or SSL_CERT_FILE")),
            None => self.route.fix(),
        }
    }

    /// The message, with the words that came from outside passed through `quote`.
    pub(crate) fn describe(&self, quote: impl Fn(&str) -> String) -> String {
        let cause = quote(&self.innermost());
        let fault = CertificateFault::beneath(&self.cause);
        match &self.route {
            Route::Unusable(variable) => format!(
                "{variable} is not a proxy's URL, such as http://host:3128 or socks5h://host:9050"
            ),
            route if fault == Some(CertificateFault::Untrusted) => {
                let hint = match Trust::useless_variable() {
                    Some((variable, why)) => format!("{variable} cannot be used: {why}"),
                    None => "are CA certificates installed? A private one goes in CURL_CA_BUNDLE \
                             or SSL_CERT_FILE"
                        .into(),
                };
                format!("{cause}{route} ({hint})")
            }
            Route::Through(proxy) if self.cause.is_connect() && fault.is_none() => {
                format!("the proxy {proxy} gave no connection: {cause}")
            }
            route => format!("{cause}{route}"),
        }
    }

    /// The layers above the innermost cause say only that a request failed.
    fn innermost(&self) -> String {
        if self.cause.is_timeout() {
            return "timed out".into();
        }
        let outermost: &dyn std::error::Error = &self.cause;
        let causes = iter::successors(Some(outermost), |cause| cause.source());
        causes.last().unwrap_or(outermost).to_string()
    }
}

impl fmt::Display for TransportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(str::to_owned))
    }
}

impl Route {
    /// What to look at first when a request fails on this route, unless that is the server.
    pub fn fix(&self) -> Option<String> {
        (!matches!(self, Self::Direct)).then(|| PROXY_FIX.into())
    }
}
