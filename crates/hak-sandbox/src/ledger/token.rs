use prost::Message;

use super::ids::{EntityId, Num};
use super::time::Nanos;
use super::{Outcome, Status, ensure};
use crate::pb;
use crate::store::{Space, State, Table};

pub(crate) const TOKENS: Table<Num, Token> = Table::new(Space::Tokens);
/// Associations, by account and token.
pub(crate) const HOLDINGS: Table<(Num, Num), Holding> = Table::new(Space::Holdings);
/// By token and account.
pub(crate) const HOLDERS: Table<(Num, Num), ()> = Table::new(Space::HoldersByToken);
/// By token and serial. Burnt ones stay, without an owner, because the mirror lists them.
pub(crate) const NFTS: Table<(Num, i64), Nft> = Table::new(Space::Nfts);
/// By owner, token and serial.
pub(crate) const NFTS_BY_OWNER: Table<(Num, Num, i64), ()> = Table::new(Space::NftsByOwner);
/// By sender, receiver, token and serial, which is 0 for a fungible token.
pub(crate) const AIRDROPS: Table<(Num, Num, Num, i64), Airdrop> = Table::new(Space::Airdrops);
/// The same with the receiver first.
pub(crate) const AIRDROPS_BY_RECEIVER: Table<(Num, Num, Num, i64), Airdrop> =
    Table::new(Space::AirdropsByReceiver);

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Token {
    #[prost(int64, tag = "1")]
    pub num: Num,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(string, tag = "3")]
    pub symbol: String,
    #[prost(string, tag = "4")]
    pub memo: String,
    #[prost(bytes, tag = "5")]
    pub metadata: Vec<u8>,
    #[prost(bool, tag = "6")]
    pub is_nft: bool,
    #[prost(uint32, tag = "7")]
    pub decimals: u32,
    #[prost(int64, tag = "8")]
    pub initial_supply: i64,
    #[prost(int64, tag = "9")]
    pub total_supply: i64,
    #[prost(int64, optional, tag = "10")]
    pub max_supply: Option<i64>,
    #[prost(int64, tag = "11")]
    pub last_serial: i64,
    #[prost(int64, tag = "12")]
    pub treasury: Num,
    #[prost(message, optional, tag = "13")]
    pub admin_key: Option<pb::Key>,
    #[prost(message, optional, tag = "14")]
    pub kyc_key: Option<pb::Key>,
    #[prost(message, optional, tag = "15")]
    pub freeze_key: Option<pb::Key>,
    #[prost(message, optional, tag = "16")]
    pub wipe_key: Option<pb::Key>,
    #[prost(message, optional, tag = "17")]
    pub supply_key: Option<pb::Key>,
    #[prost(message, optional, tag = "18")]
    pub fee_schedule_key: Option<pb::Key>,
    #[prost(message, optional, tag = "19")]
    pub pause_key: Option<pb::Key>,
    #[prost(message, optional, tag = "20")]
    pub metadata_key: Option<pb::Key>,
    #[prost(bool, tag = "21")]
    pub freeze_default: bool,
    #[prost(bool, tag = "22")]
    pub paused: bool,
    #[prost(bool, tag = "23")]
    pub deleted: bool,
    #[prost(int64, optional, tag = "24")]
    pub auto_renew_account: Option<Num>,
    #[prost(int64, optional, tag = "25")]
    pub auto_renew_period: Option<i64>,
    /// In seconds.
    #[prost(int64, tag = "26")]
    pub expiry: i64,
    /// Collectors and denominations are by number.
    #[prost(message, repeated, tag = "27")]
    pub custom_fees: Vec<pb::CustomFee>,
    #[prost(int64, tag = "28")]
    pub custom_fees_since: Nanos,
    #[prost(int64, tag = "29")]
    pub created: Nanos,
    #[prost(int64, tag = "30")]
    pub modified: Nanos,
}

/// An account's association with a token.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Holding {
    /// In the smallest unit, or a count of NFTs.
    #[prost(int64, tag = "1")]
    pub balance: i64,
    #[prost(bool, tag = "2")]
    pub frozen: bool,
    #[prost(bool, tag = "3")]
    pub kyc_granted: bool,
    #[prost(bool, tag = "4")]
    pub automatic: bool,
    #[prost(int64, tag = "5")]
    pub created: Nanos,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Nft {
    #[prost(int64, optional, tag = "1")]
    pub owner: Option<Num>,
    #[prost(bytes, tag = "2")]
    pub metadata: Vec<u8>,
    #[prost(int64, optional, tag = "3")]
    pub spender: Option<Num>,
    #[prost(int64, optional, tag = "4")]
    pub delegating_spender: Option<Num>,
    #[prost(int64, tag = "5")]
    pub created: Nanos,
    #[prost(int64, tag = "6")]
    pub modified: Nanos,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Airdrop {
    /// 0 for an NFT.
    #[prost(int64, tag = "1")]
    pub amount: i64,
    #[prost(int64, tag = "2")]
    pub since: Nanos,
}

impl Token {
    pub(crate) fn ensure_usable(&self) -> Outcome {
        ensure(!self.deleted, Status::TokenWasDeleted)?;
        ensure(!self.paused, Status::TokenIsPaused)
    }

    /// How a new association starts.
    pub(crate) fn new_holding(&self, created: Nanos) -> Holding {
        Holding {
            frozen: self.freeze_key.is_some() && self.freeze_default,
            kyc_granted: self.kyc_key.is_none(),
            created,
            ..Holding::default()
        }
    }

    pub(crate) fn kind(&self) -> pb::TokenType {
        if self.is_nft {
            pb::TokenType::NonFungibleUnique
        } else {
            pb::TokenType::FungibleCommon
        }
    }

    pub(crate) fn supply_type(&self) -> pb::TokenSupplyType {
        self.max_supply.map_or(pb::TokenSupplyType::Infinite, |_| {
            pb::TokenSupplyType::Finite
        })
    }

    pub(crate) fn pause_status(&self) -> pb::TokenPauseStatus {
        match (&self.pause_key, self.paused) {
            (None, _) => pb::TokenPauseStatus::PauseNotApplicable,
            (_, true) => pb::TokenPauseStatus::Paused,
            (_, false) => pb::TokenPauseStatus::Unpaused,
        }
    }

    pub(crate) fn freeze_status(&self, frozen: bool) -> pb::TokenFreezeStatus {
        match (&self.freeze_key, frozen) {
            (None, _) => pb::TokenFreezeStatus::FreezeNotApplicable,
            (_, true) => pb::TokenFreezeStatus::Frozen,
            (_, false) => pb::TokenFreezeStatus::Unfrozen,
        }
    }

    pub(crate) fn kyc_status(&self, granted: bool) -> pb::TokenKycStatus {
        match (&self.kyc_key, granted) {
            (None, _) => pb::TokenKycStatus::KycNotApplicable,
            (_, true) => pb::TokenKycStatus::Granted,
            (_, false) => pb::TokenKycStatus::Revoked,
        }
    }
}

impl State {
    /// A token that exists, even a deleted or paused one.
    pub(crate) fn token(&self, id: &Option<pb::TokenId>) -> Outcome<Token> {
        id.num()
            .and_then(|num| self.get(TOKENS, num))
            .ok_or(Status::InvalidTokenId)
    }

    /// A token that is not deleted, though it may be paused.
    pub(crate) fn live_token(&self, id: &Option<pb::TokenId>) -> Outcome<Token> {
        let token = self.token(id)?;
        ensure(!token.deleted, Status::TokenWasDeleted)?;
        Ok(token)
    }

    pub(crate) fn usable_token(&self, id: &Option<pb::TokenId>) -> Outcome<Token> {
        let token = self.token(id)?;
        token.ensure_usable()?;
        Ok(token)
    }

    pub(crate) fn holding(&self, account: Num, token: Num) -> Outcome<Holding> {
        self.get(HOLDINGS, (account, token))
            .ok_or(Status::TokenNotAssociatedToAccount)
    }

    /// An association through which the token may move.
    pub(crate) fn usable_holding(&self, account: Num, token: Num) -> Outcome<Holding> {
        let holding = self.holding(account, token)?;
        ensure(!holding.frozen, Status::AccountFrozenForToken)?;
        ensure(holding.kyc_granted, Status::AccountKycNotGrantedForToken)?;
        Ok(holding)
    }

    pub(crate) fn add_holding(&mut self, account: Num, token: Num, holding: &Holding) {
        self.put(HOLDINGS, (account, token), holding);
        self.put(HOLDERS, (token, account), &());
    }

    /// An account's associations, each with its token.
    pub(crate) fn holdings(&self, account: Num) -> impl Iterator<Item = (Token, Holding)> {
        self.under(HOLDINGS, account)
            .filter_map(|((_, token), holding)| Some((self.get(TOKENS, token)?, holding)))
    }

    /// An NFT that has been minted and not burnt.
    pub(crate) fn nft(&self, token: Num, serial: i64) -> Outcome<Nft> {
        self.get(NFTS, (token, serial))
            .filter(|nft| nft.owner.is_some())
            .ok_or(Status::InvalidNftId)
    }

    /// Gives an NFT to `owner`, or burns it for `None`. Its approval ends either way.
    pub(crate) fn set_nft_owner(
        &mut self,
        token: Num,
        serial: i64,
        nft: Nft,
        owner: Option<Num>,
        now: Nanos,
    ) {
        if let Some(previous) = nft.owner {
            self.remove(NFTS_BY_OWNER, (previous, token, serial));
        }
        if let Some(owner) = owner {
            self.put(NFTS_BY_OWNER, (owner, token, serial), &());
        }
        self.put(
            NFTS,
            (token, serial),
            &Nft {
                owner,
                spender: None,
                delegating_spender: None,
                modified: now,
                ..nft
            },
        );
    }
}
