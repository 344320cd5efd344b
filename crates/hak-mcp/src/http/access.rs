//! Who may call: origins, hosts and bearer tokens.

use std::net::IpAddr;
use std::sync::Arc;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use hak_core::text::quote;
use hak_core::{Error, Result, Toolkit};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::endpoint::Endpoint;
use super::routes::Refusal;
use crate::server::Agent;

pub(super) struct Access {
    /// Each with the digest of its token, so that a comparison does not show a token's length.
    endpoints: Vec<(Option<[u8; 32]>, Endpoint)>,
    origins: Vec<String>,
}

impl Access {
    pub(super) fn new(
        agents: Vec<(Option<String>, Arc<Agent>)>,
        origins: &[String],
        ip: IpAddr,
    ) -> Result<Self> {
        let count = agents.len();
        if count == 0 {
            return Err(Error::config("the HTTP server has no agent to serve"));
        }
        let mut endpoints: Vec<(_, Endpoint)> = Vec::new();
        for (token, agent) in agents {
            let name = quote(&agent.name);
            let token = token.as_deref().map(str::trim);
            let digest = token.map(digest);
            let problem = match token {
                None if count > 1 => "needs a token, since it is not the only agent".to_owned(),
                None if !ip.is_loopback() => {
                    format!("needs a token, since {ip} is not a loopback address")
                }
                None if signs_for_real(&agent.kit) => {
                    "needs a token, since any program on this machine could have it sign".to_owned()
                }
                Some("") => "has an empty token".to_owned(),
                Some(token) if !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                    "has a token with a space or a character outside ASCII".to_owned()
                }
                _ if endpoints.iter().any(|(other, _)| *other == digest) => {
                    "has another agent's token".to_owned()
                }
                _ if endpoints
                    .iter()
                    .any(|(_, other)| other.agent.name == agent.name) =>
                {
                    "is served twice".to_owned()
                }
                _ => {
                    endpoints.push((digest, Endpoint::new(agent)));
                    continue;
                }
            };
            return Err(Error::config(format!("agent {name} {problem}")));
        }

        let origins = origins.iter().map(|text| {
            origin(text).ok_or_else(|| {
                Error::config(format!(
                    "{} is not an origin; write one like https://app.example.com",
                    quote(text)
                ))
            })
        });
        Ok(Self {
            endpoints,
            origins: origins.collect::<Result<_>>()?,
        })
    }

    pub(super) fn allow_own_origin(&mut self, port: u16) {
        let hosts = ["localhost", "127.0.0.1", "[::1]"];
        self.origins.extend(
            hosts
                .iter()
                .filter_map(|host| origin(&format!("http://{host}:{port}"))),
        );
    }

    pub(super) fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.endpoints.iter().map(|(_, endpoint)| endpoint)
    }

    pub(super) fn check_origin(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let allowed =
            |text: &str| origin(text).is_some_and(|origin| self.origins.contains(&origin));
        match headers
            .get_all(header::ORIGIN)
            .iter()
            .all(|value| value.to_str().is_ok_and(allowed))
        {
            true => Ok(()),
            false => Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "This origin is not among the allowed origins.",
            )),
        }
    }

    /// The agent that the request speaks for.
    pub(super) fn admit(&self, headers: &HeaderMap) -> Result<&Endpoint, Refusal> {
        if let [(None, endpoint)] = self.endpoints.as_slice() {
            // A web page reaches a loopback port under its own name, by rebinding that name.
            return match headers
                .get(header::HOST)
                .is_some_and(|host| is_loopback(host.as_bytes()))
            {
                true => Ok(endpoint),
                false => Err(Refusal::new(
                    StatusCode::FORBIDDEN,
                    "With no token set, the Host must be a loopback address.",
                )),
            };
        }
        let credentials = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, token)) =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Err(Refusal::new(
                StatusCode::UNAUTHORIZED,
                "Send a token in the header Authorization: Bearer.",
            )
            .with_header(header::WWW_AUTHENTICATE, r#"Bearer realm="hak""#));
        };
        let given = digest(token.trim());
        let known = self
            .endpoints
            .iter()
            .find(|(digest, _)| digest.is_some_and(|digest| digest.ct_eq(&given).into()));
        known.map(|(_, endpoint)| endpoint).ok_or_else(|| {
            Refusal::new(StatusCode::UNAUTHORIZED, "The token is wrong.").with_header(
                header::WWW_AUTHENTICATE,
                r#"Bearer realm="hak", error="invalid_token""#,
            )
        })
    }
}

fn signs_for_real(kit: &Toolkit) -> bool {
    kit.can_sign() && !kit.context().network().is_in_process()
}

fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

fn is_loopback(host: &[u8]) -> bool {
    Authority::try_from(host).is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}

/// An origin as a browser writes it: lower case, with no path and no default port.
fn origin(text: &str) -> Option<String> {
    let uri: Uri = text.trim().to_ascii_lowercase().parse().ok()?;
    let (scheme, authority) = (uri.scheme_str()?, uri.authority()?.as_str());
    let authority = match scheme {
        "http" => authority.strip_suffix(":80"),
        "https" => authority.strip_suffix(":443"),
        _ => None,
    }
    .unwrap_or(authority);
    (uri.path() == "/" && uri.query().is_none() && !authority.contains(['*', '@']))
        .then(|| format!("{scheme}://{authority}"))
}
