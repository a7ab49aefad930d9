//! Asks the running daemon whether it is ready, for a container that has no curl.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::error::Elapsed;

const TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Debug, thiserror::Error)]
pub enum NotReady {
    #[error("the daemon is too slow to answer: {0}")]
    TooSlow(Elapsed),
    #[error("no daemon answers: {0}")]
    Unreachable(io::Error),
    #[error("what answers is not a fairplay daemon")]
    OtherServer,
    /// The daemon's own words.
    #[error("{0}")]
    Refusing(String),
}

/// Where this machine reaches a daemon that listens on `listen`. Port 0 does not tell.
pub fn local_address(mut listen: SocketAddr) -> Option<SocketAddr> {
    if listen.ip().is_unspecified() {
        listen.set_ip(match listen {
            SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
            SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
        });
    }
    (listen.port() != 0).then_some(listen)
}

/// It uses a bare socket, so that no proxy variable can send the question elsewhere.
pub async fn ask(address: SocketAddr) -> Result<(), NotReady> {
    let mut reply = String::new();
    let exchange = async {
        let mut socket = TcpStream::connect(address).await?;
        socket.write_all(b"GET /readyz HTTP/1.0\r\n\r\n").await?;
        socket.take(1 << 14).read_to_string(&mut reply).await
    };
    let answered = tokio::time::timeout(TIMEOUT, exchange).await;
    answered.map_err(NotReady::TooSlow)?.map_err(NotReady::Unreachable)?;
    if reply.split(' ').nth(1) == Some("200") {
        return Ok(());
    }
    let body = reply.split_once("\r\n\r\n").unwrap_or_default().1;
    let problem: Value = serde_json::from_str(body).unwrap_or_default();
    Err(problem["detail"]
        .as_str()
        .map_or(NotReady::OtherServer, |why| NotReady::Refusing(why.into())))
}
