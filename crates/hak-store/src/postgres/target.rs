//! The URL: which database, and how its connections are secured.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hak_types::{Error, Result};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::password;
use super::tls::{TLS_PARAMETERS, secure};

/// libpq's parameters that the driver lacks, or would not treat as we need. The store's text is
/// always UTF-8, so `client_encoding` is only taken out.
const OUR_PARAMETERS: [&str; 5] = [
    "options",
    "passfile",
    "gssencmode",
    "keepalives_count",
    "client_encoding",
];
/// The driver's parameters that libpq also takes from a variable. None that chooses the database is
/// here: a stray variable would then lead to another store, with fresh budgets.
const DRIVER_VARIABLES: [(&str, &str); 3] = [
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("application_name", "PGAPPNAME"),
];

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
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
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
                pair.split_once('=').is_some_and(|(name, _)| {
                    OUR_PARAMETERS.contains(&name) || TLS_PARAMETERS.contains(&name)
                })
            });
        // Of two values the driver keeps the last, which is the URL's.
        let defaults = DRIVER_VARIABLES.iter().filter_map(|(name, source)| {
            let value = String::from_iter(form_urlencoded::byte_serialize(
                variable(source)?.as_bytes(),
            ));
            Some(format!("{name}={}&", value.replace('+', "%20")))
        });
        let defaults = String::from_iter(defaults);
        let mut config: Config = format!("postgres://{address}?{defaults}{}", drivers.join("&"))
            .parse()
            .map_err(|error: tokio_postgres::Error| {
                let cause = error.into_source().map(|cause| format!(": {cause}"));
                let or_variable = if defaults.is_empty() {
                    ""
                } else {
                    "(or a PG variable) "
                };
                bad_url(format!(
                    "{or_variable}is not valid{}",
                    cause.unwrap_or_default()
                ))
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
        for name in TLS_PARAMETERS.into_iter().chain(["passfile", "gssencmode"]) {
            if let Some(value) = variable(&format!("PG{}", name.to_ascii_uppercase())) {
                ours.entry(name.to_owned()).or_insert(value);
            }
        }
        if (ours.get("gssencmode")).is_some_and(|it| !matches!(&**it, "disable" | "prefer")) {
            return Err(bad_url(
                "(or PGGSSENCMODE) has a gssencmode other than disable or prefer, and the store has no GSSAPI; use sslmode",
            ));
        }
        if let Some(count) = ours.get("keepalives_count") {
            match count.parse() {
                Ok(0) => {}
                Ok(count) => _ = config.keepalives_retries(count),
                Err(_) => return Err(bad_url("has a keepalives_count that is not a whole number")),
            }
        }
        if config.get_password().is_none_or(<[u8]>::is_empty)
            && let Some(password) = other_password(&config, ours.get("passfile"), variable)?
        {
            config.password(password);
        }
        let (mode, tls) = secure(&ours, is_local(&config))?;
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

/// Whether every server that `config` names is on this machine.
fn is_local(config: &Config) -> bool {
    let is_here = |host: &Host| match host {
        Host::Tcp(name) => {
            name.eq_ignore_ascii_case("localhost")
                || name.parse().is_ok_and(|it: IpAddr| it.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_here) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

/// The password in `PGPASSWORD`, or else in the file that is named, or else in the user's own.
fn other_password(
    config: &Config,
    passfile: Option<&String>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<String>> {
    if let Some(password) = variable("PGPASSWORD") {
        return Ok(Some(password));
    }
    let user = config.get_user().map(str::to_owned);
    let user = (user
        .or_else(|| variable("USER"))
        .or_else(|| variable("USERNAME")))
    .unwrap_or_default();
    if let Some(path) = passfile {
        return password::find(Path::new(path), config, &user).map_err(|error| {
            bad_url(format!(
                "(or PGPASSFILE) names a passfile that cannot be used: {error}"
            ))
        });
    }
    let own = match cfg!(windows) {
        true => variable("APPDATA").map(|it| PathBuf::from(it).join("postgresql/pgpass.conf")),
        false => variable("HOME").map(|it| PathBuf::from(it).join(".pgpass")),
    };
    // The server may need no password, so a file that nobody named is no reason to fail.
    Ok(own.and_then(|path| password::find(&path, config, &user).ok()?))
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
    use tokio_postgres::config::{ChannelBinding, SslMode};

    use super::*;

    fn parse(query: &str, mode: &str) -> Result<Target> {
        let variable = |name: &str| (name == "PGSSLMODE").then(|| mode.to_owned());
        Target::parse(&format!("postgres://db/hak?{query}"), variable)
    }

    #[test]
    fn pgsslmode_applies_unless_the_url_has_a_mode() {
        for (query, variable, expected) in [
            ("", "prefer", SslMode::Prefer),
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

    fn with(url: &str, variables: &[(&str, &str)]) -> Result<Config> {
        let variables = HashMap::<_, _>::from_iter(variables.iter().copied());
        let variable = |name: &str| variables.get(name).map(|it| (*it).to_owned());
        Target::parse(url, variable).map(|target| target.config)
    }

    #[test]
    fn tls_is_optional_only_on_this_machine() {
        for (address, expected) in [
            ("localhost/hak", SslMode::Prefer),
            ("127.0.0.1,[::1]/hak", SslMode::Prefer),
            #[cfg(unix)]
            ("/hak?host=/run/postgresql", SslMode::Prefer),
            ("db/hak", SslMode::Require),
            ("localhost.example.com/hak", SslMode::Require),
            ("localhost,db/hak", SslMode::Require),
            ("localhost/hak?hostaddr=192.0.2.1", SslMode::Require),
        ] {
            let config = with(&format!("postgres://{address}"), &[]).unwrap();
            assert_eq!(config.get_ssl_mode(), expected, "{address}");
        }
    }

    #[test]
    fn libpqs_other_parameters_are_taken_unless_they_cannot_be_honoured() {
        let url = "postgres://db/hak?gssencmode=disable&client_encoding=utf8&keepalives_count=4";
        assert_eq!(with(url, &[]).unwrap().get_keepalives_retries(), Some(4));
        for (query, variable, cause) in [
            ("gssencmode=require", ("", ""), "no GSSAPI"),
            ("", ("PGGSSENCMODE", "require"), "no GSSAPI"),
            ("keepalives_count=few", ("", ""), "keepalives_count"),
            ("passfile=absent", ("", ""), "passfile"),
            ("", ("PGCHANNELBINDING", "sure"), "PG variable"),
        ] {
            let error = with(&format!("postgres://db/hak?{query}"), &[variable]).unwrap_err();
            assert!(error.message().contains(cause), "{error}");
        }
    }

    #[test]
    fn variables_fill_in_for_the_url_but_never_choose_the_database() {
        let variables = [
            ("PGAPPNAME", "pay roll&dbname=other"),
            ("PGCONNECT_TIMEOUT", "9"),
            ("PGCHANNELBINDING", "require"),
            ("PGDATABASE", "other"),
            ("PGPORT", "1"),
        ];
        let config = with("postgres://db?connect_timeout=2", &variables).unwrap();
        assert_eq!(config.get_application_name(), Some("pay roll&dbname=other"));
        assert_eq!(config.get_connect_timeout(), Some(&Duration::from_secs(2)));
        assert_eq!(config.get_channel_binding(), ChannelBinding::Require);
        assert_eq!(
            (config.get_dbname(), config.get_ports()),
            (None, &[5432][..])
        );
    }

    #[cfg(unix)]
    #[test]
    fn a_password_comes_from_the_url_then_the_variable_then_a_private_file() {
        use std::fs::{self, Permissions};
        use std::os::unix::fs::PermissionsExt;

        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, mode| {
            let path = folder.path().join(name);
            fs::write(&path, format!("db:5432:hak:me:in {name}\n")).unwrap();
            fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
            path.display().to_string()
        };
        let (named, open) = (write("named", 0o600), write("open", 0o644));
        write(".pgpass", 0o600);
        let all = [
            ("PGPASSWORD", "in a variable"),
            ("PGPASSFILE", &named),
            ("HOME", folder.path().to_str().unwrap()),
        ];
        for (login, variables, expected) in [
            ("me:given", &all[..], Some("given")),
            ("me", &all[..], Some("in a variable")),
            ("me", &all[1..], Some("in named")),
            ("me", &all[2..], Some("in .pgpass")),
            ("you", &all[1..], None),
        ] {
            let config = with(&format!("postgres://{login}@db/hak"), variables).unwrap();
            assert_eq!(config.get_password(), expected.map(str::as_bytes));
        }
        let error = with(&format!("postgres://me@db/hak?passfile={open}"), &[]).unwrap_err();
        assert!(error.message().contains("chmod 600"), "{error}");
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
