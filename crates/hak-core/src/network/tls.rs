//! TLS: to a consensus node by the pin of its certificate, and to a web server by the system's roots.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, WantsClientCert};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore,
    SignatureScheme, WantsVerifier,
};
use rustls_platform_verifier::BuilderVerifierExt;
use sha2::{Digest, Sha384};

use crate::text::{serde_as_text, unhex};
use crate::{Error, Result};

/// What Hedera's address book says of a node's certificate: the SHA-384 of its PEM text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pin([u8; 48]);

impl Pin {
    pub(super) fn of(certificate: &[u8]) -> Self {
        let lines = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        let text = pem::encode_config(&pem::Pem::new("CERTIFICATE", certificate), lines);
        Self(Sha384::digest(text).into())
    }

    /// Nodes sign their own certificates, for no useful name. So the pin is all that is checked,
    /// beside the handshake's proof that the node has the certificate's key.
    pub(super) fn client(self) -> Result<ClientConfig, rustls::Error> {
        let algorithms = aws_lc_rs::default_provider().signature_verification_algorithms;
        let verifier = Arc::new(Pinned(self, algorithms));
        let builder = builder()?.dangerous();
        let mut config = (builder.with_custom_certificate_verifier(verifier)).with_no_client_auth();
        config.alpn_protocols = vec![b"h2".to_vec()];
        config.resumption = Resumption::disabled();
        Ok(config)
    }
}

impl FromStr for Pin {
    type Err = Error;

    /// The address book holds the hex digits as bytes, which a mirror node may spell in hex again.
    fn from_str(text: &str) -> Result<Self> {
        let hash = unhex(text).and_then(|bytes| match bytes.len() {
            48 => Some(bytes),
            _ => unhex(str::from_utf8(&bytes).ok()?),
        });
        let hash = hash.and_then(|hash| hash.try_into().ok());
        hash.map(Self)
            .ok_or_else(|| Error::msg("not the hash of a certificate"))
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

serde_as_text!(Pin);

#[derive(Debug)]
struct Pinned(Pin, WebPkiSupportedAlgorithms);

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match Pin::of(leaf) == self.0 {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(CertificateError::ApplicationVerificationFailure.into()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls12_signature(message, leaf, signature, &self.1)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls13_signature(message, leaf, signature, &self.1)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.1.supported_schemes()
    }
}

/// It names its provider, so that the process's default stays the program's to choose.
fn builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, rustls::Error> {
    ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
}

/// An HTTP client for `url`. For `https` it loads the system's certificates, which is slow.
#[doc(hidden)]
pub fn http_client(url: &reqwest::Url) -> Result<reqwest::ClientBuilder> {
    let is_secure = url.scheme() == "https";
    let roots = |builder: ConfigBuilder<_, _>| -> Result<ConfigBuilder<_, WantsClientCert>, _> {
        match is_secure {
            true => builder.with_platform_verifier(),
            false => Ok(builder.with_root_certificates(RootCertStore::empty())),
        }
    };
    let tls = builder().and_then(roots).map_err(|error| {
        Error::config("the system's CA certificates cannot be loaded; install them")
            .with_cause(error)
    })?;
    let client = reqwest::Client::builder().https_only(is_secure);
    Ok(client.tls_backend_preconfigured(tls.with_no_client_auth()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pin_is_the_hash_of_pem_text_with_its_last_line_feed() {
        let text = format!(
            "-----BEGIN CERTIFICATE-----\n{}\nAAAA\n-----END CERTIFICATE-----\n",
            "A".repeat(64)
        );
        assert_eq!(Pin::of(&[0; 51]), Pin(Sha384::digest(text).into()));
    }

    #[test]
    fn every_spelling_of_a_pin_is_read() {
        let (pin, digits) = (Pin([0xab; 48]), "ab".repeat(48));
        let twice = format!("0x{}", hex::encode(&digits));
        for text in [&digits, &format!("0x{digits}"), &twice] {
            assert_eq!(text.parse::<Pin>().unwrap(), pin);
        }
        for text in ["", "0x", &digits[2..]] {
            assert!(text.parse::<Pin>().is_err());
        }
    }
}
