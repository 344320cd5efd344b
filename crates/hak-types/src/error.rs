//! Failures, written for two readers: a stable code and a next step for the model, and a cause
//! chain for the operator.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value};

/// The result of anything in the kit that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kit's own values of `errorCode`. A refusal by Hedera has the name of its status instead.
pub mod codes {
    /// A parameter is missing, malformed or out of range. Nothing was signed.
    pub const INVALID_PARAMS: &str = "INVALID_PARAMS";
    /// The toolkit or a policy is set up wrongly.
    pub const INVALID_CONFIG: &str = "INVALID_CONFIG";
    /// No loaded tool has that name.
    pub const UNKNOWN_TOOL: &str = "UNKNOWN_TOOL";
    /// A policy refused the call, or failed while it judged it.
    pub const POLICY_BLOCKED: &str = "POLICY_BLOCKED";
    /// A hook failed before anything was signed.
    pub const HOOK_FAILED: &str = "HOOK_FAILED";
    /// The tool's own code failed.
    pub const TOOL_FAILED: &str = "TOOL_FAILED";
    /// The owner denied the call.
    pub const APPROVAL_DENIED: &str = "APPROVAL_DENIED";
    /// The approval has expired or was already decided.
    pub const APPROVAL_CLOSED: &str = "APPROVAL_CLOSED";
    /// The call needs approval, and the agent already has as many waiting as it may.
    pub const TOO_MANY_APPROVALS: &str = "TOO_MANY_APPROVALS";
    /// The idempotency key belongs to a call with other parameters.
    pub const IDEMPOTENCY_CONFLICT: &str = "IDEMPOTENCY_CONFLICT";
    /// The same payment was made a short while ago. Nothing was signed.
    pub const ALREADY_PAID: &str = "ALREADY_PAID";
    /// An unfinished call may be making the same payment. Nothing was signed.
    pub const EARLIER_CALL_OPEN: &str = "EARLIER_CALL_OPEN";
    /// The owner closed the call unfinished.
    pub const ABANDONED: &str = "ABANDONED";
    /// The thing asked for does not exist.
    pub const NOT_FOUND: &str = "NOT_FOUND";
    /// The mirror node gave no usable answer.
    pub const MIRROR_UNAVAILABLE: &str = "MIRROR_UNAVAILABLE";
    /// No node could be reached. Nothing was sent.
    pub const NETWORK_UNREACHABLE: &str = "NETWORK_UNREACHABLE";
    /// The transaction expired without executing.
    pub const NOT_EXECUTED: &str = "NOT_EXECUTED";
    /// The store could not be read or written.
    pub const STORE_UNAVAILABLE: &str = "STORE_UNAVAILABLE";
    /// The signer gave no signature.
    pub const SIGNER_FAILED: &str = "SIGNER_FAILED";
    /// A program's transaction strategy failed. The transaction that it was given may have executed.
    pub const STRATEGY_FAILED: &str = "STRATEGY_FAILED";
    /// What executed is not the transaction that a program's strategy was given.
    pub const TRANSACTION_ALTERED: &str = "TRANSACTION_ALTERED";
    /// All signing is paused until the owner resumes it.
    pub const PAUSED: &str = "PAUSED";
    /// A contract took more than a call's Effects said, and is paused until the owner resumes it.
    pub const CONTRACT_PAUSED: &str = "CONTRACT_PAUSED";
    /// The guard of a sealed folder is not running, or did not answer. Nothing was signed.
    pub const GUARD_UNAVAILABLE: &str = "GUARD_UNAVAILABLE";
    /// The passphrase is not that of the owner, or of the person named.
    pub const WRONG_PASSPHRASE: &str = "WRONG_PASSPHRASE";
    /// The person is none of those whose approval the call waits for.
    pub const NOT_AN_APPROVER: &str = "NOT_AN_APPROVER";
    /// A seller asks for payment in no way that the kit can safely take. Nothing was signed.
    pub const BAD_OFFER: &str = "BAD_OFFER";
    /// A seller's price is over the call's `maxAmount` or in another asset, or a swap's price is past its limit. Nothing was signed.
    pub const PRICE_TOO_HIGH: &str = "PRICE_TOO_HIGH";
    /// A seller could not be reached, or did not answer in time. Nothing was paid.
    pub const SELLER_UNAVAILABLE: &str = "SELLER_UNAVAILABLE";
    /// A seller answered with a redirect or an error, and asked for no payment.
    pub const HTTP_ERROR: &str = "HTTP_ERROR";
    /// A seller's response is over the limit of its size. Nothing was signed.
    pub const RESPONSE_TOO_LARGE: &str = "RESPONSE_TOO_LARGE";
    /// A response was paid for, and only its start is within the limit of its size.
    pub const RESPONSE_CUT: &str = "RESPONSE_CUT";
    /// The ledger shows that a seller was paid, and the seller has given nothing for it.
    pub const PAID_NOT_DELIVERED: &str = "PAID_NOT_DELIVERED";
    /// No payment that counts for the order has come.
    pub const NOT_PAID: &str = "NOT_PAID";
    /// The caller went away, or the toolkit was shutting down, before anything was signed.
    pub const CANCELLED: &str = "CANCELLED";
}

/// A failure with a stable code, a message for the model and an optional cause for the operator.
#[derive(Clone, Debug)]
pub struct Error(Box<Inner>);

#[derive(Clone, Debug)]
struct Inner {
    code: Cow<'static, str>,
    message: String,
    details: Map<String, Value>,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    /// A failure with any code; see [`codes`].
    pub fn new(code: impl Into<Cow<'static, str>>, message: impl Into<String>) -> Self {
        Self(Box::new(Inner {
            code: code.into(),
            message: message.into(),
            details: Map::new(),
            cause: None,
        }))
    }

    /// A failure of a tool, hook or policy that needs no code of its own.
    pub fn msg(message: impl Into<String>) -> Self {
        Self::new(codes::TOOL_FAILED, message)
    }

    /// A bad parameter. `problem` says what is wrong with `field` and how to mend it.
    pub fn invalid_param(field: &str, problem: impl fmt::Display) -> Self {
        Self::new(codes::INVALID_PARAMS, format!("{field}: {problem}")).with_detail("field", field)
    }

    /// Bad configuration, found at start-up.
    pub fn config(message: impl Into<String>) -> Self {
        Self::new(codes::INVALID_CONFIG, message)
    }

    /// A value that does not parse, before it is known which field holds it.
    #[doc(hidden)]
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(codes::INVALID_PARAMS, message)
    }

    /// Names the parameter that this failure is about.
    #[must_use]
    pub fn for_param(self, field: &str) -> Self {
        Self::invalid_param(field, self.message())
    }

    /// Adds a key to the result's `details`.
    #[must_use]
    pub fn with_detail(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.details.insert(key.to_owned(), value.into());
        self
    }

    /// Adds the underlying failure, which is logged and not shown to the model.
    #[must_use]
    pub fn with_cause(mut self, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.cause = Some(Arc::new(cause));
        self
    }

    /// The stable code.
    pub fn code(&self) -> &str {
        &self.0.code
    }

    /// What went wrong, in words.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The facts behind the message.
    pub fn details(&self) -> &Map<String, Value> {
        &self.0.details
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.as_deref().map(|cause| cause as _)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::msg(format!("unexpected JSON: {error}"))
    }
}

#[cfg(feature = "hiero-sdk")]
impl From<hiero_sdk::Error> for Error {
    fn from(error: hiero_sdk::Error) -> Self {
        Self::msg(error.to_string())
    }
}
