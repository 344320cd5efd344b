//! The owner's list of where an agent may buy.

use std::net::IpAddr;
use std::str::FromStr;

use serde::Serialize;
use url::{Host, Url};

use super::public_address::is_public;
use crate::text::quote;
use crate::{Error, Result};

/// One entry of the list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(super) enum Allowed {
    /// `*`
    AnyPublic,
    /// `*.example.com`, as its ending and port.
    Under(String, u16),
    One {
        host: String,
        port: u16,
        /// Whether the entry says that it may be reached without TLS.
        is_plain: bool,
    },
}

/// Why a URL may be dialled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    /// The owner named its host.
    Listed,
    /// A wildcard covers it, provided that every address of its host is public.
    IfPublic,
}

impl FromStr for Allowed {
    type Err = Error;

    fn from_str(entry: &str) -> Result<Self> {
        let text = entry.trim();
        if text == "*" {
            return Ok(Self::AnyPublic);
        }
        let refuse = |problem: &str| Error::config(format!("{} {problem}", quote(entry)));
        let (scheme, rest) = text.split_once("://").unwrap_or(("https", text));
        let ending = rest.strip_prefix("*.");
        let url = Url::parse(&format!("{scheme}://{}", ending.unwrap_or(rest))).ok();
        let url = url.filter(|it| matches!(it.scheme(), "http" | "https"));
        let found = url.as_ref().and_then(|url| {
            let host = name(url).filter(|it| !it.contains(['*', ',', ';']))?;
            Some((url, host.to_owned(), url.port_or_known_default()?))
        });
        let Some((url, host, port)) = found else {
            return Err(refuse(
                "is not a host; write it like \"api.example.com\" or \"127.0.0.1:4021\", each in quotes of its own",
            ));
        };
        if url.path() != "/" || url.query().is_some() || !url.authority().starts_with(&host) {
            return Err(Error::config(format!(
                "an entry allows every path on a host, so write only \"{host}:{port}\", with no path or user"
            )));
        }
        let is_plain = url.scheme() == "http";
        match ending {
            None => Ok(Self::One {
                host,
                port,
                is_plain,
            }),
            Some(_) if is_plain || url.domain().is_none() => Err(refuse(
                "has a wildcard, which works only for domain names over HTTPS",
            )),
            Some(_) => Ok(Self::Under(format!(".{host}"), port)),
        }
    }
}

fn name(url: &Url) -> Option<&str> {
    url.host_str().map(|host| host.trim_end_matches('.'))
}

fn address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

pub(super) fn is_loopback(url: &Url) -> bool {
    name(url) == Some("localhost") || address(url).is_some_and(|it| it.is_loopback())
}

/// How `url` may be reached, or why it may not.
pub(super) fn route(list: &[Allowed], url: &Url) -> Result<Route, String> {
    let (wanted, wanted_port) = (
        name(url).unwrap_or_default(),
        url.port_or_known_default().unwrap_or_default(),
    );
    let (is_secure, shown) = (url.scheme() == "https", format!("{wanted}:{wanted_port}"));
    let mut refusal = format!("{shown} is not among the hosts that the owner allows");
    let mut is_covered = false;
    for entry in list {
        match entry {
            Allowed::One {
                host,
                port,
                is_plain,
            } if (host.as_str(), *port) == (wanted, wanted_port) => {
                if is_secure || *is_plain || is_loopback(url) {
                    return Ok(Route::Listed);
                }
                refusal = format!("the owner allows {shown} only over HTTPS");
            }
            Allowed::One { .. } => {}
            Allowed::Under(ending, port) => {
                is_covered |= wanted.ends_with(ending) && *port == wanted_port;
            }
            Allowed::AnyPublic => is_covered = true,
        }
    }
    let is_local = is_loopback(url)
        || wanted.ends_with(".localhost")
        || address(url).is_some_and(|it| !is_public(it));
    match (is_covered, is_local, is_secure) {
        (false, ..) => Err(refusal),
        (_, true, _) => Err(format!(
            "{shown} is not public, so no wildcard among the owner's hosts covers it"
        )),
        (.., false) => Err("a wildcard among the owner's hosts covers only HTTPS".to_owned()),
        _ => Ok(Route::IfPublic),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(entry: &str, url: &str) -> Option<Route> {
        route(&[entry.parse().unwrap()], &url.parse().unwrap()).ok()
    }

    #[test]
    fn an_entry_is_one_host_and_port_however_it_is_written() {
        for entry in [
            "api.example.com",
            " API.Example.com:443 ",
            "HTTPS://api.example.com/",
            "api.example.com.",
        ] {
            let listed = Some(Route::Listed);
            assert_eq!(of(entry, "https://api.example.com/a?b"), listed, "{entry}");
            assert_eq!(of(entry, "https://API.example.com.:443/"), listed);
            for other in [
                "https://api.example.com:8443/",
                "http://api.example.com/",
                "http://api.example.com:443/",
                "https://x.api.example.com/",
                "https://api.example.com.evil.example/",
                "https://api.example.com@evil.example/",
            ] {
                assert_eq!(of(entry, other), None, "{entry} {other}");
            }
        }
        assert!(route(&[], &"https://example.com".parse().unwrap()).is_err());
    }

    #[test]
    fn plain_http_is_for_this_machine_or_an_entry_that_says_so() {
        let listed = Some(Route::Listed);
        assert_eq!(of("127.0.0.1:4021", "http://127.0.0.1:4021/"), listed);
        assert_eq!(of("[::1]:4021", "http://[::1]:4021/"), listed);
        assert_eq!(of("localhost:4021", "http://localhost:4021/"), listed);
        assert_eq!(of("127.0.0.1:4021", "http://127.0.0.1:4022/"), None);
        assert_eq!(of("seller:4021", "http://seller:4021/"), None);
        assert_eq!(of("http://seller:4021", "http://seller:4021/"), listed);
    }

    #[test]
    fn a_wildcard_covers_only_public_hosts_over_https() {
        let public = Some(Route::IfPublic);
        assert_eq!(of("*", "https://example.com:8443/"), public);
        assert_eq!(of("*", "https://1.1.1.1/"), public);
        assert_eq!(of("*.example.com", "https://a.b.example.com/"), public);
        assert_eq!(of("*.example.com", "https://notexample.com/"), None);
        assert_eq!(of("*.example.com", "https://a.example.com:8443/"), None);
        let hosts = "localhost LOCALHOST. a.localhost 127.0.0.1 127.1 2130706433 0x7f.0.0.1 017700000001 \
            0 [::1] [::] [::ffff:7f00:1] 10.1.2.3 169.254.169.254 [fe80::1] ①②⑦.0.0.1";
        for host in hosts.split_whitespace() {
            assert_eq!(of("*", &format!("https://{host}/")), None, "{host}");
        }
        assert_eq!(of("*", "http://example.com/"), None);
    }

    #[test]
    fn an_entry_that_may_mean_something_else_is_refused() {
        for entry in [
            "",
            "example.com/paid",
            "example.com?a",
            "me@example.com",
            "a.example,b.example",
            "ftp://example.com",
            "example.com:*",
            "*:8080",
            "api.*.com",
            "http://*.example.com",
            "http://*",
        ] {
            assert!(entry.parse::<Allowed>().is_err(), "{entry}");
        }
    }
}
