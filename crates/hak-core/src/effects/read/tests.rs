use std::collections::HashSet;

use prost::Message;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::*;
use crate::Measure;
use crate::wire::pb;

const PAYER: EntityId = EntityId::from_num(1002);

fn effects_of(body: &Body) -> Effects {
    crate::effects::of_body_alone(body, PAYER)
}

fn body(data: Data) -> Body {
    Body {
        transaction_fee: 100,
        data: Some(data),
        ..Body::default()
    }
}

fn account(num: u32) -> Option<pb::AccountId> {
    Some(EntityId::from_num(num).into())
}

fn transfer(entries: &[(u32, i64)]) -> pb::CryptoTransferTransactionBody {
    let entry = |&(num, amount)| pb::AccountAmount {
        account_id: account(num),
        amount,
        ..Default::default()
    };
    let transfers = Some(pb::TransferList {
        account_amounts: entries.iter().map(entry).collect(),
    });
    pb::CryptoTransferTransactionBody {
        transfers,
        ..Default::default()
    }
}

fn paying(entries: &[(u32, i64)]) -> Effects {
    effects_of(&body(Data::CryptoTransfer(transfer(entries))))
}

fn scheduled_payment() -> Body {
    let data = Some(pb::schedulable_transaction_body::Data::CryptoTransfer(
        transfer(&[(1002, -5), (7, 5)]),
    ));
    body(Data::ScheduleCreate(pb::ScheduleCreateTransactionBody {
        scheduled_transaction_body: Some(pb::SchedulableTransactionBody {
            transaction_fee: 30,
            data,
            ..Default::default()
        }),
        expiration_time: Some(pb::Timestamp {
            seconds: 1_900_000_000,
            nanos: 0,
        }),
        wait_for_expiry: true,
        ..Default::default()
    }))
}

fn samples() -> Vec<Body> {
    let token = Some(EntityId::from_num(5005).into());
    let key = Some(pb::Key {
        key: Some(pb::key::Key::Ed25519(vec![0; 32])),
    });
    let nfts = pb::NftAllowance {
        token_id: token,
        spender: account(7),
        serial_numbers: vec![1, 2],
        approved_for_all: Some(true),
        ..Default::default()
    };
    let contract_id = Some(pb::ContractId {
        contract: Some(pb::contract_id::Contract::ContractNum(9)),
        ..Default::default()
    });
    let function_parameters = [
        &[0xa9, 0x05, 0x9c, 0xbb][..],
        &[0; 31],
        &[7],
        &[0; 31],
        &[5],
    ]
    .concat();
    vec![
        body(Data::CryptoTransfer(transfer(&[
            (1002, -5),
            (7, 2),
            (8, 3),
        ]))),
        scheduled_payment(),
        body(Data::CryptoApproveAllowance(
            pb::CryptoApproveAllowanceTransactionBody {
                nft_allowances: vec![nfts],
                ..Default::default()
            },
        )),
        body(Data::TokenUpdate(pb::TokenUpdateTransactionBody {
            token,
            admin_key: key.clone(),
            treasury: account(7),
            ..Default::default()
        })),
        body(Data::TokenCreation(pb::TokenCreateTransactionBody {
            decimals: 2,
            initial_supply: 9,
            treasury: account(7),
            wipe_key: key,
            ..Default::default()
        })),
        body(Data::ContractCall(pb::ContractCallTransactionBody {
            contract_id,
            gas: 1000,
            amount: 4,
            function_parameters,
        })),
    ]
}

#[test]
fn no_arrangement_of_a_list_hides_a_debit() {
    let most = u128::from(i64::MAX.unsigned_abs());
    for (entries, outflow) in [
        (&[(1002, -5), (7, 2), (8, 3)][..], 5),
        (&[(7, 5), (1002, -2), (1002, -3)], 5),
        (&[(1002, -5), (7, 1)], 5),
        (&[(9, -5), (7, 5)], 5),
        (
            &[
                (1002, -i64::MAX),
                (9, -i64::MAX),
                (7, i64::MAX),
                (8, i64::MAX),
            ],
            most * 2,
        ),
        (&[(1002, i64::MIN), (7, 1)], most + 1),
    ] {
        assert_eq!(
            paying(entries).outflows()[&Asset::Hbar],
            outflow,
            "{entries:?}"
        );
    }
    assert!(paying(&[(9, -5), (1002, 5)]).outflows().is_empty());
    assert!(paying(&[(1002, 0), (7, 0)]).recipients().is_empty());
}

#[test]
fn a_schedule_holds_its_payment_and_its_later_fee() {
    let effects = effects_of(&scheduled_payment());
    assert_eq!(
        effects.spends(),
        [(Measure::Outflow(Asset::Hbar), 5), (Measure::Fees, 130)]
    );
    assert_eq!((effects.deferred_fee(), effects.transactions()), (30, 1));
}

#[test]
fn an_approval_covers_less_of_the_same_and_nothing_else() {
    let approved = paying(&[(1002, -5), (7, 5)]);
    assert!(paying(&[(1002, -5), (7, 5)]).is_within(&approved));
    assert!(paying(&[(1002, -4), (7, 4)]).is_within(&approved));
    assert!(!paying(&[(1002, -6), (7, 6)]).is_within(&approved));
    assert!(!paying(&[(1002, -1), (8, 1)]).is_within(&approved));
    assert!(!Effects::combine([&approved, &approved]).is_within(&approved));
    assert!(!effects_of(&scheduled_payment()).is_within(&approved));
    let dearer = Body {
        transaction_fee: 101,
        ..body(Data::CryptoTransfer(transfer(&[(1002, -5), (7, 5)])))
    };
    assert!(!effects_of(&dearer).is_within(&approved));
}

#[test]
fn damaged_bodies_never_panic_and_their_effects_read_back() {
    let mut rng = StdRng::seed_from_u64(1);
    let mut kinds = HashSet::new();
    for sample in samples() {
        for damage in 0..600 {
            let mut bytes = sample.encode_to_vec();
            for _ in 0..damage % 3 {
                let index = rng.random_range(0..bytes.len());
                bytes[index] = rng.random();
            }
            let Ok(body) = Body::decode(&*bytes) else {
                continue;
            };
            let effects = effects_of(&body);
            let json = serde_json::to_string(&effects).unwrap();
            assert_eq!(
                serde_json::from_str::<Effects>(&json).unwrap(),
                effects,
                "{json}"
            );
            assert!(effects.is_within(&effects) && !effects.in_words().is_empty());
            kinds.extend(effects.items().iter().map(|effect| effect.kind));
        }
    }
    assert!(
        kinds.contains(&EffectKind::Unread) && kinds.len() >= 8,
        "{kinds:?}"
    );
}

/// Stops compiling when a newer protobuf crate adds a field to a message that can move value or
/// authority, so that someone models the field or makes it opaque.
macro_rules! considered {
    ($($message:ident { $($field:ident)* })*) => {$(
        #[allow(deprecated)]
        const _: fn(&pb::$message) = |pb::$message { $($field: _),* }| {};
    )*};
}

considered! {
    TransactionBody {
        transaction_id node_account_id transaction_fee transaction_valid_duration generate_record
        memo batch_key max_custom_fees high_volume data
    }
    CryptoTransferTransactionBody { transfers token_transfers }
    AccountAmount { account_id amount is_approval hook_call }
    TokenTransferList { token transfers nft_transfers expected_decimals }
    NftTransfer {
        sender_account_id receiver_account_id serial_number is_approval sender_allowance_hook_call
        receiver_allowance_hook_call
    }
    TokenAirdropTransactionBody { token_transfers }
    CryptoCreateTransactionBody {
        key initial_balance proxy_account_id send_record_threshold receive_record_threshold
        receiver_sig_required auto_renew_period shard_id realm_id new_realm_admin_key memo
        max_automatic_token_associations decline_reward alias hook_creation_details
        delegation_address staked_id
    }
    CryptoUpdateTransactionBody {
        account_id_to_update key proxy_account_id proxy_fraction auto_renew_period expiration_time
        memo max_automatic_token_associations decline_reward hook_ids_to_delete
        hook_creation_details delegation_address send_record_threshold_field
        receive_record_threshold_field receiver_sig_required_field staked_id
    }
    CryptoDeleteTransactionBody { transfer_account_id delete_account_id }
    CryptoApproveAllowanceTransactionBody { crypto_allowances nft_allowances token_allowances }
    CryptoAllowance { owner spender amount }
    TokenAllowance { token_id owner spender amount }
    NftAllowance { token_id owner spender serial_numbers approved_for_all delegating_spender }
    TokenCreateTransactionBody {
        name symbol decimals initial_supply treasury admin_key kyc_key freeze_key wipe_key
        supply_key freeze_default expiry auto_renew_account auto_renew_period memo token_type
        supply_type max_supply fee_schedule_key custom_fees pause_key metadata metadata_key
    }
    TokenUpdateTransactionBody {
        token symbol name treasury admin_key kyc_key freeze_key wipe_key supply_key
        auto_renew_account auto_renew_period expiry memo fee_schedule_key pause_key metadata
        metadata_key key_verification_mode
    }
    TokenMintTransactionBody { token amount metadata }
    TokenBurnTransactionBody { token amount serial_numbers }
    TokenWipeAccountTransactionBody { token account amount serial_numbers }
    TokenRejectTransactionBody { owner rejections }
    TokenFeeScheduleUpdateTransactionBody { token_id custom_fees }
    CustomFee { fee_collector_account_id all_collectors_are_exempt fee }
    ConsensusCreateTopicTransactionBody {
        memo admin_key submit_key auto_renew_period auto_renew_account fee_schedule_key
        fee_exempt_key_list custom_fees
    }
    ConsensusUpdateTopicTransactionBody {
        topic_id memo expiration_time admin_key submit_key auto_renew_period auto_renew_account
        fee_schedule_key fee_exempt_key_list custom_fees
    }
    ConsensusSubmitMessageTransactionBody { topic_id message chunk_info }
    ScheduleCreateTransactionBody {
        scheduled_transaction_body memo admin_key payer_account_id expiration_time wait_for_expiry
    }
    FileCreateTransactionBody { expiration_time keys contents shard_id realm_id new_realm_admin_key memo }
    FileUpdateTransactionBody { file_id expiration_time keys contents memo }
    ContractCallTransactionBody { contract_id gas amount function_parameters }
    ContractCreateTransactionBody {
        admin_key gas initial_balance proxy_account_id auto_renew_period constructor_parameters
        shard_id realm_id new_realm_admin_key memo max_automatic_token_associations
        auto_renew_account_id decline_reward hook_creation_details initcode_source staked_id
    }
    ContractUpdateTransactionBody {
        contract_id expiration_time admin_key proxy_account_id auto_renew_period file_id
        max_automatic_token_associations auto_renew_account_id decline_reward hook_ids_to_delete
        hook_creation_details memo_field staked_id
    }
    ContractDeleteTransactionBody { contract_id permanent_removal obtainers }
    EthereumTransactionBody { ethereum_data call_data max_gas_allowance }
    AtomicBatchTransactionBody { transactions }
}
