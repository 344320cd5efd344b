//! One thing that a transaction does.

use std::borrow::Cow;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{AdminAct, Asset, Party, Subject};
use crate::clock::shift;
use crate::{EntityId, FunctionCall};

/// How long a schedule lasts if it names no expiry.
const SCHEDULE_LIFETIME: SignedDuration = SignedDuration::from_mins(30);

/// One thing that a transaction does. Which fields are set depends on the [`kind`](Self::kind).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Effect {
    /// What it is.
    pub kind: EffectKind,
    /// What moves, or may be moved.
    pub asset: Option<Asset>,
    /// How much, in base units. Authority over something that exists, a token's deletion and
    /// anything opaque are [`Unbounded`](Quantity::Unbounded).
    pub quantity: Option<Quantity>,
    /// The NFTs concerned.
    pub serials: Vec<u128>,
    /// Who loses it.
    pub from: Option<Party>,
    /// Who gains it.
    pub to: Option<Party>,
    /// What is acted on.
    pub subject: Option<Subject>,
    /// The authority that is given.
    pub role: Option<Role>,
    /// The administrative acts that it performs.
    pub acts: Vec<AdminAct>,
    /// The first four bytes of a contract call's data.
    pub selector: Option<[u8; 4]>,
    /// A contract call's function and arguments, if its signature is known.
    pub function: Option<Box<FunctionCall>>,
    /// The described contract that takes this payment or gets this allowance. The owner has chosen
    /// it, and each [`Proceeds`](EffectKind::Proceeds) says who benefits.
    pub through: Option<EntityId>,
    /// Whether its quantity counts in [`Effects::outflows`](super::Effects::outflows).
    pub gives_away: bool,
    /// Whether `to` is the payer, the configured account, or the key that signs.
    pub is_to_self: bool,
    /// Whether `to` is an address or key that no account has, so that the payment creates one.
    pub creates_account: bool,
    /// Whether it is only what the function's name promises, on a contract that no policy names.
    /// The call itself is then opaque.
    pub is_claimed: bool,
    /// A verb or clause for [`Effects::describe`](super::Effects::describe).
    pub(super) note: Cow<'static, str>,
}

/// The kinds of [`Effect`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EffectKind {
    /// A payment, an initial balance, or HBAR sent with a contract call.
    Transfer,
    /// A payment out of someone else's account, under their allowance.
    AllowanceSpend,
    /// A payment that may wait for the receiver's claim.
    Airdrop,
    /// Leave for `to` to take the asset later.
    Allowance,
    /// A fee that a token or topic charges.
    CustomFee,
    /// A whole balance, whatever it is by then.
    Sweep,
    /// Supply destroyed in the treasury.
    Burn,
    /// Supply destroyed in a holder's account.
    Wipe,
    /// New supply.
    Mint,
    /// A [`Role`] over the subject.
    Authority,
    /// A contract call.
    Call,
    /// What a described contract gives `to` in return, such as the output of a swap.
    Proceeds,
    /// EVM code other than a plain call: a constructor, a hook or an Ethereum transaction.
    Code,
    /// A message to a topic.
    Message,
    /// The subject is created.
    Create,
    /// A change that gives nothing away. Its [`acts`](Effect::acts) say whether it is administrative.
    Change,
    /// The subject is deleted.
    Delete,
    /// A signature on a schedule. What the schedule holds follows it.
    Signature,
    /// Something that the kit cannot read, which could do anything.
    Unread,
}

/// How much of an asset, in base units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Quantity {
    /// Just this.
    Exact(u128),
    /// This or less.
    AtMost(u128),
    /// This or more, of what is received.
    AtLeast(u128),
    /// The signed body sets no bound.
    Unbounded,
}

impl Quantity {
    /// The most that it can be.
    pub fn bound(self) -> Option<u128> {
        match self {
            Self::Exact(units) | Self::AtMost(units) => Some(units),
            Self::AtLeast(_) | Self::Unbounded => None,
        }
    }
}

/// A kind of authority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Signs for an account or a file.
    Key,
    /// Changes or deletes the subject.
    AdminKey,
    /// Mints and burns.
    SupplyKey,
    /// Grants and revokes KYC.
    KycKey,
    /// Freezes holders.
    FreezeKey,
    /// Wipes holders' balances.
    WipeKey,
    /// Pauses the token.
    PauseKey,
    /// Sets custom fees.
    FeeScheduleKey,
    /// Changes metadata.
    MetadataKey,
    /// Writes to the topic.
    SubmitKey,
    /// Writes to a paid topic for nothing.
    FeeExemption,
    /// Receives custom fees.
    FeeCollector,
    /// Holds the token's unissued supply.
    Treasury,
    /// Receives the staking rewards.
    StakingRewards,
    /// Is charged for renewal.
    AutoRenewAccount,
}

/// When a scheduled transaction may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "runs", content = "expiry", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Timing {
    /// At its expiry.
    At(Timestamp),
    /// When its last signature arrives, before its expiry or within 30 minutes.
    OnceSigned(Option<Timestamp>),
}

impl Timing {
    /// The earliest and latest time at which it can run, if it is signed at `now`.
    pub fn span(self, now: Timestamp) -> (Timestamp, Timestamp) {
        match self {
            Self::At(time) => (time, time),
            Self::OnceSigned(expiry) => (
                now,
                expiry.unwrap_or(shift(now, SCHEDULE_LIFETIME)).max(now),
            ),
        }
    }
}

impl Effect {
    /// Who receives value or authority, unless it is the user.
    pub fn recipient(&self) -> Option<Party> {
        self.to.filter(|_| !self.is_to_self)
    }

    /// Whether it ends an allowance.
    pub(crate) fn is_revocation(&self) -> bool {
        self.kind == EffectKind::Change && self.acts.is_empty() && self.note.contains("allowance")
    }

    /// The most that it moves, if that has a bound.
    pub(crate) fn units(&self) -> Option<u128> {
        self.quantity.and_then(Quantity::bound)
    }

    /// Whether no amount bounds it.
    pub fn is_unbounded(&self) -> bool {
        self.quantity == Some(Quantity::Unbounded)
    }

    /// Whether the kit cannot tell what it gives to whom.
    pub fn is_opaque(&self) -> bool {
        self.is_unbounded()
            && matches!(
                self.kind,
                EffectKind::Call | EffectKind::Code | EffectKind::Unread
            )
    }

    /// The token, if this is a custom fee that has no bound unless the token's issuer is trusted.
    pub fn untrusted_issuer(&self) -> Option<EntityId> {
        match (self.kind, self.subject) {
            (EffectKind::CustomFee, Some(Subject::Token(token))) if self.is_unbounded() => token,
            _ => None,
        }
    }

    pub(super) fn new(kind: EffectKind) -> Self {
        Self {
            kind,
            asset: None,
            quantity: None,
            serials: Vec::new(),
            from: None,
            to: None,
            subject: None,
            role: None,
            acts: Vec::new(),
            selector: None,
            function: None,
            through: None,
            gives_away: false,
            is_to_self: false,
            creates_account: false,
            is_claimed: false,
            note: Cow::Borrowed(""),
        }
    }

    /// Value that leaves.
    pub(super) fn flow(kind: EffectKind, asset: Asset, quantity: Quantity) -> Self {
        Self {
            asset: Some(asset),
            quantity: Some(quantity),
            gives_away: true,
            ..Self::new(kind)
        }
    }

    pub(super) fn on(kind: EffectKind, subject: Subject) -> Self {
        Self {
            subject: Some(subject),
            ..Self::new(kind)
        }
    }

    pub(super) fn between(self, from: Party, to: Party) -> Self {
        Self {
            from: Some(from),
            to: Some(to),
            ..self
        }
    }

    pub(super) fn unbounded(self) -> Self {
        Self {
            quantity: Some(Quantity::Unbounded),
            ..self
        }
    }

    pub(super) fn performing(mut self, acts: impl IntoIterator<Item = AdminAct>) -> Self {
        self.acts.extend(acts);
        self
    }

    pub(super) fn noting(self, note: impl Into<Cow<'static, str>>) -> Self {
        Self {
            note: note.into(),
            ..self
        }
    }

    pub(super) fn with_serials(self, serials: &[i64]) -> Self {
        Self {
            serials: serials
                .iter()
                .map(|serial| serial.unsigned_abs().into())
                .collect(),
            ..self
        }
    }
}
