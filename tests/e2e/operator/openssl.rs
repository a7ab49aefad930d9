//! Certificates, made as an operator would make them, and servers that present them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use fairplay_tests::{Outcome, Postgres, now, wait_for};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use tempfile::TempDir;

use super::wire::{Request, serve};

pub struct Certificate(TempDir);

impl Certificate {
    /// What `openssl req -x509` makes with these further flags. It says CA:TRUE.
    pub fn self_signed(flags: &str) -> Self {
        let this = Self(TempDir::new().unwrap());
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem";
        this.openssl(&format!("req -x509 {key} -out cert.pem {flags}"));
        this
    }

    pub fn expired(self) -> Self {
        self.openssl("x509 -in cert.pem -signkey key.pem -days 0 -out cert.pem");
        let last_second = now();
        wait_for("the certificate to expire", || (now() > last_second).then_some(()));
        self
    }

    pub fn path(&self) -> String {
        self.0.path().join("cert.pem").display().to_string()
    }

    /// Puts HTTPS in front of a loopback port, and gives the new port.
    pub fn in_front_of(&self, port: u16) -> u16 {
        #[allow(deprecated, reason = "it is the provider that the program uses")]
        let provider = rustls::crypto::ring::default_provider();
        let chain = vec![CertificateDer::from_pem_file(self.path()).unwrap()];
        let key = PrivateKeyDer::from_pem_file(self.key()).unwrap();
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, key);
        let config = Arc::new(config.unwrap());
        serve(move |socket| {
            let mut tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            Request::read(&mut tls)?.forward(port, &mut tls)
        })
    }

    pub fn install_in(&self, server: &mut Postgres) {
        server.put("data/server.crt", &fs::read(self.path()).unwrap());
        server.put("data/server.key", &fs::read(self.key()).unwrap());
        server.configure("ssl = on");
        server.restart();
    }

    fn key(&self) -> PathBuf {
        self.0.path().join("key.pem")
    }

    fn openssl(&self, args: &str) {
        let mut openssl = Command::new("openssl");
        Outcome::of(openssl.current_dir(&self.0).args(args.split_whitespace())).expect(0);
    }
}
