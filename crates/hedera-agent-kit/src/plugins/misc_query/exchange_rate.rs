//! `get_exchange_rate_tool`

use hak_core::{
    Amount, Context, CoreAction, Error, Output, Result, Tool, ToolSpec, async_trait, codes,
    tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plugins::reading::words::time;
use crate::plugins::reading::{Moment, integer, lacks};

const DOLLAR_DECIMALS: u32 = 6;

pub(super) struct GetExchangeRate;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Params {
    /// A past time. @manual Give seconds since 1970, or ISO 8601. Default: now.
    timestamp: Option<Moment>,
}

#[async_trait]
impl Tool for GetExchangeRate {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Gets the price of HBAR in US dollars that the network uses for fees.";
        ToolSpec::query(
            tool_names::GET_EXCHANGE_RATE_TOOL,
            "Get Exchange Rate",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, params: &Params, cx: &Context) -> Result<CoreAction> {
        let query = params
            .timestamp
            .map(|at| format!("?timestamp={}", at.to_ledger()))
            .unwrap_or_default();
        let rates = cx
            .mirror()
            .look_up::<Value>(&format!("/api/v1/network/exchangerate{query}"))
            .await?;
        let rates = rates.ok_or_else(|| {
            Error::new(
                codes::NOT_FOUND,
                "the network has no exchange rate for that time",
            )
        })?;
        let (current, next) = (
            dollars(&rates["current_rate"])?,
            dollars(&rates["next_rate"])?,
        );
        let until = time(&rates["current_rate"]["expiration_time"]);
        let message = format!("1 HBAR is {current} USD until {until}, and then {next} USD.");
        Ok(Output::of(rates)?
            .with("usdPerHbar", current)
            .with_message(message)
            .into())
    }
}

/// The price of one HBAR, to the nearest millionth of a dollar.
fn dollars(rate: &Value) -> Result<Amount> {
    let part = |name| {
        integer::<u64>(&rate[name])
            .map(u128::from)
            .filter(|part| *part > 0)
            .ok_or_else(|| lacks(name))
    };
    let (cents, hbars) = (part("cent_equivalent")?, part("hbar_equivalent")?);
    Ok(Amount::from_units(
        (cents * 10u128.pow(DOLLAR_DECIMALS - 2) + hbars / 2) / hbars,
        DOLLAR_DECIMALS,
    ))
}
