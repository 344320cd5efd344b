//! What to do next after each of Hedera's common refusals.

/// The next step after the status with this name.
pub(crate) fn next_step(status: &str) -> &'static str {
    HINTS
        .iter()
        .find(|(statuses, _)| statuses.split(' ').any(|known| known == status))
        .map_or(
            "Check the parameters against what is on the ledger before calling again.",
            |(_, hint)| hint,
        )
}

/// Statuses, with a space between them, and the step that they share.
#[rustfmt::skip]
const HINTS: &[(&str, &str)] = &[
    // Any transaction
    ("INSUFFICIENT_PAYER_BALANCE INSUFFICIENT_ACCOUNT_BALANCE",
     "The account has too little HBAR for the amount and the fee; check its balance, then send less or fund it."),
    ("INVALID_SIGNATURE INVALID_PAYER_SIGNATURE",
     "A key that this transaction needs did not sign. Check that the configured key belongs to the account, and that it controls whatever is being changed. If someone else must sign too, schedule the transaction for them to sign."),
    ("PAYER_ACCOUNT_NOT_FOUND PAYER_ACCOUNT_DELETED",
     "The paying account does not exist on this network; the owner must check the account and network settings."),
    ("INSUFFICIENT_TX_FEE",
     "The network's fee has risen above the transaction's maximum. Repeat the same call, and the kit will read the current prices. If the call fails again, the network is congested or the tool sets too low a maximum."),
    ("INVALID_TRANSACTION_START TRANSACTION_EXPIRED",
     "This machine's clock differs from the network's; the owner must correct it."),
    ("BUSY WAITING_FOR_LEDGER_ID CREATING_SYSTEM_ENTITIES PLATFORM_NOT_ACTIVE PLATFORM_TRANSACTION_NOT_CREATED THROTTLED_AT_CONSENSUS CONSENSUS_GAS_EXHAUSTED",
     "The network is busy; wait a little and call again."),
    ("DUPLICATE_TRANSACTION",
     "Another transaction already had this id; call again to get a new id."),
    ("INVALID_NODE_ACCOUNT",
     "A node's address and account do not match; the owner must check the network settings."),
    ("TRANSACTION_OVERSIZE TRANSFER_LIST_SIZE_LIMIT_EXCEEDED TOKEN_TRANSFER_LIST_SIZE_LIMIT_EXCEEDED BATCH_SIZE_LIMIT_EXCEEDED TOKEN_REFERENCE_LIST_SIZE_LIMIT_EXCEEDED PENDING_AIRDROP_ID_LIST_TOO_LONG MAX_CHILD_RECORDS_EXCEEDED",
     "This call is too large for one transaction; split it into several calls."),
    ("UNAUTHORIZED TOKEN_IS_IMMUTABLE SCHEDULE_IS_IMMUTABLE MODIFYING_IMMUTABLE_CONTRACT",
     "The entity was created without an admin key, so nobody can change or delete it."),
    ("EXPIRATION_REDUCTION_NOT_ALLOWED INVALID_EXPIRATION_TIME",
     "An expiry can only move later, and to at most about 92 days from now; choose another time."),
    ("AUTORENEW_DURATION_NOT_IN_RANGE INVALID_RENEWAL_PERIOD",
     "Give a renewal period of between 2592000 and 8000001 seconds."),

    // Accounts
    ("INVALID_ACCOUNT_ID ACCOUNT_ID_DOES_NOT_EXIST ACCOUNT_DELETED INVALID_TRANSFER_ACCOUNT_ID INVALID_ALLOWANCE_OWNER_ID INVALID_ALLOWANCE_SPENDER_ID INVALID_TREASURY_ACCOUNT_FOR_TOKEN INVALID_AUTORENEW_ACCOUNT INVALID_CUSTOM_FEE_COLLECTOR INVALID_OWNER_ID",
     "An account that this call names does not exist on this network or was deleted; check the ids."),
    ("TRANSACTION_REQUIRES_ZERO_TOKEN_BALANCES ACCOUNT_STILL_OWNS_NFTS",
     "The account still holds tokens; send them away or reject them first."),
    ("ACCOUNT_IS_TREASURY",
     "The account is a token's treasury; first give the token another treasury (update_token_tool), or delete the token."),
    ("ACCOUNT_HAS_PENDING_AIRDROPS",
     "The account has sent airdrops that are still pending; cancel them first (cancel_airdrop_tool)."),
    ("EXISTING_AUTOMATIC_ASSOCIATIONS_EXCEED_GIVEN_LIMIT",
     "The account already uses more automatic associations than the new limit allows; give a higher limit, or dissociate some tokens."),
    ("INVALID_STAKING_ID SELF_STAKING_IS_NOT_ALLOWED",
     "Stake to an existing node or to another existing account. Name a node by its node number, not by its account id."),

    // Allowances
    ("SPENDER_DOES_NOT_HAVE_ALLOWANCE",
     "The account that holds the asset has given the paying account no allowance for this; ask the holder to approve an allowance."),
    ("AMOUNT_EXCEEDS_ALLOWANCE",
     "The amount is more than is left of the allowance; send less, or ask the account that gave the allowance to approve more."),
    ("AMOUNT_EXCEEDS_TOKEN_MAX_SUPPLY",
     "An allowance cannot exceed the token's maximum supply; approve less."),
    ("MAX_ALLOWANCES_EXCEEDED",
     "An account can grant at most 100 allowances; revoke some first."),

    // Tokens
    ("TOKEN_NOT_ASSOCIATED_TO_ACCOUNT NO_REMAINING_AUTOMATIC_ASSOCIATIONS",
     "The account must first associate the token (associate_token_tool, signed by that account), or you can airdrop it (airdrop_fungible_token_tool)."),
    ("TOKEN_ALREADY_ASSOCIATED_TO_ACCOUNT",
     "The account has already associated one of the tokens; call again only for any others."),
    ("INVALID_TOKEN_ID TOKEN_WAS_DELETED INVALID_TOKEN_ID_IN_CUSTOM_FEES",
     "The token does not exist on this network or was deleted; check the id."),
    ("INSUFFICIENT_TOKEN_BALANCE INVALID_WIPING_AMOUNT INVALID_TOKEN_BURN_AMOUNT",
     "The account holds less of the token than this call needs; check its balance, and check that the amount is in display units."),
    ("INVALID_NFT_ID INVALID_TOKEN_NFT_SERIAL_NUMBER",
     "No such NFT exists; check the collection's id and the serial number."),
    ("SENDER_DOES_NOT_OWN_NFT_SERIAL_NO ACCOUNT_DOES_NOT_OWN_WIPED_NFT TREASURY_MUST_OWN_BURNED_NFT",
     "The account does not hold that NFT; check which account holds it."),
    ("ACCOUNT_AMOUNT_TRANSFERS_ONLY_ALLOWED_FOR_FUNGIBLE_COMMON NFT_TRANSFERS_ONLY_ALLOWED_FOR_NON_FUNGIBLE_UNIQUE FUNGIBLE_TOKEN_IN_NFT_ALLOWANCES NFT_IN_FUNGIBLE_TOKEN_ALLOWANCES INVALID_TOKEN_MINT_METADATA INVALID_TOKEN_BURN_METADATA",
     "The tool does not match the token's type. For a fungible token, use a tool that takes an amount. For an NFT, use a tool that takes serial numbers."),
    ("UNEXPECTED_TOKEN_DECIMALS",
     "The mirror node and the network disagree on the token's decimals; the owner must check that the mirror node belongs to this network."),
    ("TOKEN_HAS_NO_SUPPLY_KEY TOKEN_HAS_NO_FREEZE_KEY TOKEN_HAS_NO_KYC_KEY TOKEN_HAS_NO_WIPE_KEY TOKEN_HAS_NO_PAUSE_KEY TOKEN_HAS_NO_FEE_SCHEDULE_KEY TOKEN_HAS_NO_METADATA_KEY",
     "The token lacks the key that this call needs, and the key cannot be added. Only a new token that is created with that key would allow this."),
    ("TOKEN_MAX_SUPPLY_REACHED",
     "The mint would exceed the token's maximum supply, which cannot be raised; mint less."),
    ("TOKEN_IS_PAUSED",
     "The token is paused; the holder of its pause key must unpause it first."),
    ("ACCOUNT_FROZEN_FOR_TOKEN",
     "An account is frozen for the token; the holder of its freeze key must unfreeze it first."),
    ("ACCOUNT_KYC_NOT_GRANTED_FOR_TOKEN",
     "An account lacks KYC for the token. The account must associate the token, and then the holder of the KYC key must grant KYC."),
    ("CANNOT_WIPE_TOKEN_TREASURY_ACCOUNT",
     "Tokens in the treasury cannot be wiped; burn them with burn_token_tool."),
    ("INSUFFICIENT_SENDER_ACCOUNT_BALANCE_FOR_CUSTOM_FEE",
     "The account cannot pay the custom fee on top of the amount; look up the fee, then send less or fund the account."),
    ("TOKEN_NOT_ASSOCIATED_TO_FEE_COLLECTOR",
     "A fee's collector must first associate the token in which the fee is paid."),
    ("CUSTOM_SCHEDULE_ALREADY_HAS_NO_FEES",
     "The token already has no custom fees; nothing more is needed."),
    ("INVALID_PENDING_AIRDROP_ID",
     "No such airdrop is pending, or it was already claimed or cancelled; get_pending_airdrop_tool lists the pending airdrops."),
    ("PENDING_NFT_AIRDROP_ALREADY_EXISTS",
     "That NFT already waits for the recipient to claim it; nothing more is needed."),
    ("TOKEN_AIRDROP_WITH_FALLBACK_ROYALTY",
     "An NFT with a fallback royalty cannot be airdropped; transfer it, with the recipient's signature."),

    // Topics
    ("INVALID_TOPIC_ID TOPIC_EXPIRED",
     "The topic does not exist on this network, or has ended; check the id."),
    ("MAX_CUSTOM_FEE_LIMIT_EXCEEDED NO_VALID_MAX_CUSTOM_FEE",
     "The topic now charges more than this transaction agreed to pay; look up its fees before posting again."),

    // Schedules
    ("INVALID_SCHEDULE_ID SCHEDULE_ALREADY_DELETED SCHEDULE_PENDING_EXPIRATION",
     "The schedule does not exist, has expired or was deleted; check the id, or schedule the transaction again."),
    ("SCHEDULE_ALREADY_EXECUTED",
     "The schedule has already run; do not send its transaction again."),
    ("IDENTICAL_SCHEDULE_ALREADY_CREATED",
     "The same schedule already exists. Sign the existing schedule (sign_schedule_transaction_tool), or change the memo to create a second schedule."),
    ("NO_NEW_VALID_SIGNATURES",
     "Your key has already signed the schedule, or the schedule does not need your key. The schedule is waiting for another key."),
    ("SCHEDULED_TRANSACTION_NOT_IN_WHITELIST",
     "This network does not schedule this kind of transaction; it can only run now, without schedulingParams."),
    ("SCHEDULE_EXPIRATION_TIME_TOO_FAR_IN_FUTURE SCHEDULE_EXPIRATION_TIME_MUST_BE_HIGHER_THAN_CONSENSUS_TIME SCHEDULE_EXPIRY_IS_BUSY",
     "Give another expirationTime, in the future and within 62 days."),

    // Contracts
    ("CONTRACT_REVERT_EXECUTED CONTRACT_EXECUTION_EXCEPTION",
     "The contract refused the call; check the arguments, and the caller's balance and rights in it."),
    ("INSUFFICIENT_GAS",
     "The call ran out of gas; call again with more gas."),
    ("MAX_GAS_LIMIT_EXCEEDED",
     "The call asks for more gas than the network allows; give less gas."),
    ("INVALID_CONTRACT_ID CONTRACT_DELETED INVALID_SOLIDITY_ADDRESS",
     "A contract or address that this call names does not exist on this network; check the ids."),
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::pb::ResponseCodeEnum;

    #[test]
    fn every_status_is_hederas_and_has_one_hint() {
        for (statuses, hint) in HINTS {
            for status in statuses.split(' ') {
                assert!(
                    ResponseCodeEnum::from_str_name(status).is_some(),
                    "{status}"
                );
                assert_eq!(next_step(status), *hint, "{status}");
            }
        }
    }
}
