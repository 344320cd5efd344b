use hak_core::{AnyKey, KeyParam, parse_time};
use jiff::Timestamp;

use crate::plugins::draft::prelude::*;
use crate::plugins::draft::roles::Control;
use crate::plugins::draft::{nothing_to_change, optional_account, with_settings};
use crate::plugins::reading::words::quoted;

pub(super) struct UpdateTopic;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The topic to change.
    topic_id: EntityId,
    /// @manual Public description, up to 100 bytes; "" clears it.
    topic_memo: Option<String>,
    /// @manual "true" for your key, or a public key, which must also sign.
    admin_key: Option<KeyParam>,
    /// @manual "true" for your key, or a public key.
    submit_key: Option<KeyParam>,
    /// @manual Pays for renewals, and must also sign.
    auto_renew_account_id: Option<Address>,
    /// In seconds. @manual This is the time between renewals.
    #[schemars(range(min = 2_592_000, max = 8_000_001))]
    auto_renew_period: Option<i64>,
    /// ISO 8601. @manual The new expiry time, with an offset. It must be later than the present expiry.
    #[schemars(extend("format" = "hak-text"))]
    expiration_time: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Update {
    topic_id: EntityId,
    topic_memo: Option<String>,
    admin_key: Option<AnyKey>,
    submit_key: Option<AnyKey>,
    auto_renew_account_id: Option<EntityId>,
    auto_renew_period: Option<i64>,
    expiration_time: Option<Timestamp>,
}

#[async_trait]
impl Tool for UpdateTopic {
    type Params = Params;
    type Normalised = Update;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Changes a topic. Needs its admin key. \"true\" means your own key.";
        ToolSpec::transaction(tool_names::UPDATE_TOPIC_TOOL, "Update topic", about)
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Update> {
        let expiry = params.expiration_time.as_deref();
        let update = Update {
            topic_id: params.topic_id,
            topic_memo: params.topic_memo,
            admin_key: AnyKey::named(params.admin_key, cx).await?,
            submit_key: AnyKey::named(params.submit_key, cx).await?,
            auto_renew_account_id: optional_account(params.auto_renew_account_id, cx).await?,
            auto_renew_period: params.auto_renew_period,
            expiration_time: expiry
                .map(parse_time)
                .transpose()
                .map_err(|error| error.for_param("expirationTime"))?,
        };
        match update {
            Update {
                expiration_time: Some(time),
                ..
            } if time <= cx.now() => {
                return Err(Error::invalid_param(
                    "expirationTime",
                    format!("is in the past; it is now {:.0}", cx.now()),
                ));
            }
            // Anyone may extend a topic's life.
            Update {
                topic_memo: None,
                admin_key: None,
                submit_key: None,
                auto_renew_account_id: None,
                auto_renew_period: None,
                expiration_time,
                ..
            } => {
                expiration_time
                    .ok_or_else(|| nothing_to_change("topicMemo, a key or a renewal setting"))?;
            }
            _ => Control::of("topic", update.topic_id, cx)
                .await?
                .require_admin()?,
        }
        Ok(update)
    }

    async fn core_action(&self, it: &Update, _: &Context) -> Result<CoreAction> {
        let update = pb::ConsensusUpdateTopicTransactionBody {
            topic_id: Some(it.topic_id.into()),
            memo: it.topic_memo.clone(),
            admin_key: it.admin_key.as_ref().map(Into::into),
            submit_key: it.submit_key.as_ref().map(Into::into),
            auto_renew_account: it.auto_renew_account_id.map(Into::into),
            auto_renew_period: it.auto_renew_period.map(|seconds| pb::Duration { seconds }),
            expiration_time: it.expiration_time.map(|time| pb::Timestamp {
                seconds: time.as_second(),
                nanos: time.subsec_nanosecond(),
            }),
            ..Default::default()
        };
        propose(Data::ConsensusUpdateTopic(update), None)
    }

    async fn post_process(&self, it: &Update, _: &Receipt, _: &Context) -> Output {
        let settings = [
            ("Memo", it.topic_memo.as_deref().map(quoted)),
            ("Admin key", it.admin_key.as_ref().map(AnyKey::to_string)),
            ("Submit key", it.submit_key.as_ref().map(AnyKey::to_string)),
            (
                "Auto-renew account",
                it.auto_renew_account_id.map(|id| id.to_string()),
            ),
            (
                "Seconds between renewals",
                it.auto_renew_period.map(|seconds| seconds.to_string()),
            ),
            (
                "Expires",
                it.expiration_time.map(|time| format!("{time:.0}")),
            ),
        ];
        with_settings(&format!("Updated topic {}:", it.topic_id), settings)
    }
}
