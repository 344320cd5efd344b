//! The gRPC methods of a consensus node. As on Hedera, the body decides what a request does, and
//! the method only whether it is a transaction or a query.

#[derive(Clone, Copy)]
pub(super) enum Method {
    Transaction,
    Query,
}

/// Each service with its transactions and its queries.
const SERVICES: [(&str, &str, &str); 10] = [
    (
        "CryptoService",
        "cryptoTransfer createAccount updateAccount cryptoDelete approveAllowances deleteAllowances \
         addLiveHash deleteLiveHash",
        "getTransactionReceipts getTxRecordByTxID cryptoGetBalance getAccountInfo getAccountRecords getLiveHash",
    ),
    (
        "TokenService",
        "createToken updateToken deleteToken mintToken burnToken wipeTokenAccount associateTokens \
         dissociateTokens freezeTokenAccount unfreezeTokenAccount grantKycToTokenAccount \
         revokeKycFromTokenAccount pauseToken unpauseToken updateTokenFeeSchedule updateNfts \
         rejectToken airdropTokens cancelAirdrop claimAirdrop",
        "getTokenInfo getTokenNftInfo",
    ),
    (
        "ConsensusService",
        "createTopic updateTopic deleteTopic submitMessage",
        "getTopicInfo",
    ),
    (
        "ScheduleService",
        "createSchedule signSchedule deleteSchedule",
        "getScheduleInfo",
    ),
    (
        "FileService",
        "createFile appendContent updateFile deleteFile systemDelete systemUndelete",
        "getFileContent getFileInfo",
    ),
    (
        "SmartContractService",
        "createContract updateContract deleteContract contractCallMethod callEthereum hookStore \
         systemDelete systemUndelete",
        "contractCallLocalMethod getContractInfo ContractGetBytecode getBySolidityID getTxRecordByContractID",
    ),
    (
        "NetworkService",
        "uncheckedSubmit",
        "getVersionInfo getAccountDetails getExecutionTime",
    ),
    ("UtilService", "prng atomicBatch", ""),
    ("FreezeService", "freeze", ""),
    (
        "AddressBookService",
        "createNode updateNode deleteNode createRegisteredNode updateRegisteredNode deleteRegisteredNode",
        "",
    ),
];

impl Method {
    pub(super) fn at(path: &str) -> Option<Self> {
        let (service, method) = path.strip_prefix("/proto.")?.split_once('/')?;
        let (_, transactions, queries) = SERVICES.iter().find(|(name, ..)| *name == service)?;
        let lists = |names: &str| names.split_whitespace().any(|name| name == method);
        lists(transactions)
            .then_some(Self::Transaction)
            .or_else(|| lists(queries).then_some(Self::Query))
    }
}
