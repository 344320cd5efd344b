//! Transfers and airdrops: whether each side can take part, and whether there is enough.

use std::collections::HashMap;

use serde_json::Value;

use super::Blamed;
use super::ledger::{Entity, Ledger, entity_id, units};
use super::requests::Request;
use crate::wire::convert::Numbered;
use crate::wire::pb;
use crate::{Address, Asset, Effect, EffectKind, Effects, EntityId, Party, Quantity, Subject};

impl<'a> Ledger<'a> {
    pub(super) fn check_hbar(&mut self, entry: &pb::AccountAmount) -> Option<()> {
        if entry.amount < 0 {
            let account = self.account(&entry.account_id)?;
            return self.check_debit(account, Asset::Hbar, entry);
        }
        self.blaming(Blamed::Payee(entry.account_id.clone()?), |this| {
            let account = this.account(&entry.account_id)?;
            this.check_consent_to_receive(account)
        })
    }

    pub(super) fn check_token_lists(
        &mut self,
        lists: &[pb::TokenTransferList],
        is_airdrop: bool,
    ) -> Option<()> {
        for list in lists {
            let Some(token) = list.token.entity().and_then(|id| self.usable_token(id)) else {
                continue;
            };
            for entry in &list.transfers {
                self.check_token_entry(token, entry, is_airdrop);
            }
            for nft in &list.nft_transfers {
                self.check_nft_sender(token, nft);
                self.blaming(Blamed::Serial(nft.serial_number), |this| {
                    this.check_receiver(token, &nft.receiver_account_id, is_airdrop)
                });
                if is_airdrop {
                    self.check_no_fallback(token, nft);
                }
            }
        }
        Some(())
    }

    fn check_token_entry(
        &mut self,
        token: Entity<'a>,
        entry: &pb::AccountAmount,
        is_airdrop: bool,
    ) -> Option<()> {
        if entry.amount >= 0 {
            return self.blaming(Blamed::Payee(entry.account_id.clone()?), |this| {
                this.check_receiver(token, &entry.account_id, is_airdrop)
            });
        }
        let account = self.account(&entry.account_id)?;
        self.usable_holding(account.id, token.id)?;
        self.check_debit(account, Asset::Token(token.id), entry)
    }

    fn check_debit(
        &mut self,
        owner: Entity<'_>,
        asset: Asset,
        entry: &pb::AccountAmount,
    ) -> Option<()> {
        let amount = entry.amount.unsigned_abs().into();
        self.debit(owner.id, asset, amount);
        if !entry.is_approval {
            return self.require_consent(owner);
        }
        let (owner, spender) = (owner.id, self.payer);
        let (path, token) = match asset {
            Asset::Token(token) => (
                format!("tokens?spender.id={spender}&token.id={token}"),
                Some(token),
            ),
            _ => (format!("crypto?spender.id={spender}"), None),
        };
        let is_it = |it: &Value| {
            entity_id(&it["spender"]) == Some(spender) && entity_id(&it["token_id"]) == token
        };
        match self.find(
            Request::Get(format!("accounts/{owner}/allowances/{path}")),
            "allowances",
            is_it,
        )? {
            None => self.fail(
                "SPENDER_DOES_NOT_HAVE_ALLOWANCE",
                format!("{owner} has given {spender} no allowance for {asset}"),
            ),
            Some(allowance) => self.require(
                units(&allowance["amount"])? >= amount,
                "AMOUNT_EXCEEDS_ALLOWANCE",
                format!(
                    "the allowance from {owner} for {asset} has less left than this call spends"
                ),
            ),
        }
    }

    pub(super) fn debit(&mut self, account: EntityId, asset: Asset, amount: u128) {
        let [now, later] = self.debits.entry((account, asset)).or_default();
        let total = if self.is_scheduled { later } else { now };
        *total = total.saturating_add(amount);
    }

    fn check_consent_to_receive(&mut self, account: Entity<'_>) -> Option<()> {
        if account.record["receiver_sig_required"] == true {
            let whose = format!(
                "account {} must sign for anything that it receives, so its key",
                account.id
            );
            self.require_signature(account.key("key"), whose)?;
        }
        Some(())
    }

    /// An airdrop waits for a receiver who is not ready.
    fn check_receiver(
        &mut self,
        token: Entity<'_>,
        id: &Option<pb::AccountId>,
        is_airdrop: bool,
    ) -> Option<()> {
        let account = self.account(id)?;
        let (id, token_id) = (account.id, token.id);
        let is_associated = self.holding(id, token_id)?.is_some();
        if is_associated {
            self.usable_holding(id, token_id)?;
        }
        if is_airdrop {
            return Some(());
        }
        self.check_consent_to_receive(account)?;
        if is_associated {
            return Some(());
        }
        self.check_free_association(account, token_id)?;
        self.require(
            token.record["freeze_default"] != true || token.key("freeze_key").is_none(),
            "ACCOUNT_FROZEN_FOR_TOKEN",
            format!("token {token_id} freezes each new holder, so {id} would be frozen"),
        )?;
        self.require(
            token.key("kyc_key").is_none(),
            "ACCOUNT_KYC_NOT_GRANTED_FOR_TOKEN",
            format!("token {token_id} needs KYC, which {id} has not been granted"),
        )
    }

    fn check_free_association(&mut self, account: Entity<'_>, token: EntityId) -> Option<()> {
        let id = account.id;
        let unready = format!("account {id} is not associated with token {token}");
        match account.record["max_automatic_token_associations"].as_i64()? {
            ..0 => Some(()),
            0 => self.fail(
                "TOKEN_NOT_ASSOCIATED_TO_ACCOUNT",
                format!("{unready}, and allows no automatic associations"),
            ),
            slots if has_fewer_tokens(account, slots) => Some(()),
            slots => {
                let page = self
                    .get(format!("accounts/{id}/tokens?limit=100"))?
                    .as_ref()?;
                let holdings = page["tokens"].as_array()?.iter();
                let used = holdings
                    .filter(|it| it["automatic_association"] == true)
                    .count();
                self.require(
                    (used as u64) < slots.unsigned_abs(),
                    "NO_REMAINING_AUTOMATIC_ASSOCIATIONS",
                    format!("{unready}, and has used all of its automatic associations"),
                )
            }
        }
    }

    fn check_nft_sender(&mut self, token: Entity<'_>, nft: &pb::NftTransfer) -> Option<()> {
        let sender = self.account(&nft.sender_account_id)?;
        let record = self.blaming(Blamed::Serial(nft.serial_number), |this| {
            this.owned_nft(token.id, nft.serial_number, sender.id)
        })?;
        self.usable_holding(sender.id, token.id)?;
        if !nft.is_approval {
            return self.require_consent(sender);
        }
        let (owner, spender, token) = (sender.id, self.payer, token.id);
        if entity_id(&record["spender"]) == Some(spender) {
            return Some(());
        }
        let path =
            format!("accounts/{owner}/allowances/nfts?account.id={spender}&token.id={token}");
        let for_all = self.find(Request::Get(path), "allowances", |it| {
            it["approved_for_all"] == true
        })?;
        self.require(
            for_all.is_some(),
            "SPENDER_DOES_NOT_HAVE_ALLOWANCE",
            format!(
                "{owner} has given {spender} no allowance for NFT #{} of token {token}",
                nft.serial_number
            ),
        )
    }

    fn check_no_fallback(&mut self, token: Entity<'_>, nft: &pb::NftTransfer) -> Option<()> {
        let receiver = self.account(&nft.receiver_account_id).map(|it| it.id);
        let is_exempt = |account: &Value| receiver.is_some() && entity_id(account) == receiver;
        let mut royalties = token.record["custom_fees"]["royalty_fees"]
            .as_array()?
            .iter();
        let has_fallback = royalties
            .any(|it| it["fallback_fee"].is_object() && !is_exempt(&it["collector_account_id"]));
        self.require(
            !has_fallback || is_exempt(&token.record["treasury_account_id"]),
            "TOKEN_AIRDROP_WITH_FALLBACK_ROYALTY",
            format!(
                "token {} has a royalty with a fallback fee, so its NFTs cannot be airdropped",
                token.id
            ),
        )
    }

    /// What the plan takes from each account against its balance: first with the network fee,
    /// and then with the custom fees too, as the network checks them.
    pub(super) fn check_balances(&mut self, effects: &Effects) -> Option<()> {
        self.debit(
            self.fee_payer,
            Asset::Hbar,
            effects.estimated_fee().unwrap_or(0),
        );
        self.check_debits(None, effects)?;
        // The fees of an allowance fall due only as it is spent.
        if effects
            .items()
            .iter()
            .any(|it| it.kind == EffectKind::Allowance)
        {
            return Some(());
        }
        self.is_scheduled = !effects.timings().is_empty();
        let mut is_charged = HashMap::new();
        for fee in effects
            .items()
            .iter()
            .filter(|it| it.kind == EffectKind::CustomFee && it.gives_away)
        {
            if let (
                Some(Party::Account(Address::Id(from))),
                Some(asset),
                Some(Quantity::AtMost(amount)),
            ) = (fee.from, fee.asset, fee.quantity)
                && *(is_charged.entry((fee.subject, from, asset, fee.to)))
                    .or_insert_with(|| self.is_surely_charged(fee, from, effects) == Some(true))
            {
                self.debit(from, asset, amount);
            }
        }
        self.check_debits(
            Some("INSUFFICIENT_SENDER_ACCOUNT_BALANCE_FOR_CUSTOM_FEE"),
            effects,
        )
    }

    /// Effects count a fee that may be charged, and this is whether nothing could exempt `payer`.
    fn is_surely_charged(
        &mut self,
        fee: &Effect,
        payer: EntityId,
        effects: &Effects,
    ) -> Option<bool> {
        let (record, token) = match fee.subject? {
            Subject::Token(id) => (self.get(format!("tokens/{}", id?))?.as_ref()?, id?),
            Subject::Topic(id) => {
                let topic = self.get(format!("topics/{}", id?))?.as_ref()?;
                let exempt = topic["fee_exempt_key_list"].as_array();
                return Some(fee.to != Some(Party::Unknown) && exempt.is_none_or(Vec::is_empty));
            }
            _ => return None,
        };
        let moves = || {
            effects.items().iter().filter(|it| {
                it.asset == Some(Asset::Token(token)) && it.kind != EffectKind::CustomFee
            })
        };
        let treasury = entity_id(&record["treasury_account_id"]).map(Party::from);
        let lists = record["custom_fees"]
            .as_object()?
            .values()
            .filter_map(Value::as_array);
        let collects = lists
            .flatten()
            .any(|it| entity_id(&it["collector_account_id"]) == Some(payer));
        // A fractional fee may come out of what is sent, where Effects count it on top to be safe.
        let fractional = record["custom_fees"]["fractional_fees"].as_array();
        let may_be_withheld = fee.asset == Some(Asset::Token(token))
            && fractional
                .into_iter()
                .flatten()
                .any(|it| it["net_of_transfers"] != true);
        // So may a royalty, which is a share of the price.
        let is_royalty = moves().any(|it| !it.serials.is_empty() && it.from == fee.from)
            && effects
                .items()
                .iter()
                .any(|it| it.to == fee.from && it.asset == fee.asset);
        let is_treasury = treasury == fee.from || moves().any(|it| it.from == treasury);
        Some(!(collects || may_be_withheld || is_royalty || is_treasury))
    }

    fn check_debits(&mut self, code: Option<&'static str>, effects: &Effects) -> Option<()> {
        let mut all = Some(());
        for ((account, asset), [now, later]) in self.debits.clone() {
            let mut check = |is_scheduled, needed| {
                self.is_scheduled = is_scheduled;
                self.check_balance((account, asset), needed, code, effects)
            };
            all = check(false, now)
                .and_then(|()| check(true, now.saturating_add(later)))
                .and(all);
        }
        all
    }

    fn check_balance(
        &mut self,
        (account, asset): (EntityId, Asset),
        needed: u128,
        for_fee: Option<&'static str>,
        effects: &Effects,
    ) -> Option<()> {
        let (code, balance) = match asset {
            Asset::Token(token) => {
                let holding = self.holding(account, token)?;
                (
                    "INSUFFICIENT_TOKEN_BALANCE",
                    holding.map_or(Some(0), |it| units(&it["balance"]))?,
                )
            }
            _ => {
                let code = match account == self.fee_payer {
                    true => "INSUFFICIENT_PAYER_BALANCE",
                    false => "INSUFFICIENT_ACCOUNT_BALANCE",
                };
                (
                    code,
                    units(&self.numbered_account(account)?.record["balance"]["balance"])?,
                )
            }
        };
        let show = |amount| effects.describe_amount(asset, amount);
        let reason = format!(
            "the balance of account {account} is {}, and with fees this call needs {}",
            show(balance),
            show(needed)
        );
        self.require(balance >= needed, for_fee.unwrap_or(code), reason)
    }
}

/// Whether an account's record shows that it has fewer than `count` tokens. A record may list only the first 50.
fn has_fewer_tokens(account: Entity<'_>, count: i64) -> bool {
    let tokens = account.record["balance"]["tokens"].as_array();
    tokens.is_some_and(|it| i64::try_from(it.len()).is_ok_and(|len| len < count.min(50)))
}
