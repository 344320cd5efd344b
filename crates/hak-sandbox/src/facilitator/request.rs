//! The body of `verify` and `settle`, and the checks of its offer.

use serde::Deserialize;

use super::rejection::{Checked, Rejection};
use crate::ledger::X402_FEE_PAYER;
use crate::ledger::ids::Num;
use crate::mirror::MAX_BODY_BYTES;

pub(super) const VERSION: u64 = 2;
pub(super) const SCHEME: &str = "exact";
const TRANSFER_METHOD: &str = "cryptoTransfer";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Request {
    x402_version: Option<u64>,
    payment_payload: PaymentPayload,
    payment_requirements: Offer,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PaymentPayload {
    x402_version: u64,
    accepted: Offer,
    payload: Payload,
}

#[derive(Deserialize)]
struct Payload {
    #[serde(default)]
    transaction: String,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
struct Offer {
    scheme: String,
    network: String,
    amount: String,
    asset: String,
    pay_to: String,
    max_timeout_seconds: u64,
    extra: Option<Extra>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
struct Extra {
    fee_payer: Option<String>,
    asset_transfer_method: Option<String>,
}

/// What the seller asks for.
pub(super) struct Price {
    pub pay_to: Num,
    /// `None` for HBAR.
    pub token: Option<Num>,
    /// In the asset's smallest units.
    pub amount: i64,
}

impl Request {
    pub(super) fn parse(body: &[u8]) -> Checked<Self> {
        if body.len() > MAX_BODY_BYTES {
            return Err(Rejection::malformed(format!(
                "the request is over {MAX_BODY_BYTES} bytes"
            )));
        }
        serde_json::from_slice(body).map_err(|error| {
            Rejection::malformed(format!("this is not an x402 version 2 request: {error}"))
        })
    }

    pub(super) fn network(&self) -> &str {
        &self.payment_requirements.network
    }

    /// In base64.
    pub(super) fn transaction(&self) -> &str {
        &self.payment_payload.payload.transaction
    }

    /// The price, if the offer is one that this facilitator serves and the buyer accepted it.
    pub(super) fn price(&self) -> Checked<Price> {
        let payload = &self.payment_payload;
        if payload.x402_version != VERSION || self.x402_version.is_some_and(|it| it != VERSION) {
            return Err(Rejection::new(
                "invalid_x402_version",
                "only version 2 is supported",
            ));
        }
        let price = self.payment_requirements.price()?;
        if payload.accepted != self.payment_requirements {
            return Err(Rejection::new(
                "accepted_payment_requirements_mismatch",
                "`accepted` differs from `paymentRequirements`",
            ));
        }
        Ok(price)
    }
}

impl Offer {
    fn price(&self) -> Checked<Price> {
        if self.scheme != SCHEME {
            return Err(Rejection::new(
                "unsupported_scheme",
                "the scheme must be `exact`",
            ));
        }
        let name = self.network.strip_prefix("hedera:");
        if name.is_none_or(|name| name.is_empty() || name.eq_ignore_ascii_case("mainnet")) {
            return Err(Rejection::new(
                "network_mismatch",
                "the network must be `hedera:NAME`, and a sandbox cannot be mainnet",
            ));
        }
        self.check_extra()?;
        let asset = entity(&self.asset).ok_or_else(|| {
            Rejection::new(
                "invalid_asset",
                "the asset must be a token's id, or 0.0.0 for HBAR",
            )
        })?;
        let amount = number(&self.amount).filter(|amount| *amount > 0);
        Ok(Price {
            token: (asset != 0).then_some(asset),
            amount: amount.ok_or_else(|| {
                Rejection::new(
                    "invalid_amount",
                    "the amount must be a positive whole number of at most 63 bits",
                )
            })?,
            pay_to: entity(&self.pay_to).ok_or_else(|| {
                Rejection::payload(
                    "pay_to",
                    "`payTo` must be an id like 0.0.1003, not an alias",
                )
            })?,
        })
    }

    fn check_extra(&self) -> Checked {
        let extra = self.extra.as_ref();
        let method = extra.and_then(|extra| extra.asset_transfer_method.as_deref());
        if method.is_some_and(|method| method != TRANSFER_METHOD) {
            return Err(Rejection::new(
                "unsupported_asset_transfer_method",
                "`extra.assetTransferMethod` must be `cryptoTransfer`, or left out",
            ));
        }
        let advice = format!("`extra.feePayer` must be 0.0.{X402_FEE_PAYER}");
        match extra.and_then(|extra| entity(extra.fee_payer.as_deref()?)) {
            Some(X402_FEE_PAYER) => Ok(()),
            Some(_) => Err(Rejection::new(
                "fee_payer_not_managed_by_facilitator",
                advice,
            )),
            None => Err(Rejection::payload("missing_fee_payer", advice)),
        }
    }
}

fn entity(text: &str) -> Option<Num> {
    number(text.strip_prefix("0.0.")?)
}

fn number(text: &str) -> Option<i64> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse().ok().filter(|_| is_plain)
}
