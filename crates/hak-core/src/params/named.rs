//! Which of the owner's names a parameter takes.

use heck::ToSnakeCase;

use crate::Named;

const TOKENS: [&str; 6] = ["token", "asset", "collection", "nft", "coin", "currency"];
const CONTRACTS: [&str; 4] = ["contract", "factory", "erc20", "erc721"];
const ACCOUNTS: [&str; 18] = [
    "account",
    "beneficiary",
    "collector",
    "contact",
    "counterparty",
    "from",
    "holder",
    "operator",
    "owner",
    "payee",
    "payer",
    "receiver",
    "recipient",
    "sender",
    "spender",
    "to",
    "treasury",
    "wallet",
];
const NAMELESS: [&str; 4] = ["topic", "schedule", "file", "node"];

/// By the last word of `parameter` that says what it holds, as in `tokenOwner` or `toTokenId`.
/// `usual` is what its type mostly holds.
pub(super) fn wanted(parameter: &str, usual: Named) -> Option<Named> {
    let kind = |word: &str| {
        let word = word.strip_suffix('s').unwrap_or(word);
        let kinds = [
            (&TOKENS[..], Some(Named::Token)),
            (&CONTRACTS, Some(Named::Contract)),
            (&ACCOUNTS, Some(Named::Account)),
            (&NAMELESS, None),
        ];
        let found = kinds.into_iter().find(|(words, _)| words.contains(&word));
        found.map(|(_, kind)| kind)
    };
    let words = parameter.to_snake_case();
    words.rsplit('_').find_map(kind).unwrap_or(Some(usual))
}
