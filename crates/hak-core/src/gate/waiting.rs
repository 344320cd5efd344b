//! The count of each agent's calls that wait for approval. Each is a held spend, so that the
//! store enforces the cap as it does a budget, across processes.

use std::sync::Arc;

use jiff::Timestamp;

use super::record::{Record, State};
use crate::store::{Meter, Scope, Spend, Window};

/// These names are stored. The cap is on the agent, whichever account would pay.
const MEASURE: &str = "waiting-approvals";
const ANY_PAYER: &str = "any";

impl Record {
    /// Counts the waiting calls of this call's agent.
    pub(crate) fn waiting_meter(&self) -> Meter {
        Meter {
            ledger: self.scope.ledger.clone(),
            payer: ANY_PAYER.to_owned(),
            agent: Some(self.scope.agent.clone()),
            tools: None,
            measures: vec![MEASURE.to_owned()],
            window: Window::since(Timestamp::UNIX_EPOCH),
        }
    }

    /// The change to that count when this record replaces `before`.
    pub(super) fn waiting_spend(&self, before: &Self) -> Option<Spend> {
        let waits = self.doc.state == State::Pending;
        (waits != (before.doc.state == State::Pending)).then(|| Spend {
            scope: Arc::new(Scope {
                payer: ANY_PAYER.to_owned(),
                ..Scope::clone(&self.scope)
            }),
            ..self.spend(0, &MEASURE.into(), waits.into(), waits)
        })
    }
}
