//! ERC-20 and ERC-721 tokens, where a tool for Hedera's own is asked about one.

use alloy_primitives::U256;
use hak_core::{Address, Context, EntityId, Error, Result, codes};
use serde_json::{Value, json};

use super::erc::{self, Erc20};
use super::{Contract, evm_address, is_token};
use crate::plugins::reading::not_found;
use crate::plugins::reading::words::quoted;

/// What an account holds in a contract, of which the mirror node's lists know nothing.
pub(crate) struct Holding {
    account: EntityId,
    contract: EntityId,
    symbol: Option<String>,
    units: U256,
    /// `None` for NFTs.
    decimals: Option<u32>,
}

impl Holding {
    /// `None` if `token` is a Hedera token. It is an error if it is no token at all.
    pub(crate) async fn of(
        cx: &Context,
        account: EntityId,
        token: EntityId,
    ) -> Result<Option<Self>> {
        if is_token(cx, token.into()).await? {
            return Ok(None);
        }
        let contract = Contract::look_up(cx, token.into()).await?;
        let contract = contract.ok_or_else(|| not_found("token", token))?;
        let owner = evm_address(cx, account.into()).await?;
        let units = contract
            .ask_if_offered(cx, Erc20::balanceOfCall { owner })
            .await?;
        let problem = || format!("{token} is not a token: it is a contract that keeps no balances");
        Ok(Some(Self {
            account,
            contract: token,
            units: units.ok_or_else(|| Error::invalid_param("tokenId", problem()))?,
            symbol: contract.ask_if_offered(cx, Erc20::symbolCall {}).await?,
            decimals: cx
                .mirror()
                .erc20_decimals(contract.evm_address().into())
                .await?,
        }))
    }

    fn balance(&self) -> String {
        erc::display(self.units, self.decimals.unwrap_or(0))
    }

    pub(crate) fn in_words(&self) -> String {
        let Self {
            account, contract, ..
        } = self;
        let (balance, symbol) = (
            self.balance(),
            quoted(self.symbol.as_deref().unwrap_or("UNKNOWN")),
        );
        match self.decimals {
            Some(_) => {
                format!("Account {account} holds {balance} of ERC-20 token {contract} {symbol}.")
            }
            None => format!(
                "Account {account} holds {balance} of the NFTs of ERC-721 contract {contract} {symbol}. The kit cannot list them; use get_erc721_owner_query_tool to find who owns a given NFT."
            ),
        }
    }

    /// As a row of token balances. The base units are a string, since they may pass 64 bits.
    pub(crate) fn to_row(&self) -> Value {
        json!({
            "token_id": self.contract,
            "standard": if self.decimals.is_some() { "ERC-20" } else { "ERC-721" },
            "symbol": self.symbol.as_deref().unwrap_or("UNKNOWN"),
            "balance": self.units.to_string(),
            "decimals": self.decimals.unwrap_or(0),
            "display_balance": self.balance(),
        })
    }
}

/// The number of a Hedera token, or of a contract that may be an ERC token.
pub(crate) async fn token_number(cx: &Context, token: Address) -> Result<EntityId> {
    let number = cx.mirror().resolve(token).await?;
    number.ok_or_else(|| not_found("token", token))
}

/// The error for a Hedera token that does not exist, which says so if the number is a contract's.
pub(crate) async fn no_such_token(cx: &Context, id: EntityId) -> Error {
    match Contract::look_up(cx, id.into()).await {
        Ok(Some(_)) => Error::new(
            codes::NOT_FOUND,
            format!(
                "{id} is a contract, not a native Hedera token. If it is an ERC-20 or ERC-721 token, use get_account_token_balances_query_tool to get a balance, and transfer_erc20_tool or transfer_erc721_tool to send it"
            ),
        ),
        _ => not_found("token", id),
    }
}
