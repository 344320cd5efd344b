use std::collections::BTreeMap;

use hak_core::HBAR_DECIMALS;

use crate::plugins::draft::nfts::{nft_entry, nft_list};
use crate::plugins::draft::payment::{Balances, token_list, worth};
use crate::plugins::draft::prelude::*;
use crate::plugins::draft::{check_recipient, distinct, fungible_decimals, recipient, units};

pub(super) struct AtomicTransfer;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Hedera allows 10 accounts for HBAR, 10 for all tokens together, and 10 NFTs.
    #[schemars(length(min = 1, max = 30))]
    transfers: Vec<LegParams>,
    /// Public note, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct LegParams {
    /// Recipient: 0.0.N or an EVM address.
    account_id: Address,
    /// A token or NFT collection. Default: HBAR.
    #[schemars(extend("x-hak-decisive" = true))]
    token_id: Option<EntityId>,
    /// In display units, for HBAR or a fungible token.
    amount: Option<Amount>,
    /// For an NFT.
    #[schemars(range(min = 1))]
    serial_number: Option<i64>,
    /// Sender. Default: your account.
    source_account_id: Option<Address>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Leg {
    account_id: Address,
    token_id: Option<EntityId>,
    /// 1 for an NFT.
    amount: Amount,
    decimals: u32,
    serial_number: Option<i64>,
    source_account_id: EntityId,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Transfer {
    transfers: Vec<Leg>,
    /// The display amounts of all assets added up, so that a threshold on it misses none.
    amount: Amount,
    transaction_memo: Option<String>,
}

impl Leg {
    async fn resolve(field: &str, leg: LegParams, cx: &Context) -> Result<Self> {
        let (amount, decimals) = match (
            leg.token_id,
            leg.amount.filter(|it| !it.is_zero()),
            leg.serial_number,
        ) {
            (None, Some(amount), None) => (amount, HBAR_DECIMALS),
            (Some(token), Some(amount), None) => {
                (amount, fungible_decimals(field, token, cx).await?)
            }
            (Some(_), None, Some(_)) => (Amount::from(1), 0),
            _ => {
                return Err(Error::invalid_param(
                    field,
                    "give either an amount above 0, or a tokenId and serialNumber",
                ));
            }
        };
        units(&format!("{field}.amount"), amount, decimals)?;
        let source_account_id = cx.account_or_default(leg.source_account_id).await?;
        let account_id = recipient(leg.account_id, cx).await?;
        check_recipient(
            field,
            account_id,
            Some(source_account_id.into()),
            leg.token_id,
        )?;
        Ok(Self {
            account_id,
            token_id: leg.token_id,
            amount,
            decimals,
            serial_number: leg.serial_number,
            source_account_id,
        })
    }

    fn asset_in_words(&self) -> String {
        match self.token_id.zip(self.serial_number) {
            Some((token, serial)) => format!("serial {serial} of {token}"),
            None => worth(self.amount, self.token_id),
        }
    }
}

#[async_trait]
impl Tool for AtomicTransfer {
    type Params = Params;
    type Normalised = Transfer;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Moves HBAR, tokens and NFTs in one transaction, all or nothing. Every sender must sign. If there is another sender, schedule it for them to sign.";
        ToolSpec::transaction(tool_names::ATOMIC_TRANSFER_TOOL, "Atomic transfer", about)
            .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Transfer> {
        let mut transfers = Vec::new();
        for (index, leg) in params.transfers.into_iter().enumerate() {
            transfers.push(Leg::resolve(&format!("transfers[{index}]"), leg, cx).await?);
        }
        distinct(
            "transfers",
            transfers
                .iter()
                .filter(|leg| leg.serial_number.is_some())
                .map(Leg::asset_in_words),
        )?;
        let amount = transfers
            .iter()
            .try_fold(Amount::ZERO, |sum, leg| sum.checked_add(leg.amount));
        let amount = amount.ok_or_else(|| {
            Error::invalid_param("transfers", "the amounts are too large to add up")
        })?;
        Ok(Transfer {
            transfers,
            amount,
            transaction_memo: params.transaction_memo,
        })
    }

    async fn core_action(&self, it: &Transfer, _: &Context) -> Result<CoreAction> {
        let mut hbar = Balances::default();
        let mut tokens = BTreeMap::<_, Balances>::new();
        let mut nfts = BTreeMap::<_, Vec<_>>::new();
        for leg in &it.transfers {
            let (from, to, units) = (
                leg.source_account_id,
                leg.account_id,
                leg.amount.to_units(leg.decimals)?,
            );
            match (leg.token_id, leg.serial_number) {
                (None, _) => hbar.shift(from, to, units)?,
                (Some(token), None) => tokens
                    .entry((token, leg.decimals))
                    .or_default()
                    .shift(from, to, units)?,
                (Some(token), Some(serial)) => nfts
                    .entry(token)
                    .or_default()
                    .push(nft_entry(from, to, serial)),
            }
        }
        let tokens = tokens.into_iter().map(|((token, decimals), balances)| {
            token_list(token, decimals, balances.entries(false))
        });
        let transfer = pb::CryptoTransferTransactionBody {
            transfers: Some(pb::TransferList {
                account_amounts: hbar.entries(false),
            }),
            token_transfers: tokens
                .chain(
                    nfts.into_iter()
                        .map(|(token, entries)| nft_list(token, entries)),
                )
                .collect(),
        };
        propose(
            Data::CryptoTransfer(transfer),
            it.transaction_memo.as_deref(),
        )
    }

    async fn post_process(&self, it: &Transfer, _: &Receipt, _: &Context) -> Output {
        let leg = |leg: &Leg| {
            format!(
                "{} from {} to {}",
                leg.asset_in_words(),
                leg.source_account_id,
                leg.account_id
            )
        };
        Output::new(format!(
            "Transferred {}.",
            listed(it.transfers.iter().map(leg))
        ))
    }
}
