//! What the Gate asks of whoever decides which plans may be signed.

use std::sync::Arc;

use async_trait::async_trait;
use hak_payment::{ApprovalRequest, JudgedPlan};

use super::driver::Driver;
use crate::store::{Meter, RecipientLimits};
use crate::{Effects, Error, Plan, codes};

#[async_trait]
pub(crate) trait Judge: Send + Sync {
    /// Judges the payment's plan number `number`: the journal's if it has one, or else `plan`.
    async fn judge(&self, driver: &Driver, number: u32, plan: Plan) -> Result<Clearance, Stop>;

    /// Finds out which limit refused a reservation. `Ok` means that it may be tried again.
    async fn reconsider(&self, driver: &Driver, clearance: &mut Clearance) -> Result<(), Stop>;

    /// Hears how many of a plan's transactions have been started, and how many it has.
    fn report_progress(&self, _done: usize, _total: usize) {}
}

/// A plan that may be carried out, with the limits to reserve it under.
#[derive(Debug)]
pub(crate) struct Clearance {
    pub(crate) plan: JudgedPlan,
    /// Of the whole call, up to and with this plan.
    pub(crate) effects: Arc<Effects>,
    /// The id of the approval without which it would not have passed.
    pub(crate) approval: Option<String>,
    pub(crate) limits: Vec<(Arc<Meter>, u128)>,
    pub(crate) recipient_limits: Vec<Arc<RecipientLimits>>,
    /// Whether any policy counts what this call spends.
    pub(crate) is_counted: bool,
}

/// Why a call goes no further.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    /// A policy refused it.
    Blocked {
        policy: String,
        stage: &'static str,
        error: Error,
    },
    Failed(Error),
    /// A human must decide on this plan, or on a query.
    Asks(Arc<ApprovalRequest>, Option<JudgedPlan>),
    /// The journal says why: an outcome is unknown, or someone else ended or paused the call.
    AsRecorded,
    /// A call that this one may repeat was stored while it was being judged.
    Overtaken,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Stop {
    pub(crate) fn to_error(&self) -> Error {
        match self {
            Self::Blocked { error, .. } | Self::Failed(error) => error.clone(),
            Self::Asks(..) => Error::new(
                "PENDING_APPROVAL",
                "the call waits for the owner's approval",
            ),
            Self::AsRecorded | Self::Overtaken => {
                Error::new(codes::CANCELLED, "the call was stopped before it finished")
            }
        }
    }
}
