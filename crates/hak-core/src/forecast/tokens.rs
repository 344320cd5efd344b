//! Tokens: their state, their holders, and the key that each change needs.

use serde_json::Value;

use super::ledger::{Entity, Ledger, entity_id, units};
use super::requests::Request;
use crate::wire::convert::Numbered;
use crate::wire::{Data, pb};
use crate::{Asset, EntityId};

/// A key's field in the mirror node's record, and the status when a token has no such key.
type Role = (&'static str, &'static str);

const ADMIN: Role = ("admin_key", "TOKEN_IS_IMMUTABLE");
const SUPPLY: Role = ("supply_key", "TOKEN_HAS_NO_SUPPLY_KEY");
const FREEZE: Role = ("freeze_key", "TOKEN_HAS_NO_FREEZE_KEY");
const KYC: Role = ("kyc_key", "TOKEN_HAS_NO_KYC_KEY");
const WIPE: Role = ("wipe_key", "TOKEN_HAS_NO_WIPE_KEY");
const PAUSE: Role = ("pause_key", "TOKEN_HAS_NO_PAUSE_KEY");
const FEE_SCHEDULE: Role = ("fee_schedule_key", "TOKEN_HAS_NO_FEE_SCHEDULE_KEY");

impl<'a> Ledger<'a> {
    pub(super) fn check_token_change(&mut self, data: &Data) -> Option<()> {
        match data {
            Data::TokenMint(mint) => self.check_mint(mint),
            Data::TokenBurn(burn) => {
                let token = self.administered(burn.token, SUPPLY)?;
                let treasury = entity_id(&token.record["treasury_account_id"])?;
                self.check_destruction(token.id, treasury, burn.amount, &burn.serial_numbers)
            }
            Data::TokenWipe(wipe) => {
                let holder = self.holder(wipe.token, WIPE, &wipe.account)?;
                self.check_destruction(
                    wipe.token.entity()?,
                    holder,
                    wipe.amount,
                    &wipe.serial_numbers,
                )
            }
            Data::TokenFreeze(it) => self.holder(it.token, FREEZE, &it.account).map(drop),
            Data::TokenUnfreeze(it) => self.holder(it.token, FREEZE, &it.account).map(drop),
            Data::TokenGrantKyc(it) => self.holder(it.token, KYC, &it.account).map(drop),
            Data::TokenRevokeKyc(it) => self.holder(it.token, KYC, &it.account).map(drop),
            Data::TokenPause(pb::TokenPauseTransactionBody { token })
            | Data::TokenUnpause(pb::TokenUnpauseTransactionBody { token }) => {
                let token = self.live_token(token.entity()?)?;
                self.require_role(("token", token), PAUSE.0, PAUSE.1)
            }
            Data::TokenDeletion(it) => self.administered(it.token, ADMIN).map(drop),
            Data::TokenFeeScheduleUpdate(it) => {
                self.administered(it.token_id, FEE_SCHEDULE).map(drop)
            }
            // Another key can replace itself, and the metadata key can change the metadata.
            Data::TokenUpdate(it)
                if it.name.is_empty()
                    && it.symbol.is_empty()
                    && it.memo.is_none()
                    && it.treasury.is_none() =>
            {
                self.usable_token(it.token.entity()?).map(drop)
            }
            Data::TokenUpdate(it) => self.administered(it.token, ADMIN).map(drop),
            Data::TokenAssociate(it) => {
                self.check_each(&it.account, &it.tokens, Self::check_association)
            }
            Data::TokenDissociate(it) => {
                self.check_each(&it.account, &it.tokens, Self::check_dissociation)
            }
            _ => Some(()),
        }
    }

    fn check_each(
        &mut self,
        account: &Option<pb::AccountId>,
        tokens: &[pb::TokenId],
        check: fn(&mut Self, EntityId, EntityId) -> Option<()>,
    ) -> Option<()> {
        let account = self.account(account)?;
        for token in tokens.iter().filter_map(Numbered::entity) {
            check(self, account.id, token);
        }
        self.require_consent(account)
    }

    fn check_association(&mut self, account: EntityId, token: EntityId) -> Option<()> {
        self.usable_token(token)?;
        let is_new = self.holding(account, token)?.is_none();
        let reason = format!("account {account} is already associated with token {token}");
        self.require(is_new, "TOKEN_ALREADY_ASSOCIATED_TO_ACCOUNT", reason)
    }

    fn check_dissociation(&mut self, account: EntityId, token: EntityId) -> Option<()> {
        let holding = self.associated(account, token)?;
        // Anyone can leave a deleted token, whatever they hold.
        let record = self
            .get(format!("tokens/{token}"))?
            .as_ref()
            .filter(|it| it["deleted"] != true)?;
        self.require(
            entity_id(&record["treasury_account_id"]) != Some(account),
            "ACCOUNT_IS_TREASURY",
            format!("account {account} is the treasury of token {token}"),
        )?;
        self.require(
            units(&holding["balance"])? == 0,
            "TRANSACTION_REQUIRES_ZERO_TOKEN_BALANCES",
            format!("account {account} still holds some of token {token}"),
        )
    }

    fn check_mint(&mut self, mint: &pb::TokenMintTransactionBody) -> Option<()> {
        let Entity { id, record } = self.administered(mint.token, SUPPLY)?;
        let supply = units(&record["total_supply"])?;
        let after = supply.saturating_add(u128::from(mint.amount) + mint.metadata.len() as u128);
        self.require(
            record["supply_type"] != "FINITE" || after <= units(&record["max_supply"])?,
            "TOKEN_MAX_SUPPLY_REACHED",
            format!("the mint would exceed the maximum supply of token {id}"),
        )
    }

    fn check_destruction(
        &mut self,
        token: EntityId,
        holder: EntityId,
        amount: u64,
        serials: &[i64],
    ) -> Option<()> {
        self.debit(holder, Asset::Token(token), amount.into());
        for serial in serials {
            self.owned_nft(token, *serial, holder);
        }
        Some(())
    }

    /// An account that is associated with a token over which the signer has `role`.
    fn holder(
        &mut self,
        token: Option<pb::TokenId>,
        role: Role,
        account: &Option<pb::AccountId>,
    ) -> Option<EntityId> {
        let (token, account) = (
            self.administered(token, role)?.id,
            self.account(account)?.id,
        );
        self.associated(account, token).map(|_| account)
    }

    fn administered(
        &mut self,
        token: Option<pb::TokenId>,
        (role, absent): Role,
    ) -> Option<Entity<'a>> {
        let token = self.usable_token(token.entity()?)?;
        self.require_role(("token", token), role, absent)
            .map(|()| token)
    }

    fn live_token(&mut self, id: EntityId) -> Option<Entity<'a>> {
        self.live("token", id, ["INVALID_TOKEN_ID", "TOKEN_WAS_DELETED"])
    }

    pub(super) fn usable_token(&mut self, id: EntityId) -> Option<Entity<'a>> {
        let token = self.live_token(id)?;
        let is_running = token.record["pause_status"] != "PAUSED";
        self.require(
            is_running,
            "TOKEN_IS_PAUSED",
            format!("token {id} is paused"),
        )?;
        Some(token)
    }

    /// The inner `None` means that they are not associated.
    pub(super) fn holding(
        &mut self,
        account: EntityId,
        token: EntityId,
    ) -> Option<Option<&'a Value>> {
        self.find(Request::Holding(account, token), "tokens", |it| {
            entity_id(&it["token_id"]) == Some(token)
        })
    }

    pub(super) fn associated(&mut self, account: EntityId, token: EntityId) -> Option<&'a Value> {
        self.holding(account, token)?.or_else(|| {
            let reason = format!("account {account} is not associated with token {token}");
            self.fail("TOKEN_NOT_ASSOCIATED_TO_ACCOUNT", reason)
        })
    }

    pub(super) fn usable_holding(&mut self, account: EntityId, token: EntityId) -> Option<()> {
        let holding = self.associated(account, token)?;
        self.require(
            holding["freeze_status"] != "FROZEN",
            "ACCOUNT_FROZEN_FOR_TOKEN",
            format!("account {account} is frozen for token {token}"),
        )?;
        self.require(
            holding["kyc_status"] != "REVOKED",
            "ACCOUNT_KYC_NOT_GRANTED_FOR_TOKEN",
            format!("token {token} needs KYC, which {account} has not been granted"),
        )
    }

    pub(super) fn owned_nft(
        &mut self,
        token: EntityId,
        serial: i64,
        owner: EntityId,
    ) -> Option<&'a Value> {
        let record = self.get(format!("tokens/{token}/nfts/{serial}"))?.as_ref();
        let Some(record) = record.filter(|it| it["deleted"] != true) else {
            return self.fail(
                "INVALID_NFT_ID",
                format!("token {token} has no NFT #{serial}"),
            );
        };
        self.require(
            entity_id(&record["account_id"]) == Some(owner),
            "SENDER_DOES_NOT_OWN_NFT_SERIAL_NO",
            format!("account {owner} does not own NFT #{serial} of token {token}"),
        )?;
        Some(record)
    }
}
