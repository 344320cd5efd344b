//! Who may reach a router: hosts, origins and bearer tokens. The MCP server and `hak console` both
//! use it, and it is no part of this crate's API.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use tower_http::validate_request::ValidateRequestHeaderLayer;

/// Guards for a router, which word their refusals with this function.
#[derive(Clone, Copy)]
pub struct Guards(pub fn(StatusCode, &str) -> Response);

impl Guards {
    /// Refuses a page that has pointed its own name at a loopback address. `proxy` is the one other
    /// origin under which the server may be reached.
    pub fn loopback_host(self, router: Router, proxy: Option<Origin>) -> Router {
        let is_proxys = move |host: &HeaderValue| {
            let named = host
                .to_str()
                .ok()
                .and_then(|it| Origin::parse(&format!("https://{it}")));
            proxy.is_some() && named == proxy
        };
        let check = move |request: &mut Request| {
            let headers = request.headers();
            match loopback_host(headers).is_some()
                || headers.get(header::HOST).is_some_and(&is_proxys)
            {
                true => Ok(()),
                false => Err(self.forbid(
                    "The Host header must be a loopback address, or the host of `url` under [console].",
                )),
            }
        };
        router.layer(ValidateRequestHeaderLayer::custom(check))
    }

    /// Refuses any page but those of `listed` origins, which get CORS headers, and the server's own
    /// on loopback.
    pub fn origins(self, router: Router, listed: Vec<Origin>) -> Router {
        let is_listed = move |value: &HeaderValue| {
            let origin = value.to_str().ok().and_then(Origin::parse);
            origin.is_some_and(|origin| listed.contains(&origin))
        };
        let is_listed = Arc::new(is_listed);
        let gets_cors = is_listed.clone();
        let cors = CorsLayer::new()
            .allow_origin(AllowOrigin::predicate(move |value, _| gets_cors(value)))
            .allow_methods([Method::GET, Method::POST, Method::DELETE])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([
                HeaderName::from_static("mcp-session-id"),
                header::WWW_AUTHENTICATE,
            ]);
        let check = move |request: &mut Request| {
            let headers = request.headers();
            let is_own = |value: &HeaderValue| {
                loopback_host(headers).is_some_and(|host| *value == format!("http://{host}"))
            };
            let mut origins = headers.get_all(header::ORIGIN).iter();
            match origins.all(|value| is_own(value) || is_listed(value)) {
                true => Ok(()),
                false => Err(self.forbid("This origin is not among the allowed origins.")),
            }
        };
        router
            .layer(cors)
            .layer(ValidateRequestHeaderLayer::custom(check))
    }

    /// Refuses a request with none of these tokens. Any other gets its token's value as an extension.
    pub fn tokens<T>(self, router: Router, tokens: Vec<(&str, T)>) -> Router
    where
        T: Clone + Send + Sync + 'static,
    {
        // Comparing digests does not show a token's length.
        let digests = tokens.into_iter();
        let digests: Arc<[_]> = digests.map(|(it, of)| (Sha256::digest(it), of)).collect();
        let check = move |request: &mut Request| {
            let given = bearer(request.headers())
                .map(Sha256::digest)
                .ok_or_else(|| {
                    self.challenge(
                        r#"Bearer realm="hak""#,
                        "Send a token in the header Authorization: Bearer.",
                    )
                })?;
            let known = digests.iter().find(|(it, _)| it.ct_eq(&given).into());
            let (_, value) = known.ok_or_else(|| {
                self.challenge(
                    r#"Bearer realm="hak", error="invalid_token""#,
                    "The token is wrong.",
                )
            })?;
            request.extensions_mut().insert(value.clone());
            Ok(())
        };
        router.layer(ValidateRequestHeaderLayer::custom(check))
    }

    fn forbid(self, message: &str) -> Response {
        self.0(StatusCode::FORBIDDEN, message)
    }

    fn challenge(self, challenge: &'static str, message: &str) -> Response {
        tracing::info!(target: hak_core::text::EVENTS, event = "bad_token", "{message}");
        let refusal = self.0(StatusCode::UNAUTHORIZED, message);
        ([(header::WWW_AUTHENTICATE, challenge)], refusal).into_response()
    }
}

/// An origin as a browser writes it: lower case, with no path and no default port.
#[derive(Clone, PartialEq)]
pub struct Origin(String);

impl Origin {
    /// The origin of a URL with any path.
    pub fn of_url(url: &str) -> Option<Self> {
        let uri: Uri = url.parse().ok()?;
        Self::parse(&format!("{}://{}", uri.scheme_str()?, uri.authority()?))
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let uri: Uri = text.trim().to_ascii_lowercase().parse().ok()?;
        let (scheme, authority) = (uri.scheme_str()?, uri.authority()?.as_str());
        let authority = match scheme {
            "http" => authority.strip_suffix(":80"),
            "https" => authority.strip_suffix(":443"),
            _ => None,
        }
        .unwrap_or(authority);
        (uri.path() == "/" && uri.query().is_none() && !authority.contains(['*', '@']))
            .then(|| Self(format!("{scheme}://{authority}")))
    }
}

fn loopback_host(headers: &HeaderMap) -> Option<Authority> {
    let authority = Authority::try_from(headers.get(header::HOST)?.as_bytes()).ok()?;
    let host = authority.host().trim_matches(['[', ']']);
    let is_loopback = host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    is_loopback.then_some(authority)
}

/// The token of a request.
pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let credentials = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = credentials.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
