use crate::plugins::draft::prelude::*;

pub(super) struct DeleteNftAllowance;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual Whose NFTs. Default: your account.
    owner_account_id: Option<Address>,
    /// @manual An NFT collection.
    token_id: EntityId,
    /// @manual The NFTs whose spender is removed.
    #[schemars(length(min = 1, max = 20), inner(range(min = 1)))]
    serial_numbers: Vec<i64>,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Revocation {
    owner_account_id: EntityId,
    token_id: EntityId,
    serial_numbers: Vec<i64>,
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for DeleteNftAllowance {
    type Params = Params;
    type Normalised = Revocation;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about =
            "Revokes the allowances on single NFTs. An allSerials allowance stays in force.";
        ToolSpec::transaction(
            tool_names::DELETE_NON_FUNGIBLE_TOKEN_ALLOWANCE_TOOL,
            "Delete NFT allowance",
            about,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Revocation> {
        Ok(Revocation {
            owner_account_id: cx.account_or_default(params.owner_account_id).await?,
            token_id: params.token_id,
            serial_numbers: params.serial_numbers,
            transaction_memo: params.transaction_memo,
        })
    }

    async fn core_action(&self, it: &Revocation, _: &Context) -> Result<CoreAction> {
        let allowance = pb::NftRemoveAllowance {
            token_id: Some(it.token_id.into()),
            owner: Some(it.owner_account_id.into()),
            serial_numbers: it.serial_numbers.clone(),
        };
        let delete = pb::CryptoDeleteAllowanceTransactionBody {
            nft_allowances: vec![allowance],
        };
        propose(
            Data::CryptoDeleteAllowance(delete),
            it.transaction_memo.as_deref(),
        )
    }

    async fn post_process(&self, it: &Revocation, _: &Receipt, _: &Context) -> Output {
        Output::new(format!(
            "Revoked the allowance on serial {} of {}.",
            listed(&it.serial_numbers),
            it.token_id
        ))
    }
}
