//! How a server's certificate is checked, for HTTPS and for PostgreSQL.
//!
//! rustls refuses what `openssl req -x509` makes, even when told to trust it: that certificate calls
//! itself an authority, and may have its name only in the subject. curl and psql accept it. So a
//! certificate that is byte for byte a trusted one is checked here, and every other by rustls alone.

use std::error::Error;
use std::io;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use x509_cert::der::Decode;
use x509_cert::der::oid::db::{rfc4519::COMMON_NAME, rfc5280::ID_KP_SERVER_AUTH};
use x509_cert::ext::pkix::{ExtendedKeyUsage, SubjectAltName};
use x509_cert::{Certificate, TbsCertificate};

use crate::Trust;

/// Whether a certificate must be for the host that was asked for. **Unstable**, as [`Trust`] is.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostName {
    MustMatch,
    /// Safe only under a private authority, since a public one certifies strangers too.
    MayDiffer,
}

impl Trust {
    /// The TLS settings of a client that trusts these certificates.
    pub fn into_tls(self, host_name: HostName) -> ClientConfig {
        // This fails only if the process has a provider already, which then serves.
        #[allow(
            deprecated,
            reason = "ring builds with a C compiler alone, but has no post-quantum key exchange"
        )]
        let _ = crypto::ring::default_provider().install_default();
        let provider = CryptoProvider::get_default().expect("one was just installed");
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.0.iter().cloned());
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier { roots, trust: self, host_name, algorithms };
        ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .expect("a provider supports TLS 1.2 or 1.3")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth()
    }
}

#[derive(Debug)]
struct Verifier {
    trust: Trust,
    roots: RootCertStore,
    host_name: HostName,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let parsed = ParsedCertificate::try_from(presented)?;
        let fields = Certificate::from_der(presented).ok().map(|whole| whole.tbs_certificate);
        let is_trusted_itself = self.trust.0.iter().any(|trusted| trusted == presented);

        let chain = verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &self.roots,
            intermediates,
            now,
            self.algorithms.all,
        );
        match (chain, &fields) {
            (Ok(()), _) => {}
            (Err(_), Some(fields)) if is_trusted_itself => check_dates_and_purpose(fields, now)?,
            // rustls would object that it is an authority's, which is not what has to be mended.
            (Err(_), Some(fields)) if fields.subject == fields.issuer => {
                return Err(CertificateError::UnknownIssuer.into());
            }
            (Err(error), _) => return Err(error),
        }

        let subject_matches =
            is_trusted_itself && fields.is_some_and(|fields| is_named_by_subject(&fields, host));
        if self.host_name == HostName::MustMatch && !subject_matches {
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn check_dates_and_purpose(
    fields: &TbsCertificate,
    time: UnixTime,
) -> Result<(), CertificateError> {
    let [not_before, not_after] = [fields.validity.not_before, fields.validity.not_after]
        .map(|limit| UnixTime::since_unix_epoch(limit.to_unix_duration()));
    if time < not_before {
        return Err(CertificateError::NotValidYetContext { time, not_before });
    }
    if time > not_after {
        return Err(CertificateError::ExpiredContext { time, not_after });
    }
    match fields.get::<ExtendedKeyUsage>() {
        Ok(None) => Ok(()),
        Ok(Some((_, purposes))) if purposes.0.contains(&ID_KP_SERVER_AUTH) => Ok(()),
        _ => Err(CertificateError::InvalidPurpose),
    }
}

/// The subject's common name counts only in a certificate that has no list of names.
fn is_named_by_subject(fields: &TbsCertificate, host: &ServerName<'_>) -> bool {
    let host = host.to_str();
    let mut attributes = fields.subject.0.iter().flat_map(|part| part.0.iter());
    matches!(fields.get::<SubjectAltName>(), Ok(None))
        && attributes.any(|attribute| {
            attribute.oid == COMMON_NAME
                && attribute.value.value().eq_ignore_ascii_case(host.as_bytes())
        })
}

/// Why a certificate was refused, as far as the remedies differ. **Unstable**, as [`Trust`] is.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CertificateFault {
    Untrusted,
    OutOfDate,
    WrongName,
    Unfit,
}

impl CertificateFault {
    /// The fault that lies beneath `error`, if it is about a certificate at all.
    pub fn beneath(error: &(dyn Error + 'static)) -> Option<Self> {
        use CertificateError::*;
        if let Some(rustls::Error::InvalidCertificate(fault)) = error.downcast_ref() {
            return Some(match fault {
                UnknownIssuer | BadSignature => Self::Untrusted,
                Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. } => {
                    Self::OutOfDate
                }
                NotValidForName | NotValidForNameContext { .. } => Self::WrongName,
                _ => Self::Unfit,
            });
        }
        // The `source` of an I/O error skips the error that it wraps.
        match error.downcast_ref().and_then(io::Error::get_ref) {
            Some(wrapped) => Self::beneath(wrapped),
            None => Self::beneath(error.source()?),
        }
    }

    /// What to do about it, where `setting` is what names a file of trusted certificates.
    pub fn fix(self, setting: &str) -> String {
        match self {
            Self::Untrusted => format!("name the certificate or its authority in {setting}"),
            Self::OutOfDate => "renew the server's certificate, or set this machine's clock".into(),
            Self::WrongName => {
                "use a host name that the certificate lists, or add this one to its subjectAltName"
                    .into()
            }
            Self::Unfit => {
                "give the server a version 3 certificate with a subjectAltName and CA:FALSE".into()
            }
        }
    }
}
