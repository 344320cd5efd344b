//! Creating an ERC token: through the official kit's factory where the network has one, and
//! otherwise by deploying the contract in `contracts/`.

use alloy_primitives::Address as EvmAddress;
use alloy_sol_types::SolValue;
use hak_core::{Address, Context, CoreAction, EntityId, Error, Output, Receipt, Result};
use serde_json::Value;

use crate::plugins::solidity::deployment::Deployment;
use crate::plugins::solidity::outcome::Execution;
use crate::plugins::solidity::{Contract, to_hex};

const GAS: u32 = 3_000_000;

/// What differs between making the two kinds of token.
pub(super) struct Standard {
    name: &'static str,
    address_key: &'static str,
    testnet_factory: u32,
    local_factory: u32,
    creation_code: &'static str,
}

pub(super) const ERC20: Standard = Standard {
    name: "ERC-20",
    address_key: "erc20Address",
    testnet_factory: 6_471_814,
    local_factory: 1012,
    creation_code: include_str!("../../../contracts/erc20.hex"),
};

pub(super) const ERC721: Standard = Standard {
    name: "ERC-721",
    address_key: "erc721Address",
    testnet_factory: 6_510_666,
    local_factory: 1013,
    creation_code: include_str!("../../../contracts/erc721.hex"),
};

impl Standard {
    pub(super) async fn factory(&self, cx: &Context) -> Result<Option<EntityId>> {
        let id = EntityId::from_num(match cx.network().name() {
            "testnet" => self.testnet_factory,
            "local" | "sandbox" => self.local_factory,
            _ => return Ok(None),
        });
        let is_contract = Contract::look_up(cx, id.into()).await?.is_some();
        // A reset of testnet takes its factories with it.
        if cx.network().is_public() {
            return Ok(is_contract.then_some(id));
        }
        // On a local network that nobody gave the factories, their numbers belong to plain accounts.
        let account = format!("/api/v1/accounts/{id}?transactions=false");
        let is_taken = !is_contract && cx.mirror().look_up::<Value>(&account).await?.is_some();
        Ok((!is_taken).then_some(id))
    }

    pub(super) fn through(factory: EntityId, call: Vec<u8>) -> Result<CoreAction> {
        Contract::numbered(factory).call(call, GAS, 0)
    }

    pub(super) async fn directly(&self, arguments: Vec<u8>, cx: &Context) -> Result<CoreAction> {
        let code = hex::decode(self.creation_code)
            .map_err(|error| Error::msg("the built-in contract is damaged").with_cause(error))?;
        let deployment = Deployment {
            initcode: [code, arguments].concat(),
            gas: GAS,
            tinybars: 0,
            memo: String::new(),
        };
        if deployment.needs_a_file() {
            let problem = format!(
                "the name, symbol and any base URI are too long to fit in one transaction with the {} contract; shorten them",
                self.name
            );
            return Err(Error::invalid_param("tokenName", problem));
        }
        deployment.propose(cx).await
    }

    /// The new token's address and id. A factory's answer is only on the mirror node, which may lag.
    pub(super) async fn created(
        &self,
        factory: Option<EntityId>,
        receipt: &Receipt,
        cx: &Context,
    ) -> Output {
        let (name, transaction) = (self.name, receipt.transaction_id);
        let (address, id) = if factory.is_some() {
            let returned = Execution::of(cx, transaction)
                .await
                .map(|execution| execution.returned());
            match returned.as_deref().map(EvmAddress::abi_decode) {
                Some(Ok(address)) => (
                    Some(address),
                    cx.mirror()
                        .resolve(Address::from_evm(address.into()))
                        .await
                        .ok()
                        .flatten(),
                ),
                Some(Err(_)) => {
                    return Output::new(format!(
                        "The transaction ran, but no {name} token was made: this network has no factory contract for such tokens."
                    ));
                }
                None => (None, None),
            }
        } else {
            (
                receipt.contract_id.map(|id| id.to_evm_address().into()),
                receipt.contract_id,
            )
        };
        let address = address.map(to_hex);
        let message = match (&address, id) {
            (Some(address), Some(id)) => format!(
                "Created the {name} token at {address}. Its contractId for other tools is {id}."
            ),
            (Some(address), None) => format!(
                "Created the {name} token at {address}. Use that address as the contractId in other tools."
            ),
            (None, _) => format!(
                "Created the {name} token, but its address is unknown until the mirror node shows transaction {transaction}. Do not create it again."
            ),
        };
        let output = Output::new(message)
            .with("contractId", id)
            .with("factoryId", factory);
        output
            .with(self.address_key, address.clone())
            .with_top_level(self.address_key, address)
    }
}
