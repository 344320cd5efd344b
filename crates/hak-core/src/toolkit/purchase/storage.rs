//! The cap on what a model's purchases add to the store. The journal keeps each response, and a
//! large one may cost almost nothing, so no budget would keep a model from filling the disk.

use std::time::Duration;

use hak_payment::{Payment, Phase, SpendChange};

use crate::gate::{Proposal, Stop};
use crate::journal::entries;
use crate::store::{Meter, Scope, Spend, Window};
use crate::toolkit::call_run::CallRun;
use crate::{Error, codes};

const MEASURE: &str = "response-bytes";
/// A response that fits a model's context is not counted.
const UNCOUNTED_BYTES: usize = 64_000;
const MEGABYTES_A_DAY: u128 = 100;

fn stored_bytes(payment: &Payment) -> usize {
    match &payment.phase {
        Phase::Succeeded {
            output: Some(output),
            ..
        } => output.as_str().len(),
        _ => 0,
    }
}

impl CallRun {
    /// A program chooses for itself how much it buys.
    fn has_storage_cap(&self) -> bool {
        self.entry.buys() && !self.call.has_program_key
    }

    /// What counts against the cap, if `proposal` is the commit that stores a response.
    pub(in crate::toolkit) fn storage_spend(&self, proposal: &Proposal<'_>) -> Option<Spend> {
        let bytes = stored_bytes(&proposal.next.payment);
        let is_new = stored_bytes(&proposal.stored.payment) == 0;
        (self.has_storage_cap() && is_new && bytes > UNCOUNTED_BYTES).then(|| {
            let change = SpendChange {
                hold: 0,
                measure: MEASURE.to_owned(),
                recipient: None,
                amount: bytes as u128,
                held: false,
            };
            entries::spend(proposal.stored, &change)
        })
    }

    /// It comes before the payment, since a response that has been paid for is always kept.
    pub(super) async fn refuse_over_storage_cap(&self, scope: &Scope) -> Result<(), Stop> {
        if !self.has_storage_cap() {
            return Ok(());
        }
        let meter = Meter {
            ledger: scope.ledger.clone(),
            payer: scope.payer.clone(),
            agent: Some(scope.agent.clone()),
            tools: None,
            measures: vec![MEASURE.to_owned()],
            window: Window::rolling(Duration::from_secs(86_400)),
        };
        let stored = self.kit.0.backend.journal.store.usage(&meter).await?;
        if stored.total() < MEGABYTES_A_DAY * 1_000_000 {
            return Ok(());
        }
        let message = format!(
            "This agent's purchases have added {MEGABYTES_A_DAY} MB of large responses to the store in the last 24 hours, which is the limit. Nothing was signed. Try again later, or tell the owner."
        );
        Err(Stop::Blocked {
            policy: "x402 storage".to_owned(),
            stage: "post_core_action",
            error: Error::new(codes::POLICY_BLOCKED, message),
        })
    }
}
