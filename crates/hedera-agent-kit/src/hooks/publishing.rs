//! What the audit hooks share: which calls they publish, how much of each, and who pays.

use hak_core::proto::{self, transaction_body::Data};
use hak_core::tool_names::X402_FETCH_TOOL;
use hak_core::{
    EntityId, Error, Finished, Housekeeping, IntoPlan, Names, Plan, Result, RuleInfo, ToolKind,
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
    ///
    /// A transaction that was not sent is nowhere on the ledger, and may have been stopped for what
    /// it held, such as a secret in its memo. Nor are a purchase's request and response.
    pub(super) fn disclose(&self, call: &Finished<'_>, value: &Value, most: usize) -> Value {
        let (json, result) = (value.to_string(), call.result);
        let is_public = match call.kind {
            ToolKind::Transaction => {
                result.text("transactionId").is_some() && result.bytes().is_none()
            }
            _ => result.is_success(),
        };
        match json.len() {
            // A digest of so few possible values would give them away.
            _ if self.hides_details || !is_public || call.method == X402_FETCH_TOOL => withheld(),
            bytes if bytes > most => json!({ "bytes": bytes, "sha256": sha256(&json) }),
            _ => value.clone(),
        }
    }

    /// The same for a part of the call's result. A policy's refusal states the owner's limits, and a
    /// message may have the names of the owner's contacts.
    pub(super) fn disclose_result(&self, call: &Finished<'_>, value: &Value, most: usize) -> Value {
        match call.result.text("policyName") {
            Some(_) => withheld(),
            None => self.disclose(call, &without_contacts(value, call.context.names()), most),
        }
    }
}

fn withheld() -> Value {
    json!({ "withheld": true })
}

fn without_contacts(value: &Value, names: &Names) -> Value {
    let clean = |part| without_contacts(part, names);
    match value {
        Value::String(text) if names.contacts().any(|(name, _)| text.contains(name)) => {
            "(withheld: it could name a contact)".into()
        }
        Value::Array(items) => items.iter().map(clean).collect(),
        Value::Object(fields) => fields.iter().map(|(key, it)| (key, clean(it))).collect(),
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

            /// Publishes the tool, status and ids only, even of a call that sent a transaction.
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
