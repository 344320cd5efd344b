//! The wire format: a seller's offers, and the header that pays one.

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::*;
use http::HeaderValue;
use serde_json::{Value, json};

use crate::wire::{Body, Data, pb};
use crate::{Asset, EntityId, Error, Plan, Result, codes};

pub(super) const PAYMENT_REQUIRED: &str = "payment-required";
pub(super) const PAYMENT_SIGNATURE: &str = "payment-signature";
pub(super) const PAYMENT_RESPONSE: &str = "payment-response";

const MAX_HEADER_BYTES: usize = 32 << 10;
/// How many offers for our network are looked at. Each costs questions to the mirror node.
const MAX_OFFERS: usize = 8;
/// With the transfer and in base64, this is within the 8 KiB that servers allow a header.
const MAX_TERMS_BYTES: usize = 4 << 10;
const REASONS_SHOWN: usize = 3;
/// The facilitator's maximum fee, which is that of the reference buyer: 1 HBAR.
const MAX_FEE: u64 = 100_000_000;
const VALID_SECONDS: i64 = 120;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// One way to pay that the kit can take.
pub(crate) struct Offer {
    pub(crate) asset: Asset,
    /// In base units, and more than none.
    pub(crate) units: i64,
    pub(crate) pay_to: EntityId,
    pub(crate) fee_payer: EntityId,
    /// The payment's JSON, but for the transaction.
    pub(crate) terms: Value,
}

/// The JSON in one of the protocol's headers.
pub(super) fn decode(header: &HeaderValue) -> Result<Value, String> {
    if header.len() > MAX_HEADER_BYTES {
        return Err(format!("its offer has over {MAX_HEADER_BYTES} bytes"));
    }
    let bytes = BASE64.decode(header.as_bytes()).ok();
    let json = bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok());
    json.ok_or_else(|| "its PAYMENT-REQUIRED header is not JSON in base64".to_owned())
}

/// The refusal of a seller who has no offer that can be paid, for each of these reasons.
pub(super) fn refusal(reasons: impl IntoIterator<Item = String>) -> Error {
    let mut reasons = Vec::from_iter(reasons);
    reasons.dedup();
    reasons.truncate(REASONS_SHOWN);
    let message = format!(
        "Nothing was signed, because the seller cannot be paid: {}.",
        reasons.join("; ")
    );
    Error::new(codes::BAD_OFFER, message)
}

/// The offers for `network`, in the seller's order.
pub(super) fn read(header: Option<&HeaderValue>, network: &str) -> Result<Vec<Offer>> {
    let missing =
        "its 402 response has no PAYMENT-REQUIRED header, so it does not use version 2 of x402";
    let header = header.ok_or_else(|| refusal([missing.to_owned()]))?;
    let required = decode(header).map_err(|reason| refusal([reason]))?;
    if required["x402Version"] != 2 {
        return Err(refusal(["it does not use version 2 of x402".to_owned()]));
    }
    let all = required["accepts"].as_array().into_iter().flatten();
    let (ours, others): (Vec<_>, Vec<_>) = all.partition(|it| it["network"] == network);
    let (mut offers, mut reasons) = (Vec::new(), Vec::new());
    for accepted in &ours {
        match Offer::of(accepted, &required) {
            Ok(offer) => offers.push(offer),
            Err(reason) => reasons.push(reason),
        }
        if offers.len() == MAX_OFFERS {
            break;
        }
    }
    match (&offers[..], &ours[..], &others[..]) {
        ([_, ..], ..) => Ok(offers),
        (_, [_, ..], _) => Err(refusal(reasons)),
        (.., []) => Err(refusal(["it lists no offer".to_owned()])),
        _ => {
            let named = others.iter().take(REASONS_SHOWN);
            let named: Vec<_> = named.map(|it| shown(&it["network"])).collect();
            Err(refusal([format!(
                "it takes payment on {}, and this agent pays on {network}",
                named.join(", ")
            )]))
        }
    }
}

/// A seller's value for a message of ours, which must not become a way to speak to the model.
fn shown(value: &Value) -> String {
    let text = value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned);
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b":.+-".contains(&byte);
    match text.len() <= 42 && text.bytes().all(is_plain) {
        true => format!("\"{text}\""),
        false => format!("a value of {} characters", text.chars().count()),
    }
}

impl Offer {
    fn of(accepted: &Value, required: &Value) -> Result<Self, String> {
        let (scheme, extra) = (&accepted["scheme"], &accepted["extra"]);
        if scheme != "exact" {
            return Err(format!(
                "its scheme is {}, and the kit pays only the scheme \"exact\"",
                shown(scheme)
            ));
        }
        let method = &extra["assetTransferMethod"];
        if !method.is_null() && method != "cryptoTransfer" {
            let method = shown(method);
            return Err(format!(
                "its transfer method is {method}, and the kit pays only by cryptoTransfer"
            ));
        }
        let id = |name: &str, value: &Value| {
            let id = value.as_str().and_then(|it| it.parse::<EntityId>().ok());
            id.ok_or_else(|| {
                format!(
                    "its {name} is {}, which is not an id like 0.0.1234",
                    shown(value)
                )
            })
        };
        let amount = &accepted["amount"];
        let digits = amount.as_str().filter(|it| !it.starts_with('+'));
        let units = digits.and_then(|it| it.parse().ok()).filter(|it| *it > 0);
        let units = units.ok_or_else(|| {
            let amount = shown(amount);
            format!("its amount {amount} is not a string of base units that a transfer can hold")
        })?;
        let mut terms = json!({ "x402Version": 2, "accepted": accepted });
        for echoed in ["resource", "extensions"] {
            if required[echoed].is_object() {
                terms[echoed] = required[echoed].clone();
            }
        }
        // They are optional, and a header that is too long for the seller would fail after signing.
        let is_long = terms.to_string().len() > MAX_TERMS_BYTES;
        if let Some(Value::Object(extensions)) = terms.get_mut("extensions").filter(|_| is_long) {
            extensions.retain(|name, _| name == "payment-identifier");
        }
        // With this, a seller can tell that it is shown one payment again, and answer as it did.
        let identifier = terms.pointer_mut("/extensions/payment-identifier/info");
        if let Some(Value::Object(info)) = identifier {
            let id = format!("pay_{:032x}", rand::random::<u128>());
            info.insert("id".to_owned(), id.into());
        }
        Ok(Self {
            asset: match id("asset", &accepted["asset"])? {
                none if none == EntityId::from_num(0) => Asset::Hbar,
                token => Asset::Token(token),
            },
            units,
            pay_to: id("payTo", &accepted["payTo"])?,
            fee_payer: id("feePayer", &extra["feePayer"])?,
            terms,
        })
    }

    /// The transfer that pays it.
    pub(crate) fn plan(&self, from: EntityId) -> Result<Plan> {
        let entry = |account: EntityId, amount| pb::AccountAmount {
            account_id: Some(account.into()),
            amount,
            ..Default::default()
        };
        let entries = vec![entry(from, -self.units), entry(self.pay_to, self.units)];
        let mut transfer = pb::CryptoTransferTransactionBody::default();
        match self.asset {
            Asset::Token(token) => transfer.token_transfers.push(pb::TokenTransferList {
                token: Some(token.into()),
                transfers: entries,
                ..Default::default()
            }),
            _ => {
                transfer.transfers = Some(pb::TransferList {
                    account_amounts: entries,
                });
            }
        }
        Plan::from_body(Body {
            transaction_fee: MAX_FEE,
            transaction_valid_duration: Some(pb::Duration {
                seconds: VALID_SECONDS,
            }),
            data: Some(Data::CryptoTransfer(transfer)),
            ..Body::default()
        })
    }
}

/// The header that pays an offer with these `terms` by a signed `TransactionList`.
pub(super) fn payment(mut terms: Value, signed: &[u8]) -> Result<HeaderValue> {
    if let Value::Object(terms) = &mut terms {
        let payload = json!({ "transaction": BASE64_STANDARD.encode(signed) });
        terms.insert("payload".to_owned(), payload);
    }
    HeaderValue::try_from(BASE64_STANDARD.encode(terms.to_string()))
        .map_err(|error| Error::msg(error.to_string()))
}
