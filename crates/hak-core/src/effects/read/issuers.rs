//! What the holders of a token's keys can change between our judging a call and its execution.
//!
//! The mirror node lags, and a schedule or allowance outlives it, so the present fees bound
//! nothing unless nobody else can change them. That much an old record does prove: once only our
//! key can change a token, nobody else can ever come to.

use super::Reader;
use crate::EntityId;
use crate::effects::{Effect, EffectKind, Party, Subject};
use crate::network::records::Key;

impl Reader<'_> {
    /// Records that the fees of `token` have no bound, if someone else can raise them and
    /// `charged` would pay them on our behalf.
    pub(super) fn count_raisable_fees(&mut self, token: EntityId, charged: Party) {
        if self.others_can_raise_fees(token, charged) && self.answers_for(charged) {
            self.unbounded_fee(token, charged, "which someone else can raise to any amount");
        }
    }

    /// Whether someone who is not trusted can raise the fees that `token` charges to `charged`.
    pub(super) fn others_can_raise_fees(&mut self, token: EntityId, charged: Party) -> bool {
        let Some(record) = self.token(token) else {
            return false;
        };
        // A fee schedule key cannot be added later, but the admin key can replace it.
        if record.fee_schedule_key.is_none() || self.facts.trusted_issuers.contains(&token) {
            return false;
        }
        let is_treasury = record.treasury_account_id.map(Party::from) == Some(charged);
        self.others_can_sign(&record.admin_key)
            || (!is_treasury && self.others_can_sign(&record.fee_schedule_key))
    }

    pub(super) fn unbounded_fee(&mut self, token: EntityId, charged: Party, why: &'static str) {
        let fee = Effect {
            from: Some(charged),
            gives_away: true,
            ..Effect::on(EffectKind::CustomFee, Subject::Token(Some(token)))
        };
        let fee = fee.unbounded().noting(why);
        if !self.reading.effects.items.contains(&fee) {
            self.push(fee);
        }
    }

    pub(super) fn others_can_move_treasury(&mut self, token: EntityId) -> bool {
        !self.facts.trusted_issuers.contains(&token)
            && (self.token(token)).is_some_and(|record| self.others_can_sign(&record.admin_key))
    }

    /// Whether our signature is what lets `account` be charged: by its key, or by its allowance.
    pub(super) fn answers_for(&mut self, account: Party) -> bool {
        let draws_on_it =
            |it: &Effect| it.kind == EffectKind::AllowanceSpend && it.from == Some(account);
        self.reading.effects.items.iter().any(draws_on_it) || self.is_under_our_key(account)
    }

    /// Whether `key` can be satisfied without us.
    fn others_can_sign(&mut self, key: &Option<Key>) -> bool {
        let Some(key) = key else { return false };
        let mut members = key.members().into_iter();
        let ours = members.find(|member| self.is_ours(Party::Key(*member)));
        key.is_satisfied(|member| member.is_none() || member != ours) && !self.is_payers_key(key)
    }
}
