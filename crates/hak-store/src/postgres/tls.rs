//! libpq's `sslmode` and its companions, as a TLS configuration.

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use hak_types::{Error, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::config::SslMode;
use x509_cert::der::{Decode, Encode};

/// The parameters that the driver leaves to us. Each has a variable too, such as `PGSSLMODE`.
pub(super) const TLS_PARAMETERS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

fn bad_tls(problem: impl std::fmt::Display) -> Error {
    Error::config(format!("the store's URL (or a PGSSL variable) {problem}"))
}

pub(super) fn secure(parameters: &HashMap<String, String>) -> Result<(SslMode, ClientConfig)> {
    let [mode, roots, certificate, key] =
        TLS_PARAMETERS.map(|name| parameters.get(name).map(String::as_str));
    let default_mode = if roots == Some("system") {
        "verify-full"
    } else {
        "prefer"
    };
    let (mode, checks_issuer, checks_name) = match mode
        .unwrap_or(default_mode)
        .to_ascii_lowercase()
        .as_str()
    {
        "disable" => (SslMode::Disable, false, false),
        "allow" | "prefer" => (SslMode::Prefer, roots.is_some(), false),
        "require" => (SslMode::Require, roots.is_some(), false),
        "verify-ca" => (SslMode::Require, true, false),
        "verify-full" => (SslMode::Require, true, true),
        _ => {
            return Err(bad_tls(
                "has an unknown sslmode; write disable, prefer, require, verify-ca or verify-full",
            ));
        }
    };
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let algorithms = provider.signature_verification_algorithms;
    let unusable = |error| bad_tls(format!("has TLS settings that cannot be used: {error}"));
    let builder = ClientConfig::builder_with_provider(provider.into());
    let builder = builder
        .with_safe_default_protocol_versions()
        .map_err(unusable)?;
    let builder = match roots.filter(|roots| *roots != "system") {
        // Anyone can get a certificate from a public issuer, so with those the name always matters.
        None if checks_issuer => builder.with_platform_verifier().map_err(unusable)?,
        file => {
            let roots = file
                .map(|path| certificates("sslrootcert", path))
                .transpose()?;
            let verifier = Verifier {
                roots: roots.filter(|_| checks_issuer),
                checks_name,
                algorithms,
            };
            builder
                .dangerous()
                .with_custom_certificate_verifier(Arc::new(verifier))
        }
    };
    let mut tls = match (certificate, key) {
        (None, None) => builder.with_no_client_auth(),
        (Some(certificate), Some(key)) => {
            let chain = certificates("sslcert", certificate)?;
            let key = PrivateKeyDer::from_pem_slice(&read("sslkey", key)?);
            let key = key.map_err(|_| bad_tls("names an sslkey that holds no PEM key"))?;
            builder
                .with_client_auth_cert(chain, key)
                .map_err(unusable)?
        }
        _ => return Err(bad_tls("must give sslcert and sslkey together")),
    };
    tls.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok((mode, tls))
}

fn certificates(parameter: &str, path: &str) -> Result<Vec<CertificateDer<'static>>> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(parameter, path)?).collect();
    let none = || {
        bad_tls(format!(
            "names an {parameter} that holds no PEM certificate"
        ))
    };
    all.ok().filter(|all| !all.is_empty()).ok_or_else(none)
}

fn read(parameter: &str, path: &str) -> Result<Vec<u8>> {
    fs::read(path)
        .map_err(|error| bad_tls(format!("names an {parameter} that cannot be read: {error}")))
}

/// Checks as much of a server's certificate as the mode asks.
#[derive(Debug)]
struct Verifier {
    /// `None` takes any issuer.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        // A server that signed its own certificate is trusted by naming that as the root.
        if let Some(roots) = self.roots.as_ref().filter(|roots| !roots.contains(leaf)) {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(roots.iter().cloned());
            let (leaf, all) = (ParsedCertificate::try_from(leaf)?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&leaf, &store, chain, now, all)?;
        }
        if self.checks_name {
            verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls12_signature(message, leaf, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        // rustls reads no version 1 certificate, which PostgreSQL's manual has people make.
        let key = x509_cert::Certificate::from_der(leaf)
            .and_then(|it| it.tbs_certificate.subject_public_key_info.to_der());
        let key = key.map_err(|_| CertificateError::BadEncoding)?.into();
        verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
