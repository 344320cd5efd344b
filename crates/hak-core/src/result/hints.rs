//! What to do next after each of Hedera's common refusals.

/// The next step after the status with this name.
pub(crate) fn next_step(status: &str) -> &'static str {
    match status {
        "TOKEN_NOT_ASSOCIATED_TO_ACCOUNT" | "NO_REMAINING_AUTOMATIC_ASSOCIATIONS" => {
            "The account must first associate the token (associate_token_tool, signed by that account), or you can airdrop it (airdrop_fungible_token_tool)."
        }
        "INSUFFICIENT_PAYER_BALANCE" | "INSUFFICIENT_ACCOUNT_BALANCE" => {
            "The account has too little HBAR for the amount and the fee; check its balance, then send less or fund it."
        }
        "INVALID_SIGNATURE" => {
            "A key that this needs did not sign: check that the configured key belongs to the account, and controls whatever is being changed."
        }
        "INVALID_ACCOUNT_ID" | "ACCOUNT_ID_DOES_NOT_EXIST" | "ACCOUNT_DELETED" => {
            "An account in it does not exist on this network or was deleted; check the ids."
        }
        "PAYER_ACCOUNT_NOT_FOUND" | "PAYER_ACCOUNT_DELETED" => {
            "The paying account does not exist on this network; the owner must check the account and network settings."
        }
        "INSUFFICIENT_TX_FEE" => {
            "The fee is above the transaction's maximum; the owner may need to raise a max_fee policy."
        }
        "INVALID_TRANSACTION_START" | "TRANSACTION_EXPIRED" => {
            "This machine's clock differs from the network's; the owner must correct it."
        }
        "BUSY"
        | "PLATFORM_NOT_ACTIVE"
        | "PLATFORM_TRANSACTION_NOT_CREATED"
        | "THROTTLED_AT_CONSENSUS" => "The network is busy; wait a little and call again.",
        "DUPLICATE_TRANSACTION" => {
            "Another transaction already had this id; call again for a new one."
        }
        _ => "Check the parameters against what is on the ledger before calling again.",
    }
}
