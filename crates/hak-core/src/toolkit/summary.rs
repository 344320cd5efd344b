//! What returned bytes do, in words for whoever is to sign them.

use std::time::Duration;

use hak_payment::Payment;
use tokio::time::timeout;

use super::call_run::CallRun;
use crate::journal::transaction;
use crate::{Asset, Effect, EffectKind};

/// Bytes are valid for two minutes, so little of that may go on describing them.
const LOOK_UP_LIMIT: Duration = Duration::from_secs(5);

impl CallRun {
    /// A strategy may have named another payer, who is then also the one who calls a contract, say.
    pub(super) async fn summary(&self, payment: &Payment) -> Vec<String> {
        let mut payers = transaction::in_flight(payment)
            .into_iter()
            .map(|id| id.payer);
        let Some(payer) = payers.find(|it| it.to_string() != payment.request.owner) else {
            return self.in_words(payment).await;
        };
        let facts = self.new_facts(&self.entry.needs).ok();
        *self.facts.lock() = facts.map(|it| it.paid_by(payer));
        let mut words = self.in_words(payment).await;
        words.push(format!("{payer} pays the network fees."));
        words
    }

    /// As for an approver, decimals, custom fees and schedules are looked up although no policy
    /// needs them. If the mirror node does not answer, the words are those of the judged Effects.
    async fn in_words(&self, payment: &Payment) -> Vec<String> {
        let judged = transaction::effects(&payment.effects);
        let pays_hbar =
            |it: &Effect| it.kind == EffectKind::Transfer && it.asset == Some(Asset::Hbar);
        if judged.items().iter().all(pays_hbar) {
            return judged.in_words();
        }
        let look_up = async {
            self.complete_effects(&transaction::bodies(&payment.steps)?)
                .await
        };
        match timeout(LOOK_UP_LIMIT, look_up).await {
            Ok(Ok(complete)) => complete.in_words(),
            _ => judged.in_words(),
        }
    }
}
