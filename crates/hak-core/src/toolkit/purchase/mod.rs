//! The stages of a purchase. Stage 4 asks the seller for its offers, and stage 6 pays one. It is
//! matched by its request before the seller hears of it, so a repeat never needs a second offer.

mod choice;
mod storage;
mod stored;
mod tool;
mod words;

use std::sync::Arc;

use futures_util::FutureExt;
use hak_payment::Phase;
use serde_json::Value;

use self::choice::Shopped;
pub(super) use self::stored::{bring_up_to_date, served_event};
pub use self::tool::x402_fetch_tool;
pub(super) use self::words::{already_bought, served, still_in_doubt, unserved};
use super::answer::Caller;
use super::call_run::CallRun;
use super::repeat::Search;
use super::runner::Attempt;
use crate::gate::{Clearance, Driver, Judge, Run, Stop};
use crate::result::joined;
use crate::tool::Normalised;
use crate::x402::{Delivery, Order};
use crate::{AgentMode, Error, Output, Result, ToolResult, codes};

impl CallRun {
    /// It comes before matching, since a repeat of another toolkit's purchase would sign too.
    pub(super) fn refuse_purchase_for_wallet(&self) -> Result<()> {
        let signs = self.context.mode() == AgentMode::Autonomous;
        match self.entry.buys() && !signs && !self.context.dry_run {
            true => Err(Error::config(
                "the kit must sign the payment that a seller is sent, so nothing can be bought in return-bytes mode or a custom mode",
            )),
            false => Ok(()),
        }
    }

    /// Takes a call that repeats no other through all of its stages.
    pub(super) async fn purchase(self: &Arc<Self>, search: Search<'_>) -> Attempt {
        let run = search.into_run()?;
        self.show_order()?;
        self.run_early_stages().await?;
        // A service that is free carries out the first request, so that too must be allowed.
        let changes_things = !self.order()?.method.is_safe();
        let needs_approval = changes_things && !self.asks().is_empty();
        if self.context.dry_run {
            if needs_approval {
                return Ok(Some(self.end_dry_run(None, None)));
            }
            if changes_things {
                self.kit.0.backend.journal.refuse_if_paused().await?;
            }
        } else if needs_approval && let Some(unapproved) = self.use_approval().await? {
            return Ok(unapproved);
        }
        let offer = match self.shop(&run.driver).await? {
            Shopped::Free(reply) => {
                let output = words::free(self.order()?, &reply);
                let mut result = self.answer_query(output, needs_approval).await?;
                if let Some(result) = result.as_mut().filter(|_| self.context.dry_run) {
                    result.output = joined(result.output.clone(), words::carried_out(&reply));
                }
                return Ok(result);
            }
            Shopped::Offer(offer) => offer,
        };
        self.refuse_over_storage_cap(&run.driver.stored.scope)
            .await?;
        if self.context.dry_run {
            let plan = offer.plan(self.context.payer()?)?;
            let stop = self.judge(&run.driver, 0, plan).await.err();
            let mut result = self.preview(stop, None).await;
            result.output = joined(result.output, self.price_of(&offer).await?);
            return Ok(Some(result));
        }

        let judged = self.judge_offer(&run.driver, &offer).await;
        let may_replay = self.call.is_named() || self.kit.0.repeat_window.is_zero();
        let this = self.clone();
        let buy = |caller: Caller| async move {
            let mut run = run;
            run.caller = caller.waiting.clone();
            let ending = this.pay(&mut run, judged).await;
            this.finish(run, ending, None, &caller).await
        };
        Ok(self.detached(may_replay, buy).await)
    }

    /// Goes on with an earlier purchase: with its own transfer if it has one, or else with what the
    /// seller asks now.
    pub(super) async fn rejoin(
        &self,
        mut run: Run,
        resumed: Result<(), Stop>,
        caller: Caller,
    ) -> Option<ToolResult> {
        run.caller = caller.waiting.clone();
        let payment = run.driver.payment();
        let has_left = payment.is_in_flight() || payment.phase == Phase::Undelivered;
        let ending = async {
            if has_left {
                let order = self.order()?;
                let delivery = run.offer_again(&self.kit.0.sellers, order).await?;
                return self.receive(delivery);
            }
            resumed?;
            self.run_early_stages().await?;
            match self.shop(&run.driver).await? {
                Shopped::Free(reply) => {
                    run.has_started = true;
                    Ok(words::free(self.order()?, &reply))
                }
                Shopped::Offer(offer) => {
                    let judged = self.judge_offer(&run.driver, &offer).await;
                    self.pay(&mut run, judged).await
                }
            }
        };
        let ending = ending.boxed().await;
        self.finish(run, ending, None, &caller).await
    }

    async fn pay(&self, run: &mut Run, judged: Result<Clearance, Stop>) -> Result<Output, Stop> {
        let delivery = run.buy(self, judged?, &self.kit.0.sellers, self.order()?);
        self.receive(delivery.await?)
    }

    /// The response, if the seller has served it. If not, the journal says whether it was paid.
    fn receive(&self, delivery: Delivery) -> Result<Output, Stop> {
        *self.unserved.lock() = match delivery {
            Delivery::Served(reply) => return Ok(words::response(&reply)),
            Delivery::Unserved(did, reply) => joined(
                Output::new(format!(
                    "When the kit sent the signed payment, the seller {did}."
                )),
                reply.map(|it| it.output()).unwrap_or_default(),
            ),
            Delivery::NotSent(error) => Output::new(format!(
                "This attempt could not send the signed payment to the seller ({}).",
                error.code()
            )),
        };
        Err(Stop::AsRecorded)
    }

    async fn judge_offer(
        &self,
        driver: &Driver,
        offer: &crate::x402::Offer,
    ) -> Result<Clearance, Stop> {
        let (backend, plan) = (&driver.backend, offer.plan(self.context.payer()?)?);
        let mut assessed = self.assess(driver.payment(), 0, plan).await?;
        backend.update_nodes().await?;
        let nodes = backend.network.nodes_for_wallets();
        let offer = hak_payment::Offer {
            fee_payer: offer.fee_payer.to_string(),
            nodes: nodes.iter().map(ToString::to_string).collect(),
            terms: hak_payment::Json::of(&offer.terms).map_err(Error::from)?,
        };
        if let Some(transfer) = assessed.transactions.first_mut() {
            transfer.offer = Some(offer);
        }
        self.judge_assessed(driver, assessed).await
    }

    /// Stage 2, which was done as the call was read.
    pub(super) fn show_order(&self) -> Result<Normalised> {
        let params = Normalised::opaque(Value::clone(&self.call.params));
        self.show(&params, None)?;
        Ok(params)
    }

    fn order(&self) -> Result<&Order> {
        self.call.order.as_deref().ok_or_else(|| {
            let message = "this purchase's request has secret headers, which the kit does not store. Only the agent can finish the purchase, by repeating its call";
            Error::new(codes::CANCELLED, message)
        })
    }
}
