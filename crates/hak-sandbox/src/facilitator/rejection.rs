//! Why a payment is refused, and how each route says so.

use serde_json::{Value, json};

pub(super) type Checked<T = ()> = Result<T, Rejection>;

#[derive(Clone)]
pub(super) struct Rejection {
    status: u16,
    /// The code that other facilitators give, where they have one.
    reason: String,
    message: String,
    payer: Option<String>,
}

impl Rejection {
    pub(super) fn new(reason: &str, message: impl Into<String>) -> Self {
        Self {
            status: 200,
            reason: reason.to_owned(),
            message: message.into(),
            payer: None,
        }
    }

    /// For one of the codes that are particular to Hedera's scheme, which share a prefix.
    pub(super) fn payload(reason: &str, message: impl Into<String>) -> Self {
        Self::new(&format!("invalid_exact_hedera_payload_{reason}"), message)
    }

    /// For a body that is not a facilitator's request at all.
    pub(super) fn malformed(message: impl Into<String>) -> Self {
        Self {
            status: 400,
            ..Self::new("invalid_payload", message)
        }
    }

    /// Names the buyer.
    pub(super) fn by(self, payer: &str) -> Self {
        Self {
            payer: Some(payer.to_owned()),
            ..self
        }
    }

    pub(super) fn into_verify_reply(self) -> (u16, Value) {
        let body = json!({
            "isValid": false,
            "invalidReason": self.reason,
            "invalidMessage": self.message,
        });
        self.reply(body)
    }

    /// `transaction` is empty if nothing was sent to a node.
    pub(super) fn into_settle_reply(self, network: &str, transaction: &str) -> (u16, Value) {
        let body = json!({
            "success": false,
            "errorReason": self.reason,
            "errorMessage": self.message,
            "transaction": transaction,
            "network": network,
        });
        self.reply(body)
    }

    fn reply(self, mut body: Value) -> (u16, Value) {
        if let Some(payer) = self.payer {
            body["payer"] = payer.into();
        }
        (self.status, body)
    }
}
