//! `get_account_query_tool`

use hak_core::{
    Address, Amount, Context, CoreAction, EntityId, Output, Result, Tool, ToolSpec, async_trait,
    tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::plugins::draft::rewards;
use crate::plugins::reading::size::unless_full;
use crate::plugins::reading::words::{key, plain, quoted_field, time, untrusted};
use crate::plugins::reading::{self, integer, items, lacks};

pub(super) struct GetAccount;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual Account id or EVM address.
    account_id: Address,
    /// @manual True returns all of a long answer.
    full: Option<bool>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    account_id: EntityId,
    full: Option<bool>,
}

#[async_trait]
impl Tool for GetAccount {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description =
            "Gets an account's HBAR balance, public key, EVM address, memo and staking.";
        ToolSpec::query(
            tool_names::GET_ACCOUNT_QUERY_TOOL,
            "Get Account",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        Ok(Normalised {
            account_id: cx.existing_account(params.account_id).await?,
            full: params.full,
        })
    }

    async fn core_action(
        &self,
        &Normalised { account_id, full }: &Normalised,
        cx: &Context,
    ) -> Result<CoreAction> {
        let record = reading::account(cx, account_id).await?;
        let hbar = Amount::from_tinybars(
            integer(&record["balance"]["balance"]).ok_or_else(|| lacks("balance"))?,
        );
        let account = json!({
            "accountId": account_id,
            "accountPublicKey": record["key"]["key"],
            "keyType": record["key"]["_type"],
            // The official kit gives this balance in HBAR too, though the tokens' are in base units.
            "balance": { "balance": hbar, "timestamp": record["balance"]["timestamp"], "tokens": record["balance"]["tokens"] },
            "evmAddress": record["evm_address"],
            "ethereumNonce": record["ethereum_nonce"],
            "createdTimestamp": record["created_timestamp"],
            "memo": record["memo"],
            "maxAutomaticTokenAssociations": record["max_automatic_token_associations"],
            "deleted": record["deleted"],
            "hbarBalance": hbar,
            "stakedAccountId": record["staked_account_id"],
            "stakedNodeId": record["staked_node_id"],
            "declineReward": record["decline_reward"],
        });
        let staked = match (&record["staked_node_id"], &record["staked_account_id"]) {
            (node, _) if !node.is_null() => format!("node {node}"),
            (_, account) => plain(account),
        };
        let associations = &record["max_automatic_token_associations"];
        let lines = [
            format!(
                "Account {account_id}{}",
                if record["deleted"] == true {
                    " (deleted)"
                } else {
                    ""
                }
            ),
            format!("Balance: {hbar} HBAR"),
            format!("Public key: {}", key(&record["key"])),
            format!("EVM address: {}", plain(&record["evm_address"])),
            format!(
                "Automatic token associations: {}",
                if *associations == -1 {
                    "unlimited".into()
                } else {
                    plain(associations)
                }
            ),
            format!(
                "Tokens associated: {}",
                items(&record["balance"]["tokens"]).len()
            ),
            format!("Ethereum nonce: {}", plain(&record["ethereum_nonce"])),
            format!("Staked to: {staked}"),
            format!(
                "Staking rewards: {}",
                rewards(record["decline_reward"] == true)
            ),
            format!("Created: {}", time(&record["created_timestamp"])),
            format!("Memo: {}", quoted_field(&record["memo"])),
        ];
        let output = Output::new(lines.join("\n"))
            .with("accountId", account_id)
            .with("account", account);
        Ok(unless_full(full, untrusted(output, &["account.memo"])))
    }
}
