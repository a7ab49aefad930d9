//! `fairplay health`, for a container that has no curl.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context as _, bail};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::Context;
use crate::exit::{Exit, Usage};

const TIMEOUT: Duration = Duration::from_secs(4);

pub async fn run(context: &Context) -> anyhow::Result<Exit> {
    let mut address = context.settings()?.http.listen;
    if address.port() == 0 {
        bail!(Usage("http.listen: port 0 does not say where the daemon is".into()));
    }
    if address.ip().is_unspecified() {
        let (v4, v6) = (Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into());
        address.set_ip(if address.is_ipv4() { v4 } else { v6 });
    }
    let problem = ask(address).await.err().map(|error| format!("{address}: {error:#}"));
    let text = problem.as_deref().unwrap_or("ready");
    context.report(&json!({"ready": problem.is_none(), "problem": problem}), text)?;
    Ok(if problem.is_none() { Exit::Done } else { Exit::Failed })
}

/// On a bare socket, so that no proxy variable can send the question elsewhere.
async fn ask(address: SocketAddr) -> anyhow::Result<()> {
    let mut reply = String::new();
    let exchange = async {
        let mut socket = TcpStream::connect(address).await?;
        socket.write_all(b"GET /readyz HTTP/1.0\r\n\r\n").await?;
        socket.take(1 << 14).read_to_string(&mut reply).await
    };
    let answered = tokio::time::timeout(TIMEOUT, exchange).await;
    answered.context("the daemon is too slow to answer")?.context("no daemon answers")?;
    if reply.split(' ').nth(1) == Some("200") {
        return Ok(());
    }
    let body = reply.split_once("\r\n\r\n").unwrap_or_default().1;
    let problem: Value = serde_json::from_str(body).unwrap_or_default();
    bail!("{}", problem["detail"].as_str().unwrap_or("what answers is not a fairplay daemon"))
}
