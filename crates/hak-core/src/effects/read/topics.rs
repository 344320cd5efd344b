//! Topics, and what a message to one costs.

use super::Reader;
use super::custom_fees::Charge;
use crate::effects::facts::{Fact, Want};
use crate::effects::{AdminAct, Asset, Effect, EffectKind, Party, Role, Subject};
use crate::network::records;
use crate::wire::convert::Numbered;
use crate::wire::pb;

/// The most fees that a topic can have.
const MAX_FEES: u128 = 10;

impl Reader<'_> {
    pub(super) fn create_topic(
        &mut self,
        create: &pb::ConsensusCreateTopicTransactionBody,
    ) -> Option<()> {
        let topic = Subject::Topic(None);
        self.push(Effect::on(EffectKind::Create, topic));
        self.grant_key(Role::AdminKey, topic, &create.admin_key);
        self.grant_key(Role::SubmitKey, topic, &create.submit_key);
        self.grant_key(Role::FeeScheduleKey, topic, &create.fee_schedule_key);
        self.grant_account(
            Role::AutoRenewAccount,
            topic,
            create.auto_renew_account.as_ref(),
        )?;
        self.topic_fees(topic, &create.custom_fees, &create.fee_exempt_key_list)
    }

    pub(super) fn update_topic(
        &mut self,
        update: &pb::ConsensusUpdateTopicTransactionBody,
    ) -> Option<()> {
        let topic = Subject::Topic(Some(update.topic_id.entity()?));
        let sets_fees = update.custom_fees.is_some() || update.fee_exempt_key_list.is_some();
        let acts = [AdminAct::Update]
            .into_iter()
            .chain(sets_fees.then_some(AdminAct::Fees));
        self.change(acts, "changes the settings of", topic);
        self.grant_key(Role::AdminKey, topic, &update.admin_key);
        self.grant_key(Role::SubmitKey, topic, &update.submit_key);
        self.grant_key(Role::FeeScheduleKey, topic, &update.fee_schedule_key);
        self.grant_account(
            Role::AutoRenewAccount,
            topic,
            update.auto_renew_account.as_ref(),
        )?;
        let fees = update
            .custom_fees
            .as_ref()
            .map_or(&[][..], |list| &list.fees);
        self.topic_fees(
            topic,
            fees,
            update
                .fee_exempt_key_list
                .as_ref()
                .map_or(&[], |list| &list.keys),
        )
    }

    fn topic_fees(
        &mut self,
        topic: Subject,
        fees: &[pb::FixedCustomFee],
        exempt: &[pb::Key],
    ) -> Option<()> {
        self.exempt_keys(topic, exempt);
        fees.iter().try_for_each(|fee| {
            self.grant_account(
                Role::FeeCollector,
                topic,
                fee.fee_collector_account_id.as_ref(),
            )
        })
    }

    pub(super) fn submit_message(
        &mut self,
        submit: &pb::ConsensusSubmitMessageTransactionBody,
        limits: &[pb::CustomFeeLimit],
    ) -> Option<()> {
        let id = submit.topic_id.entity()?;
        let topic = Subject::Topic(Some(id));
        self.push(Effect::on(EffectKind::Message, topic));
        let record = match self.fact(Want::Topic(id)) {
            Some(Fact::Topic(record)) => Some(record),
            _ => None,
        };
        let fees = record.map_or(&[][..], records::Topic::fees);
        // Such a message costs more to send, even for the fees' collector.
        self.frame.terms.has_custom_fees = record.is_none() || !fees.is_empty();
        if limits.is_empty() && record.is_some_and(records::Topic::can_charge) {
            // Someone else wrote this body, and it accepts whatever the fee is when it runs.
            let collector = fees
                .first()
                .and_then(|fee| fee.collector_account_id)
                .map_or(Party::Unknown, Party::from);
            let fee = Effect {
                gives_away: true,
                ..Effect::on(EffectKind::CustomFee, topic)
            };
            self.push(fee.unbounded().between(self.frame.payer, collector));
        }
        limits
            .iter()
            .flat_map(|limit| &limit.fees)
            .try_for_each(|cap| self.capped_fee(topic, cap, record))
    }

    /// The cap is the bound. It is shared among the present collectors, and the last has the rest.
    /// Whoever can change the fees can name another collector, so none of it is taken to come back to
    /// the user; and they can split it into many fees, each of which bears its token's own.
    fn capped_fee(
        &mut self,
        of: Subject,
        cap: &pb::FixedFee,
        record: Option<&records::Topic>,
    ) -> Option<()> {
        let fees = record.map_or(&[][..], records::Topic::fees);
        let can_change = record.is_some_and(|topic| topic.fee_schedule_key.is_some());
        let token = match cap.denominating_token_id {
            Some(token) => Some(token.entity()?),
            None => None,
        };
        let (from, asset) = (self.frame.payer, token.map_or(Asset::Hbar, Asset::Token));
        let mut left = u128::from(cap.amount.unsigned_abs());
        let whole = Charge {
            of,
            from,
            to: Party::Unknown,
            asset,
            units: left,
            is_on_top: true,
            times: left.min(MAX_FEES),
        };
        let mut is_theirs = |fee: &&records::FixedFee| {
            let collector = fee.collector_account_id.map(Party::from);
            collector.is_none_or(|collector| {
                collector != from && !(can_change && self.is_ours(collector))
            })
        };
        let fees = fees.iter().filter(|fee| fee.denominating_token_id == token);
        let fees: Vec<_> = fees.filter(&mut is_theirs).collect();
        let mut fees = fees.into_iter().peekable();
        while left > 0 {
            let fee = fees.next();
            let units = fee
                .filter(|_| fees.peek().is_some())
                .map_or(left, |fee| left.min(fee.amount.into()));
            let to = fee
                .and_then(|fee| fee.collector_account_id)
                .map_or(Party::Unknown, Party::from);
            let share = Charge {
                to,
                units,
                times: 1,
                ..whole
            };
            if self.record(share) && !can_change {
                self.fees_on(share);
            }
            left -= units;
        }
        if can_change && whole.units > 0 {
            self.fees_on(whole);
        }
        Some(())
    }
}
