//! libpq's `sslmode` and its companions, as a TLS configuration.

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use hak_types::{Error, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{
    WebPkiServerVerifier, verify_server_cert_signed_by_trust_anchor, verify_server_name,
};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{
    CertificateDer, CertificateRevocationListDer, PrivateKeyDer, ServerName, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::config::SslMode;
use x509_cert::der::{Decode, Encode};

/// The parameters that the driver leaves to us. Each has a variable too, such as `PGSSLMODE`.
pub(super) const TLS_PARAMETERS: [&str; 5] =
    ["sslmode", "sslrootcert", "sslcert", "sslkey", "sslcrl"];

fn bad_tls(problem: impl std::fmt::Display) -> Error {
    Error::config(format!("the store's URL (or a PGSSL variable) {problem}"))
}

/// Whoever can pose as the store can erase its budgets and keys. So unlike libpq, this verifies a
/// server unless it `is_local` or the parameters give another mode.
pub(super) fn secure(
    parameters: &HashMap<String, String>,
    is_local: bool,
) -> Result<(SslMode, ClientConfig)> {
    let [mode, roots, certificate, key, revoked] =
        TLS_PARAMETERS.map(|name| parameters.get(name).map(String::as_str));
    let default_mode = if !is_local || roots == Some("system") {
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
        None if checks_issuer && revoked.is_some() => {
            return Err(bad_tls("has an sslcrl, which needs an sslrootcert file"));
        }
        // Anyone can get a certificate from a public issuer, so with those the name always matters.
        None if checks_issuer => builder.with_platform_verifier().map_err(unusable)?,
        file => {
            let roots = file
                .map(|path| certificates("sslrootcert", path))
                .transpose()?;
            let roots = roots.filter(|_| checks_issuer);
            let revocations = (roots.as_deref().zip(revoked))
                .map(|(roots, path)| revocations(roots, path))
                .transpose()?;
            let verifier = Verifier {
                roots,
                revocations,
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

/// Refuses a chain with a certificate that the lists at `path` revoke or do not cover, and, as libpq
/// does, any chain once a list is out of date.
fn revocations(roots: &[CertificateDer<'static>], path: &str) -> Result<Arc<WebPkiServerVerifier>> {
    let lists: Result<Vec<_>, _> =
        CertificateRevocationListDer::pem_slice_iter(&read("sslcrl", path)?).collect();
    let lists = (lists.ok().filter(|all| !all.is_empty()))
        .ok_or_else(|| bad_tls("names an sslcrl that holds no PEM revocation list"))?;
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    WebPkiServerVerifier::builder_with_provider(trusted(roots).into(), provider.into())
        .with_crls(lists)
        .enforce_revocation_expiration()
        .build()
        .map_err(|error| bad_tls(format!("names an sslcrl that cannot be used: {error}")))
}

fn trusted(roots: &[CertificateDer<'static>]) -> RootCertStore {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots.iter().cloned());
    store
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
    revocations: Option<Arc<WebPkiServerVerifier>>,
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
            let (parsed, all) = (ParsedCertificate::try_from(leaf)?, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(&parsed, &trusted(roots), chain, now, all)?;
            let lists = self.revocations.as_ref();
            match lists.map(|it| it.verify_server_cert(leaf, chain, name, &[], now)) {
                // It looks at the name last, and whether that matters is decided below.
                Some(Err(rustls::Error::InvalidCertificate(
                    CertificateError::NotValidForName
                    | CertificateError::NotValidForNameContext { .. },
                ))) => {}
                checked => _ = checked.transpose()?,
            }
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

#[cfg(test)]
mod tests {
    use base64::Engine;
    use rcgen::{
        BasicConstraints, CertificateParams, CertificateRevocationListParams, IsCa, Issuer,
        KeyIdMethod, KeyPair, RevokedCertParams, date_time_ymd,
    };
    use rustls::{ClientConnection, ConnectionCommon, ServerConfig, ServerConnection};

    use super::*;

    fn pass<A, B>(
        from: &mut ConnectionCommon<A>,
        to: &mut ConnectionCommon<B>,
    ) -> Result<(), rustls::Error> {
        let mut bytes = Vec::new();
        while from.write_tls(&mut bytes).unwrap() > 0 {}
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            to.read_tls(&mut rest).unwrap();
            to.process_new_packets()?;
        }
        Ok(())
    }

    /// Greets `name`, whose certificate is for `db` and has the serial number 7, with a list that
    /// revokes `serial` and is good `until` that year.
    fn handshake(mode: &str, name: &'static str, serial: u64, until: i32) -> Result<(), String> {
        let (root_key, key) = (KeyPair::generate().unwrap(), KeyPair::generate().unwrap());
        let mut root = CertificateParams::default();
        root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let root_certificate = root.self_signed(&root_key).unwrap();
        let issuer = Issuer::new(root, root_key);
        let mut leaf = CertificateParams::new(["db".to_owned()]).unwrap();
        leaf.serial_number = Some(7.into());
        let leaf = leaf.signed_by(&key, &issuer).unwrap();
        let list = CertificateRevocationListParams {
            this_update: date_time_ymd(2020, 1, 1),
            next_update: date_time_ymd(until, 1, 1),
            crl_number: 1.into(),
            issuing_distribution_point: None,
            revoked_certs: vec![RevokedCertParams {
                serial_number: serial.into(),
                revocation_time: date_time_ymd(2020, 1, 1),
                reason_code: None,
                invalidity_date: None,
            }],
            key_identifier_method: KeyIdMethod::Sha256,
        };
        let list = list.signed_by(&issuer).unwrap();

        let folder = tempfile::tempdir().unwrap();
        let mut parameters = HashMap::from([("sslmode".to_owned(), mode.to_owned())]);
        for (parameter, label, der) in [
            ("sslrootcert", "CERTIFICATE", &root_certificate.der()[..]),
            ("sslcrl", "X509 CRL", &list.der()[..]),
        ] {
            let path = folder.path().join(parameter);
            let body = base64::engine::general_purpose::STANDARD.encode(der);
            let pem = format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n");
            fs::write(&path, pem).unwrap();
            parameters.insert(parameter.to_owned(), path.display().to_string());
        }
        parameters.retain(|_, value| !value.is_empty());
        let (_, client) = secure(&parameters, false).unwrap();
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let server = ServerConfig::builder_with_provider(client.crypto_provider().clone())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![leaf.der().clone()], key);
        let mut server = ServerConnection::new(server.unwrap().into()).unwrap();
        let mut client = ClientConnection::new(client.into(), name.try_into().unwrap()).unwrap();
        while client.is_handshaking() {
            pass(&mut client, &mut server).unwrap();
            pass(&mut server, &mut client).map_err(|error| format!("{error:?}"))?;
        }
        Ok(())
    }

    #[test]
    fn with_no_mode_the_name_of_another_machine_is_checked() {
        assert_eq!(handshake("", "db", 8, 2999), Ok(()));
        let error = handshake("", "other", 8, 2999).unwrap_err();
        assert!(error.contains("NotValidForName"), "{error}");
    }

    #[test]
    fn a_revoked_certificate_is_refused() {
        assert_eq!(handshake("verify-full", "db", 8, 2999), Ok(()));
        assert_eq!(handshake("verify-ca", "other", 8, 2999), Ok(()));
        for (mode, name, serial, until, cause) in [
            ("verify-full", "db", 7, 2999, "Revoked"),
            ("verify-ca", "other", 7, 2999, "Revoked"),
            ("verify-full", "other", 8, 2999, "NotValidForName"),
            ("require", "db", 8, 2021, "ExpiredRevocationList"),
        ] {
            let error = handshake(mode, name, serial, until).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
