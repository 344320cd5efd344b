//! One transaction of a call, and what each change in its state does to the spends.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::record::{Charge, Record, State, is_default};
use crate::store::Spend;
use crate::wire::Body;
use crate::wire::envelope::Stamp;
use crate::{Error, Measure, Receipt, TransactionId, codes};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Step {
    /// Which of the call's plans it belongs to, from 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) batch: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) independent: bool,
    #[serde(with = "as_base64")]
    pub(crate) body: Arc<Body>,
    /// Each measure's stored name, with its amount.
    pub(crate) spends: Vec<(Arc<str>, u128)>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) deferred_fee: u128,
    /// The number of the hold that its spends are stored under.
    pub(crate) hold: u32,
    pub(crate) state: StepState,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every one ends with a receipt"
)]
pub(crate) enum StepState {
    /// Judged, with nothing reserved.
    Planned,
    /// Reserved. It has no id, so it cannot execute.
    Held,
    /// It may have been signed and sent; `shared` if by anyone but the one who stamped it.
    Sent {
        stamp: Stamp,
        shared: bool,
    },
    Handed {
        stamp: Stamp,
    },
    Succeeded(Receipt),
    /// `id` is given if it reached consensus or expired.
    Failed {
        code: String,
        message: String,
        id: Option<TransactionId>,
    },
}

/// What has been learned of a stamped transaction.
#[derive(Clone, Debug)]
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every one ends with a receipt"
)]
pub(crate) enum Fate {
    /// `alone` if no other copy of it can have reached a node.
    Consensus {
        receipt: Receipt,
        alone: bool,
    },
    /// None of our own sends arrived.
    Refused(Error),
    /// It is proven to have expired without executing.
    Absent,
    Unknown,
}

/// What became of one transaction of a plan.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every one ends with a receipt"
)]
pub enum StepOutcome {
    /// It executed.
    Succeeded(Receipt),
    /// It certainly had no effect, beyond a network fee.
    #[non_exhaustive]
    Failed {
        /// The name of Hedera's status, or one of [`codes`].
        code: String,
        /// Its id, unless it never reached the network.
        transaction_id: Option<TransactionId>,
    },
    /// It may or may not have executed.
    Unknown(TransactionId),
    /// Its bytes were handed out to be signed.
    Returned(TransactionId),
    /// The call stopped before it.
    NotSent,
}

impl Step {
    /// Its stamp, while its outcome is open.
    pub(crate) fn stamp(&self) -> Option<Stamp> {
        match self.state {
            StepState::Sent { stamp, .. } | StepState::Handed { stamp } => Some(stamp),
            _ => None,
        }
    }

    /// Its receipt, if it succeeded.
    pub(crate) fn receipt(&self) -> Option<&Receipt> {
        match &self.state {
            StepState::Succeeded(receipt) => Some(receipt),
            _ => None,
        }
    }

    pub(crate) fn failure(&self) -> Option<Error> {
        match &self.state {
            StepState::Failed { code, message, .. } => Some(Error::new(code.clone(), message)),
            _ => None,
        }
    }

    /// Whether a wallet can still sign and send it.
    pub(crate) fn is_on_offer(&self, now: Timestamp) -> bool {
        matches!(self.state, StepState::Handed { stamp } if now < stamp.expiry(&self.body))
    }

    pub(crate) fn is_unsent(&self) -> bool {
        matches!(self.state, StepState::Planned | StepState::Held)
    }

    pub(crate) fn transaction_id(&self) -> Option<TransactionId> {
        match &self.state {
            StepState::Failed { id, .. } => *id,
            StepState::Succeeded(receipt) => Some(receipt.transaction_id),
            _ => self.stamp().map(|stamp| stamp.id),
        }
    }

    pub(crate) fn outcome(&self, now: Timestamp) -> StepOutcome {
        match self.state.clone() {
            StepState::Planned | StepState::Held => StepOutcome::NotSent,
            StepState::Handed { stamp } if self.is_on_offer(now) => StepOutcome::Returned(stamp.id),
            StepState::Sent { stamp, .. } | StepState::Handed { stamp } => {
                StepOutcome::Unknown(stamp.id)
            }
            StepState::Succeeded(receipt) => StepOutcome::Succeeded(receipt),
            StepState::Failed { code, id, .. } => StepOutcome::Failed {
                code,
                transaction_id: id,
            },
        }
    }
}

impl Record {
    pub(super) fn spend(&self, hold: u32, measure: &Arc<str>, amount: u128, held: bool) -> Spend {
        Spend {
            id: format!("{}/{hold}/{measure}", self.id),
            scope: self.scope.clone(),
            tool: self.doc.tool.clone(),
            measure: measure.clone(),
            amount,
            held,
        }
    }

    /// Gives back what is held for steps that were never stamped.
    pub(crate) fn release_held(&mut self, spends: &mut Vec<Spend>) {
        for step in self
            .doc
            .steps
            .iter()
            .filter(|step| step.state == StepState::Held)
        {
            spends.extend(
                step.spends
                    .iter()
                    .map(|(measure, _)| self.spend(step.hold, measure, 0, false)),
            );
        }
        for step in self
            .doc
            .steps
            .iter_mut()
            .filter(|step| step.state == StepState::Held)
        {
            step.state = StepState::Planned;
        }
    }

    /// Settles the step that is still open under `id`, as far as `fate` allows.
    pub(super) fn settle(
        &mut self,
        id: TransactionId,
        fate: &Fate,
        now: Timestamp,
        spends: &mut Vec<Spend>,
    ) {
        let mut open = self.doc.steps.iter().enumerate();
        let Some((index, step, stamp)) =
            open.find_map(|(at, step)| Some((at, step, step.stamp().filter(|it| it.id == id)?)))
        else {
            return;
        };
        let is_ours_alone = matches!(step.state, StepState::Sent { shared: false, .. });
        let failed = |code: &str, message: String, id| StepState::Failed {
            code: code.to_owned(),
            message,
            id,
        };
        let (state, charged) = match fate {
            Fate::Consensus { receipt, .. } if receipt.is_success() => {
                (StepState::Succeeded(receipt.clone()), true)
            }
            Fate::Consensus { receipt, .. } => {
                let mut message = format!("transaction {id} failed with {}", receipt.status);
                // A schedule that is refused as a copy names the original.
                message.extend(receipt.schedule_id.map(|it| format!(" (schedule {it})")));
                (failed(&receipt.status, message, Some(id)), true)
            }
            Fate::Refused(error) if is_ours_alone => {
                (failed(error.code(), error.to_string(), None), false)
            }
            Fate::Absent => (
                failed(
                    codes::NOT_EXECUTED,
                    format!("transaction {id} expired without executing"),
                    Some(id),
                ),
                false,
            ),
            Fate::Refused(_) | Fate::Unknown => return,
        };

        let succeeded = matches!(state, StepState::Succeeded(_));
        let has_siblings = self
            .doc
            .steps
            .iter()
            .filter(|other| other.batch == step.batch)
            .count()
            > 1;
        let mut charge = None;
        for (measure, amount) in &step.spends {
            let is_fee = matches!(&**measure, Measure::FEES | Measure::HOUSEKEEPING);
            // A policy's own count is for the whole plan, so one step's failure cannot free it.
            let is_shared = has_siblings && measure.starts_with("custom:");
            let stays = succeeded
                || is_shared
                || (charged && (is_fee || &**measure == Measure::TRANSACTIONS));
            spends.push(self.spend(step.hold, measure, if stays { *amount } else { 0 }, false));
            if is_fee && charged {
                // An SDK moves a query to another node only if the first did not answer it.
                let is_query_payment = self.doc.housekeeping && self.doc.state == State::Handed;
                let alone = is_query_payment
                    || (is_ours_alone && matches!(fate, Fate::Consensus { alone: true, .. }));
                charge = Some(Charge {
                    hold: step.hold,
                    measure: measure.clone(),
                    id,
                    copies_until: (!alone).then(|| stamp.expiry(&step.body)),
                    deferred: if succeeded { step.deferred_fee } else { 0 },
                    has_contingent: (step.spends.iter())
                        .any(|(measure, _)| &**measure == Measure::CONTINGENT_FEES),
                });
            }
        }
        self.doc.charges.extend(charge);
        self.doc.moved_at = now;
        if let Some(step) = self.doc.steps.get_mut(index) {
            step.state = state;
        }
    }
}

mod as_base64 {
    use std::sync::Arc;

    use base64::prelude::*;
    use prost::Message;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::wire::{Body, envelope};

    pub(super) fn serialize<S: Serializer>(
        body: &Arc<Body>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(body.encode_to_vec()))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Arc<Body>, D::Error> {
        let bytes = BASE64_STANDARD
            .decode(String::deserialize(deserializer)?)
            .map_err(D::Error::custom)?;
        envelope::decode_whole(&bytes)
            .map(Arc::new)
            .ok_or_else(|| D::Error::custom("not a transaction body"))
    }
}
