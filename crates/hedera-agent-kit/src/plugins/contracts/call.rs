//! `call_contract_tool`

use hak_core::{
    Address, Amount, Context, CoreAction, Output, Receipt, Result, ToolSpec, async_trait,
    tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::solidity::abi::{JsonText, Signature};
use crate::plugins::solidity::outcome::{self, Execution};
use crate::plugins::solidity::{Contract, ContractTool, erc};

pub(super) struct CallContract;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Contract id or EVM address.
    contract_id: Address,
    /// Solidity signature, like "deposit(address,uint256) returns (bool)".
    function: String,
    /// One for each input. Integers in base units, an address as an id or in hex, an array or tuple as a JSON array.
    args: Option<Vec<JsonText>>,
    /// HBAR to send with the call. Default 0.
    payable_amount: Option<Amount>,
    /// Gas limit. Default 1000000.
    #[schemars(range(min = 21_000, max = 15_000_000))]
    gas: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    #[serde(flatten)]
    contract: Contract,
    function: String,
    args: Vec<JsonText>,
    payable_amount: Amount,
    gas: u32,
}

#[async_trait]
impl ContractTool for CallContract {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Calls a contract function in a transaction, and decodes its result or revert reason. To only read, use read_contract_query_tool, which is free.";
        ToolSpec::transaction(tool_names::CALL_CONTRACT_TOOL, "Call Contract", description)
            .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        Ok(Normalised {
            contract: Contract::callable(cx, params.contract_id).await?,
            function: params.function,
            args: params.args.unwrap_or_default(),
            payable_amount: params.payable_amount.unwrap_or_default(),
            gas: params.gas.unwrap_or(1_000_000),
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        let tinybars = params
            .payable_amount
            .to_tinybars()
            .map_err(|error| error.for_param("payableAmount"))?;
        let data = Signature::parse(&params.function, "function")?
            .encode_call(&params.args, cx)
            .await?;
        params.contract.check_call(&data, cx).await?;
        params.contract.call(data, params.gas, tinybars)
    }

    async fn post_process(&self, params: &Normalised, receipt: &Receipt, cx: &Context) -> Output {
        let Ok(signature) = Signature::parse(&params.function, "function") else {
            return Output::default();
        };
        let called = format!("Called {} on {}", signature.canonical(), params.contract.id);
        match Execution::of(cx, receipt.transaction_id).await {
            Some(ran) if erc::is_declined(&signature, &ran) => {
                outcome::results(&format!("{called}, which"), &signature, &ran.returned())
                    .with_message(format!("{called}. {}", erc::DECLINED))
                    .with("gasUsed", ran.gas_used())
                    .with("declined", true)
            }
            Some(ran) => outcome::results(&format!("{called}, which"), &signature, &ran.returned())
                .with("gasUsed", ran.gas_used()),
            None => Output::new(format!(
                "{called}. It succeeded, but the mirror node does not show what it returned yet. Do not repeat the call to get the result."
            )),
        }
    }
}
