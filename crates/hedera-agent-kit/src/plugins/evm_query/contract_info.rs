//! `get_contract_info_query_tool`

use hak_core::{
    Address, Context, CoreAction, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plugins::draft::associations;
use crate::plugins::reading::size::{abridged, fits};
use crate::plugins::reading::words::{key, plain, quoted_field, renewal, time, untrusted};
use crate::plugins::reading::{integer, not_found, record};

const WHOLE: &str = "omitBytecode set to false";

pub(super) struct GetContractInfo;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual Contract id or EVM address.
    contract_id: Address,
    /// @manual True leaves out the bytecode; false gives it however long.
    omit_bytecode: Option<bool>,
}

#[async_trait]
impl Tool for GetContractInfo {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Gets a contract's id, EVM address, admin key, memo and bytecode.";
        ToolSpec::query(
            tool_names::GET_CONTRACT_INFO_QUERY_TOOL,
            "Get Contract Info",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, params: &Params, cx: &Context) -> Result<CoreAction> {
        let address = params.contract_id;
        if matches!(address, Address::Key(_)) {
            return Err(not_found("contract", address));
        }
        let mut contract = record(
            cx,
            &format!("/api/v1/contracts/{address}"),
            "contract",
            address,
        )
        .await?;
        let mut output = describe(contract.clone());
        if params.omit_bytecode == Some(false) {
            return Ok(output.into());
        }
        // The creation code goes first, since the runtime code is what says how the contract behaves.
        for field in ["bytecode", "runtime_bytecode"] {
            let is_asked = params.omit_bytecode == Some(true);
            if is_asked || !fits(&output) {
                contract[field] = Value::Null;
                output = describe(contract.clone());
                if !is_asked {
                    let message = format!(
                        "{}\nLong bytecode is left out. To get it, repeat the call with {WHOLE}.",
                        output.message()
                    );
                    output = output.with_message(message).with("truncated", true);
                }
            }
        }
        Ok(abridged(output, WHOLE).into())
    }
}

fn describe(contract: Value) -> Output {
    let lines = [
        format!(
            "Contract {}{}",
            plain(&contract["contract_id"]),
            if contract["deleted"] == true {
                " (deleted)"
            } else {
                ""
            }
        ),
        format!("EVM address: {}", plain(&contract["evm_address"])),
        format!("Admin key: {}", key(&contract["admin_key"])),
        format!("Created: {}", time(&contract["created_timestamp"])),
        format!("Expires: {}", time(&contract["expiration_timestamp"])),
        renewal(&contract),
        format!(
            "Automatic token associations: {}",
            integer(&contract["max_automatic_token_associations"])
                .map_or("unknown".to_owned(), associations)
        ),
        format!("Memo: {}", quoted_field(&contract["memo"])),
    ];
    let output = Output::new(lines.join("\n")).with("contractId", contract["contract_id"].clone());
    untrusted(
        output.with("contractInfo", contract),
        &["contractInfo.memo"],
    )
}
