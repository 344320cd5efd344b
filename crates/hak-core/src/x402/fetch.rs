//! What a program gives `Toolkit::fetch`, and what it gets back.

use std::collections::BTreeMap;
use std::fmt;

use base64::prelude::*;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::order::{BINARY_BODY, GENERATED_KEY, WHOLE};
use super::reply::{RESPONSE, Reply};
use crate::text::is_placeholder;
use crate::{Amount, Asset, EntityId, Error, Result, ToolResult, TransactionId, codes};

/// An HTTP request that may have to be paid for. A URL alone converts to one.
#[derive(Clone)]
#[must_use]
pub struct Request {
    params: Map<String, Value>,
    headers: Map<String, Value>,
    key: Option<String>,
}

impl Request {
    /// A GET, or once it has a body, a POST.
    pub fn new(url: impl Into<String>) -> Self {
        let request = Self {
            params: Map::new(),
            headers: Map::new(),
            key: None,
        };
        request.with("url", url.into()).with(WHOLE, true)
    }

    fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.params.insert(name.to_owned(), value.into());
        self
    }

    /// Sets the method.
    pub fn method(self, method: impl Into<String>) -> Self {
        self.with("method", method.into())
    }

    /// Adds a header. The values of one that is given twice are joined with a comma.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        let (name, value) = (name.into().trim().to_ascii_lowercase(), value.into());
        let earlier = self.headers.get(&name).and_then(Value::as_str);
        let all = Vec::from_iter(earlier.into_iter().chain([value.trim()])).join(", ");
        self.headers.insert(name, all.into());
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl AsRef<[u8]>) -> Self {
        self.params.entry("method").or_insert("POST".into());
        self.with(BINARY_BODY, BASE64_STANDARD.encode(body))
    }

    /// Refuses a higher price. The amount is in HBAR, unless you name another [`asset`](Self::asset).
    pub fn max_amount(self, most: impl Into<Amount>) -> Self {
        self.with("maxAmount", most.into())
    }

    /// Pays only in this asset: `HBAR`, or a token's id or name.
    pub fn asset(self, asset: impl fmt::Display) -> Self {
        self.with("asset", asset.to_string())
    }

    /// Requests with the same key are one purchase. A request with no key is a new purchase, unless an
    /// earlier purchase of the same request is still open.
    pub fn idempotency_key(self, key: impl Into<String>) -> Self {
        Self {
            key: Some(key.into()),
            ..self
        }
    }

    /// The parameters of `x402_fetch_tool` as JSON text, and the key.
    #[doc(hidden)]
    pub fn into_parts(self) -> (String, Option<String>) {
        let (mut params, key) = (self.params, self.key);
        params.insert("headers".to_owned(), self.headers.into());
        (Value::from(params).to_string(), key)
    }

    /// The same, with a new key if the request has none.
    pub(crate) fn into_keyed_parts(self) -> (String, String) {
        match self.key.clone().filter(|it| !is_placeholder(it)) {
            Some(key) => (self.into_parts().0, key),
            None => (
                self.with(GENERATED_KEY, true).into_parts().0,
                format!("fetch-{:032x}", rand::random::<u128>()),
            ),
        }
    }
}

impl From<&str> for Request {
    fn from(url: &str) -> Self {
        Self::new(url)
    }
}

impl From<String> for Request {
    fn from(url: String) -> Self {
        Self::new(url)
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("url", &self.params.get("url"))
            .finish_non_exhaustive()
    }
}

/// A seller's response, of any status that needed no payment or was served for one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// The headers by their names in lower case, without cookies.
    pub headers: BTreeMap<String, String>,
    /// The body.
    pub body: Vec<u8>,
    /// What it cost, unless it was free.
    pub purchase: Option<Purchase>,
}

/// The payment for a [`Response`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Purchase {
    /// The price, in display units.
    pub amount: Amount,
    /// What it is paid in.
    pub asset: Asset,
    /// The account that is paid.
    pub pay_to: EntityId,
    /// The transfer's id, which begins with the facilitator's account.
    pub transaction_id: TransactionId,
    /// Whether the ledger has shown the transfer. Until it does or cannot, the price is held from the budgets.
    pub settled: bool,
}

impl Response {
    /// The body, if it is UTF-8.
    pub fn text(&self) -> Result<&str> {
        str::from_utf8(&self.body).map_err(|_| Error::msg("the response is not UTF-8"))
    }

    /// The body, read as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_slice(&self.body)?)
    }

    /// What a result of `x402_fetch_tool` has of the seller's response, whatever its outcome.
    #[doc(hidden)]
    pub fn in_result(result: &ToolResult) -> Option<Self> {
        let (raw, details) = (result.raw(), result.raw().get("details"));
        let earlier = details.and_then(|it| it.pointer("/result/raw")?.as_object());
        let raw = earlier.unwrap_or(raw);
        let mut reply = Reply::deserialize(raw.get(RESPONSE)?).ok()?;
        let text = |value: Option<&Value>| Some(value?.as_str()?.to_owned());
        let purchase = raw.get("price").and_then(|price| {
            Some(Purchase {
                amount: text(price.get("amount"))?.parse().ok()?,
                asset: text(price.get("asset"))?.parse().ok()?,
                pay_to: text(raw.get("payTo"))?.parse().ok()?,
                transaction_id: text(raw.get("transactionId"))?.parse().ok()?,
                settled: raw.get("settled")? == true,
            })
        });
        Some(Self {
            status: reply.status,
            headers: std::mem::take(&mut reply.headers),
            body: reply.into_bytes(),
            purchase,
        })
    }

    /// The response that a program may use, or why there is none. A body that is cut short is none.
    pub(crate) fn of(result: &ToolResult, key: &str) -> Result<Self> {
        let is_answer = result.is_success() || result.error_code() == Some(codes::HTTP_ERROR);
        let is_cut = (result.raw().get(RESPONSE)).is_some_and(|it| it["truncated"] == true);
        let code = match (Self::in_result(result), result.error_code()) {
            (Some(response), _) if is_answer && !is_cut => return Ok(response),
            (Some(_), _) if is_answer => codes::RESPONSE_CUT.to_owned(),
            (None, _) if result.is_success() => codes::POLICY_BLOCKED.to_owned(),
            (_, Some(code)) if !result.raw().contains_key("approvalId") => code.to_owned(),
            (_, Some(code @ codes::APPROVAL_DENIED)) => code.to_owned(),
            _ => result.status().to_string(),
        };
        Err(Error::new(code, result.human_message())
            .with_detail("idempotencyKey", key)
            .with_detail("result", serde_json::to_value(result)?))
    }
}
