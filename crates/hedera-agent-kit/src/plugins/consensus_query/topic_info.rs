//! `get_topic_info_query_tool`

use hak_core::{
    Context, CoreAction, EntityId, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::reading::fees::custom_fees;
use crate::plugins::reading::size::unless_full;
use crate::plugins::reading::words::{key, listed, quoted_field, renewal, time, untrusted};
use crate::plugins::reading::{items, record};

pub(super) struct GetTopicInfo;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The topic's id.
    topic_id: EntityId,
    /// @manual True returns all of a long answer.
    full: Option<bool>,
}

#[async_trait]
impl Tool for GetTopicInfo {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::query(
            tool_names::GET_TOPIC_INFO_QUERY_TOOL,
            "Get Topic Info",
            "Gets a topic's memo, keys and fee per message.",
        )
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(
        &self,
        &Params { topic_id, full }: &Params,
        cx: &Context,
    ) -> Result<CoreAction> {
        let topic = record(cx, &format!("/api/v1/topics/{topic_id}"), "topic", topic_id).await?;
        let open = if topic["submit_key"].is_null() {
            ", so anyone may write to it"
        } else {
            ""
        };
        let lines = [
            format!(
                "Topic {topic_id}{}",
                if topic["deleted"] == true {
                    " (deleted)"
                } else {
                    ""
                }
            ),
            format!("Memo: {}", quoted_field(&topic["memo"])),
            format!("Admin key: {}", key(&topic["admin_key"])),
            format!("Submit key: {}{open}", key(&topic["submit_key"])),
            format!(
                "Custom fees per message: {}",
                custom_fees(cx, &topic["custom_fees"], None).await
            ),
            format!("Fee schedule key: {}", key(&topic["fee_schedule_key"])),
            listed(
                "Keys that pay no custom fee:".to_owned(),
                items(&topic["fee_exempt_key_list"]).iter().map(key),
                "Keys that pay no custom fee: none".to_owned(),
            ),
            renewal(&topic),
            format!("Created: {}", time(&topic["created_timestamp"])),
        ];
        let output = Output::new(lines.join("\n"))
            .with("topicId", topic_id)
            .with("topicInfo", topic);
        Ok(unless_full(full, untrusted(output, &["topicInfo.memo"])))
    }
}
