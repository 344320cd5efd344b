//! Telling a caller why a plan does not fit a quota, and when it would.

use hak_payment::{Cost, Kind, Queue, StepState};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Draw, QuotaCheck};
use crate::clock::shift;
use crate::gate::{Backend, PROOF_MARGIN};
use crate::journal::StoredPayment;
use crate::journal::transaction::total;
use crate::store::{Meter, Spend, Store, Window};
use crate::{Amount, Context, Measure, Quota, Reason, Result};

/// Halvings of a window in the search for a retry time: to the second over a day.
const RETRY_SEARCH_STEPS: usize = 17;
/// How many payees a refusal names.
const PAYEES_SHOWN: usize = 10;

impl QuotaCheck {
    /// In display units: the limit, what is used, what remains and what is needed.
    fn figures(&self, draw: &Draw) -> [Amount; 4] {
        let (limit, usage) = (self.limit_of(draw), draw.usage);
        let used = usage.spent_of(limit).saturating_add(usage.held);
        [limit, used, limit.saturating_sub(usage.total()), draw.need]
            .map(|units| Amount::from_units(units, self.quota.decimals))
    }

    pub(super) async fn refusal(mut self, backend: &Backend, cx: &Context) -> Result<Reason> {
        let mut over = std::mem::take(&mut self.draws);
        over.retain(|draw| !self.has_room(draw, draw.usage.total()));
        self.draws = over;
        let (name, first) = (
            &self.rule.info.name,
            self.draws.first().cloned().unwrap_or_default(),
        );
        let [limit, used, remaining, need] = self.figures(&first);
        let Quota {
            unit,
            window,
            measures,
            ..
        } = &self.quota;
        let with_fees =
            if (measures.iter()).any(|it| matches!(it, Measure::Fees | Measure::UnapprovedFees)) {
                ", counting its maximum network fee"
            } else {
                ""
            };
        let aged_out = self.clone().retry_time(&*backend.journal.store).await?;
        let expired = self.expiry_of_unsigned_bytes(&first, backend).await?;
        let retry_at = aged_out.into_iter().chain(expired).min();
        let next = match retry_at {
            Some(time) if retry_at == expired => format!(
                "Transactions that wait for a wallet's signature reserve part of the limit. If they are not sent, this call would pass after {time:.0}."
            ),
            Some(time) => format!("This call would pass after {time:.0}."),
            None if self.ceilings.next().is_some() && self.fits_with(|usage| usage.held) => {
                "The raised limit will have ended before there is room for this call, so only a smaller call can pass.".to_owned()
            }
            None if self.may_fit_later() => {
                "This call may pass once the transactions still under way are settled.".to_owned()
            }
            None => {
                "This call needs more than the whole limit, so only a smaller call can pass.".to_owned()
            }
        };
        let that = match self.may_fit_later() {
            true => "Together with earlier calls, that",
            false => "That",
        };
        let (terms, facts) = match self.quota.is_for_each_recipient {
            true => self.of_payees(cx),
            false => (
                format!(
                    "{limit} {unit} per {window}{}; {remaining} is left, and this call needs {need}{with_fees}",
                    raised_until(self.ceilings.now(None).1)
                ),
                format!("uses {need} {unit}{with_fees}"),
            ),
        };
        let message = format!("Policy \"{name}\" allows {terms}. {next}");
        let question =
            format!("Policy \"{name}\": This call {facts}. {that} needs the owner's approval.");
        let reason = Reason::new(message)
            .when_asking(question)
            .with("limit", limit)
            .with("actual", need)
            .with("used", used)
            .with("remaining", remaining);
        let mut reason = reason
            .with("asset", unit.as_str())
            .with("per", window.to_string());
        if self.quota.is_for_each_recipient {
            let listed = self.draws.iter().take(PAYEES_SHOWN).map(|draw| {
                let [limit, used, remaining, actual] = self.figures(draw);
                json!({ "recipient": draw.payee, "limit": limit, "used": used, "remaining": remaining, "actual": actual })
            });
            reason = reason
                .with("recipients", listed.collect::<Value>())
                .with("recipientCount", self.draws.len());
        }
        Ok(retry_at.into_iter().fold(reason, |reason, time| {
            reason.with("retryAt", format!("{time:.0}"))
        }))
    }

    /// What a refusal and an ask say of the payees that have no room.
    fn of_payees(&self, cx: &Context) -> (String, String) {
        let Quota { unit, window, .. } = &self.quota;
        let (usual, usual_until) = self.ceilings.now(None);
        let (mut terms, mut facts) = (Vec::new(), Vec::new());
        for draw in self.draws.iter().take(PAYEES_SHOWN) {
            let name = draw.payee.clone().unwrap_or_default();
            let name = name.parse().map_or(name, |it| cx.names().show_account(it));
            let [limit, _, remaining, need] = self.figures(draw);
            let own = match self.ceilings.now(draw.payee.as_deref()) {
                (own, until) if own != usual => format!(" of {limit}{}", raised_until(until)),
                _ => String::new(),
            };
            terms.push(format!(
                "{name} has {remaining} left{own}, and this call gives {need}"
            ));
            facts.push(format!("{need} {unit} to {name}"));
        }
        if let more @ 1.. = self.draws.len().saturating_sub(PAYEES_SHOWN) {
            terms.push(format!("this call is also over the limit for {more} more"));
            facts.push(format!("payments to {more} more"));
        }
        let usual = Amount::from_units(usual, self.quota.decimals);
        let (until, terms) = (raised_until(usual_until), terms.join("; "));
        (
            format!("each recipient {usual} {unit} per {window}{until}; {terms}"),
            format!("gives {}", facts.join(", ")),
        )
    }

    /// When enough of the bytes that were handed out can be proven to have expired unused.
    async fn expiry_of_unsigned_bytes(
        &self,
        draw: &Draw,
        backend: &Backend,
    ) -> Result<Option<Timestamp>> {
        let usage = draw.usage;
        if usage.held == 0 || self.draws.len() > 1 || !self.has_room(draw, usage.spent) {
            return Ok(None);
        }
        let is_own = |cost: &&Cost| {
            draw.payee.is_none() || cost.recipient.iter().any(|it| draw.names.contains(it))
        };
        let mut holds = Vec::new();
        for StoredPayment { scope, payment, .. } in backend.journal.waiting(Queue::Open).await? {
            let is_covered = |measure: &str| {
                self.meter.covers(&Spend {
                    scope: scope.clone(),
                    tool: payment.request.tool.as_str().into(),
                    measure: measure.into(),
                    ..Spend::default()
                })
            };
            for step in payment
                .steps
                .iter()
                .filter(|_| payment.request.kind == Kind::Unsigned)
            {
                if let StepState::InFlight { expires, .. } = step.state {
                    holds.push((
                        expires,
                        total(step.transaction.costs.iter().filter(is_own), is_covered),
                    ));
                }
            }
        }
        holds.sort_unstable();
        let mut held = usage.held;
        let enough = holds.into_iter().find(|(_, amount)| {
            held = held.saturating_sub(*amount);
            self.has_room(draw, usage.spent.saturating_add(held))
        });
        // The mirror node's newest block must have ended by then, and times are shown rounded down.
        let proven = PROOF_MARGIN + SignedDuration::from_secs(3);
        Ok(enough
            .map(|(expires, _)| shift(expires, proven))
            .filter(|time| *time > backend.now())
            .filter(|time| self.ceilings.next().is_none_or(|(lapse, _)| *time < lapse)))
    }

    /// When the plan would fit, under the limits of that time.
    async fn retry_time(mut self, store: &dyn Store) -> Result<Option<Timestamp>> {
        loop {
            let time = self.time_of_room(store).await?;
            match self.ceilings.next() {
                Some((lapse, later)) if time.is_some_and(|it| it >= lapse) => self.ceilings = later,
                _ => return Ok(time),
            }
        }
    }

    /// When enough of what was spent will have left the window.
    async fn time_of_room(&mut self, store: &dyn Store) -> Result<Option<Timestamp>> {
        if !self.fits_with(|usage| usage.held) {
            return Ok(None);
        }
        let (window, second) = (self.quota.window.clone(), SignedDuration::from_secs(1));
        let now = store.now().await?;
        if window.length().is_none() {
            return Ok(window.ages_out(now));
        }
        let (mut too_early, mut enough) = (window.start(now), shift(now, second));
        for _ in 0..RETRY_SEARCH_STEPS {
            let gap = enough.duration_since(too_early);
            if gap <= second {
                break;
            }
            let middle = shift(too_early, gap / 2);
            let meter = Meter {
                window: Window::since(middle),
                ..Meter::clone(&self.meter)
            };
            self.read(store, &meter).await?;
            match self.fits() {
                true => enough = middle,
                false => too_early = middle,
            }
        }
        // Times are shown to the second, rounded down.
        Ok(window.ages_out(shift(enough, second)))
    }
}

fn raised_until(until: Option<Timestamp>) -> String {
    until.map_or_else(String::new, |time| format!(" until {time:.0}"))
}
