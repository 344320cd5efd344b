//! The URL: which database, and how its connections are secured.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use hak_core::{Error, Result};
use native_tls::{Certificate, Identity, TlsConnector};
use postgres_native_tls::MakeTlsConnector;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

/// The parameters that the driver leaves to us.
const TLS_PARAMETERS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

pub(super) struct Target {
    /// Host, port and database, for messages.
    pub(super) name: String,
    pub(super) config: Config,
    pub(super) tls: MakeTlsConnector,
}

/// No message quotes the URL, since any part of a malformed one may be its password.
fn bad_url(problem: impl std::fmt::Display) -> Error {
    Error::config(format!("the store's URL {problem}"))
}

impl Target {
    pub(super) fn parse(url: &str) -> Result<Self> {
        let url = url.trim();
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        if !["postgres", "postgresql"]
            .iter()
            .any(|known| scheme.eq_ignore_ascii_case(known))
        {
            return Err(bad_url("must begin with postgres://"));
        }
        // The driver would read part of such a password as the host's name.
        if rest
            .rsplit_once('@')
            .is_some_and(|(login, _)| login.contains(['@', '?']))
        {
            return Err(bad_url(
                "is ambiguous; in a user name or password write @ as %40 and ? as %3F",
            ));
        }
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (ours, drivers): (Vec<_>, Vec<_>) = query
            .split('&')
            .filter(|pair| !pair.is_empty())
            .partition(|pair| {
                pair.split_once('=')
                    .is_some_and(|(name, _)| TLS_PARAMETERS.contains(&name))
            });
        let mut config: Config = format!("postgres://{address}?{}", drivers.join("&"))
            .parse()
            .map_err(|error: tokio_postgres::Error| {
                let cause = error.into_source().map(|cause| format!(": {cause}"));
                bad_url(format!("is not valid{}", cause.unwrap_or_default()))
            })?;
        let host = match config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => return Err(bad_url("names no host")),
        };
        let port = config.get_ports().first().unwrap_or(&5432);
        let name = format!("{host}:{port}/{}", config.get_dbname().unwrap_or_default());

        // A plus sign in a path is not a space.
        let ours = ours.join("&").replace('+', "%2B");
        let (mode, tls) = secure(
            &form_urlencoded::parse(ours.as_bytes())
                .into_owned()
                .collect(),
        )?;
        config.ssl_mode(mode);
        // Of several hosts, a standby is of no use: it cannot write and does not see owners' locks.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite);
        config.keepalives_idle(config.get_keepalives_idle().min(Duration::from_secs(30)));
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(5));
        }
        if config.get_application_name().is_none() {
            config.application_name("hak");
        }
        Ok(Self {
            name,
            config,
            tls: MakeTlsConnector::new(tls),
        })
    }
}

fn secure(parameters: &HashMap<String, String>) -> Result<(SslMode, TlsConnector)> {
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
            return Err(bad_url(
                "has an unknown sslmode; write disable, prefer, require, verify-ca or verify-full",
            ));
        }
    };
    let root_file = roots.filter(|roots| *roots != "system");
    let mut tls = TlsConnector::builder();
    tls.danger_accept_invalid_certs(!checks_issuer);
    // Anyone can get a certificate from a public issuer, so with those the name always matters.
    tls.danger_accept_invalid_hostnames(!checks_name && (root_file.is_some() || !checks_issuer));
    postgres_native_tls::set_postgresql_alpn(&mut tls);
    if let Some(path) = root_file {
        let roots = Certificate::stack_from_pem(&read("sslrootcert", path)?).unwrap_or_default();
        if roots.is_empty() {
            return Err(bad_url(
                "names an sslrootcert that holds no PEM certificate",
            ));
        }
        tls.disable_built_in_roots(true);
        for root in roots {
            tls.add_root_certificate(root);
        }
    }
    match (certificate, key) {
        (None, None) => {}
        (Some(certificate), Some(key)) => {
            let identity =
                Identity::from_pkcs8(&read("sslcert", certificate)?, &read("sslkey", key)?);
            tls.identity(identity.map_err(|_| {
                bad_url("must name a PEM certificate in sslcert and a PKCS #8 PEM key in sslkey")
            })?);
        }
        _ => return Err(bad_url("must give sslcert and sslkey together")),
    }
    let tls = tls
        .build()
        .map_err(|error| bad_url(format!("has TLS settings that cannot be used: {error}")))?;
    Ok((mode, tls))
}

fn read(parameter: &str, path: &str) -> Result<Vec<u8>> {
    fs::read(path)
        .map_err(|error| bad_url(format!("names an {parameter} that cannot be read: {error}")))
}
