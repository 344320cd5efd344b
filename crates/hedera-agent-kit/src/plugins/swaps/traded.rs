//! What is sold or bought: HBAR, a Hedera token or an ERC-20 token.

use hak_core::{Address, Amount, Context, EntityId, Error, HBAR_DECIMALS, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plugins::draft::payment::worth;
use crate::plugins::reading::{integer, items, lacks};
use crate::plugins::solidity::Contract;
use crate::plugins::solidity::holding::token_number;

/// With more, one whole token would not fit in a quote's 128 bits.
const MAX_DECIMALS: u32 = 38;

/// A fungible token.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Token {
    #[serde(flatten)]
    pub(super) contract: Contract,
    decimals: u32,
    pub(super) is_native: bool,
    /// The mirror node's record of a Hedera token. The journal does not keep it.
    #[serde(skip)]
    pub(super) record: Value,
}

impl Token {
    /// `None` if there is no fungible token at `address`.
    pub(super) async fn look_up(address: Address, cx: &Context) -> Result<Option<Self>> {
        if let Some(id) = address.id()
            && let path = format!("/api/v1/tokens/{id}")
            && let Some(record) = cx.mirror().look_up::<Value>(&path).await?
        {
            if record["type"] == "NON_FUNGIBLE_UNIQUE" {
                return Ok(None);
            }
            return Ok(Some(Self {
                contract: Contract::numbered(id),
                decimals: integer(&record["decimals"]).ok_or_else(|| lacks("decimals"))?,
                is_native: true,
                record,
            }));
        }
        let Some(contract) = Contract::look_up(cx, address).await? else {
            return Ok(None);
        };
        let decimals = cx.mirror().erc20_decimals(contract.evm_address().into());
        Ok(decimals.await?.map(|decimals| Self {
            contract,
            decimals,
            is_native: false,
            record: Value::Null,
        }))
    }

    pub(super) fn id(&self) -> EntityId {
        self.contract.id
    }

    /// Why no swap can go through it, if none can.
    pub(super) fn problem(&self) -> Option<&'static str> {
        let has = |kind: &str| !items(&self.record["custom_fees"][kind]).is_empty();
        if self.record["deleted"] == true {
            Some("has been deleted")
        } else if self.record["pause_status"] == "PAUSED" {
            Some("is paused")
        } else if has("fixed_fees") || has("fractional_fees") {
            Some(
                "has custom fees, so the kit will not swap it. A router's quote leaves out those fees, so no fair price limit can be set",
            )
        } else if self.decimals > MAX_DECIMALS {
            Some("has too many decimals to be swapped")
        } else {
            None
        }
    }
}

/// One end of a swap. It holds no token if it is HBAR.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Traded(pub(super) Option<Token>);

impl Traded {
    /// From the parameter `field`.
    pub(super) async fn named(field: &str, text: &str, cx: &Context) -> Result<Self> {
        let id = match text.trim().parse() {
            Ok(address @ Address::Evm(_)) => Some(token_number(cx, address).await?),
            _ => cx.token_or_hbar(text).map_err(|it| it.for_param(field))?,
        };
        let Some(id) = id else {
            return Ok(Self(None));
        };
        let token = Token::look_up(id.into(), cx).await?;
        let problem = match &token {
            Some(token) => token.problem(),
            None => Some("is not a fungible token on this network; check the id"),
        };
        match problem {
            Some(problem) => Err(Error::invalid_param(field, format!("{id} {problem}"))),
            None => Ok(Self(token)),
        }
    }

    pub(super) fn is_hbar(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn native(&self) -> Option<&Token> {
        self.0.as_ref().filter(|it| it.is_native)
    }

    /// `HBAR`, or the token's id.
    pub(super) fn name(&self) -> String {
        (self.0.as_ref()).map_or("HBAR".to_owned(), |it| it.id().to_string())
    }

    pub(super) fn decimals(&self) -> u32 {
        self.0.as_ref().map_or(HBAR_DECIMALS, |it| it.decimals)
    }

    pub(super) fn amount(&self, units: u128) -> Amount {
        Amount::from_units(units, self.decimals())
    }

    /// The base units of the parameter `field`.
    pub(super) fn units(&self, field: &str, amount: Amount) -> Result<u128> {
        if amount.is_zero() {
            return Err(Error::invalid_param(field, "must be more than 0"));
        }
        (amount.to_wide_units(self.decimals())).map_err(|it| it.for_param(field))
    }

    pub(super) fn show(&self, amount: Amount) -> String {
        worth(amount, self.0.as_ref().map(Token::id))
    }
}
