//! The two requests of a purchase. Neither follows a redirect, and both are bounded in time and size.

use std::error::Error as _;
use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH};
use http::{HeaderMap, HeaderValue, StatusCode};
use moka::future::Cache;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::hosts::{self, Route};
use super::offer::{self, Offer, PAYMENT_REQUIRED, PAYMENT_SIGNATURE};
use super::order::Order;
use super::public_address::{NotPublic, only_public};
use super::reply::Reply;
use super::settings::Settings;
use crate::network::records::Account;
use crate::{Asset, Context, EntityId, Error, Network, Result, codes, http_client};

const MAX_BODY_BYTES: usize = 4 << 20;
/// An offer is in a header, so nobody waits long for the body beside it.
const MAX_OFFER_BODY_BYTES: usize = 256 << 10;
const OFFER_BODY_TIME: Duration = Duration::from_secs(3);
/// Shorter than servers commonly keep a connection, so that a payment seldom meets one as it closes.
const IDLE_TIME: Duration = Duration::from_secs(4);

const UNREADABLE: &str = "gave no HTTP response that can be read";

pub(crate) struct Client {
    settings: Settings,
    network: String,
    /// For plain HTTP, for HTTPS to this machine and to another listed host, and for a wildcard.
    http: [OnceCell<reqwest::Client>; 4],
    /// The accounts that are known to exist and not to be under our key.
    strangers: LazyLock<Cache<EntityId, ()>>,
}

/// What a request with no payment gets.
pub(crate) enum Quote {
    /// Any status but 402.
    Free(Reply),
    Offers(Vec<Offer>),
}

/// What came of showing a seller a payment.
pub(crate) enum Delivery {
    Served(Reply),
    /// The seller may have the payment, and has not given what it buys. This says what it did.
    Unserved(String, Option<Reply>),
    /// The payment did not leave this process.
    NotSent(Error),
}

impl Client {
    pub(crate) fn new(settings: Settings, network: &Network) -> Result<Self> {
        let strangers = || {
            let cache = Cache::builder().max_capacity(1_000);
            cache.time_to_live(Duration::from_secs(60)).build()
        };
        Ok(Self {
            network: settings.name_of(network)?,
            settings,
            http: Default::default(),
            strangers: LazyLock::new(strangers),
        })
    }

    /// Makes the request, and if it must be paid for, gives the offers that can be.
    pub(crate) async fn quote(&self, order: &Order, cx: &Context) -> Result<Quote> {
        let time = self.settings.timeout / 3;
        let deadline = after(time);
        let sent = timeout_at(deadline, self.request(order, None).await?.send()).await;
        let sent = sent.map_err(|_| {
            unanswered(
                order,
                &format!("did not answer in {time:?}, which is a third of `timeout` under [x402]"),
            )
        })?;
        let mut response = sent.map_err(|error| unreached(order, error))?;

        let is_offer = response.status() == StatusCode::PAYMENT_REQUIRED;
        let (most, deadline) = match is_offer {
            true => (MAX_OFFER_BODY_BYTES, deadline.min(after(OFFER_BODY_TIME))),
            false => (MAX_BODY_BYTES, deadline),
        };
        let body = match read_body(&mut response, most, deadline).await {
            (body, End::Whole) => body,
            (_, End::TooLong) => {
                let message = format!(
                    "Nothing was signed, because the seller's response has over {most} bytes."
                );
                return Err(Error::new(codes::RESPONSE_TOO_LARGE, message));
            }
            (_, End::Broken) => return Err(unanswered(order, "did not finish its response")),
        };
        let (status, headers) = (response.status().as_u16(), response.headers());
        if !is_offer {
            return Ok(Quote::Free(Reply::new(status, headers, body, false)));
        }

        let (mut offers, mut reasons) = (Vec::new(), Vec::new());
        for offer in offer::read(headers.get(PAYMENT_REQUIRED), &self.network)? {
            match self.fault_in(&offer, cx).await? {
                Some(reason) => reasons.push(reason),
                None => offers.push(offer),
            }
        }
        match offers.is_empty() {
            true => Err(offer::refusal(reasons)),
            false => Ok(Quote::Offers(offers)),
        }
    }

    /// Why an offer that is well formed must not be paid.
    async fn fault_in(&self, offer: &Offer, cx: &Context) -> Result<Option<String>> {
        let (Offer { fee_payer, .. }, payer, mirror) = (offer, cx.payer()?, cx.mirror());
        if offer.pay_to == payer {
            return Ok(Some(format!("it asks {payer} to pay itself")));
        }
        if let Asset::Token(token) = offer.asset {
            match mirror.is_nft(token).await {
                Ok(false) => {}
                Ok(true) => return Ok(Some(format!("its asset {token} is an NFT collection"))),
                Err(error) if error.code() == codes::NOT_FOUND => {
                    return Ok(Some(format!("there is no token {token} on this network")));
                }
                Err(error) => return Err(error),
            }
        }
        // Our signature would then also pay a fee that no limit has counted.
        let ours = format!(
            "its fee payer {fee_payer} is the paying account, or an account that the same key controls"
        );
        if [payer, cx.account()?].contains(fee_payer) {
            return Ok(Some(ours));
        }
        if self.strangers.contains_key(fee_payer) {
            return Ok(None);
        }
        let path = format!("/api/v1/accounts/{fee_payer}?transactions=false");
        let Some(account) = mirror.look_up::<Account>(&path).await? else {
            return Ok(Some(format!("its fee payer {fee_payer} does not exist")));
        };
        let is_ours = cx.known_key().is_some_and(|key| match &account.key {
            Some(theirs) if !theirs.members().is_empty() => theirs.members().contains(&key),
            // A hollow account takes the key that its address comes from.
            _ => (key.to_evm_address()).is_some_and(|it| Some(it) == account.evm_address),
        });
        if !is_ours {
            self.strangers.insert(*fee_payer, ()).await;
        }
        Ok(is_ours.then_some(ours))
    }

    /// Repeats the request with a `signed` transfer that pays the offer of these `terms`.
    pub(crate) async fn pay(&self, order: &Order, terms: Value, signed: &[u8]) -> Delivery {
        let request = async {
            self.request(order, Some(offer::payment(terms, signed)?))
                .await
        };
        let request = match request.await {
            Ok(request) => request,
            Err(error) => return Delivery::NotSent(error),
        };
        let (time, deadline) = (self.settings.timeout, after(self.settings.timeout));
        let mut response = match timeout_at(deadline, request.send()).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) if error.is_connect() => {
                return Delivery::NotSent(unreached(order, error));
            }
            Ok(Err(_)) => return Delivery::Unserved(UNREADABLE.to_owned(), None),
            Err(_) => return Delivery::Unserved(format!("did not answer in {time:?}"), None),
        };
        let status = response.status();
        let (most, deadline) = match status.is_success() {
            true => (MAX_BODY_BYTES, deadline),
            false => (MAX_OFFER_BODY_BYTES, deadline.min(after(OFFER_BODY_TIME))),
        };
        let (body, end) = read_body(&mut response, most, deadline).await;
        let reply = Reply::new(status.as_u16(), response.headers(), body, end != End::Whole);
        // What is sold may be the address of a download.
        let has_goods = status.is_success() || (status.is_redirection() && reply.claims_settled);
        let did = match (has_goods, end) {
            (true, End::Broken) => "did not finish its response".to_owned(),
            (true, _) => return Delivery::Served(reply),
            (false, _) => format!("answered with HTTP {}", status.as_u16()),
        };
        Delivery::Unserved(did, Some(reply))
    }

    async fn request(
        &self,
        order: &Order,
        payment: Option<HeaderValue>,
    ) -> Result<reqwest::RequestBuilder> {
        let route = hosts::route(&self.settings.hosts, &order.url).map_err(not_allowed)?;
        let mut headers = HeaderMap::clone(&order.headers);
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if !order.method.is_safe() {
            headers.insert(CONTENT_LENGTH, order.body.len().into());
        }
        if let Some(payment) = payment {
            headers.insert(PAYMENT_SIGNATURE, payment);
        }
        let http = self.http(&order.url, route).await?;
        let request = http.request(order.method.clone(), order.url.clone());
        Ok(request.headers(headers).body(order.body.clone()))
    }

    async fn http(&self, url: &Url, route: Route) -> Result<&reqwest::Client> {
        let [plain, local, listed, public] = &self.http;
        let (cell, may_use_proxy) = match route {
            Route::IfPublic => (public, false),
            Route::Listed if url.scheme() != "https" => (plain, false),
            Route::Listed if hosts::is_loopback(url) => (local, false),
            Route::Listed => (listed, true),
        };
        let build = async || {
            // With a retry, a failure to connect would not show that nothing was sent.
            let mut builder = (http_client(url)?.http1_only())
                .retry(reqwest::retry::never())
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(self.settings.timeout / 4)
                .pool_idle_timeout(IDLE_TIME)
                .user_agent(concat!("hak/", env!("CARGO_PKG_VERSION")));
            // A proxy would look the name up by itself, or read the payment.
            if !may_use_proxy {
                builder = builder.no_proxy();
            }
            if route == Route::IfPublic {
                builder = builder.dns_resolver(PublicNames);
            }
            (builder.build()).map_err(|error| Error::msg("no HTTP client").with_cause(error))
        };
        cell.get_or_try_init(build).await
    }
}

/// The addresses that it has checked are the ones that are dialled, so a name cannot change in between.
struct PublicNames;

impl Resolve for PublicNames {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            Ok(Box::new(only_public(found.collect())?.into_iter()) as Addrs)
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Whole,
    TooLong,
    /// The time ran out, or the connection was lost.
    Broken,
}

async fn read_body(
    response: &mut reqwest::Response,
    most: usize,
    deadline: Instant,
) -> (Vec<u8>, End) {
    let mut body = Vec::new();
    loop {
        match timeout_at(deadline, response.chunk()).await {
            Ok(Ok(Some(chunk))) => body.extend_from_slice(&chunk),
            Ok(Ok(None)) => return (body, End::Whole),
            _ => return (body, End::Broken),
        }
        if body.len() > most {
            body.truncate(most);
            return (body, End::TooLong);
        }
    }
}

fn after(time: Duration) -> Instant {
    Instant::now() + time.min(Duration::from_secs(86_400))
}

fn not_allowed(reason: String) -> Error {
    let message = format!(
        "No request was made, because {reason}. Only the owner can allow a host, in `hosts` under [x402] in hak.toml."
    );
    Error::new(codes::POLICY_BLOCKED, message)
}

fn unreached(order: &Order, error: reqwest::Error) -> Error {
    let causes = || std::iter::successors(error.source(), |it| (*it).source());
    if causes().any(|it| it.is::<NotPublic>()) {
        let host = order.url.host_str().unwrap_or_default();
        return not_allowed(format!("{host} leads to an address that is not public"));
    }
    if !error.is_connect() {
        return unanswered(order, UNREADABLE).with_cause(error.without_url());
    }
    // The TLS library's errors come wrapped in those of I/O, and the resolver's have no type of their own.
    let kinds = causes().filter_map(|it| it.downcast_ref::<io::Error>());
    let is_tls = |it: &io::Error| {
        it.get_ref()
            .is_some_and(|it| it.is::<io::Error>() || it.is::<rustls::Error>())
    };
    let why = match kinds.last() {
        _ if causes().any(|it| it.to_string().starts_with("dns error")) => "its name was not found",
        _ if error.is_timeout() => "no connection was made in time",
        Some(cause) if is_tls(cause) => "it does not offer TLS with a trusted certificate",
        _ => "it accepts no connection",
    };
    unavailable(order, &format!("cannot be reached: {why}")).with_cause(error.without_url())
}

/// The failure of a request with no payment that may have arrived.
fn unanswered(order: &Order, did: &str) -> Error {
    match order.method.is_safe() {
        true => unavailable(order, did),
        false => unavailable(
            order,
            &format!("{did}, and may have carried the request out"),
        ),
    }
}

fn unavailable(order: &Order, did: &str) -> Error {
    let origin = order.url.origin().ascii_serialization();
    let message = format!("The seller at {origin} {did}. Nothing was paid.");
    Error::new(codes::SELLER_UNAVAILABLE, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn under_a_wildcard_a_name_of_this_machine_is_not_dialled() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!(
            "https://localhost:{}",
            listener.local_addr().unwrap().port()
        );
        let order = Order::read(&serde_json::json!({ "url": url })).unwrap();
        let client = Client::new(Settings::default(), &Network::named("local").unwrap()).unwrap();
        let http = client.http(&order.url, Route::IfPublic).await.unwrap();
        let error = unreached(&order, http.get(url).send().await.unwrap_err());
        assert_eq!(error.code(), codes::POLICY_BLOCKED, "{error}");
        assert!(listener.accept().is_err());
    }
}
