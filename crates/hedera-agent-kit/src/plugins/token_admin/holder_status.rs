//! The four tools that decide whether one account may use a token.

use crate::plugins::draft::prelude::*;

pub(super) enum HolderStatus {
    Freeze,
    Unfreeze,
    GrantKyc,
    RevokeKyc,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Holding<A> {
    /// A token or NFT collection.
    token_id: EntityId,
    /// An account that has associated it.
    account_id: A,
    /// Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for HolderStatus {
    type Params = Holding<Address>;
    type Normalised = Holding<EntityId>;

    fn spec(&self, _: &Context) -> ToolSpec {
        let (method, name, about) = match self {
            Self::Freeze => (
                tool_names::FREEZE_TOKEN_TOOL,
                "Freeze token",
                "Stops one account from sending or receiving a token. Needs the freeze key.",
            ),
            Self::Unfreeze => (
                tool_names::UNFREEZE_TOKEN_TOOL,
                "Unfreeze token",
                "Lets a frozen account use a token again. Needs the freeze key.",
            ),
            Self::GrantKyc => (
                tool_names::GRANT_TOKEN_KYC_TOOL,
                "Grant KYC",
                "Allows one account to use a token that requires KYC. Needs the KYC key.",
            ),
            Self::RevokeKyc => (
                tool_names::REVOKE_TOKEN_KYC_TOOL,
                "Revoke KYC",
                "Withdraws one account's KYC status for a token. Needs the KYC key.",
            ),
        };
        ToolSpec::transaction(method, name, about)
    }

    async fn normalize_params(
        &self,
        params: Self::Params,
        cx: &Context,
    ) -> Result<Self::Normalised> {
        let account_id = cx.existing_account(params.account_id).await?;
        Ok(Holding {
            token_id: params.token_id,
            account_id,
            transaction_memo: params.transaction_memo,
        })
    }

    async fn core_action(&self, it: &Self::Normalised, _: &Context) -> Result<CoreAction> {
        let (token, account) = (Some(it.token_id.into()), Some(it.account_id.into()));
        let data = match self {
            Self::Freeze => {
                Data::TokenFreeze(pb::TokenFreezeAccountTransactionBody { token, account })
            }
            Self::Unfreeze => {
                Data::TokenUnfreeze(pb::TokenUnfreezeAccountTransactionBody { token, account })
            }
            Self::GrantKyc => {
                Data::TokenGrantKyc(pb::TokenGrantKycTransactionBody { token, account })
            }
            Self::RevokeKyc => {
                Data::TokenRevokeKyc(pb::TokenRevokeKycTransactionBody { token, account })
            }
        };
        propose(data, it.transaction_memo.as_deref())
    }

    async fn post_process(&self, it: &Self::Normalised, _: &Receipt, _: &Context) -> Output {
        let status = match self {
            Self::Freeze => "is now frozen",
            Self::Unfreeze => "is no longer frozen",
            Self::GrantKyc => "now has KYC",
            Self::RevokeKyc => "no longer has KYC",
        };
        Output::new(format!(
            "Account {} {status} for token {}.",
            it.account_id, it.token_id
        ))
    }
}
