//! `get_token_info_query_tool`

use hak_core::{
    Context, CoreAction, EntityId, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::reading::words::{custom_fees, key, plain, quoted_field, units, untrusted};
use crate::plugins::reading::{integer, record};

const ROLES: [&str; 8] = [
    "admin",
    "supply",
    "wipe",
    "freeze",
    "kyc",
    "pause",
    "fee_schedule",
    "metadata",
];

pub(super) struct GetTokenInfo;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// The token's id.
    token_id: EntityId,
}

#[async_trait]
impl Tool for GetTokenInfo {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Gets a Hedera token's name, supply, treasury, keys and fees. Supplies in tokenInfo are in base units.";
        ToolSpec::query(
            tool_names::GET_TOKEN_INFO_QUERY_TOOL,
            "Get Token Info",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, &Params { token_id }: &Params, cx: &Context) -> Result<CoreAction> {
        let token = record(cx, &format!("/api/v1/tokens/{token_id}"), "token", token_id).await?;
        let decimals = integer(&token["decimals"]);
        let state = match (token["deleted"] == true, token["pause_status"] == "PAUSED") {
            (true, _) => " (deleted)",
            (_, true) => " (paused)",
            _ => "",
        };
        let max_supply = if token["supply_type"] == "FINITE" {
            units(&token["max_supply"], decimals)
        } else {
            "unlimited".into()
        };
        let mut lines = vec![
            format!(
                "Token {token_id}{state}: {}, symbol {}",
                quoted_field(&token["name"]),
                quoted_field(&token["symbol"])
            ),
            format!("Type: {}", plain(&token["type"])),
            format!(
                "Decimals: {}",
                decimals.map_or("unknown".into(), |decimals| decimals.to_string())
            ),
            format!(
                "Current supply: {}",
                units(&token["total_supply"], decimals)
            ),
            format!("Maximum supply: {max_supply}"),
            format!("Treasury: {}", plain(&token["treasury_account_id"])),
            format!("Custom fees: {}", custom_fees(&token["custom_fees"])),
            format!("Memo: {}", quoted_field(&token["memo"])),
        ];
        lines.extend(ROLES.map(|role| {
            format!(
                "Key for {}: {}",
                role.replace('_', " "),
                key(&token[format!("{role}_key")])
            )
        }));
        let output = Output::new(lines.join("\n"))
            .with("tokenId", token_id)
            .with("tokenInfo", token);
        Ok(untrusted(
            output,
            &[
                "tokenInfo.name",
                "tokenInfo.symbol",
                "tokenInfo.memo",
                "tokenInfo.metadata",
            ],
        )
        .into())
    }
}
