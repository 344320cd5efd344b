use hak_core::{AnyKey, KeyParam};

use crate::plugins::draft::AUTO_RENEW_PERIOD;
use crate::plugins::draft::prelude::*;

pub(super) struct CreateTopic;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Default: anyone may post. @manual To restrict posting, give a public key, or "true" for yours.
    submit_key: Option<KeyParam>,
    /// @manual Key that updates or deletes it: "true" for yours, or a public key. Default: nobody can.
    admin_key: Option<KeyParam>,
    /// @manual Public description, up to 100 bytes.
    topic_memo: Option<String>,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NewTopic {
    submit_key: Option<AnyKey>,
    admin_key: Option<AnyKey>,
    auto_renew_account_id: EntityId,
    topic_memo: String,
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for CreateTopic {
    type Params = Params;
    type Normalised = NewTopic;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Creates a topic: a public, ordered log of messages. \"true\" means your own key. Most networks refuse to schedule this.";
        ToolSpec::transaction(tool_names::CREATE_TOPIC_TOOL, "Create topic", about)
            .schedulable()
            .additive()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<NewTopic> {
        Ok(NewTopic {
            submit_key: AnyKey::named(params.submit_key, cx).await?,
            admin_key: AnyKey::named(params.admin_key, cx).await?,
            auto_renew_account_id: cx.account()?,
            topic_memo: params.topic_memo.unwrap_or_default(),
            transaction_memo: params.transaction_memo,
        })
    }

    async fn core_action(&self, it: &NewTopic, _: &Context) -> Result<CoreAction> {
        let create = pb::ConsensusCreateTopicTransactionBody {
            memo: it.topic_memo.clone(),
            admin_key: it.admin_key.as_ref().map(Into::into),
            submit_key: it.submit_key.as_ref().map(Into::into),
            auto_renew_period: Some(AUTO_RENEW_PERIOD),
            auto_renew_account: Some(it.auto_renew_account_id.into()),
            ..Default::default()
        };
        propose(
            Data::ConsensusCreateTopic(create),
            it.transaction_memo.as_deref(),
        )
    }

    async fn post_process(&self, it: &NewTopic, receipt: &Receipt, _: &Context) -> Output {
        let who = if it.submit_key.is_some() {
            "Only the holder of its submit key"
        } else {
            "Anyone"
        };
        let admin = match it.admin_key {
            Some(_) => "Its admin key can change or delete it",
            None => "It has no admin key, so it can never be changed or deleted",
        };
        Output::new(format!(
            "Created topic {}. {who} may post to it. {admin}.",
            listed(receipt.topic_id)
        ))
    }
}
