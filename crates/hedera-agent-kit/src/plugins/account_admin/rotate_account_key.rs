use hak_core::KeyParam;

use super::signers::Signers;
use crate::plugins::draft::prelude::*;

pub(super) struct RotateAccountKey;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Default: your account.
    account_id: Option<Address>,
    /// The new key or keys: each a public key, or "true" for yours.
    #[schemars(length(min = 1, max = 50))]
    public_keys: Vec<KeyParam>,
    /// How many of them must sign. Required with several keys.
    #[schemars(range(min = 1))]
    threshold: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rotation {
    account_id: EntityId,
    #[serde(flatten)]
    signers: Signers,
}

#[async_trait]
impl Tool for RotateAccountKey {
    type Params = Params;
    type Normalised = Rotation;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Gives control of an account to a new key, or to a threshold of several keys. The old and the new key must both sign. If that takes other people's keys, schedule it for them to sign.";
        ToolSpec::transaction(
            tool_names::ROTATE_ACCOUNT_KEY_TOOL,
            "Rotate account key",
            about,
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Rotation> {
        Ok(Rotation {
            account_id: cx.account_or_default(params.account_id).await?,
            signers: Signers::resolve(params.public_keys, params.threshold, cx).await?,
        })
    }

    async fn core_action(&self, it: &Rotation, _: &Context) -> Result<CoreAction> {
        let update = pb::CryptoUpdateTransactionBody {
            account_id_to_update: Some(it.account_id.into()),
            key: Some(it.signers.to_key()),
            ..Default::default()
        };
        propose(Data::CryptoUpdateAccount(update), None)
    }

    async fn post_process(&self, it: &Rotation, _: &Receipt, _: &Context) -> Output {
        Output::new(format!(
            "Account {} is now controlled by {}.",
            it.account_id,
            it.signers.in_words()
        ))
    }

    fn handle_error(&self, error: &Error) -> Option<String> {
        let advice = "The key was not changed (INVALID_SIGNATURE): the old and the new key must both sign. Call again with schedulingParams.isScheduled, and have the other holders sign the schedule.";
        (error.code() == "INVALID_SIGNATURE").then(|| advice.to_owned())
    }
}
