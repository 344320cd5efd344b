//! What the contract tools share: addresses as the EVM knows them, the ABI, deployment, and
//! reading what a call did.

pub(crate) mod abi;
pub(crate) mod deployment;
pub(crate) mod erc;
pub(crate) mod holding;
pub(crate) mod outcome;
mod recipient;
mod revert;
mod tool;

use alloy_primitives::Address as EvmAddress;
use hak_core::proto::{ContractCallTransactionBody, transaction_body::Data};
use hak_core::{Address, Context, CoreAction, EntityId, Error, Named, Result, codes};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::tool::ContractTool;
use super::reading::{entity, lacks, not_found};

/// Something that runs code when it is called.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Contract {
    #[serde(rename = "contractId")]
    pub(crate) id: EntityId,
    #[serde(rename = "contractAddress")]
    address: Address,
}

impl Contract {
    /// One that is known to be at this number, without a look-up.
    pub(crate) fn numbered(id: EntityId) -> Self {
        Self {
            id,
            address: id.into(),
        }
    }

    /// A deployed contract. Hedera reports a call to anything else as a success, so it is refused here.
    pub(crate) async fn deployed(cx: &Context, address: Address) -> Result<Self> {
        match Self::look_up(cx, address).await? {
            Some(contract) => Ok(contract),
            None if is_token(cx, address).await? => {
                let problem = format!(
                    "{address} is a Hedera token, not a contract; use the token tools for it, such as transfer_fungible_token_tool and get_account_token_balances_query_tool"
                );
                Err(Error::invalid_param("contractId", problem))
            }
            None => Err(not_found("contract", address)),
        }
    }

    /// A deployed contract, a system contract, or a Hedera token, which answers ERC calls.
    pub(crate) async fn callable(cx: &Context, address: Address) -> Result<Self> {
        match (Self::look_up(cx, address).await?, address.id()) {
            (Some(contract), _) => Ok(contract),
            (None, Some(id)) if is_system_contract(id) || is_token(cx, address).await? => {
                Ok(Self::numbered(id))
            }
            _ => Err(not_found("contract", address)),
        }
    }

    pub(crate) async fn look_up(cx: &Context, address: Address) -> Result<Option<Self>> {
        if matches!(address, Address::Key(_)) {
            return Ok(None);
        }
        let Some(record) = cx
            .mirror()
            .look_up::<Value>(&format!("/api/v1/contracts/{address}"))
            .await?
        else {
            return Ok(None);
        };
        if record["deleted"] == true {
            return Err(Error::new(
                codes::NOT_FOUND,
                format!("contract {address} has been deleted"),
            ));
        }
        let id = entity(&record["contract_id"]).ok_or_else(|| lacks("contract_id"))?;
        Ok(Some(Self {
            id,
            address: alias(&record).unwrap_or(id.into()),
        }))
    }

    pub(crate) fn evm_address(self) -> EvmAddress {
        spelled(self.address)
    }

    /// Proposes a call that sends `tinybars` with it.
    pub(crate) fn call(self, data: Vec<u8>, gas: u32, tinybars: i64) -> Result<CoreAction> {
        CoreAction::transaction(Data::ContractCall(ContractCallTransactionBody {
            contract_id: Some(self.id.into()),
            gas: gas.into(),
            amount: tinybars,
            function_parameters: data,
        }))
    }

    /// Runs a function on the mirror node, free of charge and keeping nothing.
    pub(crate) async fn read(
        self,
        cx: &Context,
        from: Option<EvmAddress>,
        data: &[u8],
    ) -> Result<Vec<u8>> {
        let reply = cx
            .mirror()
            .call_contract(self.evm_address().into(), from.map(Into::into), data)
            .await?;
        reply.map_err(|data| {
            revert::explain(&format!("contract {} refused the call", self.id), &data)
        })
    }
}

/// The address by which the EVM knows an account or contract. Tokens sent to the number of one
/// that has an alias could never be spent, so a number is always looked up.
pub(crate) async fn evm_address(cx: &Context, account: Address) -> Result<EvmAddress> {
    let id = match account {
        Address::Evm(bytes) => return Ok(bytes.into()),
        Address::Key(key) => match (cx.mirror().resolve(account).await?, key.to_evm_address()) {
            (Some(id), _) => id,
            (None, Some(address)) => return Ok(spelled(address)),
            (None, None) => return Err(not_found("account", account)),
        },
        _ => cx.existing_account(account).await?,
    };
    let record = cx
        .mirror()
        .look_up::<Value>(&format!("/api/v1/accounts/{id}?transactions=false"))
        .await?;
    let record = record.ok_or_else(|| not_found("account", id))?;
    if record["deleted"] == true {
        return Err(Error::new(
            codes::NOT_FOUND,
            format!("account {id} has been deleted"),
        ));
    }
    Ok(spelled(alias(&record).unwrap_or(id.into())))
}

/// [`evm_address`] for an argument, which may also name a token, a system contract or nobody.
async fn argument_address(cx: &Context, text: &str, field: &str) -> Result<EvmAddress> {
    let named = cx.names().resolve(text, Named::Contract);
    let named = named.map_err(|error| error.for_param(field))?;
    let address = match named {
        Some(address) => Ok(address),
        None if text.contains('-') => cx.network().parse_id(text).map(Address::Id),
        None => text.parse(),
    };
    let address = address.map_err(|error| error.for_param(field))?;
    let is_hex = named.is_none() && !text.contains('.');
    let Some(id) = address.id() else {
        return evm_address(cx, address).await;
    };
    if id == EntityId::from_num(0) || is_system_contract(id) {
        return Ok(spelled(address));
    }
    match evm_address(cx, address).await {
        // In hex it may be a precompile, or a constant that means something to the contract.
        Err(error)
            if error.code() == codes::NOT_FOUND && (is_hex || is_token(cx, address).await?) =>
        {
            Ok(spelled(address))
        }
        found => found,
    }
}

pub(crate) fn or_own(cx: &Context, account: Option<Address>) -> Result<Address> {
    account.map_or_else(|| cx.account().map(Address::from), Ok)
}

/// In lower case, as the mirror node writes it.
pub(crate) fn to_hex(bytes: impl AsRef<[u8]>) -> String {
    alloy_primitives::hex::encode_prefixed(bytes)
}

fn spelled(address: Address) -> EvmAddress {
    match address {
        Address::Evm(bytes) => bytes.into(),
        numbered => numbered
            .id()
            .map(EntityId::to_evm_address)
            .unwrap_or_default()
            .into(),
    }
}

fn alias(record: &Value) -> Option<Address> {
    record["evm_address"].as_str()?.parse().ok()
}

/// The token, exchange rate, random number, account and schedule services.
fn is_system_contract(id: EntityId) -> bool {
    (0x167..=0x16d).any(|number| id == EntityId::from_num(number))
}

async fn is_token(cx: &Context, address: Address) -> Result<bool> {
    let Some(id) = address.id() else {
        return Ok(false);
    };
    Ok(cx
        .mirror()
        .look_up::<Value>(&format!("/api/v1/tokens/{id}"))
        .await?
        .is_some())
}
