//! Who may use the console: its own page, on loopback, with its own token.

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use hak_mcp::access::Guards;
use hedera_agent_kit::config::Config;
use hedera_agent_kit::{Error, Result};

const VARIABLE: &str = "HAK_CONSOLE_TOKEN";
const SHORTEST: usize = 16;
const GUARDS: Guards = Guards(|status, message| (status, message.to_owned()).into_response());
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

pub(super) fn require_token(router: Router, token: &Token) -> Router {
    GUARDS.tokens(router, vec![(&token.text, ())])
}

/// Refuses another site's page, and one that has pointed its own name at loopback.
pub(super) fn only_own_page(router: Router) -> Router {
    let harden = async |mut response: Response| {
        let headers = HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value)));
        response.headers_mut().extend(headers);
        response
    };
    let router = router.layer(map_response(harden));
    GUARDS.loopback_host(GUARDS.origins(router, Vec::new()))
}
