//! The way out in the custom modes. A transaction is on disk and counted before the program's
//! strategy sees it, and the strategy never sees it a second time.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::*;
use hak_payment::{Event, Rejected, Stamp};
use prost::Message;

use super::driver::{Commit, Driver, NODES_APART};
use super::evidence::LONGEST_VALIDITY;
use super::judge::Stop;
use super::strategy::{StampedTransaction, StrategyResult, TransactionStrategy};
use crate::clock::shift;
use crate::contain::contained;
use crate::journal::transaction;
use crate::wire::envelope;
use crate::{Context, Error, Output, Result, codes};

/// How long a transaction that is said to be sent may be unknown to our node.
const TO_CONSENSUS: Duration = Duration::from_secs(6);

/// A toolkit's strategy, for one call.
pub(crate) struct Delegate {
    pub(crate) strategy: Arc<dyn TransactionStrategy>,
    /// It has no longer than the transaction is valid in any case.
    pub(crate) limit: Duration,
    pub(crate) context: Context,
    /// What it last had to add to the result.
    pub(crate) said: Output,
}

impl Delegate {
    /// Has the strategy send the transaction that `driver` has just given `id`, and learns the outcome.
    pub(super) async fn send(&mut self, driver: &mut Driver, id: &str) -> Result<(), Stop> {
        let ready = async {
            driver.backend.journal.refuse_if_paused().await?;
            stamped(driver, id).await
        };
        let transaction = match ready.await {
            Ok(transaction) => transaction,
            Err(error) => {
                let (id, failure) = (id.to_owned(), transaction::failure(&error));
                driver.commit(&Event::NeverSent { id, failure }).await?;
                return Ok(());
            }
        };
        let said = self.handle(&transaction).await.and_then(|said| match said {
            StrategyResult::Sent(id) => Ok(id),
            _ => Err(Error::msg(
                "it returned bytes, but in this mode the strategy must send the transaction itself",
            )),
        });
        let grace = said.as_ref().map_or(NODES_APART, |_| TO_CONSENSUS);
        if let Some(named) = said.as_ref().ok().filter(|it| **it != transaction.id()) {
            let stamp = Stamp {
                id: named.to_string(),
                expires: shift(named.valid_start, LONGEST_VALIDITY),
            };
            driver.stage(Event::Named {
                id: id.to_owned(),
                stamp,
            });
            // If this fails it stays staged, and goes with the commit that answers.
            driver.save().await.ok();
        }
        driver
            .follow_delegated(grace, driver.backend.patience)
            .await;
        match said {
            Err(error) if driver.payment().is_in_flight() => Err(failed(&error)),
            _ => Ok(()),
        }
    }

    /// Has the strategy make the bytes of the transaction `id`, and journals what they are.
    pub(super) async fn assemble(
        &mut self,
        driver: &mut Driver,
        run: u32,
        id: &str,
    ) -> Result<(), Stop> {
        let transaction = stamped(driver, id).await?;
        let lent = Event::Lent {
            run,
            id: id.to_owned(),
        };
        match driver.commit(&lent).await? {
            Commit::Done(_) => {}
            Commit::Rejected(Rejected::Stale) => return Ok(()),
            _ => return Err(Stop::AsRecorded),
        }
        let said = self.handle(&transaction).await;
        let event = said.and_then(|said| self.assembled(&transaction, said));
        let event = event.map_err(|error| failed(&error))?;
        match driver.commit(&event).await? {
            Commit::Done(_) => Ok(()),
            _ => Err(failed(&Error::msg(
                "the bytes that it returned have the id of another transaction",
            ))),
        }
    }

    async fn handle(&mut self, transaction: &StampedTransaction) -> Result<StrategyResult> {
        let left = transaction.expires_at().duration_since(self.context.now());
        let limit = Duration::from_secs(left.as_secs().try_into().unwrap_or(0)).min(self.limit);
        let handling = async { self.strategy.handle(transaction, &self.context).await };
        let mut result = contained("it", limit, handling).await?;
        while let StrategyResult::WithOutput(inner, said) = result {
            (result, self.said) = (*inner, said);
        }
        Ok(result)
    }

    fn assembled(&self, given: &StampedTransaction, said: StrategyResult) -> Result<Event> {
        let StrategyResult::Bytes(bytes) = said else {
            return Err(Error::msg("it returned no bytes"));
        };
        let (id, bytes) = given.stamp.find_in(&given.body, &bytes).ok_or_else(|| {
            Error::msg(
                "the bytes that it returned are not the transaction that was judged by the policies; only the id, nodes and signatures may differ",
            )
        })?;
        let expires = envelope::expiry(id, &given.body);
        if expires <= self.context.now() {
            return Err(Error::msg("the bytes that it returned have expired"));
        }
        Ok(Event::Assembled {
            id: given.id().to_string(),
            stamp: Stamp {
                id: id.to_string(),
                expires,
            },
            bytes: BASE64_STANDARD.encode(bytes),
        })
    }
}

async fn stamped(driver: &Driver, id: &str) -> Result<StampedTransaction> {
    let (backend, payment) = (&driver.backend, driver.payment());
    let mut steps = payment.steps.iter().enumerate();
    let found = steps.find(|(_, step)| step.id() == Some(id));
    let (index, step) = found.ok_or_else(|| Error::msg("the call has no such transaction"))?;
    let (body, stamp) = transaction::stamped(payment, index)?;
    if envelope::digest(&body.encode_to_vec()) != step.transaction.digest {
        return Err(Error::msg(
            "the transaction differs from the one that was judged",
        ));
    }
    backend.update_nodes().await?;
    Ok(StampedTransaction {
        body,
        stamp,
        nodes: backend.network.nodes_for_wallets(),
        effects: Arc::new(transaction::effects(&payment.effects)),
    })
}

fn failed(error: &Error) -> Stop {
    let message = format!("The transaction strategy failed: {}", error.message());
    Error::new(codes::STRATEGY_FAILED, message).into()
}
