//! A node's certificate, made as Hedera's are: self-signed, P-384, and named only 127.0.0.1.

use std::net::Ipv4Addr;
use std::sync::Arc;

use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P384_SHA384};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::PrivatePkcs8KeyDer;
use sha2::{Digest, Sha384};
use tokio_rustls::TlsAcceptor;

use crate::Error;
use crate::ledger::address_book::CertificateHash;

#[derive(Clone)]
pub(super) struct Identity {
    pub acceptor: TlsAcceptor,
    pub hash: CertificateHash,
}

impl Identity {
    pub(super) fn generate() -> Result<Self, Error> {
        Self::try_generate().map_err(|error| Error::Certificate(error.to_string()))
    }

    fn try_generate() -> Result<Self, Box<dyn std::error::Error>> {
        let key = KeyPair::generate_for(&PKCS_ECDSA_P384_SHA384)?;
        let certificate =
            CertificateParams::new([Ipv4Addr::LOCALHOST.to_string()])?.self_signed(&key)?;
        let provider = CryptoProvider {
            cipher_suites: vec![
                aws_lc_rs::cipher_suite::TLS13_AES_256_GCM_SHA384,
                aws_lc_rs::cipher_suite::TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
            ],
            ..aws_lc_rs::default_provider()
        };
        let mut config = rustls::ServerConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate.der().clone()],
                PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
            )?;
        config.alpn_protocols = vec![b"h2".to_vec()];
        let text = pem::encode_config(
            &pem::Pem::new("CERTIFICATE", certificate.der().to_vec()),
            pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF),
        );
        Ok(Self {
            acceptor: Arc::new(config).into(),
            hash: Sha384::digest(text).into(),
        })
    }
}
