//! Which built-in tools send each kind of transaction.

use alloy_primitives::keccak256;
use hak_core::Contracts;
use hak_core::proto::{self, transaction_body::Data};
use hak_core::tool_names::*;

/// Tools of which any can do one thing.
pub(super) type Senders = &'static [&'static str];

/// The senders of each thing that `data` does. It is empty where no built-in tool does that.
pub(super) fn of(data: &Data, contracts: &Contracts) -> Vec<Senders> {
    let senders: Senders = match data {
        Data::CryptoTransfer(transfer) => return of_transfer(transfer),
        Data::TokenAirdrop(airdrop) => {
            return airdrop.token_transfers.iter().map(of_airdrop).collect();
        }
        Data::CryptoApproveAllowance(approve) => return of_allowances(approve),
        Data::CryptoUpdateAccount(update) => return of_account_update(update),
        Data::CryptoDeleteAllowance(_) => &[DELETE_NON_FUNGIBLE_TOKEN_ALLOWANCE_TOOL],
        Data::CryptoCreateAccount(create) => {
            match create.key.as_ref().and_then(|it| it.key.as_ref()) {
                Some(proto::key::Key::KeyList(_) | proto::key::Key::ThresholdKey(_)) => {
                    &[CREATE_MULTISIG_ACCOUNT_TOOL]
                }
                _ => &[CREATE_ACCOUNT_TOOL],
            }
        }
        Data::CryptoDelete(_) => &[DELETE_ACCOUNT_TOOL],
        Data::TokenCreation(create) => match create.token_type() {
            proto::TokenType::FungibleCommon => &[CREATE_FUNGIBLE_TOKEN_TOOL, CREATE_TOKEN_TOOL],
            proto::TokenType::NonFungibleUnique => {
                &[CREATE_NON_FUNGIBLE_TOKEN_TOOL, CREATE_TOKEN_TOOL]
            }
        },
        Data::TokenMint(mint) if mint.metadata.is_empty() => &[MINT_FUNGIBLE_TOKEN_TOOL],
        Data::TokenMint(_) => &[MINT_NON_FUNGIBLE_TOKEN_TOOL],
        Data::TokenUpdate(_) => &[UPDATE_TOKEN_TOOL],
        Data::TokenFeeScheduleUpdate(_) => &[UPDATE_TOKEN_FEES_TOOL],
        Data::TokenDeletion(_) => &[DELETE_TOKEN_TOOL],
        Data::TokenBurn(_) => &[BURN_TOKEN_TOOL],
        Data::TokenWipe(_) => &[WIPE_TOKEN_TOOL],
        Data::TokenFreeze(_) => &[FREEZE_TOKEN_TOOL],
        Data::TokenUnfreeze(_) => &[UNFREEZE_TOKEN_TOOL],
        Data::TokenGrantKyc(_) => &[GRANT_TOKEN_KYC_TOOL],
        Data::TokenRevokeKyc(_) => &[REVOKE_TOKEN_KYC_TOOL],
        Data::TokenPause(_) => &[PAUSE_TOKEN_TOOL],
        Data::TokenUnpause(_) => &[UNPAUSE_TOKEN_TOOL],
        Data::TokenAssociate(_) => &[ASSOCIATE_TOKEN_TOOL],
        Data::TokenDissociate(_) => &[DISSOCIATE_TOKEN_TOOL],
        Data::TokenReject(_) => &[REJECT_TOKEN_TOOL],
        Data::TokenClaimAirdrop(_) => &[CLAIM_AIRDROP_TOOL],
        Data::TokenCancelAirdrop(_) => &[CANCEL_AIRDROP_TOOL],
        Data::ConsensusCreateTopic(_) => &[CREATE_TOPIC_TOOL],
        Data::ConsensusUpdateTopic(_) => &[UPDATE_TOPIC_TOOL],
        Data::ConsensusDeleteTopic(_) => &[DELETE_TOPIC_TOOL],
        Data::ConsensusSubmitMessage(_) => &[SUBMIT_TOPIC_MESSAGE_TOOL],
        Data::ScheduleSign(_) => &[SIGN_SCHEDULE_TRANSACTION_TOOL],
        Data::ScheduleDelete(_) => &[SCHEDULE_DELETE_TOOL],
        Data::ContractCall(call) if is_swap(call, contracts) => &[SWAP_TOOL, CALL_CONTRACT_TOOL],
        Data::ContractCall(call) => of_call(&call.function_parameters),
        Data::ContractCreateInstance(_) => {
            &[DEPLOY_CONTRACT_TOOL, CREATE_ERC20_TOOL, CREATE_ERC721_TOOL]
        }
        _ => &[],
    };
    vec![senders]
}

fn of_transfer(transfer: &proto::CryptoTransferTransactionBody) -> Vec<Senders> {
    let mut all = Vec::<Senders>::new();
    let hbar = transfer
        .transfers
        .iter()
        .flat_map(|list| &list.account_amounts);
    for debit in hbar.filter(|entry| entry.amount < 0) {
        all.push(match debit.is_approval {
            true => &[TRANSFER_HBAR_WITH_ALLOWANCE_TOOL],
            false => &[TRANSFER_HBAR_TOOL, BULK_TRANSFER_TOOL, ATOMIC_TRANSFER_TOOL],
        });
    }
    for list in &transfer.token_transfers {
        for debit in list.transfers.iter().filter(|entry| entry.amount < 0) {
            all.push(match debit.is_approval {
                true => &[TRANSFER_FUNGIBLE_TOKEN_WITH_ALLOWANCE_TOOL],
                false => &[
                    TRANSFER_FUNGIBLE_TOKEN_TOOL,
                    BULK_TRANSFER_TOOL,
                    ATOMIC_TRANSFER_TOOL,
                ],
            });
        }
        for nft in &list.nft_transfers {
            all.push(match nft.is_approval {
                true => &[TRANSFER_NON_FUNGIBLE_TOKEN_WITH_ALLOWANCE_TOOL],
                false => &[TRANSFER_NON_FUNGIBLE_TOKEN_TOOL, ATOMIC_TRANSFER_TOOL],
            });
        }
    }
    all
}

fn of_airdrop(list: &proto::TokenTransferList) -> Senders {
    match list.nft_transfers.is_empty() {
        true => &[AIRDROP_FUNGIBLE_TOKEN_TOOL],
        false => &[AIRDROP_NON_FUNGIBLE_TOKEN_TOOL],
    }
}

fn of_allowances(approve: &proto::CryptoApproveAllowanceTransactionBody) -> Vec<Senders> {
    let mut all = Vec::<Senders>::new();
    for allowance in &approve.crypto_allowances {
        all.push(match allowance.amount {
            0 => &[DELETE_HBAR_ALLOWANCE_TOOL, APPROVE_HBAR_ALLOWANCE_TOOL],
            _ => &[APPROVE_HBAR_ALLOWANCE_TOOL],
        });
    }
    for allowance in &approve.token_allowances {
        all.push(match allowance.amount {
            0 => &[DELETE_TOKEN_ALLOWANCE_TOOL, APPROVE_TOKEN_ALLOWANCE_TOOL],
            _ => &[APPROVE_TOKEN_ALLOWANCE_TOOL],
        });
    }
    for allowance in &approve.nft_allowances {
        all.push(match allowance.approved_for_all {
            Some(false) if allowance.serial_numbers.is_empty() => &[REVOKE_NFT_OPERATOR_TOOL],
            _ => &[APPROVE_NFT_ALLOWANCE_TOOL],
        });
    }
    all
}

fn of_account_update(update: &proto::CryptoUpdateTransactionBody) -> Vec<Senders> {
    use proto::crypto_update_transaction_body::StakedId;
    let mut rest = proto::CryptoUpdateTransactionBody {
        account_id_to_update: None,
        ..update.clone()
    };
    let mut all = Vec::<Senders>::new();
    if rest.key.take().is_some() {
        all.push(&[ROTATE_ACCOUNT_KEY_TOOL]);
    }
    match rest.staked_id.take() {
        Some(StakedId::StakedNodeId(_)) => all.push(&[STAKE_ACCOUNT_TOOL]),
        Some(StakedId::StakedAccountId(_)) => all.push(&[UPDATE_ACCOUNT_TOOL]),
        None => {}
    }
    if rest.decline_reward.take().is_some() {
        all.push(&[UPDATE_ACCOUNT_TOOL, STAKE_ACCOUNT_TOOL]);
    }
    if rest != proto::CryptoUpdateTransactionBody::default() {
        all.push(&[UPDATE_ACCOUNT_TOOL]);
    }
    all
}

/// To any contract but a described router, the same selectors could mean anything.
fn is_swap(call: &proto::ContractCallTransactionBody, contracts: &Contracts) -> bool {
    const FUNCTIONS: [&str; 9] = [
        "swapExactTokensForTokens(uint256,uint256,address[],address,uint256)",
        "swapExactTokensForETH(uint256,uint256,address[],address,uint256)",
        "swapExactETHForTokens(uint256,address[],address,uint256)",
        "swapTokensForExactTokens(uint256,uint256,address[],address,uint256)",
        "swapTokensForExactETH(uint256,uint256,address[],address,uint256)",
        "swapETHForExactTokens(uint256,address[],address,uint256)",
        "exactInput((bytes,address,uint256,uint256,uint256))",
        "exactOutput((bytes,address,uint256,uint256,uint256))",
        "multicall(bytes[])",
    ];
    (contracts.routers()).any(|it| call.contract_id == Some(it.id.into()))
        && FUNCTIONS
            .iter()
            .any(|it| calls(&call.function_parameters, it))
}

fn calls(data: &[u8], signature: &str) -> bool {
    keccak256(signature).first_chunk::<4>() == data.first_chunk()
}

fn of_call(data: &[u8]) -> Senders {
    const FUNCTIONS: &[(&str, Senders)] = &[
        (
            "transfer(address,uint256)",
            &[TRANSFER_ERC20_TOOL, CALL_CONTRACT_TOOL],
        ),
        (
            "transferFrom(address,address,uint256)",
            &[TRANSFER_ERC721_TOOL, CALL_CONTRACT_TOOL],
        ),
        (
            "safeTransferFrom(address,address,uint256)",
            &[TRANSFER_ERC721_TOOL, CALL_CONTRACT_TOOL],
        ),
        (
            "approve(address,uint256)",
            &[APPROVE_ERC20_TOOL, APPROVE_ERC721_TOOL, CALL_CONTRACT_TOOL],
        ),
        (
            "setApprovalForAll(address,bool)",
            &[APPROVE_ERC721_TOOL, CALL_CONTRACT_TOOL],
        ),
        ("safeMint(address)", &[MINT_ERC721_TOOL, CALL_CONTRACT_TOOL]),
        (
            "deployToken(string,string,uint8,uint256)",
            &[CREATE_ERC20_TOOL, CALL_CONTRACT_TOOL],
        ),
        (
            "deployToken(string,string,string)",
            &[CREATE_ERC721_TOOL, CALL_CONTRACT_TOOL],
        ),
    ];
    let known = FUNCTIONS
        .iter()
        .find(|(signature, _)| calls(data, signature));
    known.map_or(&[CALL_CONTRACT_TOOL], |(_, senders)| senders)
}

#[cfg(test)]
mod tests {
    use hak_core::{ContractDescription, EntityId, Names, Network};

    use super::*;

    #[test]
    fn the_swap_tool_sends_only_swaps_to_described_routers() {
        let router = ContractDescription::uniswap_v2_router("0.0.5000", [("HBAR", "0.0.5002")]);
        let network = Network::named("local").unwrap();
        let contracts = Contracts::default().with(&router, &Names::default(), &network);
        let contracts = contracts.unwrap();
        for (contract, selector, expected) in [
            (5000, 0x38ed1739_u32, true),
            (5000, 0xe8e33700, false),
            (5001, 0x38ed1739, false),
        ] {
            let call = Data::ContractCall(proto::ContractCallTransactionBody {
                contract_id: Some(EntityId::from_num(contract).into()),
                function_parameters: selector.to_be_bytes().into(),
                ..Default::default()
            });
            assert_eq!(of(&call, &contracts)[0].contains(&SWAP_TOOL), expected);
        }
    }
}
