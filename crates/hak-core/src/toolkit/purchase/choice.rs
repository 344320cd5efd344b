//! Stage 4 of a purchase: asking the seller, and choosing among its offers.

use super::words;
use crate::gate::{Driver, Stop};
use crate::toolkit::call_run::CallRun;
use crate::x402::{Offer, Quote, Reply};
use crate::{Amount, Asset, Context, Error, HBAR_DECIMALS, Output, Result, codes, forecast};

pub(super) enum Shopped {
    /// The response, which needed no payment.
    Free(Reply),
    Offer(Offer),
}

/// What would come of paying an offer, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Prospect {
    Allowed,
    Asks,
    /// The policies allow it, and the network would not.
    WouldFail,
    Blocked,
}

impl CallRun {
    pub(super) async fn shop(&self, driver: &Driver) -> Result<Shopped, Stop> {
        let order = self.order()?;
        let quote = self.kit.0.sellers.quote(order, &self.context).await;
        let quote = quote.map_err(|error| match error.code() {
            codes::POLICY_BLOCKED => Stop::Blocked {
                policy: "x402 hosts".to_owned(),
                stage: "post_params_normalization",
                error,
            },
            _ => error.into(),
        });
        let offers = match quote? {
            Quote::Offers(offers) => offers,
            Quote::Free(reply) if (200..300).contains(&reply.status) => {
                return Ok(Shopped::Free(reply));
            }
            Quote::Free(reply) => {
                *self.unserved.lock() = reply.output();
                return Err(words::http_error(&reply).into());
            }
        };

        // Of one asset only the cheapest comes first, and assets stay in the seller's order.
        let assets: Vec<_> = offers.iter().map(|it| it.asset).collect();
        let mut offers = offers;
        offers.sort_by_key(|it| (assets.iter().position(|asset| *asset == it.asset), it.units));
        let (mut affordable, mut too_dear, mut other_asset) = (Vec::new(), None, None);
        for offer in offers {
            let price = self.amount_of(&offer).await?;
            if let Some(wanted) = order.asset.filter(|it| *it != offer.asset) {
                other_asset.get_or_insert(words::other_asset(&offer, price, wanted));
                continue;
            }
            match order.max_amount.filter(|most| price > *most) {
                Some(most) => drop(too_dear.get_or_insert(words::too_dear(&offer, price, most))),
                None => affordable.push(offer),
            }
        }
        let (is_alone, mut best) = (affordable.len() == 1, None::<(Prospect, Offer)>);
        for offer in affordable {
            let prospect = match is_alone {
                true => Prospect::Allowed,
                false => self.prospect(driver, &offer).await?,
            };
            if best.as_ref().is_none_or(|(so_far, _)| prospect < *so_far) {
                best = Some((prospect, offer));
            }
            if prospect == Prospect::Allowed {
                break;
            }
        }
        let refusal = too_dear.or(other_asset);
        let refusal = || refusal.unwrap_or_else(|| Error::msg("the seller lists no offer"));
        Ok(Shopped::Offer(best.ok_or_else(refusal)?.1))
    }

    /// Stage 5 for one of several offers, as a dry run.
    async fn prospect(&self, driver: &Driver, offer: &Offer) -> Result<Prospect> {
        let context = Context {
            dry_run: true,
            ..self.context.clone()
        };
        let trial = Self::new(&self.kit, &self.entry, context, self.call.clone());
        trial.show_order()?;
        let prospect = match trial.judge_offer(driver, offer).await {
            Ok(_) => Prospect::Allowed,
            Err(Stop::Asks(..)) => Prospect::Asks,
            Err(_) => return Ok(Prospect::Blocked),
        };
        let plan = offer.plan(self.context.payer()?)?;
        let effects = trial.effects(None).unwrap_or_default();
        let forecast = forecast::of(&plan, &effects, &self.context).await;
        Ok(match forecast.failures.is_empty() {
            true => prospect,
            false => Prospect::WouldFail,
        })
    }

    /// The price in display units.
    async fn amount_of(&self, offer: &Offer) -> Result<Amount> {
        let decimals = match offer.asset {
            Asset::Token(token) => self.context.mirror().token_decimals(token).await?,
            _ => HBAR_DECIMALS,
        };
        Ok(Amount::from_units(
            offer.units.unsigned_abs().into(),
            decimals,
        ))
    }

    /// The keys by which a dry run gives the price.
    pub(super) async fn price_of(&self, offer: &Offer) -> Result<Output> {
        let price = words::Price {
            amount: self.amount_of(offer).await?.to_string(),
            asset: offer.asset.to_string(),
            units: offer.units.unsigned_abs().into(),
            pay_to: offer.pay_to.to_string(),
        };
        Ok(price.add_to(Output::default().with("url", self.order()?.url.as_str())))
    }
}
