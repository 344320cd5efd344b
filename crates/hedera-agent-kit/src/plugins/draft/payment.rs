//! Paying HBAR or a fungible token from one account to several.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use hak_core::{Asset, HBAR_DECIMALS};

use super::prelude::*;
use super::{body, check_recipient, fungible_decimals, recipient, units};

/// Hedera allows ten entries in a transfer, and the sender takes one.
pub(crate) const PAYEES_PER_TRANSFER: usize = 9;
const LOOK_UPS_AT_ONCE: usize = 16;

/// Says whether a recipient has been paid these base units of an asset.
pub(crate) type IsPaid<'a> = &'a mut dyn FnMut(Address, Asset, u128) -> bool;

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Payee {
    /// Recipient: 0.0.N or an EVM address.
    pub(crate) account_id: Address,
    /// In display units.
    pub(crate) amount: Amount,
}

impl Payee {
    /// Whether, once resolved, it has no account yet.
    fn is_new(&self) -> bool {
        self.account_id.id().is_none()
    }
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
    /// Whether [`groups`](Self::groups) keeps apart the payees who have no account. It is stored, as
    /// the journal knows only which group was paid.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    separates_new_accounts: bool,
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
                "has {count} recipients; the limit is {PAYEES_PER_TRANSFER}, since Hedera allows 10 accounts with the sender. Split it, or use {}",
                tool_names::BULK_TRANSFER_TOOL
            );
            let error = Error::invalid_param(self.field, problem);
            return Err(error
                .with_detail("limit", PAYEES_PER_TRANSFER.to_string())
                .with_detail("actual", count.to_string()));
        }
        self.resolve_all(cx).await
    }

    /// For a payment to any number of payees.
    pub(crate) async fn resolve_all(self, cx: &Context) -> Result<Payment> {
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

        let aliases: BTreeSet<_> = payees
            .iter()
            .map(|payee| payee.account_id)
            .filter(|it| it.id().is_none())
            .collect();
        let look_ups = stream::iter(aliases)
            .map(|alias| async move { Ok::<_, Error>((alias, recipient(alias, cx).await?)) });
        let known: BTreeMap<_, _> = look_ups.buffered(LOOK_UPS_AT_ONCE).try_collect().await?;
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
            separates_new_accounts: false,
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

    /// With one line for each payee, so that what each is paid does not depend on how the list falls into transactions.
    pub(crate) fn merged(mut self) -> Self {
        let (mut places, mut merged) = (BTreeMap::new(), Vec::<Payee>::new());
        for payee in self.transfers {
            let place = *places.entry(payee.account_id).or_insert(merged.len());
            match merged.get_mut(place) {
                // The whole payment's total is known to fit.
                Some(first) => {
                    first.amount = first
                        .amount
                        .checked_add(payee.amount)
                        .unwrap_or(self.amount)
                }
                None => merged.push(payee),
            }
        }
        self.separates_new_accounts = merged.iter().filter(|it| it.is_new()).count() > 1;
        self.transfers = merged;
        self
    }

    /// The payees of each transaction. A mainnet node takes no transfer that creates two accounts.
    pub(crate) fn groups(&self) -> impl Iterator<Item = &[Payee]> {
        let mut rest = &self.transfers[..];
        std::iter::from_fn(move || {
            let mut new = (0..)
                .zip(rest)
                .take(PAYEES_PER_TRANSFER)
                .filter(|(_, it)| it.is_new());
            let second_new = new.nth(1).filter(|_| self.separates_new_accounts);
            let size = second_new.map_or(PAYEES_PER_TRANSFER.min(rest.len()), |(place, _)| place);
            rest.split_off(..size).filter(|group| !group.is_empty())
        })
    }

    /// The same payment without the payees who have been paid.
    pub(crate) fn without(&self, is_paid: IsPaid<'_>) -> Option<Self> {
        let asset = self.token_id.map_or(Asset::Hbar, Asset::Token);
        let (mut transfers, mut total) = (Vec::new(), 0);
        for payee in &self.transfers {
            let units = payee
                .amount
                .to_units(self.decimals)
                .ok()?
                .unsigned_abs()
                .into();
            if !is_paid(payee.account_id, asset, units) {
                transfers.push(*payee);
                total += units;
            }
        }
        Some(Self {
            transfers,
            amount: Amount::from_units(total, self.decimals),
            transaction_memo: self.transaction_memo.clone(),
            ..*self
        })
    }

    pub(crate) fn transfer(&self) -> Result<CoreAction> {
        CoreAction::transaction(self.transfer_to(&self.transfers)?)
    }

    /// The transfer that pays `payees`, who are some of this payment's.
    pub(crate) fn transfer_to(&self, payees: &[Payee]) -> Result<pb::TransactionBody> {
        let entries = self.entries(payees)?;
        let (account_amounts, token_transfers) = match self.token_id {
            Some(token) => (Vec::new(), vec![token_list(token, self.decimals, entries)]),
            None => (entries, Vec::new()),
        };
        let transfers = Some(pb::TransferList { account_amounts });
        let data = Data::CryptoTransfer(pb::CryptoTransferTransactionBody {
            transfers,
            token_transfers,
        });
        Ok(body(data, self.transaction_memo.as_deref()))
    }

    pub(crate) fn airdrop(&self) -> Result<CoreAction> {
        let entries = self.entries(&self.transfers)?;
        let list = self
            .token_id
            .map(|token| token_list(token, self.decimals, entries));
        airdrop(list, self.transaction_memo.as_deref())
    }

    fn entries(&self, payees: &[Payee]) -> Result<Vec<pb::AccountAmount>> {
        let mut balances = Balances::default();
        for payee in payees {
            balances.shift(
                self.source_account_id,
                payee.account_id,
                units("amount", payee.amount, self.decimals)?,
            )?;
        }
        Ok(balances.entries(self.is_approval))
    }

    /// `5 HBAR`, or `5 of token 0.0.7`.
    pub(crate) fn worth(&self, amount: Amount) -> String {
        worth(amount, self.token_id)
    }

    pub(crate) fn recipients(&self) -> Vec<Address> {
        self.transfers
            .iter()
            .map(|payee| payee.account_id)
            .collect()
    }

    /// Who paid whom how much, after `verb`.
    pub(crate) fn report(&self, verb: &str) -> Output {
        let to = match self.transfers.as_slice() {
            [only] => only.account_id.to_string(),
            several => listed(
                several
                    .iter()
                    .map(|payee| format!("{} ({})", payee.account_id, payee.amount)),
            ),
        };
        let how = if self.is_approval {
            ", out of an allowance"
        } else {
            ""
        };
        Output::new(format!(
            "{verb} {} from {} to {to}{how}.",
            self.worth(self.amount),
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
                    format!("the total for {account} passes {} base units", i64::MAX),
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

pub(super) fn airdrop(
    lists: impl IntoIterator<Item = pb::TokenTransferList>,
    memo: Option<&str>,
) -> Result<CoreAction> {
    let airdrop = pb::TokenAirdropTransactionBody {
        token_transfers: lists.into_iter().collect(),
    };
    propose(Data::TokenAirdrop(airdrop), memo)
}

pub(crate) fn worth(amount: Amount, token: Option<EntityId>) -> String {
    match token {
        Some(token) => format!("{amount} of token {token}"),
        None => format!("{amount} HBAR"),
    }
}
