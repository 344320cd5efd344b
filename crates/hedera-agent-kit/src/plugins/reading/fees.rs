//! The custom fees in a mirror record, in words.

use hak_core::Context;
use serde_json::Value;

use super::words::{hbar, plain, units};
use super::{entity, integer, items};

/// Base units of `token`, or of HBAR if that is null, in display units.
pub(crate) async fn price(cx: &Context, amount: &Value, token: &Value) -> String {
    match entity(token) {
        Some(token) => {
            let decimals = cx.mirror().token_decimals(token).await.ok();
            format!("{} of token {token}", units(amount, decimals))
        }
        None => hbar(amount),
    }
}

/// A token's or topic's `custom_fees`. `decimals` are the token's own.
pub(crate) async fn custom_fees(cx: &Context, fees: &Value, decimals: Option<u32>) -> String {
    let share = |fee: &Value| {
        format!(
            "{}/{}",
            plain(&fee["amount"]["numerator"]),
            plain(&fee["amount"]["denominator"])
        )
    };
    let mut all = Vec::new();
    for fee in items(&fees["fixed_fees"]) {
        let amount = price(cx, &fee["amount"], &fee["denominating_token_id"]).await;
        all.push(format!("{amount} {}", collector(fee)));
    }
    for fee in items(&fees["fractional_fees"]) {
        let bound = |field: &str, words: &str| match integer::<u64>(&fee[field]) {
            Some(1..) => format!(", {words} {}", units(&fee[field], decimals)),
            _ => String::new(),
        };
        let bearer = match fee["net_of_transfers"] == true {
            true => "which the sender pays on top",
            false => "taken from what the recipient gets",
        };
        all.push(format!(
            "{} of each transfer {}{}{}, {bearer}",
            share(fee),
            collector(fee),
            bound("minimum", "at least"),
            bound("maximum", "at most")
        ));
    }
    for fee in items(&fees["royalty_fees"]) {
        let mut royalty = format!("a royalty of {} {}", share(fee), collector(fee));
        let fallback = &fee["fallback_fee"];
        if !fallback.is_null() {
            let amount = price(cx, &fallback["amount"], &fallback["denominating_token_id"]).await;
            royalty += &format!(
                ", with a fallback fee of {amount} that the recipient pays when no price is paid"
            );
        }
        all.push(royalty);
    }
    if all.is_empty() {
        "none".to_owned()
    } else {
        all.join("; ")
    }
}

fn collector(fee: &Value) -> String {
    let exempt = if fee["all_collectors_are_exempt"] == true {
        " (collectors are exempt)"
    } else {
        ""
    };
    format!("to {}{exempt}", plain(&fee["collector_account_id"]))
}
