//! A client for JSON over HTTP.

use std::fmt;

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::PATIENCE;

/// A client of one server. Threads may share or clone it.
#[derive(Clone)]
pub struct Api {
    /// `http://ADDRESS`, without a final slash.
    pub url: String,
    /// What [`Api::post`] sends as its bearer token.
    pub token: String,
    client: Client,
}

impl Api {
    pub fn new(url: &str, token: &str) -> Self {
        // reqwest wants a provider even for plain HTTP. The error says that it has one.
        #[allow(deprecated, reason = "it is the provider that the daemon is built with")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // No pool, so that no request races with the server closing an idle connection.
        let client = Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
        let client = client.timeout(PATIENCE).build().expect("the client's settings are valid");
        Self { url: url.into(), token: token.into(), client }
    }

    /// A request without a token, for [`Reply::to`].
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path))
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Reply {
        self.post_text(path, body.to_string())
    }

    /// Posts a body that need not be JSON.
    #[track_caller]
    pub fn post_text(&self, path: &str, body: impl Into<String>) -> Reply {
        Reply::to(self.write(path, body.into()))
    }

    /// As [`Api::post`], for a server that may be dying.
    pub fn try_post(&self, path: &str, body: &Value) -> reqwest::Result<Reply> {
        Reply::try_to(self.write(path, body.to_string()))
    }

    fn write(&self, path: &str, body: String) -> RequestBuilder {
        let request = self.request(Method::POST, path).bearer_auth(&self.token);
        request.header("content-type", "application/json").body(body)
    }
}

/// A whole answer.
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null unless the text is JSON.
    pub json: Value,
}

impl Reply {
    /// Sends `request`.
    #[track_caller]
    pub fn to(request: RequestBuilder) -> Self {
        Self::try_to(request).expect("the server answers")
    }

    fn try_to(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send()?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text()?;
        Ok(Self { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text })
    }

    /// A header's value, or nothing.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Asserts the status, and gives the JSON.
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json
    }

    /// Asserts that it is a problem document with this status and code, and gives it.
    #[track_caller]
    pub fn expect_problem(self, status: u16, code: &str) -> Value {
        assert_eq!(
            (self.status, self.json["code"].as_str()),
            (status, Some(code)),
            "{}",
            self.text
        );
        assert_eq!(self.header("content-type"), "application/problem+json");
        assert_eq!(self.json["status"], status);
        self.json
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.status, self.text)
    }
}
