use crate::plugins::draft::prelude::*;

pub(super) struct SubmitTopicMessage;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The topic to post to.
    topic_id: EntityId,
    /// @manual Text of up to 20,480 bytes, or 1,024 if scheduled.
    #[schemars(length(min = 1))]
    message: String,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for SubmitTopicMessage {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Posts a public, permanent message to a topic. It takes one transaction per 1,024 bytes.";
        ToolSpec::transaction(
            tool_names::SUBMIT_TOPIC_MESSAGE_TOOL,
            "Submit topic message",
            about,
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, it: &Params, _: &Context) -> Result<CoreAction> {
        let submit = pb::ConsensusSubmitMessageTransactionBody {
            topic_id: Some(it.topic_id.into()),
            message: it.message.clone().into_bytes(),
            chunk_info: None,
        };
        // A topic with custom fees raises the network's own fee to 5 cents.
        propose(
            Data::ConsensusSubmitMessage(submit),
            it.transaction_memo.as_deref(),
        )
    }

    async fn post_process(&self, it: &Params, receipt: &Receipt, _: &Context) -> Output {
        let place = receipt
            .topic_sequence_number
            .map(|number| format!(", whose sequence number is now {number}"));
        Output::new(format!(
            "Posted the message to topic {}{}.",
            it.topic_id,
            place.unwrap_or_default()
        ))
    }
}
