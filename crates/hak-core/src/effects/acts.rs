//! Administrative acts: what can do harm without giving anything away.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An administrative act on something that exists. Creating something new is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AdminAct {
    /// Changing the settings, keys or content of an account, token, NFT, topic, file or contract.
    Update,
    /// Deleting an account, token, topic, file, schedule or contract.
    Delete,
    /// Pausing or unpausing a token.
    Pause,
    /// Freezing or unfreezing a holder.
    Freeze,
    /// Granting or revoking KYC.
    Kyc,
    /// Changing where an account stakes, or whether it takes rewards.
    Staking,
    /// Changing the custom fees of a token or topic.
    Fees,
    /// Adding to a token's supply.
    Mint,
    /// Wiping a holder's tokens.
    Wipe,
}

impl AdminAct {
    /// Every act.
    pub const ALL: &[Self] = &[
        Self::Update,
        Self::Delete,
        Self::Pause,
        Self::Freeze,
        Self::Kyc,
        Self::Staking,
        Self::Fees,
        Self::Mint,
        Self::Wipe,
    ];

    /// Its name in `hak.toml` and in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Pause => "pause",
            Self::Freeze => "freeze",
            Self::Kyc => "kyc",
            Self::Staking => "staking",
            Self::Fees => "fees",
            Self::Mint => "mint",
            Self::Wipe => "wipe",
        }
    }
}

impl fmt::Display for AdminAct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
