//! The ids, amounts and other numbers in decoded transaction bodies.

use std::collections::BTreeSet;

use hedera_agent_kit::proto::*;

/// Each number without its sign.
#[derive(Default)]
pub(super) struct Values {
    /// The shard, realm and number of each entity.
    pub(super) ids: BTreeSet<u128>,
    /// What is moved, allowed, charged, minted or destroyed.
    pub(super) amounts: BTreeSet<u128>,
    /// The amounts, and every other number but an id's.
    pub(super) numbers: BTreeSet<u128>,
    pub(super) has_key_list: bool,
    has_unknown_body: bool,
}

impl Values {
    pub(super) fn of(bodies: &[TransactionBody]) -> Result<Self, String> {
        let mut values = Self::default();
        bodies.iter().for_each(|body| body.collect(&mut values));
        match values.has_unknown_body {
            true => Err(format!("teach values.rs the fields of {bodies:?}")),
            false => Ok(values),
        }
    }

    fn id(&mut self, parts: [i64; 3]) {
        self.ids.extend(parts.map(size));
    }
}

fn size(number: impl Into<i128>) -> u128 {
    number.into().unsigned_abs()
}

trait Collect {
    fn collect(&self, into: &mut Values);
}

impl<T: Collect> Collect for Option<T> {
    fn collect(&self, into: &mut Values) {
        self.iter().for_each(|value| value.collect(into));
    }
}

impl<T: Collect> Collect for Vec<T> {
    fn collect(&self, into: &mut Values) {
        self.iter().for_each(|value| value.collect(into));
    }
}

/// Implements [`Collect`] for a type with the given statements.
macro_rules! collect {
    ($($type:ty: |$it:ident, $into:ident| $body:expr;)*) => {$(
        impl Collect for $type {
            fn collect(&self, $into: &mut Values) {
                let $it = self;
                $body;
            }
        }
    )*};
}

collect! {
    i32: |it, into| into.numbers.insert(size(*it));
    u32: |it, into| into.numbers.insert(size(*it));
    i64: |it, into| into.numbers.insert(size(*it));
    u64: |it, into| into.numbers.insert(size(*it));
    TokenId: |it, into| into.id([it.shard_num, it.realm_num, it.token_num]);
    TopicId: |it, into| into.id([it.shard_num, it.realm_num, it.topic_num]);
    FileId: |it, into| into.id([it.shard_num, it.realm_num, it.file_num]);
    ScheduleId: |it, into| into.id([it.shard_num, it.realm_num, it.schedule_num]);
    AccountId: |it, into| if let Some(account_id::Account::AccountNum(num)) = it.account {
        into.id([it.shard_num, it.realm_num, num]);
    };
    ContractId: |it, into| if let Some(contract_id::Contract::ContractNum(num)) = it.contract {
        into.id([it.shard_num, it.realm_num, num]);
    };
    KeyList: |it, into| {
        into.has_key_list = true;
        it.keys.collect(into)
    };
}

/// Lists the fields of each message that hold a number or an id.
macro_rules! messages {
    ($($type:ident { $($field:ident),* $(; amount $amount:ident)? })*) => {collect! {$(
        $type: |it, into| {
            $(it.$field.collect(into);)*
            $(it.$amount.collect(into); into.amounts.insert(size(it.$amount));)?
        };
    )*}};
}

/// The same for the cases of a `oneof`.
macro_rules! cases {
    ($($module:ident::$type:ident { $($case:ident),* })*) => {collect! {$(
        $module::$type: |it, into| {
            $(if let $module::$type::$case(value) = it { value.collect(into); })*
        };
    )*}};
}

/// The kinds of body that the tools build. The second list cannot be scheduled.
macro_rules! bodies {
    ($($kind:ident),*; $($other:ident),*) => {collect! {
        transaction_body::Data: |it, into| match it {
            $(Self::$kind(body) => body.collect(into),)*
            $(Self::$other(body) => body.collect(into),)*
            _ => into.has_unknown_body = true,
        };
        schedulable_transaction_body::Data: |it, into| match it {
            $(Self::$kind(body) => body.collect(into),)*
            _ => into.has_unknown_body = true,
        };
    }};
}

bodies! {
    ContractCall, ContractCreateInstance, CryptoApproveAllowance, CryptoDeleteAllowance,
    CryptoCreateAccount, CryptoDelete, CryptoTransfer, CryptoUpdateAccount, ConsensusCreateTopic,
    ConsensusUpdateTopic, ConsensusDeleteTopic, ConsensusSubmitMessage, TokenCreation, TokenFreeze,
    TokenUnfreeze, TokenGrantKyc, TokenRevokeKyc, TokenDeletion, TokenUpdate, TokenMint, TokenBurn,
    TokenWipe, TokenAssociate, TokenDissociate, TokenFeeScheduleUpdate, TokenPause, TokenUnpause,
    TokenReject, TokenAirdrop, TokenCancelAirdrop, TokenClaimAirdrop, ScheduleDelete;
    ScheduleCreate, ScheduleSign
}

messages! {
    TransactionBody { transaction_id, batch_key, max_custom_fees, data }
    SchedulableTransactionBody { max_custom_fees, data }
    TransactionId { transaction_valid_start, account_id, nonce }
    Timestamp { seconds, nanos }
    Duration { seconds }
    Key { key }
    ThresholdKey { threshold, keys }
    CustomFeeLimit { account_id, fees }
    FixedFee { denominating_token_id; amount amount }
    ContractCallTransactionBody { contract_id, gas; amount amount }
    ContractCreateTransactionBody { admin_key, gas, auto_renew_period,
        max_automatic_token_associations, auto_renew_account_id, initcode_source, staked_id; amount
        initial_balance }
    CryptoApproveAllowanceTransactionBody { crypto_allowances, nft_allowances, token_allowances }
    CryptoAllowance { owner, spender; amount amount }
    NftAllowance { token_id, owner, spender, serial_numbers, delegating_spender }
    TokenAllowance { token_id, owner, spender; amount amount }
    CryptoDeleteAllowanceTransactionBody { nft_allowances }
    NftRemoveAllowance { token_id, owner, serial_numbers }
    CryptoCreateTransactionBody { key, auto_renew_period, max_automatic_token_associations,
        staked_id; amount initial_balance }
    CryptoDeleteTransactionBody { transfer_account_id, delete_account_id }
    CryptoTransferTransactionBody { transfers, token_transfers }
    TransferList { account_amounts }
    AccountAmount { account_id; amount amount }
    TokenTransferList { token, transfers, nft_transfers, expected_decimals }
    NftTransfer { sender_account_id, receiver_account_id, serial_number }
    CryptoUpdateTransactionBody { account_id_to_update, key, auto_renew_period, expiration_time,
        max_automatic_token_associations, staked_id }
    ConsensusCreateTopicTransactionBody { admin_key, submit_key, auto_renew_period,
        auto_renew_account, fee_schedule_key, fee_exempt_key_list, custom_fees }
    FixedCustomFee { fixed_fee, fee_collector_account_id }
    ConsensusUpdateTopicTransactionBody { topic_id, expiration_time, admin_key, submit_key,
        auto_renew_period, auto_renew_account, fee_schedule_key, fee_exempt_key_list, custom_fees }
    FeeExemptKeyList { keys }
    FixedCustomFeeList { fees }
    ConsensusDeleteTopicTransactionBody { topic_id }
    ConsensusSubmitMessageTransactionBody { topic_id, chunk_info }
    ConsensusMessageChunkInfo { initial_transaction_id, total, number }
    TokenCreateTransactionBody { decimals, treasury, admin_key, kyc_key, freeze_key, wipe_key,
        supply_key, expiry, auto_renew_account, auto_renew_period, max_supply, fee_schedule_key,
        custom_fees, pause_key, metadata_key; amount initial_supply }
    CustomFee { fee_collector_account_id, fee }
    FractionalFee { fractional_amount, minimum_amount, maximum_amount }
    Fraction { numerator, denominator }
    RoyaltyFee { exchange_value_fraction, fallback_fee }
    TokenFreezeAccountTransactionBody { token, account }
    TokenUnfreezeAccountTransactionBody { token, account }
    TokenGrantKycTransactionBody { token, account }
    TokenRevokeKycTransactionBody { token, account }
    TokenDeleteTransactionBody { token }
    TokenUpdateTransactionBody { token, treasury, admin_key, kyc_key, freeze_key, wipe_key,
        supply_key, auto_renew_account, auto_renew_period, expiry, fee_schedule_key, pause_key,
        metadata_key }
    TokenMintTransactionBody { token; amount amount }
    TokenBurnTransactionBody { token, serial_numbers; amount amount }
    TokenWipeAccountTransactionBody { token, account, serial_numbers; amount amount }
    TokenAssociateTransactionBody { account, tokens }
    TokenDissociateTransactionBody { account, tokens }
    TokenFeeScheduleUpdateTransactionBody { token_id, custom_fees }
    TokenPauseTransactionBody { token }
    TokenUnpauseTransactionBody { token }
    TokenRejectTransactionBody { owner, rejections }
    TokenReference { token_identifier }
    NftId { token_id, serial_number }
    TokenAirdropTransactionBody { token_transfers }
    TokenCancelAirdropTransactionBody { pending_airdrops }
    PendingAirdropId { sender_id, receiver_id, token_reference }
    TokenClaimAirdropTransactionBody { pending_airdrops }
    ScheduleDeleteTransactionBody { schedule_id }
    ScheduleCreateTransactionBody { scheduled_transaction_body, admin_key, payer_account_id,
        expiration_time }
    ScheduleSignTransactionBody { schedule_id }
}

cases! {
    key::Key { ContractId, ThresholdKey, KeyList, DelegatableContractId }
    contract_create_transaction_body::InitcodeSource { FileId }
    contract_create_transaction_body::StakedId { StakedAccountId, StakedNodeId }
    crypto_create_transaction_body::StakedId { StakedAccountId, StakedNodeId }
    crypto_update_transaction_body::StakedId { StakedAccountId, StakedNodeId }
    custom_fee::Fee { FixedFee, FractionalFee, RoyaltyFee }
    token_reference::TokenIdentifier { FungibleToken, Nft }
    pending_airdrop_id::TokenReference { FungibleTokenType, NonFungibleToken }
}
