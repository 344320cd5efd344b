//! What an account holds, has allowed and can receive.

use alloy_primitives::Address as EvmAddress;
use hak_core::{Context, EntityId, Error, Result};
use serde_json::Value;

use super::traded::{Token, Traded};
use crate::plugins::reading::pages::List;
use crate::plugins::reading::{self, integer, items, lacks};
use crate::plugins::solidity::erc::Erc20;
use crate::plugins::solidity::{Contract, evm_address};

/// How many of an account's tokens are read to count its automatic associations.
const MAX_HOLDINGS: u16 = 1000;

pub(super) struct Holder {
    pub(super) id: EntityId,
    pub(super) address: EvmAddress,
    record: Value,
}

impl Holder {
    pub(super) async fn look_up(id: EntityId, cx: &Context) -> Result<Self> {
        let (record, address) =
            tokio::try_join!(reading::account(cx, id), evm_address(cx, id.into()))?;
        Ok(Self {
            id,
            address,
            record,
        })
    }

    /// In base units.
    pub(super) async fn balance(&self, asset: &Traded, cx: &Context) -> Result<u128> {
        let balance = match &asset.0 {
            None => integer(&self.record["balance"]["balance"]),
            Some(token) if token.is_native => {
                let holding = self.holding(token, cx).await?;
                holding.map_or(Some(0), |it| integer(&it["balance"]))
            }
            Some(token) => {
                let owner = self.address;
                let balance = token.contract.ask(cx, Erc20::balanceOfCall { owner });
                Some(balance.await?.saturating_to())
            }
        };
        balance.ok_or_else(|| lacks("balance"))
    }

    /// What `spender` may still take, in base units.
    pub(super) async fn allowance(
        &self,
        token: &Token,
        spender: Contract,
        cx: &Context,
    ) -> Result<u128> {
        if !token.is_native {
            let (owner, spender) = (self.address, spender.evm_address());
            let left = token
                .contract
                .ask(cx, Erc20::allowanceCall { owner, spender });
            return Ok(left.await?.saturating_to());
        }
        let (owner, spender, token) = (self.id, spender.id, token.id());
        let path = format!(
            "/api/v1/accounts/{owner}/allowances/tokens?spender.id={spender}&token.id={token}"
        );
        let page = reading::record(cx, &path, "account", owner).await?;
        let is_it = |it: &&Value| {
            reading::entity(&it["spender"]) == Some(spender)
                && reading::entity(&it["token_id"]) == Some(token)
        };
        let row = items(&page["allowances"]).iter().find(is_it);
        Ok(row.and_then(|it| integer(&it["amount"])).unwrap_or(0))
    }

    /// Whether it has yet to associate `token`. It is an error if it could not hold it even then.
    pub(super) async fn lacks_association(&self, token: &Token, cx: &Context) -> Result<bool> {
        if self.holding(token, cx).await?.is_some() {
            return Ok(false);
        }
        let has_kyc_key = !token.record["kyc_key"].is_null();
        let starts_frozen =
            token.record["freeze_default"] == true && !token.record["freeze_key"].is_null();
        self.refuse_if_barred(token, starts_frozen, has_kyc_key)?;
        Ok(true)
    }

    /// Refuses someone else's account to which a router could not send `asset`.
    pub(super) async fn check_receives(&self, asset: &Traded, cx: &Context) -> Result<()> {
        let id = self.id;
        if self.record["receiver_sig_required"] == true
            && (asset.is_hbar() || asset.native().is_some())
        {
            let problem = format!("{id} must sign for what it receives, so no router can pay it");
            return Err(Error::invalid_param("recipientId", problem));
        }
        if let Some(token) = asset.native()
            && self.lacks_association(token, cx).await?
            && !self.has_free_association(cx).await?
        {
            let problem = format!(
                "{id} has not associated token {}, and has no free automatic association. It must associate the token first",
                token.id()
            );
            return Err(Error::invalid_param("recipientId", problem));
        }
        Ok(())
    }

    async fn has_free_association(&self, cx: &Context) -> Result<bool> {
        let slots: i64 = integer(&self.record["max_automatic_token_associations"]).unwrap_or(0);
        let Ok(slots @ 1..) = usize::try_from(slots) else {
            return Ok(slots < 0);
        };
        let list = List::new(format!("/api/v1/accounts/{}/tokens", self.id), "tokens");
        let rows = list.read(cx.mirror(), MAX_HOLDINGS).await?.rows;
        let used = rows.iter().filter(|it| it["automatic_association"] == true);
        Ok(used.count() < slots)
    }

    /// `None` if it is not associated. It is an error if the holding cannot be used.
    async fn holding(&self, token: &Token, cx: &Context) -> Result<Option<Value>> {
        let path = format!(
            "/api/v1/accounts/{}/tokens?token.id={}",
            self.id,
            token.id()
        );
        let page = reading::record(cx, &path, "account", self.id).await?;
        let is_it = |it: &&Value| reading::entity(&it["token_id"]) == Some(token.id());
        let Some(row) = items(&page["tokens"]).iter().find(is_it) else {
            return Ok(None);
        };
        let is_frozen = row["freeze_status"] == "FROZEN";
        self.refuse_if_barred(token, is_frozen, row["kyc_status"] == "REVOKED")?;
        Ok(Some(row.clone()))
    }

    fn refuse_if_barred(&self, token: &Token, is_frozen: bool, lacks_kyc: bool) -> Result<()> {
        let (id, token) = (self.id, token.id());
        let (code, message) = match (is_frozen, lacks_kyc) {
            (true, _) => (
                "ACCOUNT_FROZEN_FOR_TOKEN",
                format!("token {token} is frozen for account {id}, so nothing was signed"),
            ),
            (_, true) => (
                "ACCOUNT_KYC_NOT_GRANTED_FOR_TOKEN",
                format!("account {id} has no KYC for token {token}, so nothing was signed"),
            ),
            _ => return Ok(()),
        };
        Err(Error::new(code, message))
    }
}
