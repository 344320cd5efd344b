//! Each kind of transaction: its name in the JavaScript SDK and the gRPC method that takes it.

use super::Data;

macro_rules! kinds {
    ($($variant:ident $name:literal $service:ident.$method:ident,)*) => {
        /// The name of the JavaScript SDK's class for `data`.
        pub(crate) fn name(data: &Data) -> &'static str {
            match data {
                $(Data::$variant(_) => concat!($name, "Transaction"),)*
                _ => "Transaction",
            }
        }

        /// The name of its field in a body, which in capitals is the mirror node's name for it.
        pub(crate) fn field(data: &Data) -> Option<&'static str> {
            match data {
                $(Data::$variant(_) => Some(stringify!($variant)),)*
                _ => None,
            }
        }

        /// The gRPC path for `data`; `None` for what only the network's administrators send.
        pub(crate) fn grpc_method(data: &Data) -> Option<&'static str> {
            match data {
                $(Data::$variant(_) => {
                    Some(concat!("/proto.", stringify!($service), "Service/", stringify!($method)))
                })*
                _ => None,
            }
        }
    };
}

kinds! {
    CryptoTransfer "Transfer" Crypto.cryptoTransfer,
    CryptoCreateAccount "AccountCreate" Crypto.createAccount,
    CryptoUpdateAccount "AccountUpdate" Crypto.updateAccount,
    CryptoDelete "AccountDelete" Crypto.cryptoDelete,
    CryptoApproveAllowance "AccountAllowanceApprove" Crypto.approveAllowances,
    CryptoDeleteAllowance "AccountAllowanceDelete" Crypto.deleteAllowances,
    TokenCreation "TokenCreate" Token.createToken,
    TokenUpdate "TokenUpdate" Token.updateToken,
    TokenDeletion "TokenDelete" Token.deleteToken,
    TokenMint "TokenMint" Token.mintToken,
    TokenBurn "TokenBurn" Token.burnToken,
    TokenWipe "TokenWipe" Token.wipeTokenAccount,
    TokenFreeze "TokenFreeze" Token.freezeTokenAccount,
    TokenUnfreeze "TokenUnfreeze" Token.unfreezeTokenAccount,
    TokenGrantKyc "TokenGrantKyc" Token.grantKycToTokenAccount,
    TokenRevokeKyc "TokenRevokeKyc" Token.revokeKycFromTokenAccount,
    TokenAssociate "TokenAssociate" Token.associateTokens,
    TokenDissociate "TokenDissociate" Token.dissociateTokens,
    TokenFeeScheduleUpdate "TokenFeeScheduleUpdate" Token.updateTokenFeeSchedule,
    TokenPause "TokenPause" Token.pauseToken,
    TokenUnpause "TokenUnpause" Token.unpauseToken,
    TokenUpdateNfts "TokenUpdateNfts" Token.updateNfts,
    TokenReject "TokenReject" Token.rejectToken,
    TokenAirdrop "TokenAirdrop" Token.airdropTokens,
    TokenCancelAirdrop "TokenCancelAirdrop" Token.cancelAirdrop,
    TokenClaimAirdrop "TokenClaimAirdrop" Token.claimAirdrop,
    ConsensusCreateTopic "TopicCreate" Consensus.createTopic,
    ConsensusUpdateTopic "TopicUpdate" Consensus.updateTopic,
    ConsensusDeleteTopic "TopicDelete" Consensus.deleteTopic,
    ConsensusSubmitMessage "TopicMessageSubmit" Consensus.submitMessage,
    ScheduleCreate "ScheduleCreate" Schedule.createSchedule,
    ScheduleSign "ScheduleSign" Schedule.signSchedule,
    ScheduleDelete "ScheduleDelete" Schedule.deleteSchedule,
    FileCreate "FileCreate" File.createFile,
    FileAppend "FileAppend" File.appendContent,
    FileUpdate "FileUpdate" File.updateFile,
    FileDelete "FileDelete" File.deleteFile,
    ContractCreateInstance "ContractCreate" SmartContract.createContract,
    ContractUpdateInstance "ContractUpdate" SmartContract.updateContract,
    ContractDeleteInstance "ContractDelete" SmartContract.deleteContract,
    ContractCall "ContractExecute" SmartContract.contractCallMethod,
    EthereumTransaction "Ethereum" SmartContract.callEthereum,
    HookStore "HookStore" SmartContract.hookStore,
    UtilPrng "Prng" Util.prng,
    AtomicBatch "Batch" Util.atomicBatch,
}
