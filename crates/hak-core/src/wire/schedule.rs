//! Putting a transaction into a schedule, and seeing it there.

use super::pb::schedulable_transaction_body::Data as Scheduled;
use super::{Body, Data, Plan, kinds, pb};
use crate::{Error, Result};

macro_rules! schedulable {
    ($($variant:ident)*) => {
        fn to_scheduled(data: Data) -> Option<Scheduled> {
            match data {
                $(Data::$variant(inner) => Some(Scheduled::$variant(inner)),)*
                _ => None,
            }
        }

        fn from_scheduled(data: Scheduled) -> Option<Data> {
            match data {
                $(Scheduled::$variant(inner) => Some(Data::$variant(inner)),)*
                _ => None,
            }
        }
    };
}

schedulable! {
    CryptoTransfer CryptoCreateAccount CryptoUpdateAccount CryptoDelete CryptoApproveAllowance
    CryptoDeleteAllowance TokenCreation TokenUpdate TokenDeletion TokenMint TokenBurn TokenWipe
    TokenFreeze TokenUnfreeze TokenGrantKyc TokenRevokeKyc TokenAssociate TokenDissociate
    TokenFeeScheduleUpdate TokenPause TokenUnpause TokenUpdateNfts TokenReject TokenAirdrop
    TokenCancelAirdrop TokenClaimAirdrop ConsensusCreateTopic ConsensusUpdateTopic
    ConsensusDeleteTopic ConsensusSubmitMessage FileCreate FileAppend FileUpdate FileDelete
    ContractCall ContractCreateInstance ContractUpdateInstance ContractDeleteInstance UtilPrng
    ScheduleDelete
}

/// Of all that a schedule can hold, the network takes only these, and charges for refusing the rest.
fn is_allowed(data: &Data) -> bool {
    matches!(
        data,
        Data::CryptoTransfer(_)
            | Data::CryptoCreateAccount(_)
            | Data::CryptoUpdateAccount(_)
            | Data::CryptoApproveAllowance(_)
            | Data::TokenCreation(_)
            | Data::TokenUpdate(_)
            | Data::TokenMint(_)
            | Data::TokenBurn(_)
            | Data::ConsensusSubmitMessage(_)
            | Data::FileUpdate(_)
            | Data::ContractCall(_)
            | Data::ContractCreateInstance(_)
            | Data::ContractUpdateInstance(_)
            | Data::ContractDeleteInstance(_)
    )
}

/// Makes `plan` the content of the schedule that `create` describes.
pub(crate) fn wrap(plan: Plan, create: pb::ScheduleCreateTransactionBody) -> Result<Plan> {
    let refuse = |problem: String| Error::invalid_param("schedulingParams", problem);
    let Ok([body]) = <[Body; 1]>::try_from(plan.bodies) else {
        return Err(refuse(
            "a schedule holds one transaction, and this call needs several; make the call smaller"
                .into(),
        ));
    };
    let name = body.data.as_ref().map_or("", kinds::name);
    let mut data = body
        .data
        .filter(is_allowed)
        .and_then(to_scheduled)
        .ok_or_else(|| {
            refuse(format!(
                "a {name} cannot be scheduled on Hedera; leave this parameter out"
            ))
        })?;
    if let Scheduled::ConsensusSubmitMessage(submit) = &mut data {
        submit.chunk_info = None;
    }
    let inner = pb::SchedulableTransactionBody {
        transaction_fee: body.transaction_fee,
        memo: body.memo,
        max_custom_fees: body.max_custom_fees,
        data: Some(data),
    };
    let create = pb::ScheduleCreateTransactionBody {
        scheduled_transaction_body: Some(inner),
        ..create
    };
    let outer = Body {
        data: Some(Data::ScheduleCreate(create)),
        ..Body::default()
    };
    Ok(Plan {
        named_payers: plan.named_payers,
        ..Plan::from_body(outer)?
    })
}

/// A scheduled transaction as an ordinary body, whose `data` is `None` if it is of an unknown kind.
pub(crate) fn unwrap(inner: pb::SchedulableTransactionBody) -> Body {
    let pb::SchedulableTransactionBody {
        transaction_fee,
        memo,
        max_custom_fees,
        data,
    } = inner;
    Body {
        transaction_fee,
        memo,
        max_custom_fees,
        data: data.and_then(from_scheduled),
        ..Body::default()
    }
}

/// What `data` schedules, if it creates a schedule.
pub(crate) fn scheduled_body(data: &Data) -> Option<Body> {
    match data {
        Data::ScheduleCreate(create) => create.scheduled_transaction_body.clone().map(unwrap),
        _ => None,
    }
}

/// The scheduled transaction in `data`, to write caps into.
pub(crate) fn scheduled_mut(
    data: &mut Option<Data>,
) -> Option<&mut pb::SchedulableTransactionBody> {
    match data {
        Some(Data::ScheduleCreate(create)) => create.scheduled_transaction_body.as_mut(),
        _ => None,
    }
}
