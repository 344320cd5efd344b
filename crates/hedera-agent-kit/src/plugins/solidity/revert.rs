//! Why a contract refused a call, from the data that it reverted with.

use alloy_sol_types::{Panic, Revert, SolError};
use hak_core::Error;

use super::abi::Signature;
use super::to_hex;
use crate::plugins::reading::words::{cautioned, quoted};

pub(super) const CODE: &str = "CONTRACT_REVERT_EXECUTED";

/// A contract chooses the length of its reason, and could fill a model's context with it.
const MAX_REASON_CHARACTERS: usize = 1_024;

/// Those of ERC-6093, OpenZeppelin's for access, and SaucerSwap's. Amounts in them are in base units.
const KNOWN_ERRORS: [(&str, &str); 18] = [
    (
        "ERC20InsufficientBalance(address,uint256,uint256)",
        "the sender holds too little; the numbers are its balance and the amount needed, in base units",
    ),
    (
        "ERC20InsufficientAllowance(address,uint256,uint256)",
        "the allowance is too small; the numbers are the allowance and the amount needed, in base units",
    ),
    ("ERC20InvalidSender(address)", "that address cannot send"),
    (
        "ERC20InvalidReceiver(address)",
        "that address cannot receive",
    ),
    (
        "ERC20InvalidApprover(address)",
        "that address cannot approve",
    ),
    (
        "ERC20InvalidSpender(address)",
        "that address cannot be approved",
    ),
    (
        "ERC721NonexistentToken(uint256)",
        "there is no token with that id",
    ),
    (
        "ERC721IncorrectOwner(address,uint256,address)",
        "the token belongs to the last address",
    ),
    (
        "ERC721InsufficientApproval(address,uint256)",
        "the caller neither owns the token nor is approved for it",
    ),
    (
        "ERC721InvalidOwner(address)",
        "that address cannot own a token",
    ),
    ("ERC721InvalidSender(address)", "that address cannot send"),
    (
        "ERC721InvalidReceiver(address)",
        "that address cannot receive",
    ),
    (
        "ERC721InvalidApprover(address)",
        "that address does not own the token",
    ),
    (
        "ERC721InvalidOperator(address)",
        "that address cannot be approved",
    ),
    (
        "OwnableUnauthorizedAccount(address)",
        "only the contract's owner may do this",
    ),
    (
        "AccessControlUnauthorizedAccount(address,bytes32)",
        "the caller lacks that role",
    ),
    ("EnforcedPause()", "the contract is paused"),
    (
        "RespCode(int32)",
        "Hedera's token service refused with that response code",
    ),
];

/// The failure that `lead` words, with the reason in its message and under `details.revertReason`.
pub(super) fn explain(lead: &str, data: &[u8]) -> Error {
    let told = |reason: &str| format!("{}. Reason: {reason}.", lead.trim_end_matches('.'));
    let (reason, message) = match Revert::abi_decode(data) {
        Ok(Revert { reason }) => {
            let message = cautioned(&told(&quoted(&reason)));
            (
                reason.chars().take(MAX_REASON_CHARACTERS).collect(),
                message,
            )
        }
        Err(_) => {
            let reason = coded_reason(data);
            let message = told(&reason);
            (reason, message)
        }
    };
    Error::new(CODE, message).with_detail("revertReason", reason)
}

fn coded_reason(data: &[u8]) -> String {
    const SHOWN_BYTES: usize = 4 + 8 * 32;
    if data.is_empty() {
        return "none was given; check that the function exists, and that it is payable if you sent HBAR"
            .to_owned();
    }
    if let Ok(panic) = Panic::abi_decode(data) {
        return panic.to_string();
    }
    let known = KNOWN_ERRORS.iter().find_map(|(signature, meaning)| {
        Some(format!(
            "{}, so {meaning}",
            Signature::parse(signature, "error")
                .ok()?
                .describe_error(data)?
        ))
    });
    known.unwrap_or_else(|| {
        format!(
            "the contract's own error {}",
            to_hex(data.get(..SHOWN_BYTES).unwrap_or(data))
        )
    })
}
