//! A purchase's way out: its transfer is reserved and given an id in one synced commit, and only
//! then signed and shown to the seller. From then on only the ledger says whether it was paid.

use std::time::Duration;

use hak_payment::{Event, Next, Phase, next};
use tokio::time::{Instant, sleep};

use super::backend::Backend;
use super::driver::{Commit, Driver, FIRST_PAUSE, LONGEST_PAUSE, NODES_APART};
use super::judge::{Clearance, Judge, Stop};
use super::run::{MAX_RACES, Run, crowded_out};
use crate::journal::{StoredPayment, transaction};
use crate::network::receipts::{Polled, poll};
use crate::wire::envelope;
use crate::x402::{Client, Delivery, Order};
use crate::{Error, Result};

impl Run {
    /// Pays the cleared offer.
    pub(crate) async fn buy(
        &mut self,
        judge: &dyn Judge,
        mut clearance: Clearance,
        seller: &Client,
        order: &Order,
    ) -> Result<Delivery, Stop> {
        for _ in 0..MAX_RACES {
            match next(self.driver.payment(), 0, self.driver.backend.now()) {
                Next::Send => {}
                Next::Fail(failure) => return Err(transaction::error(failure).into()),
                // Another run of the same call has come first.
                Next::Wait | Next::Done => return self.offer_again(seller, order).await,
            }
            let Some(ids) = self.start(judge, &mut clearance).await? else {
                continue;
            };
            let delivery = self.offer(seller, order).await;
            if let (Delivery::NotSent(error), Some(id)) = (&delivery, ids.into_iter().next()) {
                let failure = transaction::failure(error);
                // It is void only if nobody else has offered it, which only a commit can tell.
                if let Commit::Done(_) = self
                    .driver
                    .commit(&Event::NeverSent { id, failure })
                    .await?
                {
                    return Err(error.clone().into());
                }
            }
            return Ok(delivery);
        }
        Err(crowded_out())
    }

    /// Shows the seller the transfer that it has had before, or may have. It can execute only once.
    pub(crate) async fn offer_again(
        &mut self,
        seller: &Client,
        order: &Order,
    ) -> Result<Delivery, Stop> {
        let is_open = |driver: &Driver| {
            let payment = driver.payment();
            payment.is_in_flight() && matches!(payment.phase, Phase::Active | Phase::Stopped(_))
        };
        let may_leave = is_open(&self.driver)
            && matches!(
                self.driver.commit(&Event::TakenOver).await?,
                Commit::Done(_)
            );
        match may_leave || self.driver.payment().phase == Phase::Undelivered {
            true => Ok(self.offer(seller, order).await),
            false => Err(Stop::AsRecorded),
        }
    }

    async fn offer(&mut self, seller: &Client, order: &Order) -> Delivery {
        let delivery = match self.driver.backend.sign_offer(&self.driver.stored).await {
            Ok((terms, signed)) => seller.pay(order, terms, &signed).await,
            Err(error) => Delivery::NotSent(error),
        };
        self.has_started = true;
        if !matches!(delivery, Delivery::NotSent(_)) {
            self.driver.follow(&delivery).await;
        }
        delivery
    }
}

impl Backend {
    /// The offer's terms, and the journal's transfer signed for each of its nodes.
    async fn sign_offer(&self, stored: &StoredPayment) -> Result<(serde_json::Value, Vec<u8>)> {
        let (payment, owner) = (&stored.payment, stored.scope.payer.parse()?);
        let judged = payment.steps.first().map(|step| &*step.transaction);
        let found = judged.and_then(|it| Some((it.offer.as_ref()?, &it.digest)));
        let (offer, digest) = found.ok_or_else(|| Error::msg("the call has no offer to pay"))?;
        let ((body, stamp), mut copies) = (transaction::stamped(payment, 0)?, Vec::new());
        for node in &offer.nodes {
            let bytes = stamp.apply(&body, node.parse()?);
            let signature = self.sign_judged(owner, &bytes, stamp, digest).await?;
            copies.push((bytes, signature));
        }
        Ok((offer.terms.parse()?, envelope::signed_list(copies)))
    }
}

impl Driver {
    /// Learns whether the seller has had the transfer executed. It waits only while a node knows of
    /// the id, since a seller may keep a transfer for as long as that is valid.
    async fn follow(&mut self, delivery: &Delivery) {
        let (backend, began) = (self.backend.clone(), Instant::now());
        let (nodes, mut pause) = (backend.network.nodes(), FIRST_PAUSE);
        let (is_served, grace) = match delivery {
            Delivery::Served(reply) => (true, NODES_APART * u32::from(reply.claims_settled)),
            _ => (false, Duration::ZERO),
        };
        while let [id] = transaction::in_flight(self.payment())[..] {
            let patience = match poll(nodes, nodes.first(), id).await {
                // The receipt may be of another transaction under the same id. That is good enough
                // when the response is here, and the mirror node corrects the budgets later.
                Polled::Final(receipt) if is_served && receipt.is_success() => {
                    if let Some(outcome) = backend.reached(&receipt) {
                        self.stage(Event::Observed {
                            id: id.to_string(),
                            outcome,
                            is_only_copy: false,
                        });
                    }
                    return;
                }
                Polled::Final(_) if is_served => return,
                Polled::Final(_) | Polled::ToCome => backend.patience,
                Polled::NotFound | Polled::NoReply => grace,
            };
            if !is_served {
                self.look_up().await;
            }
            if !self.payment().is_in_flight() || began.elapsed() >= patience {
                return;
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}
