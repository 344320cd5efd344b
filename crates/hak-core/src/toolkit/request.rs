//! A call as it arrives, and the reading that comes before any hook sees it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::{fmt, io};

use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter};
use serde_json::{Value, json};

use super::catalog::{Entry, KEY_PARAM, MAX_KEY_LENGTH, PAID_ROWS_PARAM};
use crate::gate::Backend;
use crate::journal::sameness;
use crate::params::Reading;
use crate::remote::protocol::WireCall;
use crate::text::is_placeholder;
use crate::tool_names::PREVIEW_CALL_TOOL;
use crate::x402::{self, Order};
use crate::{Address, Amount, Context, EntityId, Error, Result, ToolKind, params};

pub(super) type Progress = Arc<dyn Fn(usize, usize) + Send + Sync>;

/// A request to run one tool.
#[derive(Clone)]
#[must_use]
pub struct Call {
    pub(super) method: String,
    params: String,
    key: Option<String>,
    id: Option<String>,
    approval: Option<String>,
    doubles: bool,
    /// From a program, which has read the parameters itself: its [`ReadCall::by_name`].
    by_name: Option<String>,
    pub(super) dry_run: bool,
    pub(super) account: Option<EntityId>,
    pub(super) progress: Option<Progress>,
}

/// A call whose parameters are in their one form, without those that the runner handles.
#[derive(Clone, Default)]
pub(super) struct ReadCall {
    /// As hooks, policies and the store have them, with the values of secret headers hidden.
    pub(super) params: Arc<Value>,
    /// As they were given, if that differs.
    pub(super) given: Option<Arc<Value>>,
    /// If it uses the owner's names, a digest of the parameters with those in place of their ids. It
    /// stands for them when calls are matched, so a retry is known whatever a name has come to mean.
    pub(super) by_name: Option<String>,
    /// The ids among the parameters that have names.
    pub(super) named: Arc<BTreeSet<Address>>,
    /// For a purchase, the request to make.
    pub(super) order: Option<Arc<Order>>,
    pub(super) key: Option<String>,
    /// Whether the key came as an option of the call, and so not from a model.
    pub(super) has_program_key: bool,
    /// A digest of the call id with the tool and parameters.
    pub(super) id: Option<String>,
    /// The approval that this call asked for when it was first made.
    pub(super) approval: Option<String>,
    pub(super) paid_rows: Option<PaidRows>,
    pub(super) progress: Option<Progress>,
}

/// What to do with rows that an unfinished call has paid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PaidRows {
    Skip,
    PayAgain,
}

impl ReadCall {
    /// The parameters, with those that the runner has taken out and a guard's runner must see.
    pub(super) fn params_for_guard(&self) -> String {
        let mut params = self.given().as_object().cloned().unwrap_or_default();
        let named = self.key.as_deref().filter(|_| !self.has_program_key);
        let paid_rows = self.paid_rows.map(|it| match it {
            PaidRows::Skip => "skip",
            PaidRows::PayAgain => "pay_again",
        });
        for (name, value) in [(KEY_PARAM, named), (PAID_ROWS_PARAM, paid_rows)] {
            params.extend(value.map(|it| (name.to_owned(), it.into())));
        }
        Value::from(params).to_string()
    }

    /// The parameters with their secrets, which only the tool may have.
    pub(super) fn given(&self) -> &Arc<Value> {
        self.given.as_ref().unwrap_or(&self.params)
    }

    /// The same for two calls of `method` that are worded alike.
    pub(super) fn fingerprint(&self, method: &str) -> String {
        fingerprint(method, &self.params, self.by_name.as_deref())
    }

    /// Whether its key says nothing of what the caller means, because `fetch` made the key up.
    pub(super) fn has_generated_key(&self) -> bool {
        self.key.is_some() && (self.order.as_ref()).is_some_and(|it| it.has_generated_key)
    }

    pub(super) fn is_named(&self) -> bool {
        self.key.is_some() || self.id.is_some()
    }
}

impl Call {
    /// `params` is JSON text, so that no amount passes through a float.
    pub fn new(method: impl Into<String>, params: impl Into<String>) -> Self {
        Self {
            method: method.into(),
            params: params.into(),
            key: None,
            id: None,
            approval: None,
            doubles: false,
            by_name: None,
            dry_run: false,
            account: None,
            progress: None,
        }
    }

    /// Calls with the same key pay once, and get the same result. It is the same as the
    /// `idempotencyKey` parameter, so an empty key, or a word such as `null`, is no key.
    pub fn idempotency_key(self, key: impl Into<String>) -> Self {
        Self {
            key: Some(key.into()),
            ..self
        }
    }

    /// The id that a framework gives this one call of the model's, so that a replay of it gets its
    /// first result. It must differ between any two calls that the model makes with the same
    /// parameters. Unlike a new key, a new call id never means another payment.
    pub fn call_id(self, id: impl Into<String>) -> Self {
        Self {
            id: Some(id.into()),
            ..self
        }
    }

    /// Says that this call was made before, and asked for this approval. It then joins that call or gets
    /// its result, whatever the repeat window, and whoever has carried it out meanwhile.
    #[doc(hidden)]
    pub fn after_approval(self, id: impl Into<String>) -> Self {
        Self {
            approval: Some(id.into()),
            ..self
        }
    }

    /// Says that the text was written from doubles, as JavaScript's is. A number of more than 15
    /// significant digits may then have been rounded, and is refused.
    pub fn numbers_are_doubles(self) -> Self {
        Self {
            doubles: true,
            ..self
        }
    }

    /// Gives the Effects and each policy's verdict, with nothing signed or counted.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// In return-bytes mode, prepares the transaction for this account instead of the toolkit's.
    pub fn for_account(self, account: EntityId) -> Self {
        Self {
            account: Some(account),
            ..self
        }
    }

    /// Tells `report` how many of a plan's transactions are done, and how many it has.
    pub fn on_progress(self, report: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self {
            progress: Some(Arc::new(report)),
            ..self
        }
    }

    pub(super) fn to_wire(&self) -> WireCall {
        WireCall {
            method: self.method.clone(),
            params: self.params.clone(),
            key: self.key.clone(),
            id: self.id.clone(),
            approval: self.approval.clone(),
            doubles: self.doubles,
            by_name: None,
            dry_run: self.dry_run,
            account: self.account,
            wants_progress: self.progress.is_some(),
        }
    }

    pub(super) fn from_wire(call: WireCall) -> Self {
        Self {
            key: call.key,
            id: call.id,
            approval: call.approval,
            doubles: call.doubles,
            by_name: call.by_name,
            dry_run: call.dry_run,
            account: call.account,
            ..Self::new(call.method, call.params)
        }
    }

    pub(super) fn read(&self, entry: &Entry, cx: &Context, backend: &Backend) -> Result<ReadCall> {
        if self.account.is_some() && !cx.mode().returns_bytes() {
            return Err(Error::invalid(
                "a call can name another account only in return-bytes mode",
            ));
        }
        let refuse_secret = |text: &str| match backend.is_secret_in(text.as_bytes()) {
            true => Err(secret_refusal()),
            false => Ok(()),
        };
        refuse_secret(&self.params)?;
        if self.doubles {
            numbers_in(&self.params).try_for_each(refuse_rounded)?;
        }
        let reading = match entry.claimed() {
            // The program has read them by its own schema.
            Some(_) => Reading {
                params: serde_json::from_str(&self.params)
                    .map_err(|error| Error::invalid(error.to_string()))?,
                ..Reading::default()
            },
            None => params::read(&entry.params, &self.params, cx.network(), cx.names())?,
        };
        let mut params = reading.params;
        if self.params.contains('\\') {
            refuse_secret(&serde_json::to_string(&params)?)?;
        }

        let named = entry
            .takes_key
            .then(|| params.shift_remove(KEY_PARAM))
            .flatten();
        let given = self.key.as_deref().map(str::trim);
        let given = given.filter(|key| !is_placeholder(key));
        let key = match (given, named.as_ref().and_then(Value::as_str)) {
            (Some(given), Some(named)) if given != named => {
                return Err(Error::invalid_param(
                    KEY_PARAM,
                    "the call was given two different keys; give only one",
                ));
            }
            (given, named) => given.or(named),
        };
        if let Some(key) = key {
            refuse_secret(key)?;
            if !(1..=MAX_KEY_LENGTH).contains(&key.chars().count())
                || key.contains(char::is_control)
            {
                return Err(Error::invalid_param(
                    KEY_PARAM,
                    format!("must be 1 to {MAX_KEY_LENGTH} printable characters"),
                ));
            }
        }
        let paid_rows = entry
            .takes_paid_rows
            .then(|| params.shift_remove(PAID_ROWS_PARAM));
        let paid_rows = paid_rows.flatten().map(|word| match word == "skip" {
            true => PaidRows::Skip,
            false => PaidRows::PayAgain,
        });

        let (params, is_transaction) = (
            Value::from(params),
            entry.info.spec.kind == ToolKind::Transaction,
        );
        let by_name = reading.by_name.map(|mut worded| {
            worded.retain(|name, _| params.get(name).is_some());
            sameness::fingerprint("", &worded.into())
        });
        let by_name = by_name.or_else(|| entry.claimed().and(self.by_name.clone()));
        let by_name = by_name.filter(|_| is_transaction);
        let id = self
            .id
            .as_ref()
            .filter(|id| is_transaction && !is_placeholder(id));
        let id = id.map(|id| format!("{} {id:?}", entry.method()));
        let id = id.map(|id| fingerprint(&id, &params, by_name.as_deref()));
        let order = entry.buys().then(|| Order::read(&params)).transpose()?;
        if (order.as_ref()).is_some_and(|it| it.parts().any(|it| backend.is_secret_in(it))) {
            return Err(secret_refusal());
        }
        let shown = (order.as_ref().map(Order::shown)).or_else(|| previewed(entry, &params));
        let (params, with_secrets) = match shown {
            Some(shown) => (shown, Some(Arc::new(params))),
            None => (params, None),
        };
        Ok(ReadCall {
            id,
            approval: self.approval.clone(),
            params: Arc::new(params),
            given: with_secrets,
            by_name,
            named: Arc::new(reading.named),
            order: order.map(Arc::new),
            key: key.filter(|_| is_transaction).map(str::to_owned),
            has_program_key: given.is_some(),
            paid_rows,
            progress: self.progress.clone(),
        })
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("method", &self.method)
            .finish_non_exhaustive()
    }
}

fn fingerprint(lead: &str, params: &Value, by_name: Option<&str>) -> String {
    match by_name {
        Some(digest) => sameness::fingerprint(lead, &digest.into()),
        None => sameness::fingerprint(lead, params),
    }
}

/// What may be shown of `params`, if they ask for the preview of a purchase.
fn previewed(entry: &Entry, params: &Value) -> Option<Value> {
    if entry.method() != PREVIEW_CALL_TOOL {
        return None;
    }
    let (tool, inner) = (params["tool"].as_str()?, params["params"].as_str()?);
    // A model may have guessed at the tool's name.
    let text = format!("{tool} {inner}").to_ascii_lowercase();
    let is_purchase = ["x402", "fetch", "\"url\"", "\"header"]
        .iter()
        .any(|it| text.contains(it));
    is_purchase.then(|| json!({ "tool": tool, "params": x402::without_secrets(inner) }))
}

fn refuse_rounded(number: &str) -> Result<()> {
    match number.trim_start_matches('-').parse::<Amount>() {
        Ok(size) if !size.survives_a_double() => Err(Error::invalid(format!(
            "{number} may have been rounded; write a number of over 15 digits as a string"
        ))),
        _ => Ok(()),
    }
}

/// The numbers in JSON text, as they are written.
fn numbers_in(json: &str) -> impl Iterator<Item = &str> {
    let (mut in_string, mut escaped) = (false, false);
    let parts = json.split(move |c: char| {
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        in_string || !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')
    });
    parts.filter(|part| part.len() > 15)
}

/// Parameters as JSON text, unless a double among them may have lost digits.
pub(super) fn to_json(params: &impl Serialize) -> Result<String> {
    struct Exact;

    impl Formatter for Exact {
        fn write_f64<W: ?Sized + io::Write>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
            refuse_rounded(&value.to_string()).map_err(io::Error::other)?;
            CompactFormatter.write_f64(out, value)
        }
    }

    let mut json = Vec::new();
    params
        .serialize(&mut serde_json::Serializer::with_formatter(
            &mut json, Exact,
        ))
        .map_err(|error| Error::invalid(format!("the parameters cannot be read: {error}")))?;
    Ok(String::from_utf8_lossy(&json).into_owned())
}

pub(super) fn secret_refusal() -> Error {
    Error::invalid(
        "this call holds the operator's private key, which must never be published; give the public key instead",
    )
}
