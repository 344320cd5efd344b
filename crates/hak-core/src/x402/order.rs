//! The request that a caller wants made, as it is sent, shown and matched.

use std::collections::BTreeMap;

use base64::prelude::*;
use bytes::Bytes;
use http::header::{CONTENT_TYPE, Entry};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use crate::text::quote;
use crate::{Amount, Asset, Error, Result};

pub(crate) const METHODS: [&str; 6] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"];
/// The parameters that are for programs, and are not listed for a model.
pub(crate) const BINARY_BODY: &str = "bodyBase64";
pub(crate) const WHOLE: &str = "wholeResponse";
pub(crate) const GENERATED_KEY: &str = "keyIsGenerated";

const MAX_URL_BYTES: usize = 8 << 10;
const MAX_HEADER_BYTES: usize = 16 << 10;
const MAX_JSON_DEPTH: u8 = 12;
const HIDDEN: &str = "(hidden)";
/// The headers whose values are shown and stored. Any other may hold a secret.
const OPEN_HEADERS: [&str; 6] = [
    "accept",
    "accept-language",
    "cache-control",
    "content-type",
    "range",
    "user-agent",
];
/// These would send the request to another site, or with a payment that nobody has judged.
const REFUSED_HEADERS: [&str; 3] = ["host", "payment-signature", "x-payment"];
/// These are about the connection, which is the kit's.
const DROPPED_HEADERS: [&str; 8] = [
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "keep-alive",
    "te",
    "transfer-encoding",
    "upgrade",
];

/// It has no `Debug`, since it holds secrets.
pub(crate) struct Order {
    pub(crate) url: Url,
    pub(crate) method: Method,
    pub(super) headers: HeaderMap,
    pub(crate) body: Bytes,
    pub(crate) max_amount: Option<Amount>,
    /// The only asset to pay in. There is always one if there is a `max_amount`.
    pub(crate) asset: Option<Asset>,
    /// Whether a program's `fetch` made the call's key up, because the program gave none.
    pub(crate) has_generated_key: bool,
    /// Whether the caller can take a response of any length.
    pub(crate) is_whole: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    url: String,
    method: Option<String>,
    #[serde(default)]
    headers: Value,
    body: Option<String>,
    body_base64: Option<String>,
    max_amount: Option<Amount>,
    asset: Option<String>,
    #[serde(default)]
    key_is_generated: bool,
    #[serde(default)]
    whole_response: bool,
}

impl Order {
    /// Reads the tool's parameters, or what [`shown`](Self::shown) gave if that hid nothing.
    pub(crate) fn read(params: &Value) -> Result<Self> {
        let params = Params::deserialize(params)?;
        let mut body = match (params.body, params.body_base64) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid_param(
                    BINARY_BODY,
                    "give either this parameter or body, not both",
                ));
            }
            (_, Some(encoded)) => (BASE64_STANDARD.decode(encoded))
                .map_err(|_| Error::invalid_param(BINARY_BODY, "is not base64"))?,
            (text, None) => text.unwrap_or_default().into_bytes(),
        };
        let usual = if body.is_empty() { "GET" } else { "POST" };
        let method = params.method.as_deref().unwrap_or(usual);
        let method: Method = (method.parse()).map_err(|it| Error::invalid_param("method", it))?;
        // A model fills in every parameter.
        if method.is_safe() && body == b"{}" {
            body.clear();
        }
        if method.is_safe() && !body.is_empty() {
            let problem = format!("a {method} request has no body; use POST");
            return Err(Error::invalid_param("body", problem));
        }
        let mut headers = headers(params.headers).map_err(|it| it.for_param("headers"))?;
        if let Entry::Vacant(kind) = headers.entry(CONTENT_TYPE)
            && json_in(&body).is_some_and(|json| json.get().starts_with(['{', '[']))
        {
            kind.insert(HeaderValue::from_static("application/json"));
        }
        let asset = params.asset.as_deref().map(str::parse::<Asset>).transpose();
        let asset = asset.map_err(|it| it.for_param("asset"))?;
        Ok(Self {
            url: url(&params.url).map_err(|it| it.for_param("url"))?,
            method,
            headers,
            body: body.into(),
            max_amount: params.max_amount,
            // If the seller chose the unit, a cap that was meant in HBAR would allow as much of any token.
            asset: asset.or(params.max_amount.map(|_| Asset::Hbar)),
            has_generated_key: params.key_is_generated,
            is_whole: params.whole_response,
        })
    }

    /// Each thing in it, as that is sent.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &[u8]> {
        let headers = self.headers.iter();
        let headers = headers.flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]);
        headers.chain([self.url.as_str().as_bytes(), &self.body])
    }

    /// The parameters as hooks, policies, people and the store have them.
    pub(crate) fn shown(&self) -> Value {
        let header = |(name, value): (&HeaderName, &HeaderValue)| {
            let open = OPEN_HEADERS.contains(&name.as_str());
            let value = value.to_str().ok().filter(|_| open);
            (name.to_string(), value.unwrap_or(HIDDEN).into())
        };
        let mut shown = json!({ "url": self.url.as_str(), "method": self.method.as_str() });
        if !self.headers.is_empty() {
            shown["headers"] = Map::from_iter(self.headers.iter().map(header)).into();
        }
        match str::from_utf8(&self.body) {
            Ok("") => {}
            Ok(text) => shown["body"] = text.into(),
            Err(_) => shown[BINARY_BODY] = BASE64_STANDARD.encode(&self.body).into(),
        }
        if let Some(most) = self.max_amount {
            shown["maxAmount"] = most.into();
        }
        if let Some(asset) = self.asset {
            shown["asset"] = asset.to_string().into();
        }
        shown
    }

    /// A digest of the method, URL and body. In a JSON body, space and the order of keys do not count.
    pub(crate) fn resource(&self) -> String {
        let mut digest = Sha256::new_with_prefix(format!("x402 {} {}\n", self.method, self.url));
        match json_in(&self.body) {
            Some(json) => digest.update(in_order(json, MAX_JSON_DEPTH)),
            None => digest.update(&self.body),
        }
        hex::encode(digest.finalize())
    }

    /// A digest of the whole request, which two calls share if they are one purchase.
    pub(crate) fn fingerprint(&self) -> String {
        let sorted = self.headers.iter().map(|(name, it)| (name.as_str(), it));
        let mut digest = Sha256::new_with_prefix(self.resource());
        for (name, value) in BTreeMap::from_iter(sorted) {
            digest.update([name.as_bytes(), b":", value.as_bytes(), b"\n"].concat());
        }
        hex::encode(digest.finalize())
    }
}

/// The request in a purchase's shown parameters, on one line with the start of its body.
#[doc(hidden)]
pub fn request_in_words(params: &Value) -> Option<String> {
    let body = match (params["body"].as_str(), params[BINARY_BODY].is_string()) {
        (Some(text), _) => format!(" with {}", quote(text)),
        (None, true) => " with a body that is not text".to_owned(),
        (None, false) => String::new(),
    };
    let (method, url) = (params["method"].as_str()?, params["url"].as_str()?);
    Some(format!("{method} {url}{body}"))
}

/// What may be shown of parameters for this tool that are still text, and may be wrong in any way.
pub(crate) fn without_secrets(params: &str) -> String {
    let mut all: Map<String, Value> = serde_json::from_str(params).unwrap_or_default();
    for (name, value) in &mut all {
        let is_url = name == "url" && value.as_str().is_some_and(|it| url(it).is_ok());
        if !is_url && !["method", "body", "maxAmount", "asset"].contains(&name.as_str()) {
            *value = HIDDEN.into();
        }
    }
    Value::from(all).to_string()
}

fn url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok();
    let url = url.filter(|it| matches!(it.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| Error::invalid("must look like https://example.com/path"))?;
    url.set_fragment(None);
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::invalid(
            "must have no user or password, because the URL is shown and stored; put them in an Authorization header",
        ));
    }
    if url.as_str().len() > MAX_URL_BYTES {
        return Err(Error::invalid(format!("has over {MAX_URL_BYTES} bytes")));
    }
    Ok(url)
}

/// No error quotes a value, or a name that could be a whole line.
fn headers(given: Value) -> Result<HeaderMap> {
    let given = match given {
        Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::Bool(false)),
        other => other,
    };
    let pairs = match given {
        Value::Null => Map::new(),
        Value::Array(none) if none.is_empty() => Map::new(),
        Value::Object(pairs) => pairs,
        _ => {
            return Err(Error::invalid(
                r#"must be a JSON object, such as {"Accept":"text/csv"}"#,
            ));
        }
    };
    let (mut headers, mut size) = (HeaderMap::new(), 0);
    for (name, value) in pairs.into_iter().filter(|(_, value)| !value.is_null()) {
        let name = HeaderName::try_from(name.trim())
            .map_err(|_| Error::invalid("is not a valid header name"))?;
        let refuse = |problem| Error::invalid(format!("{} {problem}", quote(name.as_str())));
        let text = match value {
            Value::String(text) if text == HIDDEN => return Err(refuse("needs its real value")),
            Value::String(text) => text,
            Value::Array(_) | Value::Object(_) => return Err(refuse("must be a string")),
            scalar => scalar.to_string(),
        };
        size += name.as_str().len() + text.len();
        if size > MAX_HEADER_BYTES || headers.len() >= 100 {
            let problem = format!("may be at most 100, of {MAX_HEADER_BYTES} bytes in all");
            return Err(Error::invalid(problem));
        }
        if REFUSED_HEADERS.contains(&name.as_str()) {
            return Err(refuse("is set by the kit; leave it out"));
        }
        let value = HeaderValue::try_from(text.trim())
            .map_err(|_| refuse("has a line break or another control character"))?;
        if headers.get(&name).is_some_and(|first| *first != value) {
            return Err(refuse("is given twice, with different values"));
        }
        if !DROPPED_HEADERS.contains(&name.as_str()) {
            headers.insert(name, value);
        }
    }
    Ok(headers)
}

fn json_in(body: &[u8]) -> Option<&RawValue> {
    serde_json::from_slice(body).ok()
}

/// `json` with no space and its keys in order. Numbers keep their digits, which a double would not.
fn in_order(json: &RawValue, depth: u8) -> String {
    let text = json.get();
    let Some(depth) = depth.checked_sub(1) else {
        return text.to_owned();
    };
    if let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(text) {
        let field = |(key, it): (String, _)| format!("{}:{},", json!(key), in_order(it, depth));
        format!("{{{}}}", String::from_iter(fields.into_iter().map(field)))
    } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(text) {
        let item = |it| in_order(it, depth) + ",";
        format!("[{}]", String::from_iter(items.into_iter().map(item)))
    } else {
        text.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fingerprint(params: Value) -> String {
        Order::read(&params).unwrap().fingerprint()
    }

    #[test]
    fn spelling_does_not_make_another_request() {
        let url = "https://example.com/a";
        let first =
            json!({ "url": url, "body": r#"{"a":1,"b":[2]}"#, "headers": r#"{"A":"1","b":2}"# });
        let again = json!({
            "url": "HTTPS://Example.com:443/x/../a#top",
            "method": "POST",
            "body": r#" { "b": [ 2 ], "a": 1 } "#,
            "headers": { "B": "2", "a": " 1", "Content-Type": "application/json", "Content-Length": 9 },
            "maxAmount": "5",
        });
        assert_eq!(fingerprint(first), fingerprint(again));
    }

    #[test]
    fn any_other_difference_does() {
        let url = "https://example.com/a";
        let all = [
            json!({ "url": url }),
            json!({ "url": "https://example.com/a?b" }),
            json!({ "url": url, "method": "DELETE" }),
            json!({ "url": url, "headers": { "x-query": "a" } }),
            json!({ "url": url, "headers": { "x-query": "b" } }),
            json!({ "url": url, "body": "[12345678901234567890123]" }),
            json!({ "url": url, "body": "[12345678901234567890124]" }),
            json!({ "url": url, "body": r#"["a b"]"# }),
            json!({ "url": url, "body": r#"["ab"]"# }),
        ];
        let count = all.len();
        let different = std::collections::HashSet::from(all.map(fingerprint));
        assert_eq!(different.len(), count);
    }

    #[test]
    fn what_is_shown_can_be_sent_only_if_it_hides_nothing() {
        let order = |headers: Value| {
            Order::read(&json!({ "url": "https://example.com", "headers": headers })).unwrap()
        };
        let open = order(json!({ "Accept": "text/csv" }));
        assert_eq!(fingerprint(open.shown()), open.fingerprint());
        let shown = order(json!({ "X-Anything": "s3cret" })).shown();
        assert_eq!(shown["headers"], json!({ "x-anything": "(hidden)" }));
        assert!(Order::read(&shown).is_err());
    }
}
