//! The fees that a token charges on each transfer.

use hak_core::HBAR_DECIMALS;
use pb::custom_fee::Fee;

use super::new_token::TokenType;
use super::payment::worth;
use super::prelude::*;
use super::{fungible_decimals, units};

const MAX_FEES: usize = 10;
const PERCENT_DECIMALS: u32 = 6;
/// One hundred percent, in millionths of a percent.
const WHOLE: i64 = 100_000_000;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CustomFees {
    /// Flat fees, which the sender pays.
    #[serde(default)]
    fixed: Vec<Fixed>,
    /// Shares of the amount sent. Fungible tokens only.
    #[serde(default)]
    fractional: Vec<Fractional>,
    /// Shares of the price paid for an NFT.
    #[serde(default)]
    royalty: Vec<Royalty>,
    /// True exempts every collector from these fees.
    #[serde(default)]
    collectors_exempt: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Fixed {
    /// In display units of the fee's currency, by default HBAR.
    amount: Amount,
    /// Charges it in this other token.
    #[schemars(extend("x-hak-decisive" = true))]
    token_id: Option<EntityId>,
    /// True charges it in the token itself.
    #[serde(default)]
    in_same_token: bool,
    /// Who receives it. Default: your account.
    collector_account_id: Option<Address>,
    /// Those of `token_id`, once resolved.
    #[schemars(skip)]
    decimals: Option<u32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Fractional {
    /// 2.5 means 2.5%.
    percent: Amount,
    /// Minimum fee, in display units.
    minimum: Option<Amount>,
    /// Maximum fee, in display units.
    maximum: Option<Amount>,
    /// True charges the sender on top; otherwise the recipient gets less.
    #[serde(default)]
    sender_pays: bool,
    /// Who receives it. Default: your account.
    collector_account_id: Option<Address>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Royalty {
    /// 2.5 means 2.5%.
    percent: Amount,
    /// HBAR that the recipient pays when no price is paid.
    fallback_hbar: Option<Amount>,
    /// Who receives it. Default: your account.
    collector_account_id: Option<Address>,
}

impl CustomFees {
    /// Checks that the fees suit the type of token, and resolves their collectors and currencies.
    pub(crate) async fn resolve(mut self, token_type: TokenType, cx: &Context) -> Result<Self> {
        let count = self.len();
        let is_nft = token_type == TokenType::Nft;
        let problems = [
            (
                count > MAX_FEES,
                format!("has {count} fees; the limit is {MAX_FEES}"),
            ),
            (
                is_nft && !self.fractional.is_empty(),
                "an NFT cannot have a fractional fee; use a royalty fee".into(),
            ),
            (
                !is_nft && !self.royalty.is_empty(),
                "only NFTs have royalties; use a fractional fee".into(),
            ),
            (
                is_nft && self.fixed.iter().any(|fee| fee.in_same_token),
                "a fee cannot be paid in NFTs".into(),
            ),
            (
                self.fixed
                    .iter()
                    .any(|fee| fee.in_same_token && fee.token_id.is_some()),
                "give tokenId or inSameToken, not both".into(),
            ),
        ];
        if let Some((_, problem)) = problems.into_iter().find(|(found, _)| *found) {
            return Err(Error::invalid_param("customFees", problem));
        }
        for fee in &mut self.fixed {
            if let Some(token) = fee.token_id {
                fee.decimals =
                    Some(fungible_decimals("customFees.fixed.tokenId", token, cx).await?);
            }
        }
        let mut collectors: Vec<_> = self
            .fixed
            .iter_mut()
            .map(|fee| &mut fee.collector_account_id)
            .collect();
        collectors.extend(
            self.fractional
                .iter_mut()
                .map(|fee| &mut fee.collector_account_id),
        );
        collectors.extend(
            self.royalty
                .iter_mut()
                .map(|fee| &mut fee.collector_account_id),
        );
        for collector in collectors {
            *collector = Some(cx.account_or_default(*collector).await?.into());
        }
        Ok(self)
    }

    pub(crate) fn len(&self) -> usize {
        self.fixed.len() + self.fractional.len() + self.royalty.len()
    }

    /// `None` if there are none.
    pub(crate) fn in_words(&self) -> Option<String> {
        let fixed = self.fixed.iter().map(Fixed::in_words);
        let fractional = self.fractional.iter().map(Fractional::in_words);
        let royalty = self.royalty.iter().map(Royalty::in_words);
        let mut all: Vec<_> = fixed.chain(fractional).chain(royalty).collect();
        all.extend(
            self.collectors_exempt
                .then(|| "collectors are exempt".to_owned()),
        );
        (self.len() > 0).then(|| all.join("; "))
    }

    /// The fees of `token`, which has `decimals`; `None` is the token being created.
    pub(crate) fn to_wire(
        &self,
        token: Option<EntityId>,
        decimals: u32,
    ) -> Result<Vec<pb::CustomFee>> {
        // Hedera reads 0.0.0 as the token being created.
        let itself = token.unwrap_or(EntityId::from_num(0));
        let fixed = self
            .fixed
            .iter()
            .map(|fee| (fee.collector_account_id, fee.to_wire(itself, decimals)));
        let fractional = self
            .fractional
            .iter()
            .map(|fee| (fee.collector_account_id, fee.to_wire(decimals)));
        let royalty = self
            .royalty
            .iter()
            .map(|fee| (fee.collector_account_id, fee.to_wire()));
        let custom_fee = |(collector, fee): (Option<Address>, Result<Fee>)| {
            Ok(pb::CustomFee {
                fee_collector_account_id: collector.map(Into::into),
                all_collectors_are_exempt: self.collectors_exempt,
                fee: Some(fee?),
            })
        };
        fixed
            .chain(fractional)
            .chain(royalty)
            .map(custom_fee)
            .collect()
    }
}

impl Fixed {
    fn in_words(&self) -> String {
        let amount = match self.in_same_token {
            true => format!("{} of the token itself", self.amount),
            false => worth(self.amount, self.token_id),
        };
        format!("{amount} to {}", listed(self.collector_account_id))
    }

    fn to_wire(&self, itself: EntityId, own_decimals: u32) -> Result<Fee> {
        let (token, decimals) = match self.in_same_token {
            true => (Some(itself), own_decimals),
            false => (self.token_id, self.decimals.unwrap_or(HBAR_DECIMALS)),
        };
        let amount = positive("customFees.fixed.amount", self.amount, decimals)?;
        Ok(Fee::FixedFee(pb::FixedFee {
            amount,
            denominating_token_id: token.map(Into::into),
        }))
    }
}

impl Fractional {
    fn in_words(&self) -> String {
        let bound = |words, amount: Option<Amount>| {
            amount
                .map(|amount| format!(", {words} {amount}"))
                .unwrap_or_default()
        };
        let bearer = match self.sender_pays {
            true => "which the sender pays on top",
            false => "taken from what the recipient gets",
        };
        format!(
            "{}% of each transfer to {}{}{}, {bearer}",
            self.percent,
            listed(self.collector_account_id),
            bound("at least", self.minimum),
            bound("at most", self.maximum)
        )
    }

    fn to_wire(&self, decimals: u32) -> Result<Fee> {
        const MAXIMUM: &str = "customFees.fractional.maximum";
        if self.maximum.is_some() && self.maximum < self.minimum {
            return Err(Error::invalid_param(MAXIMUM, "is less than the minimum"));
        }
        Ok(Fee::FractionalFee(pb::FractionalFee {
            fractional_amount: Some(fraction("customFees.fractional.percent", self.percent)?),
            minimum_amount: units(
                "customFees.fractional.minimum",
                self.minimum.unwrap_or_default(),
                decimals,
            )?,
            // On the wire 0 means no maximum, the opposite of what a maximum of 0 would ask for.
            maximum_amount: self
                .maximum
                .map_or(Ok(0), |maximum| positive(MAXIMUM, maximum, decimals))?,
            net_of_transfers: self.sender_pays,
        }))
    }
}

impl Royalty {
    fn in_words(&self) -> String {
        let fallback = self.fallback_hbar.filter(|hbar| !hbar.is_zero());
        let fallback = fallback.map(|hbar| format!(", with a fallback fee of {hbar} HBAR"));
        format!(
            "a royalty of {}% to {}{}",
            self.percent,
            listed(self.collector_account_id),
            fallback.unwrap_or_default()
        )
    }

    fn to_wire(&self) -> Result<Fee> {
        let fallback = units(
            "customFees.royalty.fallbackHbar",
            self.fallback_hbar.unwrap_or_default(),
            HBAR_DECIMALS,
        )?;
        Ok(Fee::RoyaltyFee(pb::RoyaltyFee {
            exchange_value_fraction: Some(fraction("customFees.royalty.percent", self.percent)?),
            fallback_fee: (fallback > 0).then_some(pb::FixedFee {
                amount: fallback,
                denominating_token_id: None,
            }),
        }))
    }
}

fn positive(field: &str, amount: Amount, decimals: u32) -> Result<i64> {
    match units(field, amount, decimals)? {
        0 => Err(Error::invalid_param(field, "must be more than 0")),
        units => Ok(units),
    }
}

fn fraction(field: &str, percent: Amount) -> Result<pb::Fraction> {
    let (mut numerator, mut denominator) = (positive(field, percent, PERCENT_DECIMALS)?, WHOLE);
    if numerator > denominator {
        return Err(Error::invalid_param(field, "must be at most 100"));
    }
    while numerator % 10 == 0 && denominator > 100 {
        numerator /= 10;
        denominator /= 10;
    }
    Ok(pb::Fraction {
        numerator,
        denominator,
    })
}
