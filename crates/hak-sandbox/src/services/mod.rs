//! Hedera's services, and the two lists that say which transactions and queries are supported.

pub(crate) mod contract;
pub(crate) mod crypto;
mod file;
pub(crate) mod network;
pub(crate) mod schedule;
mod token;
pub(crate) mod topic;
pub(crate) mod transfer;

use crate::ledger::{Outcome, Status};
use crate::node::{Inquiry, Operation};
use crate::pb::{self, query::Query, response::Response, transaction_body::Data};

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
}

macro_rules! queries {
    (answered { $($query:ident => $response:ident,)+ } refused { $($other:ident => $refusal:ident,)+ }) => {
        pub(crate) fn respond(query: &Query, inquiry: Inquiry) -> Response {
            match query {
                $(Query::$query(question) => {
                    let (mut header, mut answer) = inquiry.respond(question, &question.header);
                    if let Some(own) = &answer.header {
                        header.node_transaction_precheck_code = own.node_transaction_precheck_code;
                    }
                    answer.header = Some(header);
                    Response::$response(answer)
                })+
                $(Query::$other(_) => not_supported(Response::$refusal, |answer| &mut answer.header),)+
            }
        }
    };
}

queries! {
    answered {
        ConsensusGetTopicInfo => ConsensusGetTopicInfo,
        FileGetContents => FileGetContents,
        FileGetInfo => FileGetInfo,
        ContractCallLocal => ContractCallLocal,
        ContractGetInfo => ContractGetInfo,
        ContractGetBytecode => ContractGetBytecodeResponse,

        CryptogetAccountBalance => CryptogetAccountBalance,
        CryptoGetInfo => CryptoGetInfo,
        TokenGetInfo => TokenGetInfo,
        TokenGetNftInfo => TokenGetNftInfo,
        ScheduleGetInfo => ScheduleGetInfo,
        TransactionGetReceipt => TransactionGetReceipt,
        TransactionGetRecord => TransactionGetRecord,
        NetworkGetVersionInfo => NetworkGetVersionInfo,
    }
    refused {
        AccountDetails => AccountDetails,
        ContractGetRecords => ContractGetRecordsResponse,
        CryptoGetAccountRecords => CryptoGetAccountRecords,
        CryptoGetLiveHash => CryptoGetLiveHash,
        CryptoGetProxyStakers => CryptoGetProxyStakers,
        GetByKey => GetByKey,
        GetBySolidityId => GetBySolidityId,
        NetworkGetExecutionTime => NetworkGetExecutionTime,
        TokenGetAccountNftInfos => TokenGetAccountNftInfos,
        TokenGetNftInfos => TokenGetNftInfos,
        TransactionGetFastRecord => TransactionGetFastRecord,
    }
}

fn not_supported<A: Default>(
    variant: fn(A) -> Response,
    header: fn(&mut A) -> &mut Option<pb::ResponseHeader>,
) -> Response {
    let mut answer = A::default();
    *header(&mut answer) = Some(pb::ResponseHeader {
        node_transaction_precheck_code: Status::NotSupported.into(),
        ..Default::default()
    });
    variant(answer)
}
