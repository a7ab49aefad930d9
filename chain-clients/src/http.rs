//! The HTTP layer that all clients share: bounded requests, and errors that are fit to publish.

use std::cmp::Reverse;
use std::fmt::{self, Display};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::percent_decode_str;
use reqwest::header::{
    AUTHORIZATION, CONTENT_TYPE, DATE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER,
};
use reqwest::{Client, ClientBuilder, Proxy, RequestBuilder, StatusCode, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use url::Url;

use crate::{Error, ErrorKind, HostName, Route, TransportError, Trust, gate};

/// The largest honest reply is a contract's source, which fits in a 2 MiB transaction.
const MAX_BODY: usize = 4 << 20;
/// The most characters of a reply that a message repeats.
const MAX_QUOTE: usize = 200;
/// Shorter parts of a path or query, such as `api`, are words rather than tokens.
const MIN_TOKEN: usize = 6;

/// The HTTP client to give to this crate's clients. It is cheap to clone, and clones share connections.
///
/// It follows no redirects, so credentials reach only the host that they were meant for. On a
/// machine without CA certificates it still speaks plain HTTP, and trusts no HTTPS server.
///
/// It reads `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY`, `NO_PROXY`, `SSL_CERT_FILE`, `SSL_CERT_DIR` and
/// `CURL_CA_BUNDLE`, much as curl does. It always reaches this machine directly.
pub fn http_client() -> Result<Client, reqwest::Error> {
    http_client_with(|builder| builder.redirect(redirect::Policy::none()))
}

/// A client with the proxies and the TLS set-up of [`http_client`], and whatever else `adjust` sets.
///
/// **Unstable.** It is public for the other crates of this project, and may change in any version.
#[doc(hidden)]
pub fn http_client_with(
    adjust: impl Fn(ClientBuilder) -> ClientBuilder,
) -> Result<Client, reqwest::Error> {
    let mut tls = Trust::for_https().into_tls(HostName::MustMatch);
    tls.alpn_protocols = vec![b"http/1.1".into()];
    let builder = Client::builder()
        .user_agent(concat!("fairplay-anchor/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(tls)
        .proxy(Proxy::custom(|server| Route::to(server).proxy_url().map(String::from)));
    adjust(builder).build()
}

/// A base URL and the credentials that go with it.
#[derive(Clone)]
pub(crate) struct Endpoint {
    client: Client,
    name: String,
    base: Url,
    route: Route,
    timeout: Duration,
    credentials: Vec<(HeaderName, SecretString)>,
    /// What to strike from replies, longest first: servers echo paths and headers in their errors.
    secrets: Vec<SecretString>,
}

impl Endpoint {
    pub fn new(client: Client, url: &Url, timeout: Duration) -> Self {
        let host = url.host_str().unwrap_or("(no host)");
        let name = url.port().map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
        let mut base = url.clone();
        // These fail only for a URL that cannot hold credentials.
        let _ = (base.set_username(""), base.set_password(None));
        let route = Route::to(url);
        let mut endpoint = Self {
            client,
            name,
            base,
            route: route.clone(),
            timeout,
            credentials: Vec::new(),
            secrets: Vec::new(),
        };

        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let path = url.path().trim_end_matches('/');
        let query = url.query().unwrap_or_default();
        let tokens =
            path.split('/').chain(query.split(['&', '='])).filter(|part| part.len() >= MIN_TOKEN);
        for part in tokens.chain([path, query]) {
            endpoint.conceal(part);
            endpoint.conceal(&decode(part));
        }
        if !url.username().is_empty() || url.password().is_some() {
            endpoint.log_in(&decode(url.username()), &decode(url.password().unwrap_or_default()));
        }
        if let Route::Through(proxy) = &route
            && proxy.url().authority().contains('@')
        {
            let password = proxy.url().password().unwrap_or_default();
            endpoint.conceal_login(&decode(proxy.url().username()), &decode(password));
        }
        endpoint
    }

    /// Sends Basic credentials with every request, in place of any earlier ones.
    pub fn log_in(&mut self, user: &str, password: &str) {
        let token = self.conceal_login(user, password);
        self.set_credential(AUTHORIZATION, &format!("Basic {token}"));
    }

    /// Also gives the login as a Basic header carries it.
    fn conceal_login(&mut self, user: &str, password: &str) -> String {
        let token = BASE64_STANDARD.encode(format!("{user}:{password}"));
        for secret in [user, password, &token] {
            self.conceal(secret);
        }
        token
    }

    /// Sends a secret header with every request.
    pub fn set_credential(&mut self, header: HeaderName, value: &str) {
        self.conceal(value);
        self.credentials.retain(|(name, _)| *name != header);
        self.credentials.push((header, value.into()));
    }

    fn conceal(&mut self, secret: &str) {
        if !secret.is_empty() {
            self.secrets.push(secret.into());
            self.secrets.sort_by_key(|secret| Reverse(secret.expose_secret().len()));
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn error(&self, kind: ErrorKind, detail: impl Into<String>) -> Error {
        Error::new(&self.name, kind, detail)
    }

    /// An error that the proxy of `route` may have caused, if it has one.
    fn error_on(&self, route: &Route, kind: ErrorKind, detail: impl Display) -> Error {
        self.error(kind, format!("{detail}{route}")).with_fix(route.fix())
    }

    fn bad_reply(&self, kind: ErrorKind, detail: impl Display) -> Error {
        self.error_on(&Route::of_reply(&self.base), kind, detail)
    }

    pub fn malformed(&self, why: impl Display) -> Error {
        let why = self.quote(&why.to_string());
        self.bad_reply(ErrorKind::Malformed, format_args!("malformed reply: {why}"))
    }

    /// Makes a server's text fit to publish: one short line of printable ASCII, without our secrets.
    pub fn quote(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.secrets {
            // A control character, so that no secret can match inside an earlier replacement.
            text = text.replace(secret.expose_secret(), "\0");
        }
        let words = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars()));
        let mut printable = words.skip(1).map(|character| match character {
            '\0' => '*',
            ' '..='~' => character,
            _ => '?',
        });
        let mut quote: String = printable.by_ref().take(MAX_QUOTE).collect();
        if printable.next().is_some() {
            quote.push_str("...");
        }
        quote
    }

    pub async fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Reply<'_>, Error> {
        let mut url = self.url(path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        self.send(self.client.get(url)).await
    }

    pub async fn post_json(
        &self,
        path: &[&str],
        body: &serde_json::Value,
    ) -> Result<Reply<'_>, Error> {
        self.send(self.client.post(self.url(path)).json(body)).await
    }

    pub async fn post_bytes(&self, path: &[&str], body: &[u8]) -> Result<Reply<'_>, Error> {
        let request =
            self.client.post(self.url(path)).header(CONTENT_TYPE, "application/octet-stream");
        self.send(request.body(body.to_vec())).await
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        // A URL without a path is no HTTP URL, and fails when it is sent.
        if let (Ok(mut segments), [_, ..]) = (url.path_segments_mut(), path) {
            segments.pop_if_empty().extend(path);
        }
        url
    }

    async fn send(&self, mut request: RequestBuilder) -> Result<Reply<'_>, Error> {
        for (name, secret) in &self.credentials {
            let mut value = HeaderValue::from_str(secret.expose_secret()).map_err(|_| {
                self.error(
                    ErrorKind::Unreachable,
                    format!("the {name} credential holds a control character"),
                )
            })?;
            value.set_sensitive(true);
            request = request.header(name, value);
        }
        gate::charge_request().await?;
        tokio::time::timeout(self.timeout, self.exchange(request)).await.unwrap_or_else(|_| {
            let detail = format!("timed out after {:?}", self.timeout);
            Err(self.error_on(&self.route, ErrorKind::Timeout, detail))
        })
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<Reply<'_>, Error> {
        let mut response =
            request.send().await.map_err(|error| self.broken("request failed", error))?;
        let mut reply = Reply {
            endpoint: self,
            status: response.status(),
            retry_after: retry_after(response.headers()),
            body: Vec::new(),
        };
        if reply.status == StatusCode::TOO_MANY_REQUESTS {
            return Err(reply.failure());
        }
        // Only a proxy sends this status, so no client may read it as its server's answer.
        if let (StatusCode::PROXY_AUTHENTICATION_REQUIRED, Route::Through(proxy)) =
            (reply.status, &self.route)
        {
            let detail = format!("the proxy {proxy} wants a login, or refused ours");
            return Err(self.error(ErrorKind::Unreachable, detail).with_fix(self.route.fix()));
        }
        while let Some(chunk) =
            response.chunk().await.map_err(|error| self.broken("the reply was cut short", error))?
        {
            if reply.body.len() + chunk.len() > MAX_BODY {
                return Err(self.malformed(format_args!("longer than {} MiB", MAX_BODY >> 20)));
            }
            reply.body.extend_from_slice(&chunk);
        }
        Ok(reply)
    }

    fn broken(&self, what: &str, error: reqwest::Error) -> Error {
        let kind = if error.is_timeout() { ErrorKind::Timeout } else { ErrorKind::Unreachable };
        let what = if error.is_connect() { "cannot connect" } else { what };
        let error = TransportError::new(&self.route, error);
        let cause = error.describe(|words| self.quote(words));
        self.error(kind, format!("{what}: {cause}")).with_fix(error.fix())
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// A date is read against the server's own clock where it gives one, since ours may differ.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let date = |text| httpdate::parse_http_date(text).ok();
    let asked = header(RETRY_AFTER)?;
    if !asked.is_empty() && asked.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(Duration::from_secs(asked.parse().unwrap_or(u64::MAX)));
    }
    let now = header(DATE).and_then(date).unwrap_or_else(SystemTime::now);
    date(asked)?.duration_since(now).ok()
}

/// A whole reply, of any status but 429.
pub(crate) struct Reply<'a> {
    endpoint: &'a Endpoint,
    pub status: StatusCode,
    retry_after: Option<Duration>,
    pub body: Vec<u8>,
}

impl Reply<'_> {
    /// `None` for an API's own 404. An HTML one comes from a proxy, and says nothing about the chain.
    pub fn found(self) -> Option<Self> {
        (self.status != StatusCode::NOT_FOUND || self.is_html()).then_some(self)
    }

    /// The JSON body of a successful reply.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(self.success()?).map_err(|error| self.endpoint.malformed(error))
    }

    /// The plain-text body of a successful reply.
    pub fn text<T: FromStr<Err: Display>>(&self) -> Result<T, Error> {
        let text = String::from_utf8_lossy(self.success()?);
        text.trim().parse().map_err(|error| self.endpoint.malformed(error))
    }

    fn success(&self) -> Result<&[u8], Error> {
        if !self.status.is_success() {
            Err(self.failure())
        } else if self.is_html() {
            Err(self.endpoint.malformed("an HTML page in place of data"))
        } else {
            Ok(&self.body)
        }
    }

    fn is_html(&self) -> bool {
        self.body.trim_ascii_start().starts_with(b"<")
    }

    /// What the body says, fit to publish, unless it is empty or a web page.
    pub fn message(&self) -> Option<String> {
        let message = self.endpoint.quote(&String::from_utf8_lossy(&self.body));
        (!message.is_empty() && !self.is_html()).then_some(message)
    }

    /// The error that this reply's status stands for.
    pub fn failure(&self) -> Error {
        let code = self.status.as_u16();
        let mut detail = format!("HTTP {code}");
        if let Some(reason) = self.status.canonical_reason() {
            detail = format!("{detail} {reason}");
        }
        if self.status.is_redirection() {
            // The body would repeat the new URL.
            detail.push_str(": redirects are not followed, so configure the final URL");
        } else if let Some(message) = self.message() {
            detail = format!("{detail}: {message}");
        }
        let kind = match self.status {
            StatusCode::TOO_MANY_REQUESTS => {
                ErrorKind::RateLimited { retry_after: self.retry_after }
            }
            _ => ErrorKind::Status(code),
        };
        self.endpoint.bad_reply(kind, detail).with_retry_after(self.retry_after)
    }
}
