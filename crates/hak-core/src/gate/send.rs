//! Signing a journalled body, getting it to a node and learning its result. The only code that
//! calls the signer.

use std::collections::BTreeSet;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use hak_payment::{Event, TransactionOutcome};
use prost::Message;
use tokio::time::{Instant, sleep, timeout};

use super::backend::Backend;
use super::evidence::Evidence;
use crate::contain::contained;
use crate::journal::{StoredPayment, transaction};
use crate::network::REPLY_TIMEOUT;
use crate::network::receipts::{Polled, poll, unreachable};
use crate::store::Scope;
use crate::wire::envelope::{self, Signed, Stamp};
use crate::wire::{Body, kinds, pb, status_name};
use crate::{EntityId, Error, Result, SendError, Signer, codes};

const SIGNER_TIMEOUT: Duration = Duration::from_secs(30);
/// How many times no node may be reached, at the least, before the call fails.
const MAX_UNREACHED: usize = 10;
/// Each node has its own share of the network's throttles, so this many are tried between pauses.
const BUSY_NODES_PER_ROUND: usize = 3;
const FIRST_BUSY_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_BUSY_PAUSE: Duration = Duration::from_secs(8);
/// How long a node may say that consensus is still to come before the mirror is asked too.
const USUAL_CONSENSUS: Duration = Duration::from_secs(10);
const RECEIPT_INTERVAL: Duration = Duration::from_millis(125);

/// What came of one send.
enum Reply {
    Accepted,
    /// The node already has a transaction with this id. Proxies repeat requests, so it is probably ours.
    Duplicate,
    /// It may have arrived.
    Unanswered,
    /// The node did not take it, and another node or a later try may.
    Busy(Error),
    /// It did not arrive, and another node may take it.
    Unreached(Error),
    /// It did not arrive, and sending it again would not help.
    Refused(Error),
}

/// One transaction on its way.
struct Sending<'a> {
    backend: &'a Backend,
    body: Body,
    stamp: Stamp,
    /// The digest that the body had when it was judged.
    judged: &'a str,
    scope: &'a Scope,
    /// What it calls or gives an allowance to, which may have been paused since.
    targets: BTreeSet<&'a String>,
    node: EntityId,
    began: Instant,
    patience: Duration,
    /// How many copies may have reached a node.
    copies: usize,
    /// The nodes that may have one. Each may charge for carrying it.
    holders: Vec<EntityId>,
    /// Whether a node had the id before any send of ours was seen to arrive.
    was_duplicate: bool,
}

impl Backend {
    /// Sends the step at `index` until its outcome is known or `patience` runs out. `is_shared`
    /// says that someone else may have sent it, so that a node is first asked whether it has it.
    pub(super) async fn send_and_confirm(
        &self,
        stored: &StoredPayment,
        index: usize,
        is_shared: bool,
        patience: Duration,
    ) -> Option<Event> {
        let step = stored.payment.steps.get(index)?;
        let (body, stamp) = transaction::stamped(&stored.payment, index).ok()?;
        let has_nodes = self.update_nodes().await;
        let mut sending = Sending {
            backend: self,
            body,
            stamp,
            judged: &step.transaction.digest,
            scope: &stored.scope,
            targets: step.transaction.targets.iter().collect(),
            node: self.network.nodes().for_transaction(),
            began: Instant::now(),
            patience,
            copies: is_shared.into(),
            holders: Vec::new(),
            was_duplicate: false,
        };
        let id = stamp.id.to_string();
        let never_sent = |id, error| Event::NeverSent {
            id,
            failure: transaction::failure(&error),
        };
        if !is_shared
            && let Err(error) = async {
                has_nodes?;
                sending.send_first_copy().await
            }
            .await
        {
            return Some(never_sent(id, error));
        }
        let (outcome, is_from_node) = sending.confirm(&stored.scope.ledger, is_shared).await?;
        if sending.was_duplicate && Box::pin(self.is_anothers(stamp.id, &sending.body)).await {
            return Some(never_sent(id, refusal("DUPLICATE_TRANSACTION")));
        }
        Some(Event::Observed {
            id,
            outcome,
            is_only_copy: is_from_node
                && sending.copies == 1
                && !is_shared
                && !sending.was_duplicate,
        })
    }

    /// The signature of `owner` on `bytes`, which must be the body that was `judged` under `stamp`.
    pub(super) async fn sign_judged(
        &self,
        owner: EntityId,
        bytes: &[u8],
        stamp: Stamp,
        judged: &str,
    ) -> Result<Signed> {
        if !stamp.is_all_that_differs(bytes, judged) {
            return Err(unsigned(
                "the transaction differs from the one that was judged",
            ));
        }
        if (self.sealed.as_ref()).is_some_and(|it| !it.has_marked(owner, stamp.id)) {
            return Err(unsigned("the guard did not make this transaction's id"));
        }
        let signature = self.signature(owner, bytes).await?;
        Ok((self.signer_of(owner)?.public_key(), signature))
    }

    pub(super) async fn signature(&self, payer: EntityId, body: &[u8]) -> Result<Vec<u8>> {
        self.journal.refuse_if_paused().await?;
        let signing = self.signer_of(payer)?.sign(body);
        let signature = contained("the signer", SIGNER_TIMEOUT, signing).await;
        signature.map_err(|error| unsigned(error.message()))
    }

    fn signer_of(&self, payer: EntityId) -> Result<&dyn Signer> {
        let operator = self.operator.as_ref().filter(|(it, _)| *it == payer);
        let signer = operator.map(|(_, signer)| &**signer);
        signer.ok_or_else(|| unsigned("the kit has no key for the paying account"))
    }
}

impl Sending<'_> {
    /// Sends until a copy may have arrived. An error means that none did.
    async fn send_first_copy(&mut self) -> Result<()> {
        let nodes = self.backend.network.nodes();
        let pauses = ExponentialBuilder::new()
            .with_min_delay(FIRST_BUSY_PAUSE)
            .with_max_delay(LONGEST_BUSY_PAUSE);
        let mut pauses = pauses.with_jitter().without_max_times().build();
        let (mut busy, mut unreached) = (0, 0usize);
        loop {
            let (error, pause) = match self.send().await {
                Reply::Refused(error) => return Err(error),
                Reply::Busy(error) => {
                    busy += 1;
                    let ends_round = busy % nodes.len().clamp(1, BUSY_NODES_PER_ROUND) == 0;
                    (error, ends_round.then(|| pauses.next()).flatten())
                }
                Reply::Unreached(error) => {
                    unreached += 1;
                    if unreached >= MAX_UNREACHED.max(nodes.len()) {
                        return Err(error);
                    }
                    let rounds = unreached.checked_sub(nodes.len());
                    (
                        error,
                        rounds.map(|it| Duration::from_millis(10 << it.min(6))),
                    )
                }
                reply => {
                    self.was_duplicate = matches!(reply, Reply::Duplicate);
                    self.copies += usize::from(self.was_duplicate);
                    return Ok(());
                }
            };
            let left = self.patience.saturating_sub(self.began.elapsed());
            if left.is_zero() {
                return Err(error);
            }
            if let Some(pause) = pause {
                sleep(pause.min(left)).await;
            }
        }
    }

    /// Asks for the outcome, and sends again while no node has the transaction. Gives it, and
    /// whether it is a node's word.
    async fn confirm(
        &mut self,
        ledger: &str,
        is_shared: bool,
    ) -> Option<(TransactionOutcome, bool)> {
        let (backend, id, sent) = (self.backend, self.stamp.id, Instant::now());
        let (mut may_send, mut still_to_come) = (true, Duration::ZERO);
        for polls in 0u32.. {
            let polled = poll(backend.network.nodes(), self.node, id).await;
            let ask_mirror = match &polled {
                Polled::Final(receipt) => {
                    *backend.consensus_time.lock() = still_to_come.min(USUAL_CONSENSUS / 2);
                    *backend.witness.lock() = Some(id);
                    return Some((backend.reached(receipt)?, true));
                }
                Polled::ToCome => {
                    still_to_come = sent.elapsed();
                    self.began.elapsed() > USUAL_CONSENSUS.min(self.patience)
                }
                Polled::NotFound | Polled::NoReply => is_shared || !may_send || polls > 1,
            };
            let expiry = envelope::expiry(id, &self.body);
            if ask_mirror
                && let Ok(Some(outcome)) = timeout(
                    REPLY_TIMEOUT,
                    Box::pin(Evidence::new(backend).outcome(ledger, id, expiry)),
                )
                .await
            {
                return Some((outcome, false));
            }

            let left = self.patience.checked_sub(self.began.elapsed());
            let left = left.filter(|left| !left.is_zero())?;
            if matches!(polled, Polled::NoReply) {
                self.node = backend.network.nodes().after(self.node);
            }
            // A node can accept a transaction and then lose it.
            if !matches!(polled, Polled::ToCome)
                && may_send
                && (is_shared || polls > 0)
                && self.find_node_for_copy(is_shared)
            {
                match self.send().await {
                    Reply::Refused(_) => may_send = false,
                    Reply::Accepted if polls == 0 => continue,
                    _ => {}
                }
            }
            let pause = match polled {
                // Nothing is asked until consensus is nearly due, and then often.
                Polled::ToCome if !ask_mirror => (*backend.consensus_time.lock() * 9 / 10)
                    .saturating_sub(sent.elapsed())
                    .max(RECEIPT_INTERVAL),
                _ => RECEIPT_INTERVAL * (1 << polls.min(4)),
            };
            sleep(pause.min(left)).await;
        }
        None
    }

    /// A node learns of the copies at other nodes only at consensus, and each copy pays for its
    /// carriage. A maximum fee has room for two. Any more go to a node that has one, which takes no second.
    fn find_node_for_copy(&mut self, is_shared: bool) -> bool {
        let age = self.backend.now().duration_since(self.stamp.id.valid_start);
        let is_young = (age - envelope::BACKDATE).unsigned_abs() < USUAL_CONSENSUS;
        if is_shared && is_young && self.backend.network.nodes().are_discovered() {
            return false;
        }
        let has_room = self.holders.len() + usize::from(is_shared) < 2;
        if !has_room && !self.holders.contains(&self.node) {
            self.node = self.holders.last().copied().unwrap_or(self.node);
        }
        true
    }

    /// Signs for the present node and sends to it, and moves on from one that does not take it.
    async fn send(&mut self) -> Reply {
        let reply = match self.sign().await {
            Ok((method, request)) => self.call(method, request).await,
            Err(error) => Reply::Refused(error),
        };
        let may_be_taken = matches!(reply, Reply::Accepted | Reply::Unanswered);
        self.copies += usize::from(may_be_taken);
        if (may_be_taken || matches!(reply, Reply::Duplicate)) && !self.holders.contains(&self.node)
        {
            self.holders.push(self.node);
        }
        if matches!(reply, Reply::Unreached(_)) {
            // With no list, the next send says so.
            Box::pin(self.backend.update_nodes()).await.ok();
        }
        if matches!(
            reply,
            Reply::Unanswered | Reply::Busy(_) | Reply::Unreached(_)
        ) {
            self.node = self.backend.network.nodes().after(self.node);
        }
        reply
    }

    async fn call(&self, method: &'static str, request: Vec<u8>) -> Reply {
        let nodes = self.backend.network.nodes();
        let reply = match nodes.call(self.node, method, request).await {
            Ok(reply) => pb::TransactionResponse::decode(&*reply).ok(),
            Err(SendError::NotSent(cause)) => return Reply::Unreached(unreachable(&cause)),
            Err(SendError::Unanswered(_)) => None,
        };
        let code = match reply.and_then(|it| status_name(it.node_transaction_precheck_code)) {
            Some("OK") => return Reply::Accepted,
            Some("DUPLICATE_TRANSACTION") => return Reply::Duplicate,
            None | Some("UNKNOWN" | "SUCCESS" | "FAIL_INVALID") => return Reply::Unanswered,
            Some(code) => code,
        };
        // If a proxy repeated the request, the node may have taken one copy and refused the other.
        let is_first = self.copies == 0;
        if is_first
            && !matches!(
                poll(nodes, self.node, self.stamp.id).await,
                Polled::NotFound
            )
        {
            return Reply::Unanswered;
        }
        match code {
            "BUSY"
            | "PLATFORM_NOT_ACTIVE"
            | "PLATFORM_TRANSACTION_NOT_CREATED"
            | "WAITING_FOR_LEDGER_ID"
            | "CREATING_SYSTEM_ENTITIES"
            // This node's clock, or ours, is off. Time may mend that.
            | "INVALID_TRANSACTION_START" => Reply::Busy(refusal(code)),
            "INVALID_NODE_ACCOUNT" => {
                nodes.doubt(self.node);
                Reply::Unreached(refusal(code))
            }
            _ => {
                self.backend.learn_from(code);
                Reply::Refused(refusal(code))
            }
        }
    }

    /// The gRPC method, and the signed transaction for the present node.
    async fn sign(&self) -> Result<(&'static str, Vec<u8>)> {
        let method = self.body.data.as_ref().and_then(kinds::grpc_method);
        let method = method
            .ok_or_else(|| Error::msg("no Hedera service accepts this kind of transaction"))?;
        self.backend
            .refuse_paused(self.scope, &self.targets)
            .await?;
        let (bytes, payer) = (self.stamp.apply(&self.body, self.node), self.stamp.id.payer);
        let signature = (self.backend).sign_judged(payer, &bytes, self.stamp, self.judged);
        let signature = signature.await?;
        Ok((method, envelope::signed(bytes, [signature])))
    }
}

fn unsigned(problem: &str) -> Error {
    let message = format!("nothing was signed: {problem}");
    Error::new(codes::SIGNER_FAILED, message)
}

fn refusal(code: &'static str) -> Error {
    let message = format!("the network refused the transaction with {code}");
    Error::new(code, message)
}
