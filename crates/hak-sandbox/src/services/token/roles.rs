//! A token's eight keys.

use crate::handling::Signers;
use crate::ledger::token::Token;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;

/// Whatever has a field for each role's key.
pub(super) trait Keys {
    fn key(&self, role: Role) -> &Option<pb::Key>;
}

macro_rules! roles {
    ($($role:ident: $field:ident, $invalid:ident, $absent:ident;)+) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Role {
            $($role,)+
        }

        impl Role {
            pub(super) const ALL: &[Self] = &[$(Self::$role,)+];

            /// The status for a malformed key.
            pub(super) fn invalid(self) -> Status {
                match self {
                    $(Self::$role => Status::$invalid,)+
                }
            }

            /// The status for a token without this key.
            pub(super) fn absent(self) -> Status {
                match self {
                    $(Self::$role => Status::$absent,)+
                }
            }

            pub(super) fn assign(self, token: &mut Token, key: Option<pb::Key>) {
                match self {
                    $(Self::$role => token.$field = key,)+
                }
            }
        }

        roles!(@keys Token, $($role $field)+);
        roles!(@keys pb::TokenCreateTransactionBody, $($role $field)+);
        roles!(@keys pb::TokenUpdateTransactionBody, $($role $field)+);
    };
    (@keys $holder:ty, $($role:ident $field:ident)+) => {
        impl Keys for $holder {
            fn key(&self, role: Role) -> &Option<pb::Key> {
                match role {
                    $(Role::$role => &self.$field,)+
                }
            }
        }
    };
}

roles! {
    Admin: admin_key, InvalidAdminKey, TokenIsImmutable;
    Kyc: kyc_key, InvalidKycKey, TokenHasNoKycKey;
    Wipe: wipe_key, InvalidWipeKey, TokenHasNoWipeKey;
    Supply: supply_key, InvalidSupplyKey, TokenHasNoSupplyKey;
    Freeze: freeze_key, InvalidFreezeKey, TokenHasNoFreezeKey;
    FeeSchedule: fee_schedule_key, InvalidCustomFeeScheduleKey, TokenHasNoFeeScheduleKey;
    Pause: pause_key, InvalidPauseKey, TokenHasNoPauseKey;
    Metadata: metadata_key, InvalidMetadataKey, TokenHasNoMetadataKey;
}

impl Role {
    /// Requires this key of a token, if it has one.
    pub(super) fn signs(self, signers: &mut Signers, token: &Option<pb::TokenId>) -> Outcome {
        let token = signers.state.token(token)?;
        signers.key(token.key(self));
        Ok(())
    }

    pub(super) fn ensure_on(self, token: &Token) -> Outcome {
        ensure(token.key(self).is_some(), self.absent())
    }
}
