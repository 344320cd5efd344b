//! What a call means to do, and whether an earlier call that did the same still stands.

use std::collections::BTreeMap;

use hak_payment::{Phase, Tag};

use super::call_run::CallRun;
use super::judge::Assessed;
use super::naming;
use crate::effects::{allowances, held};
use crate::journal::{StoredPayment, sameness, transaction};
use crate::names::folded;
use crate::network::records;
use crate::wire::convert::Numbered;
use crate::wire::{Body, Data};
use crate::{Effects, EntityId, Error, Result, ScheduleStatus, codes};

impl CallRun {
    /// The digests by which this call is matched with others that do the same.
    pub(super) async fn intents(&self, assessed: &Assessed) -> Result<Vec<String>> {
        let of = |bodies: &[Body]| sameness::intents(bodies, &assessed.effects, &[].into(), &[]);
        let mut intents = of(&assessed.plan.bodies);
        // Paying a contact is the same thing even if the owner has since given it another account.
        let contacts = self.contacts_among(&assessed.effects);
        if !contacts.is_empty() {
            let (bodies, effects) = (&assessed.plan.bodies, &assessed.effects);
            let by_contact = sameness::intents(bodies, effects, &contacts, &[]).into_iter();
            let further: Vec<_> = by_contact.filter(|it| !intents.contains(it)).collect();
            intents.extend(further);
        }
        // A signature does what the schedule does.
        let is_matched =
            !self.context.mode().returns_bytes() && !self.kit.0.repeat_window.is_zero();
        if let Some(id) = signed_schedule(&assessed.plan.bodies).filter(|_| is_matched) {
            let path = format!("/api/v1/schedules/{id}");
            let record = self
                .context
                .mirror()
                .look_up::<records::Schedule>(&path)
                .await?;
            let record = record.ok_or_else(|| {
                let message = format!("INVALID_SCHEDULE_ID: the mirror node does not show schedule {id}, so nothing was signed. If the schedule is new, try again in a few seconds");
                Error::new("INVALID_SCHEDULE_ID", message)
            })?;
            if assessed.effects.look_up_failed {
                let message = format!(
                    "the mirror node did not show everything that schedule {id} pays, so nothing was signed; try again"
                );
                return Err(Error::new(codes::MIRROR_UNAVAILABLE, message));
            }
            intents.extend(
                held::creation(&record)
                    .into_iter()
                    .flat_map(|body| of(&[body])),
            );
        }
        if intents.is_empty() {
            let mut params = self.stage_3().normalised_params.clone();
            params.as_object_mut().map(|it| it.shift_remove("gas"));
            intents.push(sameness::fingerprint(self.entry.method(), &params));
        }
        Ok(intents)
    }

    /// What stands for each recipient that is a contact.
    fn contacts_among(&self, effects: &Effects) -> BTreeMap<String, String> {
        let contact = |account| {
            let name = folded(self.context.contact_of(account)?)?;
            Some((account.to_string(), format!("contact {name:?}")))
        };
        match self.context.names().is_empty() {
            true => BTreeMap::new(),
            false => naming::recipients(effects).filter_map(contact).collect(),
        }
    }

    /// Whether what a success gave away has since been taken back or replaced, so that the same call
    /// again is no repeat of it: a schedule that came to nothing, or an allowance that was set otherwise.
    /// A message that was taken to be paid for counts too, once its topic is seen to be free for good.
    pub(super) async fn is_undone(&self, earlier: &StoredPayment) -> Result<bool> {
        let (payment, journal) = (&earlier.payment, &self.kit.0.backend.journal);
        if let (Some(step), Phase::Succeeded { answered: true, .. }) =
            (payment.steps.first(), &payment.phase)
            && step.transaction.gives_away
            && transaction::effects(&payment.effects).outflows().is_empty()
            && let Some(Data::ConsensusSubmitMessage(submit)) =
                transaction::body(&step.transaction)?.data
            && let Some(topic) = submit.topic_id.entity()
        {
            let path = format!("/api/v1/topics/{topic}");
            let topic = self.context.mirror().look_up::<records::Topic>(&path).await;
            let payer = Some(self.context.payer()?);
            let is_free = |topic: records::Topic| {
                topic.fee_schedule_key.is_none()
                    && topic
                        .fees()
                        .iter()
                        .all(|fee| fee.collector_account_id == payer)
            };
            return Ok(topic.ok().flatten().is_some_and(is_free));
        }
        let ([step], Phase::Succeeded { .. }) = (&payment.steps[..], &payment.phase) else {
            return Ok(false);
        };
        let made = transaction::receipt(step).and_then(|it| it.schedule_id);
        if let Some(schedule) = made.or(signed_schedule(&transaction::bodies([step])?)) {
            match ScheduleStatus::of(schedule, &self.context).await {
                Ok(status) if status.came_to_nothing() => return Ok(true),
                Ok(status) if status.state() == "executed" => {}
                _ => return Ok(false),
            }
        }

        let own = &step.transaction.allowances;
        let stands = |it: &String| it == allowances::INCREASED || it == allowances::USED;
        if own.is_empty() || own.values().any(stands) || !step.transaction.rows.is_empty() {
            return Ok(false);
        }
        let since = |name: &String| (Tag::Allowance(name.clone()), payment.moved_at);
        let tags: Vec<_> = own.keys().map(since).collect();
        let setters = journal.holders(&earlier.scope, &tags).await?;
        let mut standing = own.clone();
        for setter in setters.iter().filter(|it| it.call > earlier.id) {
            for step in journal.by_id(&setter.call).await?.payment.steps {
                // What a schedule sets, it may not have set yet.
                let data = transaction::body(&step.transaction)?.data;
                if !matches!(data, Some(Data::ScheduleCreate(_) | Data::ScheduleSign(_))) {
                    let later = &step.transaction.allowances;
                    standing.retain(|name, setting| later.get(name).is_none_or(|it| it == setting));
                }
            }
        }
        Ok(standing.is_empty())
    }
}

/// The schedule that a plan signs, if that is all that it does.
pub(super) fn signed_schedule(bodies: &[Body]) -> Option<EntityId> {
    match bodies {
        [
            Body {
                data: Some(Data::ScheduleSign(sign)),
                ..
            },
        ] => sign.schedule_id.entity(),
        _ => None,
    }
}
