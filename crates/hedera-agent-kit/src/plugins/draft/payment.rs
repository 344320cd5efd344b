//! Paying HBAR or a fungible token from one account to several.

use std::collections::{BTreeMap, BTreeSet};

use hak_core::HBAR_DECIMALS;

use super::prelude::*;
use super::{check_recipient, fungible_decimals, recipients, units};

/// Hedera allows ten entries in a transfer, and the sender takes one.
pub(crate) const PAYEES_PER_TRANSFER: usize = 9;

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Payee {
    /// @manual Recipient: 0.0.N or an EVM address.
    pub(crate) account_id: Address,
    /// In display units.
    pub(crate) amount: Amount,
}

/// A payment as a tool's parameters give it.
pub(crate) struct Order {
    /// The parameter that holds `payees`.
    pub(crate) field: &'static str,
    pub(crate) payees: Vec<Payee>,
    /// `None` is HBAR.
    pub(crate) token: Option<EntityId>,
    pub(crate) source: Option<Address>,
    pub(crate) memo: Option<String>,
}

/// A payment whose accounts are resolved and whose amounts all fit the ledger.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Payment {
    pub(crate) token_id: Option<EntityId>,
    decimals: u32,
    pub(crate) source_account_id: EntityId,
    pub(crate) transfers: Vec<Payee>,
    /// The total, in display units.
    pub(crate) amount: Amount,
    /// Whether it draws on an allowance.
    is_approval: bool,
    transaction_memo: Option<String>,
}

impl Order {
    pub(crate) fn without_zeros(self) -> Result<Self> {
        match self.payees.iter().position(|payee| payee.amount.is_zero()) {
            Some(index) => Err(Error::invalid_param(
                &format!("{}[{index}].amount", self.field),
                "must be more than 0",
            )),
            None => Ok(self),
        }
    }

    /// For a payment that must fit one transaction.
    pub(crate) async fn resolve(self, cx: &Context) -> Result<Payment> {
        let payees = self.payees.iter().map(|payee| payee.account_id);
        let count = payees.collect::<BTreeSet<_>>().len();
        if count > PAYEES_PER_TRANSFER {
            let problem = format!(
                "has {count} recipients; the limit is {PAYEES_PER_TRANSFER}, since Hedera allows 10 accounts in a transfer, counting the sender. Split the list, or use {}",
                tool_names::BULK_TRANSFER_TOOL
            );
            let error = Error::invalid_param(self.field, problem);
            return Err(error
                .with_detail("limit", PAYEES_PER_TRANSFER.to_string())
                .with_detail("actual", count.to_string()));
        }
        let Self {
            field,
            mut payees,
            token,
            source,
            memo,
        } = self;
        let decimals = match token {
            Some(token) => fungible_decimals("tokenId", token, cx).await?,
            None => HBAR_DECIMALS,
        };
        let mut total = 0u128;
        for (index, payee) in payees.iter().enumerate() {
            let units = payee
                .amount
                .to_units(decimals)
                .map_err(|error| error.for_param(&format!("{field}[{index}].amount")))?;
            total = total.saturating_add(units.unsigned_abs().into());
        }
        let amount = Amount::from_units(total, decimals);
        amount
            .to_units(decimals)
            .map_err(|error| Error::invalid_param(field, format!("the total of {error}")))?;

        let known = recipients(payees.iter().map(|it| it.account_id), cx).await?;
        let source_account_id = cx.account_or_default(source).await?;
        for (index, payee) in payees.iter_mut().enumerate() {
            payee.account_id = known
                .get(&payee.account_id)
                .copied()
                .unwrap_or(payee.account_id);
            check_recipient(
                &format!("{field}[{index}].accountId"),
                payee.account_id,
                Some(source_account_id.into()),
                token,
            )?;
        }
        Ok(Payment {
            token_id: token,
            decimals,
            source_account_id,
            transfers: payees,
            amount,
            is_approval: false,
            transaction_memo: memo,
        })
    }
}

impl Payment {
    pub(crate) fn by_allowance(self) -> Self {
        Self {
            is_approval: true,
            ..self
        }
    }

    pub(crate) fn transfer(&self) -> Result<CoreAction> {
        let mut balances = Balances::default();
        for payee in &self.transfers {
            let units = units("amount", payee.amount, self.decimals)?;
            balances.shift(self.source_account_id, payee.account_id, units)?;
        }
        let entries = balances.entries(self.is_approval);
        let data = transfer_of(self.token_id, self.decimals, entries);
        propose(data, self.transaction_memo.as_deref())
    }

    /// Who paid whom how much, after `verb`.
    pub(crate) fn report(&self, verb: &str) -> Output {
        let rows: Vec<_> = (self.transfers.iter().map(|it| (it.account_id, it.amount))).collect();
        let to = payees_in_words(&rows);
        let how = if self.is_approval {
            ", out of an allowance"
        } else {
            ""
        };
        Output::new(format!(
            "{verb} {} from {} to {to}{how}.",
            worth(self.amount, self.token_id),
            self.source_account_id
        ))
    }
}

/// What each account gains or loses of one asset. Hedera refuses a list that repeats an account.
#[derive(Default)]
pub(crate) struct Balances(BTreeMap<Address, i64>);

impl Balances {
    pub(crate) fn shift(&mut self, from: EntityId, to: Address, units: i64) -> Result<()> {
        for (account, change) in [(from.into(), units.saturating_neg()), (to, units)] {
            let balance = self.0.entry(account).or_default();
            *balance = balance.checked_add(change).ok_or_else(|| {
                Error::invalid_param(
                    "transfers",
                    format!(
                        "the total for {account} is more than {} base units",
                        i64::MAX
                    ),
                )
            })?;
        }
        Ok(())
    }

    pub(crate) fn entries(self, by_allowance: bool) -> Vec<pb::AccountAmount> {
        let entry = |(account, amount): (Address, i64)| pb::AccountAmount {
            account_id: Some(account.into()),
            amount,
            is_approval: by_allowance && amount < 0,
            hook_call: None,
        };
        self.0.into_iter().map(entry).collect()
    }
}

/// The transfer of HBAR, or of `token`, that has these entries.
pub(crate) fn transfer_of(
    token: Option<EntityId>,
    decimals: u32,
    entries: Vec<pb::AccountAmount>,
) -> Data {
    let (account_amounts, token_transfers) = match token {
        Some(token) => (Vec::new(), vec![token_list(token, decimals, entries)]),
        None => (entries, Vec::new()),
    };
    Data::CryptoTransfer(pb::CryptoTransferTransactionBody {
        transfers: Some(pb::TransferList { account_amounts }),
        token_transfers,
    })
}

pub(crate) fn airdrop_of(list: pb::TokenTransferList) -> Data {
    Data::TokenAirdrop(pb::TokenAirdropTransactionBody {
        token_transfers: vec![list],
    })
}

/// The network checks `decimals`, so a mirror node that misreports them cannot change the amount.
pub(crate) fn token_list(
    token: EntityId,
    decimals: u32,
    transfers: Vec<pb::AccountAmount>,
) -> pb::TokenTransferList {
    pb::TokenTransferList {
        token: Some(token.into()),
        transfers,
        nft_transfers: Vec::new(),
        expected_decimals: Some(decimals),
    }
}

/// `5 HBAR`, or `5 of token 0.0.7`.
pub(crate) fn worth(amount: Amount, token: Option<EntityId>) -> String {
    match token {
        Some(token) => format!("{amount} of token {token}"),
        None => format!("{amount} HBAR"),
    }
}

/// One payee, or several with what each gets.
pub(crate) fn payees_in_words(rows: &[(Address, Amount)]) -> String {
    match rows {
        [(only, _)] => only.to_string(),
        several => {
            let each = several.iter();
            let each = each.map(|(payee, amount)| format!("{amount} to {payee}"));
            format!("{} payees: {}", several.len(), listed(each))
        }
    }
}
