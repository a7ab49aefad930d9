//! Which certificates are trusted: the machine's, or those in a file that the operator names.

use std::env;
use std::path::{Path, PathBuf};

use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::{self, PemObject};
use rustls_native_certs::{load_certs_from_paths, load_native_certs};

/// Certificates of authorities, or of servers that signed their own.
///
/// **Unstable.** It is public for the other crates of this project, and may change in any version.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Trust(pub(crate) Vec<CertificateDer<'static>>);

/// Why a file gives no certificates. **Unstable**, as [`Trust`] is.
#[doc(hidden)]
#[derive(Debug, thiserror::Error)]
pub enum TrustError {
    #[error(transparent)]
    Pem(#[from] pem::Error),
    #[error(transparent)]
    Certificate(#[from] rustls::Error),
    #[error("it holds no PEM certificate")]
    Empty,
}

impl Trust {
    /// Those in a PEM file, and no others.
    pub fn file(path: &Path) -> Result<Self, TrustError> {
        let certificates = CertificateDer::pem_file_iter(path)?.collect::<Result<Vec<_>, _>>()?;
        for certificate in &certificates {
            RootCertStore::empty().add(certificate.clone())?;
        }
        if certificates.is_empty() { Err(TrustError::Empty) } else { Ok(Self(certificates)) }
    }

    /// The machine's, or in their place those of `SSL_CERT_FILE` and `SSL_CERT_DIR`. There may be
    /// none, since a machine that trusts nobody can still reach servers without TLS.
    pub fn system() -> Self {
        let is_blank = env::var_os("SSL_CERT_FILE").is_some_and(|path| path.is_empty());
        if is_blank && path_in("SSL_CERT_DIR").is_none() {
            // The library would take the empty variable for a file's name, and so trust nobody.
            let usual = openssl_probe::probe();
            let folder = usual.cert_dir.first().map(PathBuf::as_path);
            return Self(load_certs_from_paths(usual.cert_file.as_deref(), folder).certs);
        }
        Self(load_native_certs().certs)
    }

    /// [`Trust::system`], and also those of `CURL_CA_BUNDLE`.
    pub(crate) fn for_https() -> Self {
        let Self(mut certificates) = Self::system();
        certificates
            .extend(load_certs_from_paths(path_in("CURL_CA_BUNDLE").as_deref(), None).certs);
        Self(certificates)
    }

    /// A variable that was meant to add to [`Trust::for_https`] and does not, with the reason.
    pub(crate) fn useless_variable() -> Option<(&'static str, TrustError)> {
        ["SSL_CERT_FILE", "CURL_CA_BUNDLE"]
            .into_iter()
            .find_map(|name| Some((name, Self::file(&path_in(name)?).err()?)))
    }
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
