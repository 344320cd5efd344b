//! The three tools that decide whether anyone may use a token.

use crate::plugins::draft::prelude::*;

pub(super) enum TokenStatus {
    Pause,
    Unpause,
    Delete,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// A token or NFT collection.
    token_id: EntityId,
    /// Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for TokenStatus {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let (method, name, about) = match self {
            Self::Pause => (
                tool_names::PAUSE_TOKEN_TOOL,
                "Pause token",
                "Stops every use of a token, by everyone. Needs the pause key.",
            ),
            Self::Unpause => (
                tool_names::UNPAUSE_TOKEN_TOOL,
                "Unpause token",
                "Lets a paused token be used again. Needs the pause key.",
            ),
            Self::Delete => (
                tool_names::DELETE_TOKEN_TOOL,
                "Delete token",
                "Permanently deletes a token, so that no holder can move it again. Needs the admin key.",
            ),
        };
        ToolSpec::transaction(method, name, about)
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, it: &Params, _: &Context) -> Result<CoreAction> {
        let token = Some(it.token_id.into());
        let data = match self {
            Self::Pause => Data::TokenPause(pb::TokenPauseTransactionBody { token }),
            Self::Unpause => Data::TokenUnpause(pb::TokenUnpauseTransactionBody { token }),
            Self::Delete => Data::TokenDeletion(pb::TokenDeleteTransactionBody { token }),
        };
        propose(data, it.transaction_memo.as_deref())
    }

    async fn post_process(&self, it: &Params, _: &Receipt, _: &Context) -> Output {
        let verb = match self {
            Self::Pause => "Paused",
            Self::Unpause => "Unpaused",
            Self::Delete => "Deleted",
        };
        Output::new(format!("{verb} token {}.", it.token_id))
    }
}
