use crate::plugins::draft::check_recipient;
use crate::plugins::draft::prelude::*;

pub(super) struct DeleteAccount;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The account to delete.
    account_id: Address,
    /// Receives all its HBAR. @manual Default: your account.
    transfer_account_id: Option<Address>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Deletion {
    account_id: EntityId,
    transfer_account_id: EntityId,
}

#[async_trait]
impl Tool for DeleteAccount {
    type Params = Params;
    type Normalised = Deletion;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Permanently deletes an account. It must hold no tokens.";
        ToolSpec::transaction(tool_names::DELETE_ACCOUNT_TOOL, "Delete account", about)
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Deletion> {
        let account_id = cx.existing_account(params.account_id).await?;
        let transfer_account_id = cx.account_or_default(params.transfer_account_id).await?;
        if account_id == transfer_account_id {
            return Err(Error::invalid_param(
                "transferAccountId",
                format!("name an account other than {account_id} to receive its HBAR"),
            ));
        }
        check_recipient("transferAccountId", transfer_account_id.into(), None, None)?;
        Ok(Deletion {
            account_id,
            transfer_account_id,
        })
    }

    async fn core_action(&self, it: &Deletion, _: &Context) -> Result<CoreAction> {
        let delete = pb::CryptoDeleteTransactionBody {
            delete_account_id: Some(it.account_id.into()),
            transfer_account_id: Some(it.transfer_account_id.into()),
        };
        propose(Data::CryptoDelete(delete), None)
    }

    async fn post_process(&self, it: &Deletion, _: &Receipt, _: &Context) -> Output {
        Output::new(format!(
            "Deleted account {}; its HBAR went to {}.",
            it.account_id, it.transfer_account_id
        ))
    }
}
