//! Which proxy a request goes through, by the variables that curl reads.

use std::{env, fmt};

use hyper_util::client::proxy::matcher::Matcher;
use url::{Host, Url};

/// Nothing can listen on port 0. A request is sent here when its proxy variable makes no sense,
/// because sending it directly would give away someone who meant to use Tor.
const NOWHERE: &str = "http://127.0.0.1:0";

/// The way to one server. It prints as a remark to put after a message, or not at all if direct.
///
/// **Unstable.** It is public for the other crates of this project, and may change in any version.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub enum Route {
    Direct,
    Through(Proxy),
    /// This variable applies to the server, and holds no URL of a proxy.
    Unusable(String),
}

/// A proxy's URL, which may hold a login. Only its host and port can be printed.
#[doc(hidden)]
#[derive(Clone)]
pub struct Proxy(Url);

impl Route {
    /// The way that the clients of [`http_client`](crate::http_client) take to `server`.
    pub fn to(server: &Url) -> Self {
        Self::by_variables(server, |name| Some(env::var_os(name)?.to_string_lossy().into_owned()))
    }

    /// As [`Route::to`], for judging a reply that has come. HTTPS and SOCKS go through a tunnel, so
    /// there the reply is the server's own, just as if there were no proxy.
    pub fn of_reply(server: &Url) -> Self {
        match Self::to(server) {
            Self::Through(proxy)
                if server.scheme() == "http" && proxy.0.scheme().starts_with("http") =>
            {
                Self::Through(proxy)
            }
            _ => Self::Direct,
        }
    }

    fn by_variables(server: &Url, lookup: impl Fn(&str) -> Option<String>) -> Self {
        // Under CGI, a visitor's `Proxy` header arrives as HTTP_PROXY.
        let is_forgeable = |name: &str| name == "HTTP_PROXY" && lookup("REQUEST_METHOD").is_some();
        let variable = |name: &str| {
            let spellings = [name.to_owned(), name.to_uppercase()];
            spellings.into_iter().filter(|name| !is_forgeable(name)).find_map(|name| {
                let value = lookup(&name)?.trim().to_owned();
                (!value.is_empty()).then_some((name, value))
            })
        };
        let is_exempt = variable("no_proxy").is_some_and(|(_, list)| is_listed(server, &list));
        if is_exempt || is_this_machine(server) {
            return Self::Direct;
        }
        match variable(&format!("{}_proxy", server.scheme())).or_else(|| variable("all_proxy")) {
            Some((name, value)) => Proxy::parse(&value).map_or(Self::Unusable(name), Self::Through),
            None => Self::Direct,
        }
    }

    /// The proxy to give to the HTTP library, with its login.
    pub(crate) fn proxy_url(&self) -> Option<&str> {
        match self {
            Self::Direct => None,
            Self::Through(proxy) => Some(proxy.0.as_str()),
            Self::Unusable(_) => Some(NOWHERE),
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Through(proxy) => write!(f, " (through the proxy {proxy})"),
            Self::Direct | Self::Unusable(_) => Ok(()),
        }
    }
}

impl Proxy {
    fn parse(text: &str) -> Option<Self> {
        let scheme = if text.contains("://") { "" } else { "http://" };
        let mut url = Url::parse(&format!("{scheme}{text}")).ok()?;
        // After an unescaped `/` in a password, the login would be taken for the host, and shown.
        if url[url::Position::BeforePath..].contains('@') {
            return None;
        }
        if url.port_or_known_default().is_none() {
            url.set_port(Some(1080)).ok()?;
        }
        // The library silently goes without a proxy whose URL it cannot use.
        let matcher = Matcher::builder().all(url.as_str()).build();
        matcher.intercept(&NOWHERE.parse().ok()?).map(|_| Self(url))
    }

    pub(crate) fn url(&self) -> &Url {
        &self.0
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let port = self.0.port_or_known_default().unwrap_or_default();
        write!(f, "{}:{port}", self.0.host_str().unwrap_or_default())
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A proxy would reach its own machine instead, and be handed the login of a node on ours.
fn is_this_machine(server: &Url) -> bool {
    let address = match server.host() {
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.to_canonical(),
        Some(Host::Domain(name)) => {
            return name.trim_end_matches('.').rsplit('.').next() == Some("localhost");
        }
        None => return false,
    };
    address.is_loopback() || address.is_unspecified()
}

/// Whether a `NO_PROXY` list of domains, addresses and networks covers `server`.
fn is_listed(server: &Url, list: &str) -> bool {
    let host = server.host_str().unwrap_or_default().trim_end_matches('.');
    let matcher = Matcher::builder().all(NOWHERE).no(list).build();
    // The library applies `*` to names only, and curl to addresses too.
    list == "*"
        || format!("http://{host}").parse().is_ok_and(|uri| matcher.intercept(&uri).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `variables` are written as in a shell.
    fn route(server: &str, variables: &str) -> String {
        let lookup = |name: &str| {
            let prefix = format!("{name}=");
            variables.split(' ').find_map(|pair| pair.strip_prefix(&prefix)).map(String::from)
        };
        format!("{:?}", Route::by_variables(&server.parse().unwrap(), lookup))
    }

    #[test]
    fn this_machine_is_reached_directly_by_any_of_its_names() {
        let hosts = "127.0.0.1 127.9.9.9 [::1] [::ffff:127.0.0.1] 0.0.0.0 LOCALHOST. a.localhost";
        for host in hosts.split(' ') {
            assert_eq!(route(&format!("http://{host}:8332"), "ALL_PROXY=p:1"), "Direct", "{host}");
        }
        assert_eq!(route("http://localhost.test", "ALL_PROXY=p:1"), "Through(p:1)");
    }

    #[test]
    fn the_variables_are_read_as_curl_reads_them() {
        for (server, variables, expected) in [
            ("https://a.test", "HTTP_PROXY=p:1", "Direct"),
            ("https://a.test", "HTTPS_PROXY=p:1 https_proxy=p:2 all_proxy=p:3", "Through(p:2)"),
            ("https://a.test", "https_proxy= HTTPS_PROXY=http://u:secret@p:1/", "Through(p:1)"),
            ("https://a.test", "HTTPS_PROXY= ALL_PROXY=socks5h://p", "Through(p:1080)"),
            ("http://a.test", "HTTP_PROXY=p:1 REQUEST_METHOD=GET", "Direct"),
            ("http://b.a.test.", "ALL_PROXY=p:1 no_proxy= NO_PROXY=x,a.test", "Direct"),
            ("http://ba.test", "ALL_PROXY=p:1 NO_PROXY=a.test", "Through(p:1)"),
            ("http://192.0.2.7", "ALL_PROXY=p:1 NO_PROXY=192.0.2.0/24", "Direct"),
            ("http://[2001:db8::1]", "ALL_PROXY=p:1 NO_PROXY=*", "Direct"),
            ("http://a.test", "ALL_PROXY=sock5://p:1", "Unusable(\"ALL_PROXY\")"),
            ("http://a.test", "http_proxy=http://u:12/34@p:1", "Unusable(\"http_proxy\")"),
        ] {
            assert_eq!(route(server, variables), expected, "{server} with {variables}");
        }
    }
}
