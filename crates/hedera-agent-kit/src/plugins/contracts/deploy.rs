//! `deploy_contract_tool`

use alloy_primitives::hex;
use hak_core::{
    Amount, Cleared, Context, CoreAction, Error, Gate, Output, Receipt, Result, Tool, ToolSpec,
    async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plugins::solidity::abi::{JsonText, Signature};
use crate::plugins::solidity::deployment::Deployment;
use crate::plugins::solidity::to_hex;

const MAX_GAS: u32 = 15_000_000;
/// Storing a byte of code costs 200, and carrying it up to 16.
const GAS_PER_BYTE: u32 = 220;
const CONSTRUCTOR_GAS: u32 = 1_000_000;

pub(super) struct DeployContract;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Compiled creation code, in hex.
    bytecode: String,
    /// The constructor's signature, like "constructor(string,uint256)", if it takes arguments.
    #[schemars(extend("format" = "hak-text"))]
    constructor: Option<String>,
    /// One for each input. Integers in base units, an address as an id or in hex, an array or tuple as a JSON array.
    args: Option<Vec<JsonText>>,
    /// HBAR to give the contract. Default 0.
    initial_balance: Option<Amount>,
    /// Gas limit. Default: the gas to store the code, plus 1000000.
    #[schemars(range(min = 53_000, max = 15_000_000))]
    gas: Option<u32>,
    /// Public note on the contract, up to 100 bytes.
    contract_memo: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    /// The code and then its arguments, in hex.
    initcode: String,
    initial_balance: Amount,
    gas: u32,
    contract_memo: String,
}

#[async_trait]
impl Tool for DeployContract {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Deploys a contract that nobody can change or delete. Code of over 5,800 bytes is first uploaded to a file. A wallet cannot sign such a deployment, and a preview shows only the upload.";
        ToolSpec::transaction(
            tool_names::DEPLOY_CONTRACT_TOOL,
            "Deploy Contract",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        let code = hex::decode(
            params
                .bytecode
                .split_whitespace()
                .collect::<String>()
                .to_ascii_lowercase(),
        );
        let code = code.ok().filter(|code| !code.is_empty());
        let code = code.ok_or_else(|| {
            Error::invalid_param(
                "bytecode",
                "must be compiled code in hex, with any libraries linked; not Solidity source",
            )
        })?;

        let constructor = params
            .constructor
            .as_deref()
            .map(str::trim)
            .filter(|text| !text.is_empty())
            .unwrap_or("()");
        let constructor = Signature::parse(
            &format!(
                "constructor{}",
                constructor.trim_start_matches("constructor")
            ),
            "constructor",
        )?;
        let initcode = [
            code,
            constructor
                .encode_args(&params.args.unwrap_or_default(), cx)
                .await?,
        ]
        .concat();

        let contract_memo = params.contract_memo.unwrap_or_default();
        if contract_memo.len() > 100 || contract_memo.contains('\0') {
            return Err(Error::invalid_param(
                "contractMemo",
                "must have at most 100 bytes of UTF-8, and no NUL character",
            ));
        }
        let storage = u32::try_from(initcode.len())
            .unwrap_or(u32::MAX)
            .saturating_mul(GAS_PER_BYTE);
        Ok(Normalised {
            initcode: to_hex(initcode),
            initial_balance: params.initial_balance.unwrap_or_default(),
            gas: params
                .gas
                .unwrap_or(storage.saturating_add(CONSTRUCTOR_GAS).min(MAX_GAS)),
            contract_memo,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        deployment(params)?.propose(cx).await
    }

    async fn secondary_action(
        &self,
        params: &Normalised,
        cleared: Cleared,
        gate: &Gate,
        cx: &Context,
    ) -> Result<Output> {
        deployment(params)?
            .submit(self, params, cleared, gate, cx)
            .await
    }

    async fn post_process(&self, _: &Normalised, receipt: &Receipt, _: &Context) -> Output {
        let Some(id) = receipt.contract_id else {
            return Output::default();
        };
        let address = to_hex(id.to_evm_address());
        Output::new(format!("Deployed contract {id}, at EVM address {address}."))
            .with("contractAddress", address)
    }
}

fn deployment(params: &Normalised) -> Result<Deployment> {
    Ok(Deployment {
        initcode: hex::decode(&params.initcode)
            .map_err(|error| Error::invalid_param("bytecode", error))?,
        gas: params.gas,
        tinybars: params
            .initial_balance
            .to_tinybars()
            .map_err(|error| error.for_param("initialBalance"))?,
        memo: params.contract_memo.clone(),
    })
}
