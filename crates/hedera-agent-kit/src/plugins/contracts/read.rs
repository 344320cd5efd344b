//! `read_contract_query_tool`

use hak_core::{Address, Context, CoreAction, Result, Tool, ToolSpec, async_trait, tool_names};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::reading::size::unless_full;
use crate::plugins::solidity::abi::{JsonText, Signature};
use crate::plugins::solidity::{Contract, evm_address, outcome};

pub(super) struct ReadContract;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Contract id or EVM address.
    contract_id: Address,
    /// Solidity signature with return types, like "balanceOf(address) returns (uint256)".
    function: String,
    /// One for each input. Integers in base units, an address as an id or in hex, an array or tuple as a JSON array.
    args: Option<Vec<JsonText>>,
    /// Who the contract sees as the caller. Default: you.
    from_address: Option<Address>,
    /// True returns all of a long answer.
    full: Option<bool>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    #[serde(flatten)]
    contract: Contract,
    function: String,
    args: Vec<JsonText>,
    from_address: Option<Address>,
    full: Option<bool>,
}

#[async_trait]
impl Tool for ReadContract {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Runs a contract function without a transaction, and decodes its result or revert reason. It is free and changes nothing.";
        ToolSpec::query(
            tool_names::READ_CONTRACT_QUERY_TOOL,
            "Read Contract",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        Ok(Normalised {
            contract: Contract::callable(cx, params.contract_id).await?,
            function: params.function,
            args: params.args.unwrap_or_default(),
            from_address: params.from_address.or(cx.account().ok().map(Address::from)),
            full: params.full,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        let signature = Signature::parse(&params.function, "function")?;
        let call = signature.encode_call(&params.args, cx).await?;
        let from = match params.from_address {
            Some(caller) => Some(evm_address(cx, caller).await?),
            None => None,
        };
        let data = params.contract.read(cx, from, &call).await?;
        let lead = format!("{} on {}", signature.canonical(), params.contract.id);
        let output =
            outcome::results(&lead, &signature, &data).with("contractId", params.contract.id);
        Ok(unless_full(params.full, output))
    }
}
