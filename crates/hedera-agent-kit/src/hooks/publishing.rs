//! What the audit hooks share: which calls they publish, how much of each, and who pays.

use hak_core::proto::{self, transaction_body::Data};
use hak_core::{
    EntityId, Error, Finished, Housekeeping, IntoPlan, Plan, Result, RuleInfo, ToolKind, tool_names,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

#[derive(Clone, Debug, Default)]
pub(super) struct Publishing {
    /// `None` is every transaction tool: a record of each free query would cost a fee.
    pub(super) tools: Option<Vec<String>>,
    pub(super) hides_details: bool,
    pub(super) payer: Option<Housekeeping>,
}

impl Publishing {
    pub(super) fn info(&self, name: &str, description: String) -> RuleInfo {
        let info = RuleInfo::new(name, description);
        match &self.tools {
            Some(tools) => info.for_tools(tools),
            None => info,
        }
    }

    /// Who pays for the record of `call`, if it is to have one. A replay was recorded when it ran.
    pub(super) fn payer_for<'a>(&'a self, call: &Finished<'a>) -> Option<&'a Housekeeping> {
        let is_covered = self.tools.is_some() || call.kind == ToolKind::Transaction;
        (is_covered && !call.result.is_replay())
            .then(|| self.payer.as_ref().unwrap_or(call.housekeeping))
    }

    /// What may be published of `value`, a part of `call`. One of over `most` bytes gives its digest.
    pub(super) fn disclose(&self, call: &Finished<'_>, value: &Value, most: usize) -> Value {
        let json = value.to_string();
        let was_sent = call.result.text("transactionId").is_some() && call.result.bytes().is_none();
        match json.len() {
            // A digest of so few possible values would give them away.
            _ if self.hides_details => json!({ "withheld": true }),
            bytes if bytes > most => json!({ "bytes": bytes, "sha256": sha256(&json) }),
            _ if was_sent => value.clone(),
            // A call may have been refused because someone's private key stood in it.
            _ => without(value, &could_hold_key, "it could hold a private key"),
        }
    }

    /// The same for a part of the call's result. A policy's refusal states the owner's limits, what was
    /// bought is the seller's, and a message may have the names of the owner's contacts.
    pub(super) fn disclose_result(&self, call: &Finished<'_>, value: &Value, most: usize) -> Value {
        if call.result.text("policyName").is_some() || call.method == tool_names::X402_FETCH_TOOL {
            return json!({ "withheld": true });
        }
        let names = call.context.names();
        let names_a_contact = |text: &str| names.contacts().any(|(name, _)| text.contains(name));
        let value = without(value, &names_a_contact, "it could name a contact");
        self.disclose(call, &value, most)
    }
}

fn could_hold_key(text: &str) -> bool {
    const KEY_DIGITS: usize = 64;
    text.split(|c: char| !c.is_ascii_hexdigit())
        .any(|run| run.len() >= KEY_DIGITS)
}

/// `value` with `reason` in place of each text that is private.
fn without(value: &Value, is_private: &dyn Fn(&str) -> bool, reason: &str) -> Value {
    let clean = |part| without(part, is_private, reason);
    match value {
        Value::String(text) if is_private(text) => format!("(withheld: {reason})").into(),
        Value::Array(items) => items.iter().map(clean).collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(name, _)| !is_private(name))
            .map(|(name, field)| (name, clean(field)))
            .collect(),
        other => other.clone(),
    }
}

/// Gives a hook with a `publishing` field its options.
macro_rules! publishing_options {
    ($hook:ty) => {
        impl $hook {
            /// Records these tools, queries among them, instead of every transaction tool.
            #[must_use]
            pub fn for_tools(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
                self.publishing.tools = Some(tools.into_iter().map(Into::into).collect());
                self
            }

            /// Publishes the tool, status and ids only. A topic is public, and a refused call's
            /// parameters are otherwise nowhere on the ledger.
            #[must_use]
            pub fn without_details(mut self) -> Self {
                self.publishing.hides_details = true;
                self
            }

            /// Has another toolkit's operator sign and pay, as a server with no key of its own needs.
            #[must_use]
            pub fn paid_by(mut self, payer: hak_core::Housekeeping) -> Self {
                self.publishing.payer = Some(payer);
                self
            }
        }
    };
}
pub(super) use publishing_options;

pub(super) fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

pub(super) fn message(topic: EntityId, text: String) -> Result<Plan> {
    Data::ConsensusSubmitMessage(proto::ConsensusSubmitMessageTransactionBody {
        topic_id: Some(topic.into()),
        message: text.into(),
        chunk_info: None,
    })
    .into_plan()
}

/// Says what was lost, since the agent reads this beside the result of its own call.
pub(super) fn lost(what: &str, topic: EntityId, error: Error) -> Error {
    let message =
        format!("the {what} for topic {topic} was not published, or is unconfirmed: {error}");
    Error::new(error.code().to_owned(), message).with_cause(error)
}
