use crate::plugins::draft::prelude::*;

pub(super) struct DeleteTopic;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The topic to delete.
    topic_id: EntityId,
}

#[async_trait]
impl Tool for DeleteTopic {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Permanently closes a topic. Its messages stay public. Needs its admin key.";
        ToolSpec::transaction(tool_names::DELETE_TOPIC_TOOL, "Delete topic", about)
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, it: &Params, _: &Context) -> Result<CoreAction> {
        let delete = pb::ConsensusDeleteTopicTransactionBody {
            topic_id: Some(it.topic_id.into()),
        };
        propose(Data::ConsensusDeleteTopic(delete), None)
    }

    async fn post_process(&self, it: &Params, _: &Receipt, _: &Context) -> Output {
        Output::new(format!("Deleted topic {}.", it.topic_id))
    }
}
