//! The transactions whose prices the mirror node is asked for.

use prost::Message;

use crate::wire::{Body, Data, envelope, pb};
use crate::{EntityId, TransactionId};

/// It costs what the network bills for an account that a payment creates.
pub(super) fn new_account() -> Body {
    let key = pb::key::Key::Ed25519(vec![0; 32]);
    of(Data::CryptoCreateAccount(pb::CryptoCreateTransactionBody {
        key: Some(pb::Key { key: Some(key) }),
        ..Default::default()
    }))
}

/// It costs what the network bills for an automatic association, and half of what it does for a pending airdrop.
pub(super) fn association() -> Body {
    of(Data::TokenAssociate(pb::TokenAssociateTransactionBody {
        account: Some(EntityId::from_num(2).into()),
        tokens: vec![EntityId::from_num(2).into()],
    }))
}

fn of(data: Data) -> Body {
    Body {
        data: Some(data),
        ..Body::default()
    }
}

/// A `Transaction` that costs what `body` would, with a blank for its signature. No policy has
/// allowed it yet, so its memo, message, code and contents are blanked too.
pub(super) fn transaction(body: &Body, id: TransactionId) -> Vec<u8> {
    use pb::contract_create_transaction_body::InitcodeSource;
    let mut body = Body {
        memo: " ".repeat(body.memo.len()),
        transaction_id: Some(id.into()),
        node_account_id: Some(EntityId::from_num(3).into()),
        transaction_valid_duration: Some(pb::Duration { seconds: 120 }),
        high_volume: false,
        ..body.clone()
    };
    match &mut body.data {
        Some(Data::ConsensusSubmitMessage(it)) => it.message.fill(0),
        Some(Data::FileCreate(it)) => it.contents.fill(0),
        Some(Data::FileAppend(it)) => it.contents.fill(0),
        Some(Data::FileUpdate(it)) => it.contents.fill(0),
        Some(Data::ContractCall(it)) => {
            it.gas = 0;
            it.function_parameters.fill(0);
        }
        Some(Data::ContractCreateInstance(it)) => {
            it.gas = 0;
            it.constructor_parameters.fill(0);
            if let Some(InitcodeSource::Initcode(code)) = &mut it.initcode_source {
                code.fill(0);
            }
        }
        Some(Data::ScheduleCreate(it)) => {
            use pb::schedulable_transaction_body::Data as Scheduled;
            if let Some(inner) = &mut it.scheduled_transaction_body {
                inner.memo = " ".repeat(inner.memo.len());
                match &mut inner.data {
                    Some(Scheduled::ConsensusSubmitMessage(it)) => it.message.fill(0),
                    Some(Scheduled::ContractCall(it)) => it.function_parameters.fill(0),
                    _ => {}
                }
            }
        }
        _ => {}
    }
    envelope::blank_signed(body.encode_to_vec())
}
