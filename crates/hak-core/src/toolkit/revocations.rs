//! The allowances that a paused contract still has, and the calls that revoke them.

use std::collections::BTreeSet;

use alloy_sol_types::{SolCall, sol};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::network::records::Links;
use crate::{Address, ContractPause, EntityId, MirrorClient, Result, tool_names};

sol! {
    function allowance(address owner, address spender) returns (uint256);
    function isApprovedForAll(address owner, address operator) returns (bool);
}

/// An allowance, and the call that revokes it.
#[doc(hidden)]
pub struct Revocation {
    /// What the contract may take, in words.
    pub asset: String,
    pub tool: &'static str,
    pub params: Value,
}

#[derive(Deserialize)]
struct Allowances {
    allowances: Vec<Value>,
    #[serde(default)]
    links: Links,
}

impl ContractPause {
    /// What the contract may still take from `owner`. Nothing lists the allowances in ERC-20 and ERC-721
    /// contracts, so this asks each of `tokens`, and each token that the transaction moved.
    #[doc(hidden)]
    pub async fn revocations(
        &self,
        owner: EntityId,
        tokens: Vec<Address>,
        mirror: &MirrorClient,
    ) -> Result<Vec<Revocation>> {
        let mut all = self.of_hedera(owner, mirror).await?;
        all.extend(self.of_contracts(owner, tokens, mirror).await?);
        Ok(all)
    }

    async fn of_hedera(&self, owner: EntityId, mirror: &MirrorClient) -> Result<Vec<Revocation>> {
        let (spender, mut all) = (self.contract_id, Vec::new());
        for (route, filter) in [
            ("crypto", "spender"),
            ("tokens", "spender"),
            ("nfts", "account"),
        ] {
            let mut next = Some(format!(
                "/api/v1/accounts/{owner}/allowances/{route}?{filter}.id={spender}&limit=100"
            ));
            while let Some(path) = next
                && let Some(page) = mirror.get::<Allowances>(&path).await?
            {
                // The mirror node goes on listing one that was revoked or used up.
                let stands = |it: &&Value| it["approved_for_all"] != false && it["amount"] != 0;
                all.extend(page.allowances.iter().filter(stands).map(|row| {
                    let token = row["token_id"].as_str().and_then(|it| it.parse().ok());
                    hedera_revocation(spender, token, route == "nfts")
                }));
                next = page.links.next();
            }
        }
        Ok(all)
    }

    async fn of_contracts(
        &self,
        owner: EntityId,
        mut tokens: Vec<Address>,
        mirror: &MirrorClient,
    ) -> Result<Vec<Revocation>> {
        let id = self.transaction_id.to_mirror_form();
        let result: Option<Value> = mirror
            .get(&format!("/api/v1/contracts/results/{id}"))
            .await?;
        let logs = result
            .iter()
            .filter_map(|it| it["logs"].as_array())
            .flatten();
        tokens.extend(logs.filter_map(|it| it["contract_id"].as_str()?.parse::<Address>().ok()));

        let (spender, mut seen, mut all) = (self.contract_id, BTreeSet::new(), Vec::new());
        let parties = (
            mirror.evm_address_of(owner).await?.into(),
            mirror.evm_address_of(spender).await?.into(),
        );
        for token in tokens {
            let contract = mirror.contract(token).await?;
            let Some(contract) = contract.filter(|it| seen.insert(it.contract_id)) else {
                continue;
            };
            let (id, address) = (contract.contract_id, contract.evm_address());
            let (question, revocation) = match mirror.is_erc721(address).await? {
                true => (
                    isApprovedForAllCall::new(parties).abi_encode(),
                    Revocation {
                        asset: format!("every NFT of {id}"),
                        tool: tool_names::APPROVE_ERC721_TOOL,
                        params: json!({ "contractId": id, "spenderAddress": spender, "allTokens": true, "revoke": true }),
                    },
                ),
                false => (
                    allowanceCall::new(parties).abi_encode(),
                    Revocation {
                        asset: format!("token {id}"),
                        tool: tool_names::APPROVE_ERC20_TOOL,
                        params: json!({ "contractId": id, "spenderAddress": spender, "amount": 0 }),
                    },
                ),
            };
            let answer = mirror.ask_contract(address, &question).await?;
            all.extend((answer.iter().flatten().any(|it| *it != 0)).then_some(revocation));
        }
        Ok(all)
    }
}

fn hedera_revocation(spender: EntityId, token: Option<EntityId>, is_nft: bool) -> Revocation {
    match token {
        None => Revocation {
            asset: "HBAR".to_owned(),
            tool: tool_names::DELETE_HBAR_ALLOWANCE_TOOL,
            params: json!({ "spenderAccountId": spender }),
        },
        Some(token) if is_nft => Revocation {
            asset: format!("every NFT of {token}"),
            tool: tool_names::REVOKE_NFT_OPERATOR_TOOL,
            params: json!({ "spenderAccountId": spender, "tokenId": token }),
        },
        Some(token) => Revocation {
            asset: format!("token {token}"),
            tool: tool_names::DELETE_TOKEN_ALLOWANCE_TOOL,
            params: json!({ "spenderAccountId": spender, "tokenIds": [token] }),
        },
    }
}
