//! Lowering a token's supply: burning takes from the treasury, and wiping from a holder.

use crate::plugins::draft::payment::worth;
use crate::plugins::draft::prelude::*;
use crate::plugins::draft::{distinct, fungible_decimals, units};

pub(super) struct BurnToken;
pub(super) struct WipeToken;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct BurnParams {
    /// A token or NFT collection.
    token_id: EntityId,
    /// In display units, for a fungible token.
    amount: Option<Amount>,
    /// For NFTs.
    #[schemars(length(max = 10), inner(range(min = 1)))]
    serial_numbers: Option<Vec<i64>>,
    /// Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct WipeParams {
    /// The holder, who must not be the treasury.
    account_id: Address,
    #[serde(flatten)]
    lot: BurnParams,
}

/// What is destroyed.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Lot {
    token_id: EntityId,
    /// In display units, or a count of NFTs.
    amount: Amount,
    /// 0 for NFTs.
    base_units: u64,
    serial_numbers: Vec<i64>,
    transaction_memo: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Wipe {
    account_id: EntityId,
    #[serde(flatten)]
    lot: Lot,
}

impl Lot {
    async fn resolve(params: BurnParams, cx: &Context) -> Result<Self> {
        let BurnParams {
            token_id,
            amount,
            serial_numbers,
            transaction_memo,
        } = params;
        let serial_numbers = serial_numbers.unwrap_or_default();
        distinct("serialNumbers", &serial_numbers)?;
        let (amount, base_units) = match (
            amount.filter(|amount| !amount.is_zero()),
            serial_numbers.len(),
        ) {
            (Some(amount), 0) => (
                amount,
                units(
                    "amount",
                    amount,
                    fungible_decimals("amount", token_id, cx).await?,
                )?,
            ),
            (None, count @ 1..) if cx.mirror().is_nft(token_id).await? => {
                (Amount::from(count as u64), 0)
            }
            _ => {
                return Err(Error::invalid_param(
                    "amount",
                    "give an amount above 0 for a fungible token, or else serialNumbers for NFTs",
                ));
            }
        };
        Ok(Self {
            token_id,
            amount,
            base_units: base_units.unsigned_abs(),
            serial_numbers,
            transaction_memo,
        })
    }

    fn in_words(&self) -> String {
        match self.serial_numbers.as_slice() {
            [] => worth(self.amount, Some(self.token_id)),
            serials => format!("serial {} of {}", listed(serials), self.token_id),
        }
    }
}

#[async_trait]
impl Tool for BurnToken {
    type Params = BurnParams;
    type Normalised = Lot;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Destroys tokens or NFTs that the treasury holds. Needs the supply key.";
        ToolSpec::transaction(tool_names::BURN_TOKEN_TOOL, "Burn tokens", about).schedulable()
    }

    async fn normalize_params(&self, params: BurnParams, cx: &Context) -> Result<Lot> {
        Lot::resolve(params, cx).await
    }

    async fn core_action(&self, lot: &Lot, _: &Context) -> Result<CoreAction> {
        let burn = pb::TokenBurnTransactionBody {
            token: Some(lot.token_id.into()),
            amount: lot.base_units,
            serial_numbers: lot.serial_numbers.clone(),
        };
        propose(Data::TokenBurn(burn), lot.transaction_memo.as_deref())
    }

    async fn post_process(&self, lot: &Lot, _: &Receipt, _: &Context) -> Output {
        Output::new(format!("Burned {}.", lot.in_words()))
    }
}

#[async_trait]
impl Tool for WipeToken {
    type Params = WipeParams;
    type Normalised = Wipe;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Destroys tokens or NFTs in a holder's account. Needs the wipe key.";
        ToolSpec::transaction(tool_names::WIPE_TOKEN_TOOL, "Wipe tokens", about)
    }

    async fn normalize_params(&self, params: WipeParams, cx: &Context) -> Result<Wipe> {
        Ok(Wipe {
            account_id: cx.existing_account(params.account_id).await?,
            lot: Lot::resolve(params.lot, cx).await?,
        })
    }

    async fn core_action(
        &self,
        Wipe { account_id, lot }: &Wipe,
        _: &Context,
    ) -> Result<CoreAction> {
        let wipe = pb::TokenWipeAccountTransactionBody {
            token: Some(lot.token_id.into()),
            account: Some((*account_id).into()),
            amount: lot.base_units,
            serial_numbers: lot.serial_numbers.clone(),
        };
        propose(Data::TokenWipe(wipe), lot.transaction_memo.as_deref())
    }

    async fn post_process(&self, it: &Wipe, _: &Receipt, _: &Context) -> Output {
        Output::new(format!(
            "Wiped {} from {}.",
            it.lot.in_words(),
            it.account_id
        ))
    }
}
