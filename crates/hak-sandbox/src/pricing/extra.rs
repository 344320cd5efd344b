//! The things that a fee counts, under the names that the mirror's estimate gives them.

use super::Price;

#[derive(Clone, Copy)]
pub(super) struct Extra {
    pub name: &'static str,
    pub each: Price,
}

macro_rules! extras {
    ($($name:ident = $each:expr;)+) => {
        $(pub(super) const $name: Extra = Extra { name: stringify!($name), each: $each };)+
    };
}

extras! {
    // These two are of the node's fee, so they cost ten times as much in all.
    SIGNATURES = Price::micro_usd(10);
    PROCESSING_BYTES = Price::micro_usd(1);

    ACCOUNTS = Price::micro_usd(100);
    ALLOWANCES = Price::cents(5);
    KEYS = Price::cents(1);
    STATE_BYTES = Price::micro_usd(100);

    HOOK_EXECUTION = Price::milli_usd(5);
    HOOK_SLOT_UPDATE = Price::milli_usd(5);
    HOOK_UPDATES = Price::cents(100);

    NFT_UPDATE = Price::milli_usd(1);
    TOKEN_ASSOCIATE = Price::cents(5);
    TOKEN_CREATE_WITH_CUSTOM_FEE = Price::cents(100);
    TOKEN_MINT_NFT = Price::cents(2);
    TOKEN_MINT_NFT_BASE = Price::milli_usd(19);
    TOKEN_TRANSFER_BASE = Price::micro_usd(900);
    TOKEN_TRANSFER_BASE_CUSTOM_FEES = Price::micro_usd(1900);
    TOKEN_TYPES = Price::micro_usd(100);

    CONSENSUS_CREATE_TOPIC_WITH_CUSTOM_FEE = Price::cents(199);
    CONSENSUS_SUBMIT_MESSAGE_WITH_CUSTOM_FEE = Price::micro_usd(49_830);
    CONSENSUS_SUBMIT_MESSAGE_WITH_CUSTOM_FEE_BYTES = Price(6800);
    CONSENSUS_SUBMIT_MESSAGE_WITHOUT_CUSTOM_FEE_BYTES = Price(6800);

    SCHEDULE_CREATE_CONTRACT_CALL_BASE = Price::cents(9);
}
