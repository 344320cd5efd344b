//! The life of a Hedera token: creation, supply, keys and holders.

use super::Reader;
use crate::EntityId;
use crate::effects::{AdminAct, Asset, Effect, EffectKind, Party, Quantity, Role, Subject};
use crate::wire::convert::Numbered;
use crate::wire::pb;

/// Creation and update name a token's keys alike.
macro_rules! token_keys {
    ($body:ident) => {
        [
            (Role::AdminKey, &$body.admin_key),
            (Role::SupplyKey, &$body.supply_key),
            (Role::KycKey, &$body.kyc_key),
            (Role::FreezeKey, &$body.freeze_key),
            (Role::WipeKey, &$body.wipe_key),
            (Role::PauseKey, &$body.pause_key),
            (Role::FeeScheduleKey, &$body.fee_schedule_key),
            (Role::MetadataKey, &$body.metadata_key),
        ]
    };
}

impl Reader<'_> {
    pub(super) fn create_token(&mut self, create: &pb::TokenCreateTransactionBody) -> Option<()> {
        let token = Subject::Token(None);
        let treasury = self.account(&create.treasury)?;
        self.push(Effect::on(EffectKind::Create, token));
        if create.initial_supply > 0 {
            self.note_decimals(Asset::NewToken, create.decimals);
            let supply = Effect::flow(
                EffectKind::Mint,
                Asset::NewToken,
                Quantity::Exact(create.initial_supply.into()),
            );
            self.push(Effect {
                to: Some(treasury),
                ..supply
            });
        }
        self.grant(Role::Treasury, token, treasury, false);
        token_keys!(create)
            .into_iter()
            .for_each(|(role, key)| self.grant_key(role, token, key));
        self.grant_account(
            Role::AutoRenewAccount,
            token,
            create.auto_renew_account.as_ref(),
        )?;
        self.collectors(token, &create.custom_fees)
    }

    pub(super) fn update_token(&mut self, update: &pb::TokenUpdateTransactionBody) -> Option<()> {
        let token = Subject::Token(Some(update.token.entity()?));
        self.change([AdminAct::Update], "changes the settings of", token);
        token_keys!(update)
            .into_iter()
            .for_each(|(role, key)| self.grant_key(role, token, key));
        self.grant_account(Role::Treasury, token, update.treasury.as_ref())?;
        self.grant_account(
            Role::AutoRenewAccount,
            token,
            update.auto_renew_account.as_ref(),
        )
    }

    pub(super) fn update_token_fees(
        &mut self,
        update: &pb::TokenFeeScheduleUpdateTransactionBody,
    ) -> Option<()> {
        let token = Subject::Token(Some(update.token_id.entity()?));
        self.change([AdminAct::Fees], "replaces the custom fees of", token);
        self.collectors(token, &update.custom_fees)
    }

    fn collectors(&mut self, token: Subject, fees: &[pb::CustomFee]) -> Option<()> {
        fees.iter().try_for_each(|fee| {
            self.grant_account(
                Role::FeeCollector,
                token,
                fee.fee_collector_account_id.as_ref(),
            )
        })
    }

    pub(super) fn delete_token(&mut self, delete: &pb::TokenDeleteTransactionBody) -> Option<()> {
        self.push(
            Effect::on(
                EffectKind::Delete,
                Subject::Token(Some(delete.token.entity()?)),
            )
            .unbounded(),
        );
        Some(())
    }

    pub(super) fn mint(&mut self, mint: &pb::TokenMintTransactionBody) -> Option<()> {
        let token = mint.token.entity()?;
        let to = self.receiving_treasury(token);
        let supply = self.supply(EffectKind::Mint, token, mint.amount, mint.metadata.len());
        self.push(Effect { to, ..supply });
        Some(())
    }

    pub(super) fn burn(&mut self, burn: &pb::TokenBurnTransactionBody) -> Option<()> {
        let token = burn.token.entity()?;
        let from = self.treasury(token);
        let supply = self.supply(
            EffectKind::Burn,
            token,
            burn.amount,
            burn.serial_numbers.len(),
        );
        self.push(Effect {
            from,
            ..supply.with_serials(&burn.serial_numbers)
        });
        Some(())
    }

    pub(super) fn wipe(&mut self, wipe: &pb::TokenWipeAccountTransactionBody) -> Option<()> {
        let from = Some(self.account(&wipe.account)?);
        let supply = self.supply(
            EffectKind::Wipe,
            wipe.token.entity()?,
            wipe.amount,
            wipe.serial_numbers.len(),
        );
        self.push(Effect {
            from,
            ..supply.with_serials(&wipe.serial_numbers)
        });
        Some(())
    }

    fn supply(&mut self, kind: EffectKind, token: EntityId, amount: u64, nfts: usize) -> Effect {
        let asset = self.asset(token);
        if amount == 0 && nfts > 0 {
            self.note_decimals(asset, 0);
        }
        Effect::flow(
            kind,
            asset,
            Quantity::Exact(u128::from(amount) + nfts as u128),
        )
    }

    fn treasury(&mut self, token: EntityId) -> Option<Party> {
        Some(
            self.token(token)?
                .treasury_account_id
                .map_or(Party::Unknown, Party::from),
        )
    }

    /// Whoever can replace us as the treasury can take what is sent there.
    fn receiving_treasury(&mut self, token: EntityId) -> Option<Party> {
        let treasury = self.treasury(token)?;
        let can_be_taken = self.is_ours(treasury) && self.others_can_move_treasury(token);
        Some(if can_be_taken {
            Party::Unknown
        } else {
            treasury
        })
    }

    /// Rejecting a token sends it back to its treasury: one NFT, or a whole balance.
    pub(super) fn reject(&mut self, reject: &pb::TokenRejectTransactionBody) -> Option<()> {
        use pb::token_reference::TokenIdentifier;
        let owner = self.account_or_payer(&reject.owner)?;
        for rejection in &reject.rejections {
            let (token, effect) = match rejection.token_identifier.as_ref()? {
                TokenIdentifier::FungibleToken(token) => {
                    let token = token.entity()?;
                    (
                        token,
                        Effect::flow(EffectKind::Sweep, Asset::Token(token), Quantity::Unbounded),
                    )
                }
                TokenIdentifier::Nft(nft) => {
                    let token = nft.token_id.entity()?;
                    (
                        token,
                        self.supply(EffectKind::Transfer, token, 0, 1)
                            .with_serials(&[nft.serial_number]),
                    )
                }
            };
            let treasury = self.receiving_treasury(token).unwrap_or(Party::Unknown);
            self.push(effect.between(owner, treasury));
        }
        Some(())
    }

    pub(super) fn change_holding(
        &mut self,
        act: Option<AdminAct>,
        verb: &str,
        account: &Option<pb::AccountId>,
        tokens: &[pb::TokenId],
    ) -> Option<()> {
        let account = self.account(account)?;
        tokens.iter().try_for_each(|token| {
            self.change(
                act,
                format!("{verb} {account} for"),
                Subject::Token(Some(token.entity()?)),
            )
        })
    }

    /// An airdrop was counted when it was sent, so neither end of it gives anything more.
    pub(super) fn settle_airdrops(
        &mut self,
        verb: &'static str,
        airdrops: &[pb::PendingAirdropId],
    ) -> Option<()> {
        use pb::pending_airdrop_id::TokenReference;
        airdrops.iter().try_for_each(|airdrop| {
            let token = match airdrop.token_reference.as_ref()? {
                TokenReference::FungibleTokenType(token) => token.entity()?,
                TokenReference::NonFungibleToken(nft) => nft.token_id.entity()?,
            };
            self.change(None, verb, Subject::Token(Some(token)))
        })
    }
}
