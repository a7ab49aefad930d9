//! Clients for two chains: sources of Bitcoin headers in [`bitcoin`], and enough of Stacks to sign,
//! send and read back a contract call in [`stacks`].
//!
//! Every request is bounded in time and memory, and every [`Error`] is fit to publish. A client
//! makes no retries of its own; wrap it in its module's `Paced` to keep to a server's limits.

pub mod bitcoin;
mod error;
mod gate;
mod http;
mod proxy;
pub mod stacks;
mod tls;
mod transport;
mod trust;

pub use error::{Error, ErrorKind};
pub use gate::{Gate, Limits};
pub use http::{http_client, http_client_with};
#[doc(hidden)]
pub use {
    proxy::Route,
    tls::{CertificateFault, HostName},
    transport::TransportError,
    trust::{Trust, TrustError},
};
