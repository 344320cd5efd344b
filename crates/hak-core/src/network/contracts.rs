//! Looking up what never changes of a contract or token, once.

use alloy_primitives::{B256, FixedBytes};
use alloy_sol_types::{SolCall, sol};

use super::known::{Fungible, remember};
use super::{MirrorClient, records};
use crate::{Address, EntityId, Result};

const ERC721_INTERFACE: [u8; 4] = [0x80, 0xac, 0x58, 0xcd];

sol! {
    function supportsInterface(bytes4 id);
}

impl MirrorClient {
    /// An EVM address is looked up each time, since it passes to a new contract if its own is deleted.
    pub(crate) async fn contract(&self, address: Address) -> Result<Option<records::Contract>> {
        if let Some(known) = address.id().and_then(|id| self.known_contract(id)) {
            return Ok(Some(known));
        }
        let path = format!("/api/v1/contracts/{address}");
        let record = self.look_up::<records::Contract>(&path).await?;
        if let Some(record) = record {
            remember(&self.contracts().records, record.contract_id, record);
        }
        Ok(record)
    }

    pub(crate) fn known_contract(&self, id: EntityId) -> Option<records::Contract> {
        self.contracts().records.lock().get(&id).copied()
    }

    /// `None` if there is no fungible token at `address`.
    pub(crate) async fn fungible(&self, address: Address) -> Result<Option<Fungible>> {
        if let Some(known) = self.contracts().fungibles.lock().get(&address) {
            return Ok(Some(*known));
        }
        let native = match address.id() {
            Some(id) if self.known_contract(id).is_none() => self.token(id).await?.zip(Some(id)),
            _ => None,
        };
        let (id, own, decimals, is_native) = match native {
            Some((token, id)) => {
                let decimals = token.decimals().filter(|_| !token.is_nft());
                (id, id.to_evm_address(), decimals, true)
            }
            None => {
                let Some(contract) = self.contract(address).await? else {
                    return Ok(None);
                };
                // Some collections have `decimals()` as well.
                if self.is_erc721(contract.evm_address()).await? {
                    return Ok(None);
                }
                let decimals = self.erc20_decimals(contract.evm_address()).await?;
                (
                    contract.contract_id,
                    contract.evm_address(),
                    decimals,
                    false,
                )
            }
        };
        Ok(decimals.map(|decimals| {
            let fungible = Fungible {
                id,
                address: own,
                decimals,
                is_native,
            };
            remember(&self.contracts().fungibles, address, fungible);
            fungible
        }))
    }

    pub(crate) async fn is_erc721(&self, contract: [u8; 20]) -> Result<bool> {
        let address = Address::from_evm(contract);
        if self.contracts().fungibles.lock().contains_key(&address) {
            return Ok(false);
        }
        let question = supportsInterfaceCall::new((FixedBytes(ERC721_INTERFACE),)).abi_encode();
        let answer = self.ask_contract(contract, &question).await?;
        Ok(answer.is_some_and(|answer| answer == B256::with_last_byte(1).0))
    }

    /// The address that a contract was made with, from the first of `getters` that it has.
    pub(crate) async fn fixed_address(
        &self,
        contract: [u8; 20],
        getters: &[[u8; 4]],
    ) -> Result<Option<[u8; 20]>> {
        if let Some(known) = self.contracts().fixed_addresses.lock().get(&contract) {
            return Ok(Some(*known));
        }
        for getter in getters {
            let word = self.ask_contract(contract, getter).await?;
            let address = word.and_then(|it| it.strip_prefix(&[0; 12])?.try_into().ok());
            if let Some(address) = address {
                remember(&self.contracts().fixed_addresses, contract, address);
                return Ok(Some(address));
            }
        }
        Ok(None)
    }
}
