//! Who may use the console: its own page, with its token or, at a guard, after signing in by name.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{Next, map_response};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use hak_mcp::access::{Guards, Origin, bearer};
use hedera_agent_kit::config::Config;
use hedera_agent_kit::text::EVENTS;
use hedera_agent_kit::{Error, Result};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Console;
use super::api::Reply;
use crate::seal::cipher::Salt;
use crate::seal::prompt::Secret;

/// How long someone stays signed in.
const VISIT: Duration = Duration::from_secs(8 * 3600);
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

/// Whoever makes a request.
#[derive(Clone)]
pub(crate) struct Person {
    pub(crate) name: String,
    /// How they proved it, for the audit trail. Someone who has only the console's token has not.
    pub(crate) proof: Option<String>,
    /// That of the passphrase which they gave.
    pub(crate) salt: Salt,
}

/// Who is let in, and until when, by the SHA-256 of their tokens.
#[derive(Default)]
pub(super) struct Visitors(Mutex<HashMap<[u8; 32], Visit>>);

type Visit = (Person, Option<Instant>);

impl Visitors {
    pub(super) fn with_token(token: &Token) -> Self {
        let person = Person {
            name: "the console".to_owned(),
            proof: None,
            salt: Salt::default(),
        };
        Self(Mutex::new([(digest(&token.text), (person, None))].into()))
    }
}

fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

pub(super) async fn require_person(
    State(console): State<Arc<Console>>,
    mut request: Request,
    next: Next,
) -> Response {
    let visit = bearer(request.headers())
        .and_then(|it| console.visitors.0.lock().get(&digest(it)).cloned());
    let is_current = |(person, until): &Visit| {
        until.is_none_or(|it| Instant::now() < it)
            && console.keeper().is_none_or(|it| it.knows(person))
    };
    let Some((person, _)) = visit.filter(is_current) else {
        tracing::info!(target: EVENTS, event = "bad_token", "The console's token is wrong or has expired.");
        let challenge = [(header::WWW_AUTHENTICATE, r#"Bearer realm="hak""#)];
        return (StatusCode::UNAUTHORIZED, challenge, "Sign in first.").into_response();
    };
    request.extensions_mut().insert(person);
    next.run(request).await
}

/// What a page must know before anyone has signed in.
pub(super) async fn door(State(console): State<Arc<Console>>) -> Json<Value> {
    Json(json!({ "asksName": console.keeper().is_some(), "instance": console.instance }))
}

#[derive(Deserialize)]
pub(super) struct SignIn {
    name: String,
    passphrase: Secret,
}

pub(super) async fn sign_in(
    State(console): State<Arc<Console>>,
    Json(given): Json<SignIn>,
) -> Reply {
    let keeper = console.keeper().ok_or_else(|| {
        Error::invalid("this console needs its access token, not a name and passphrase")
    })?;
    let person = keeper.sign_in(&given.name, given.passphrase).await?;
    let (token, now) = (format!("{:032x}", rand::random::<u128>()), Instant::now());
    tracing::info!(target: EVENTS, event = "signed_in", by = person.name);
    let mut visitors = console.visitors.0.lock();
    visitors.retain(|_, (_, until)| until.is_none_or(|it| now < it));
    visitors.insert(digest(&token), (person, Some(now + VISIT)));
    Ok(Json(json!({ "token": token })))
}

pub(super) async fn sign_out(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
) -> Json<Value> {
    if let Some(token) = bearer(&headers).filter(|_| console.keeper().is_some()) {
        console.visitors.0.lock().remove(&digest(token));
    }
    Json(json!({}))
}

/// Refuses another site's page, and one that has pointed its own name at loopback.
pub(super) fn only_own_page(router: Router, proxy: Option<&str>) -> Router {
    let harden = async |mut response: Response| {
        let headers = HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value)));
        response.headers_mut().extend(headers);
        response
    };
    let router = router.layer(map_response(harden));
    let proxy = proxy.and_then(Origin::of_url);
    GUARDS.loopback_host(GUARDS.origins(router, Vec::from_iter(proxy.clone())), proxy)
}
