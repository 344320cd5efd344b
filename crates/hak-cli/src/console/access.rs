//! Who may use the console: its own page, on loopback, with its own token.

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use hedera_agent_kit::config::Config;
use hedera_agent_kit::{Error, Result};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

const VARIABLE: &str = "HAK_CONSOLE_TOKEN";
const SHORTEST: usize = 16;
const HEADERS: [(header::HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub(crate) struct Token {
    pub(crate) text: String,
    /// Whether the owner set it.
    pub(crate) is_chosen: bool,
}

impl Token {
    pub(super) fn digest(&self) -> [u8; 32] {
        Sha256::digest(&self.text).into()
    }
}

/// The owner's token, unless an agent has the same one, or else a new one.
pub(crate) fn token(config: &Config) -> Result<Token> {
    let Some(text) = config.environment().get(VARIABLE)? else {
        return Ok(Token {
            text: format!("{:032x}", rand::random::<u128>()),
            is_chosen: false,
        });
    };
    if text.len() < SHORTEST || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::config(format!(
            "{VARIABLE} must have at least {SHORTEST} ASCII characters and no space"
        )));
    }
    let agents = config
        .agents()
        .filter_map(|name| config.for_agent(name).ok())
        .chain([config.for_no_agent()]);
    if agents
        .filter_map(|agent| agent.token().ok().flatten())
        .any(|theirs| theirs == text)
    {
        return Err(Error::config(format!(
            "{VARIABLE} is also an agent's token, so that agent could approve its own calls; choose another"
        )));
    }
    Ok(Token {
        text,
        is_chosen: true,
    })
}

pub(super) async fn require_token(
    State(digest): State<[u8; 32]>,
    request: Request,
    next: Next,
) -> Response {
    let given = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    match given.is_some_and(|given| Sha256::digest(given).ct_eq(&digest).into()) {
        true => next.run(request).await,
        false => (
            StatusCode::UNAUTHORIZED,
            [(header::WWW_AUTHENTICATE, "Bearer")],
            "This needs the console's token.",
        )
            .into_response(),
    }
}

/// Refuses another site's page, and one that has pointed its own name at loopback.
pub(super) async fn same_origin(request: Request, next: Next) -> Response {
    let headers = request.headers();
    let host = headers
        .get(header::HOST)
        .and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let host = host.filter(|host| ["127.0.0.1", "localhost", "[::1]"].contains(&host.host()));
    let is_ours = host.is_some_and(|host| {
        headers
            .get_all(header::ORIGIN)
            .iter()
            .all(|origin| *origin == format!("http://{host}"))
    });
    if !is_ours {
        return (
            StatusCode::FORBIDDEN,
            "The console answers only its own page, on a loopback address.",
        )
            .into_response();
    }
    let mut response = next.run(request).await;
    response
        .headers_mut()
        .extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
