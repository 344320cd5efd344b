//! Transfers and airdrops.

use super::Reader;
use super::custom_fees::FeeBearer;
use super::nft_fees::Credit;
use crate::effects::{Asset, Effect, EffectKind, Party, Quantity};
use crate::wire::convert::Numbered;
use crate::wire::pb;

struct Debit {
    from: Party,
    units: u128,
    kind: EffectKind,
}

impl Reader<'_> {
    pub(super) fn transfer(&mut self, transfer: &pb::CryptoTransferTransactionBody) -> Option<()> {
        let hbar = transfer
            .transfers
            .as_ref()
            .map_or(&[][..], |list| &list.account_amounts);
        self.lists(EffectKind::Transfer, hbar, &transfer.token_transfers)
    }

    pub(super) fn airdrop(&mut self, airdrop: &pb::TokenAirdropTransactionBody) -> Option<()> {
        self.lists(EffectKind::Airdrop, &[], &airdrop.token_transfers)
    }

    fn lists(
        &mut self,
        kind: EffectKind,
        hbar: &[pb::AccountAmount],
        tokens: &[pb::TokenTransferList],
    ) -> Option<()> {
        let bearer = if kind == EffectKind::Airdrop {
            FeeBearer::Sender
        } else {
            FeeBearer::AsTheTokenSays
        };
        let mut credits = Vec::new();
        self.amounts(kind, Asset::Hbar, hbar, &mut credits)?;
        for list in tokens {
            let token = list.token.entity()?;
            let asset = self.asset(token);
            for debit in self.amounts(kind, asset, &list.transfers, &mut credits)? {
                self.fungible_fees(token, debit.from, debit.units, bearer);
            }
        }
        // Royalties are a part of what the seller is paid, so NFTs come after all else.
        for list in tokens.iter().filter(|list| !list.nft_transfers.is_empty()) {
            let token = list.token.entity()?;
            self.note_decimals(Asset::Token(token), 0);
            let mut sellers = Vec::new();
            for nft in &list.nft_transfers {
                if nft.sender_allowance_hook_call.is_some()
                    || nft.receiver_allowance_hook_call.is_some()
                {
                    self.code("runs an account's hook");
                }
                let from = self.account(&nft.sender_account_id)?;
                let to = self.receiver(kind, Asset::Token(token), &nft.receiver_account_id)?;
                let kind = if nft.is_approval {
                    EffectKind::AllowanceSpend
                } else {
                    kind
                };
                let effect = Effect::flow(kind, Asset::Token(token), Quantity::Exact(1));
                self.push(effect.between(from, to).with_serials(&[nft.serial_number]));
                self.nft_fees(token, from, to, &credits);
                if !sellers.contains(&from) {
                    sellers.push(from);
                    self.royalties(token, from, &credits);
                }
            }
        }
        Some(())
    }

    /// A list says who loses and who gains, and not who pays whom, so they are paired in order.
    /// Nothing is netted: an account that is named twice loses all that it is debited.
    fn amounts(
        &mut self,
        kind: EffectKind,
        asset: Asset,
        entries: &[pb::AccountAmount],
        credits: &mut Vec<Credit>,
    ) -> Option<Vec<Debit>> {
        let first = credits.len();
        let mut debits = Vec::new();
        for entry in entries {
            if entry.hook_call.is_some() {
                self.code("runs an account's hook");
            }
            let units = entry.amount.unsigned_abs().into();
            if entry.amount > 0 {
                credits.push(Credit {
                    to: self.receiver(kind, asset, &entry.account_id)?,
                    asset,
                    units,
                });
            } else if entry.amount < 0 {
                let kind = if entry.is_approval {
                    EffectKind::AllowanceSpend
                } else {
                    kind
                };
                debits.push(Debit {
                    from: self.account(&entry.account_id)?,
                    units,
                    kind,
                });
            }
        }

        let mut receivers = credits
            .iter()
            .skip(first)
            .map(|credit| (credit.to, credit.units));
        let mut receiver = receivers.next();
        for debit in &debits {
            let mut left = debit.units;
            while left > 0 {
                let (to, owed) = receiver.unwrap_or((Party::Unknown, left));
                let units = owed.min(left);
                self.push(
                    Effect::flow(debit.kind, asset, Quantity::Exact(units)).between(debit.from, to),
                );
                left -= units;
                receiver = if owed > units {
                    Some((to, owed - units))
                } else {
                    receivers.next()
                };
            }
        }
        Some(debits)
    }
}
