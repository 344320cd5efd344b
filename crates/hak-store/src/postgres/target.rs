//! The URL: which database, and how its connections are secured.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use hak_types::{Error, Result};
use native_tls::{Certificate, Identity, TlsConnector};
use postgres_native_tls::MakeTlsConnector;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

/// The parameters that the driver leaves to us. Each has a variable too, such as `PGSSLMODE`.
const TLS_PARAMETERS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

pub(super) struct Target {
    /// Host, port and database, for messages.
    pub(super) name: String,
    pub(super) config: Config,
    pub(super) tls: MakeTlsConnector,
    /// From `options`. It is set in each transaction, as a pooler may refuse it at start-up.
    pub(super) search_path: Option<String>,
}

/// No message quotes the URL, since any part of a malformed one may be its password.
fn bad_url(problem: impl std::fmt::Display) -> Error {
    Error::config(format!("the store's URL {problem}"))
}

fn bad_tls(problem: impl std::fmt::Display) -> Error {
    bad_url(format!("(or a PGSSL variable) {problem}"))
}

impl Target {
    /// `variable` reads the environment.
    pub(super) fn parse(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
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
                    .is_some_and(|(name, _)| name == "options" || TLS_PARAMETERS.contains(&name))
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
        let mut ours: HashMap<_, _> = form_urlencoded::parse(ours.as_bytes())
            .into_owned()
            .collect();
        for name in TLS_PARAMETERS {
            let value = variable(&format!("PG{}", name.to_ascii_uppercase()));
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                ours.entry(name.to_owned()).or_insert(value);
            }
        }
        let (mode, tls) = secure(&ours)?;
        config.ssl_mode(mode);
        let (search_path, options) = split_options(ours.get("options").map_or("", String::as_str));
        if !options.is_empty() {
            config.options(options);
        }
        // Of several hosts, a standby is of no use: it cannot write.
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
            search_path,
        })
    }
}

/// The search path in the server's command-line options, and the other options.
fn split_options(options: &str) -> (Option<String>, String) {
    // Only the server undoes escapes, so options that have any are left to it.
    if options.contains(['\\', '\0']) {
        return (None, options.to_owned());
    }
    let words = Vec::from_iter(options.split_ascii_whitespace()).join(" ");
    let (mut search_path, mut others) = (None, Vec::new());
    for option in format!(" {words}")
        .replace(" -c ", " -c")
        .split_ascii_whitespace()
    {
        match option.split_once('=') {
            Some(("-csearch_path" | "--search_path", path)) => search_path = Some(path.to_owned()),
            _ => others.push(option.to_owned()),
        }
    }
    (search_path, others.join(" "))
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
            return Err(bad_tls(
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
            return Err(bad_tls(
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
                bad_tls("must name a PEM certificate in sslcert and a PKCS #8 PEM key in sslkey")
            })?);
        }
        _ => return Err(bad_tls("must give sslcert and sslkey together")),
    }
    let tls = tls
        .build()
        .map_err(|error| bad_tls(format!("has TLS settings that cannot be used: {error}")))?;
    Ok((mode, tls))
}

fn read(parameter: &str, path: &str) -> Result<Vec<u8>> {
    fs::read(path)
        .map_err(|error| bad_tls(format!("names an {parameter} that cannot be read: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(query: &str, mode: &str) -> Result<Target> {
        let variable = |name: &str| (name == "PGSSLMODE").then(|| mode.to_owned());
        Target::parse(&format!("postgres://db/hak?{query}"), variable)
    }

    #[test]
    fn pgsslmode_applies_unless_the_url_has_a_mode() {
        for (query, variable, expected) in [
            ("", "", SslMode::Prefer),
            ("", "verify-full", SslMode::Require),
            ("", "disable", SslMode::Disable),
            ("sslmode=disable", "verify-full", SslMode::Disable),
            ("sslmode=require", "nonsense", SslMode::Require),
        ] {
            let target = parse(query, variable).unwrap();
            assert_eq!(target.config.get_ssl_mode(), expected, "{query} {variable}");
        }
        let error = parse("", "nonsense").err().unwrap();
        assert!(error.message().contains("PGSSL"), "{error}");
    }

    #[test]
    fn the_search_path_is_taken_out_of_the_options() {
        for (options, path, others) in [
            ("-csearch_path%3Da,b", Some("a,b"), None),
            (
                "-c%20search_path=a%20-c%20jit=on",
                Some("a"),
                Some("-cjit=on"),
            ),
            ("--search_path=a", Some("a"), None),
            (
                "-csearch_path=a,%5C%20b",
                None,
                Some("-csearch_path=a,\\ b"),
            ),
        ] {
            let target = parse(&format!("options={options}"), "").unwrap();
            assert_eq!(target.search_path.as_deref(), path);
            assert_eq!(target.config.get_options(), others);
        }
    }
}
