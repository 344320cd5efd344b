use prost::Message;

use super::ids::Num;
use super::time::Nanos;
use crate::store::{Space, State, Table};

/// By owner and spender.
pub(crate) const HBAR_ALLOWANCES: Table<(Num, Num), Allowance> = Table::new(Space::HbarAllowances);
/// By owner, spender and token.
pub(crate) const TOKEN_ALLOWANCES: Table<(Num, Num, Num), Allowance> =
    Table::new(Space::TokenAllowances);
/// Approvals for all serials, by owner, spender and token. The row is when it was granted.
pub(crate) const NFT_OPERATORS: Table<(Num, Num, Num), Nanos> = Table::new(Space::NftOperators);
/// The same by spender, owner and token.
pub(crate) const NFT_OPERATORS_BY_SPENDER: Table<(Num, Num, Num), Nanos> =
    Table::new(Space::NftOperatorsBySpender);

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Allowance {
    #[prost(int64, tag = "1")]
    pub remaining: i64,
    #[prost(int64, tag = "2")]
    pub granted: i64,
    #[prost(int64, tag = "3")]
    pub since: Nanos,
}

impl State {
    /// The allowance of a token, or of HBAR for `None`.
    pub(crate) fn allowance(
        &self,
        owner: Num,
        spender: Num,
        token: Option<Num>,
    ) -> Option<Allowance> {
        match token {
            Some(token) => self.get(TOKEN_ALLOWANCES, (owner, spender, token)),
            None => self.get(HBAR_ALLOWANCES, (owner, spender)),
        }
    }

    /// An allowance with nothing remaining is removed.
    pub(crate) fn save_allowance(
        &mut self,
        owner: Num,
        spender: Num,
        token: Option<Num>,
        allowance: &Allowance,
    ) {
        match (token, allowance.remaining) {
            (Some(token), 0) => self.remove(TOKEN_ALLOWANCES, (owner, spender, token)),
            (Some(token), _) => self.put(TOKEN_ALLOWANCES, (owner, spender, token), allowance),
            (None, 0) => self.remove(HBAR_ALLOWANCES, (owner, spender)),
            (None, _) => self.put(HBAR_ALLOWANCES, (owner, spender), allowance),
        }
    }

    pub(crate) fn is_nft_operator(&self, owner: Num, spender: Num, token: Num) -> bool {
        self.get(NFT_OPERATORS, (owner, spender, token)).is_some()
    }

    /// Grants approval for all serials from a time, or revokes it with `None`.
    pub(crate) fn set_nft_operator(
        &mut self,
        owner: Num,
        spender: Num,
        token: Num,
        since: Option<Nanos>,
    ) {
        for (table, key) in [
            (NFT_OPERATORS, (owner, spender, token)),
            (NFT_OPERATORS_BY_SPENDER, (spender, owner, token)),
        ] {
            match since {
                Some(since) => self.put(table, key, &since),
                None => self.remove(table, key),
            }
        }
    }

    pub(crate) fn count_allowances(&self, owner: Num) -> usize {
        self.under(HBAR_ALLOWANCES, owner).count()
            + self.under(TOKEN_ALLOWANCES, owner).count()
            + self.under(NFT_OPERATORS, owner).count()
    }
}
