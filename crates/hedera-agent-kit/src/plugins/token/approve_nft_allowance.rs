use crate::plugins::draft::allowance::Parties;
use crate::plugins::draft::prelude::*;

pub(super) struct ApproveNftAllowance;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual Whose NFTs. Default: your account.
    owner_account_id: Option<Address>,
    /// @manual Who may send them.
    spender_account_id: Address,
    /// @manual An NFT collection.
    token_id: EntityId,
    /// Future NFTs too. @manual True covers every NFT of the collection that the owner holds, now or later.
    all_serials: Option<bool>,
    /// @manual The NFTs covered.
    #[schemars(length(max = 20), inner(range(min = 1)))]
    serial_numbers: Option<Vec<i64>>,
    /// @manual Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Allowance {
    #[serde(flatten)]
    parties: Parties,
    token_id: EntityId,
    all_serials: bool,
    serial_numbers: Vec<i64>,
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for ApproveNftAllowance {
    type Params = Params;
    type Normalised = Allowance;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Lets another account send NFTs. Give either serialNumbers or allSerials.";
        ToolSpec::transaction(
            tool_names::APPROVE_NFT_ALLOWANCE_TOOL,
            "Approve NFT allowance",
            about,
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Allowance> {
        let all_serials = params.all_serials == Some(true);
        let serial_numbers = params.serial_numbers.unwrap_or_default();
        if all_serials != serial_numbers.is_empty() {
            return Err(Error::invalid_param(
                "serialNumbers",
                "either list serial numbers or set allSerials to true, but not both",
            ));
        }
        Ok(Allowance {
            parties: Parties::resolve(params.owner_account_id, params.spender_account_id, cx)
                .await?,
            token_id: params.token_id,
            all_serials,
            serial_numbers,
            transaction_memo: params.transaction_memo,
        })
    }

    async fn core_action(&self, it: &Allowance, _: &Context) -> Result<CoreAction> {
        it.parties.allow_nfts(
            it.token_id,
            &it.serial_numbers,
            it.all_serials.then_some(true),
            it.transaction_memo.as_deref(),
        )
    }

    async fn post_process(&self, it: &Allowance, _: &Receipt, _: &Context) -> Output {
        it.parties.granted(&match it.all_serials {
            true => format!("every NFT of {}", it.token_id),
            false => format!("serial {} of {}", listed(&it.serial_numbers), it.token_id),
        })
    }
}
