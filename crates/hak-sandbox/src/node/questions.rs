//! Which queries are supported.

use super::query::Inquiry;
use crate::ledger::Status;
use crate::pb::{self, query::Query, response::Response};

macro_rules! queries {
    (answered { $($query:ident => $response:ident,)+ } refused { $($other:ident => $refusal:ident,)+ }) => {
        pub(super) fn respond(query: &Query, inquiry: Inquiry) -> Response {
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
