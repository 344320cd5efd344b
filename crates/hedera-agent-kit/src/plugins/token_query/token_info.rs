//! `get_token_info_query_tool`

use hak_core::{
    Address, Context, CoreAction, EntityId, Output, Result, Tool, ToolSpec, async_trait, codes,
    tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::reading::fees::custom_fees;
use crate::plugins::reading::size::unless_full;
use crate::plugins::reading::words::{
    decoded, key, plain, quoted, quoted_field, renewal, time, units, untrusted,
};
use crate::plugins::reading::{integer, record};
use crate::plugins::solidity::holding::{no_such_token, token_number};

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
pub(super) struct Params<T> {
    /// @manual The token's id or EVM address.
    token_id: T,
    /// @manual True returns all of a long answer.
    full: Option<bool>,
}

#[async_trait]
impl Tool for GetTokenInfo {
    type Params = Params<Address>;
    type Normalised = Params<EntityId>;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Gets a Hedera token's name, supply, treasury, keys and fees. Supplies in tokenInfo are in base units.";
        ToolSpec::query(
            tool_names::GET_TOKEN_INFO_QUERY_TOOL,
            "Get Token Info",
            description,
        )
    }

    async fn normalize_params(
        &self,
        params: Self::Params,
        cx: &Context,
    ) -> Result<Self::Normalised> {
        Ok(Params {
            token_id: token_number(cx, params.token_id).await?,
            full: params.full,
        })
    }

    async fn core_action(
        &self,
        &Params { token_id, full }: &Self::Normalised,
        cx: &Context,
    ) -> Result<CoreAction> {
        let token = match record(cx, &format!("/api/v1/tokens/{token_id}"), "token", token_id).await
        {
            Err(error) if error.code() == codes::NOT_FOUND => {
                return Err(no_such_token(cx, token_id).await);
            }
            token => token?,
        };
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
            format!(
                "Custom fees: {}",
                custom_fees(cx, &token["custom_fees"], decimals).await
            ),
            format!(
                "New holders start frozen: {}",
                if token["freeze_default"] == true {
                    "yes"
                } else {
                    "no"
                }
            ),
            renewal(&token),
            format!("Created: {}", time(&token["created_timestamp"])),
            format!("Expires: {}", time(&token["expiry_timestamp"])),
            format!(
                "Metadata: {}",
                match decoded(&token["metadata"]) {
                    Some(text) => quoted(&text),
                    None if token["metadata"].is_null() => "none".to_owned(),
                    None => format!("binary, in base64 {}", quoted_field(&token["metadata"])),
                }
            ),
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
        let fields = [
            "tokenInfo.name",
            "tokenInfo.symbol",
            "tokenInfo.memo",
            "tokenInfo.metadata",
        ];
        Ok(unless_full(full, untrusted(output, &fields)))
    }
}
