//! Hedera's services, and the list that says which transactions are supported.

pub(crate) mod batch;
pub(crate) mod consensus;
pub(crate) mod contract;
pub(crate) mod crypto;
mod file;
pub(crate) mod network;
mod random;
pub(crate) mod schedule;
mod submission;
mod token;
pub(crate) mod topic;
pub(crate) mod transfer;

use crate::handling::Operation;
use crate::ledger::{Outcome, Status};
use crate::pb::{self, transaction_body::Data};

macro_rules! operations {
    ($($kind:ident,)+) => {
        pub(crate) fn operation(body: &pb::TransactionBody) -> Outcome<&dyn Operation> {
            match &body.data {
                $(Some(Data::$kind(operation)) => Ok(operation),)+
                Some(_) => Err(Status::NotSupported),
                None => Err(Status::InvalidTransactionBody),
            }
        }

        /// The mirror node's name for a transaction, such as `CRYPTOTRANSFER`.
        pub(crate) fn mirror_name(body: &pb::TransactionBody) -> String {
            match &body.data {
                $(Some(Data::$kind(_)) => stringify!($kind),)+
                _ => "Unknown",
            }
            .to_uppercase()
        }
    };
}

operations! {
    ConsensusCreateTopic,
    ConsensusUpdateTopic,
    ConsensusDeleteTopic,
    ConsensusSubmitMessage,

    FileCreate,
    FileAppend,
    FileUpdate,
    FileDelete,

    ContractCreateInstance,
    ContractCall,
    ContractUpdateInstance,
    ContractDeleteInstance,

    CryptoCreateAccount,
    CryptoUpdateAccount,
    CryptoDelete,
    CryptoTransfer,
    CryptoApproveAllowance,
    CryptoDeleteAllowance,
    TokenCreation,
    TokenUpdate,
    TokenUpdateNfts,
    TokenFeeScheduleUpdate,
    TokenDeletion,
    TokenPause,
    TokenUnpause,
    TokenFreeze,
    TokenUnfreeze,
    TokenGrantKyc,
    TokenRevokeKyc,
    TokenMint,
    TokenBurn,
    TokenWipe,
    TokenAssociate,
    TokenDissociate,
    TokenReject,
    TokenAirdrop,
    TokenClaimAirdrop,
    TokenCancelAirdrop,
    ScheduleCreate,
    ScheduleSign,
    ScheduleDelete,

    AtomicBatch,
    UtilPrng,
}
