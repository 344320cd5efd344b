//! The URL: which database, and how its connections are secured.

use std::collections::HashMap;
use std::time::Duration;

use hak_types::{Error, Result};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{TLS_PARAMETERS, secure};

pub(super) struct Target {
    /// Host, port and database, for messages.
    pub(super) name: String,
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
    /// From `options`. It is set in each transaction, as a pooler may refuse it at start-up.
    pub(super) search_path: Option<String>,
}

/// No message quotes the URL, since any part of a malformed one may be its password.
fn bad_url(problem: impl std::fmt::Display) -> Error {
    Error::config(format!("the store's URL {problem}"))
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
            tls: MakeRustlsConnect::new(tls),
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

#[cfg(test)]
mod tests {
    use tokio_postgres::config::SslMode;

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
