//! What the journal keeps of one call. Its JSON is format 2 of the call document.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::approval::Approval;
use crate::costs::{Cost, KeptIf, SpendChange};
use crate::json::{Json, is_default};
use crate::watch::Watch;

/// One call, from its first commit for ever after.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Payment {
    /// What was asked for.
    pub request: Arc<Request>,
    /// Its transactions, plan by plan.
    pub steps: Vec<Step>,
    /// Whether it is known that no further plan follows those in `steps`.
    pub has_last_plan: bool,
    /// What all of its transactions give away.
    pub effects: Json,
    /// Where its approval stands.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approval: Approval,
    /// Where the call as a whole stands.
    pub phase: Phase,
    /// A fencing token. Whoever began work under an earlier number may start no transaction.
    pub run: u32,
    /// How many reservations it has made. Each attempt at a step has spends of its own.
    pub holds: u32,
    /// Fees that count at their maximum until the mirror node shows what was charged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fees_to_confirm: Vec<UnconfirmedFee>,
    /// What was found when each contract call was compared with its Effects, by transaction id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub compared: BTreeMap<String, Json>,
    /// When it was last left with a transaction in doubt, unless a caller has since been told the outcome.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unknown_since: Option<Timestamp>,
    /// Whether it holds the outcome of a transaction that no audit entry has told of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unaudited: bool,
    /// Whether its unsigned bytes have left the kit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was_returned: bool,
    /// Whether it was resumed after some of it had executed, so that another call may have paid the rest.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_resumed: bool,
    /// Whether a later call has paid the rest of its list.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_mended: bool,
    /// Whether a strategy has had unsigned transactions whose bytes no caller has been given. It may
    /// have sent them, so a repeat is matched as if they were signed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_lent: bool,
    /// The bytes that a strategy has made, in base64, by transaction id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub assembled: BTreeMap<String, String>,
    /// The id that a strategy says it sent, by the id that it was given, where they differ.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub named: BTreeMap<String, String>,
    /// How what executed differs from what a strategy was given. No more of the call is ever sent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub altered: Option<Failure>,
    /// The account that each alias among its rows has come to have.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub accounts: BTreeMap<String, String>,
    /// The maximum fees of the failed transactions that were split, in tinybars.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fees_before_split: u128,
    /// When a step last changed, or a run began.
    pub moved_at: Timestamp,
    /// When the repeat window last began.
    pub touched_at: Timestamp,
}

/// What a caller asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// The tool's method name.
    pub tool: String,
    /// Who signs, and for what.
    pub kind: Kind,
    /// The account whose money and limits these are.
    pub owner: String,
    /// The account that pays the network's fee, and so begins each transaction id. A purchase's is in its [`Offer`].
    pub fee_payer: String,
    /// The parameters as the caller gave them.
    pub params: Json,
    /// What the tool needs to finish the call.
    pub tool_state: Json,
    /// The idempotency key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Option<String>,
    /// Whether the key is a program's, which knows whether two like payments are one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_program_key: bool,
    /// Whether it is to pay rows that an unfinished call has paid already.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pays_again: bool,
    /// For a list that was sent again without its paid rows: when the list was first sent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mends_since: Option<Timestamp>,
    /// The rows that were left out of that list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Row>,
    /// A digest of the policies, signer and mode under which it was made.
    #[serde(default, skip_serializing_if = "is_default")]
    pub toolkit: String,
    /// A digest of the tool and its parameters.
    pub fingerprint: String,
    /// Digests of what it does, however it is spelled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub intents: Vec<String>,
    /// For a purchase: a digest of what it buys, whatever the headers of the request.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resource: String,
    /// When it was first made.
    pub made_at: Timestamp,
}

impl Request {
    /// From when a row that another payment has paid was paid in this one's place.
    pub fn rows_since(&self) -> Timestamp {
        self.mends_since.unwrap_or(self.made_at)
    }
}

/// Who signs a payment, and for what.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    /// An agent's call that the kit signs and sends.
    #[default]
    Signed,
    /// An agent's call whose unsigned bytes go to a wallet.
    Unsigned,
    /// An agent's call that a program's own strategy signs and sends.
    Delegated,
    /// An agent's call whose one transfer the kit signs, and gives to a seller to send.
    Purchase,
    /// An audit message or anchor, which the kit signs and sends.
    Housekeeping,
    /// A payment for a query, which the kit signs and an SDK sends.
    QueryPayment,
}

impl Kind {
    /// Whether an agent asked for it, so that it is audited and matched against repeats.
    pub fn is_call(self) -> bool {
        !matches!(self, Self::Housekeeping | Self::QueryPayment)
    }

    /// Whether it is an agent's call that pays its rows before it answers.
    pub fn pays_rows(self) -> bool {
        matches!(self, Self::Signed | Self::Delegated)
    }

    /// Whether the kit itself gives its transactions to the network's nodes.
    pub fn goes_to_nodes(self) -> bool {
        matches!(self, Self::Signed | Self::Housekeeping)
    }

    /// Who holds its transactions once they have ids.
    pub fn custody(self) -> Custody {
        match self {
            Self::Signed | Self::Purchase | Self::Housekeeping => Custody::Sole,
            Self::Unsigned | Self::QueryPayment => Custody::External,
            Self::Delegated => Custody::Delegated,
        }
    }
}

/// One transaction of a payment.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// Which of the call's plans it belongs to, from 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub plan: u32,
    /// What was judged.
    pub transaction: Arc<Transaction>,
    /// The number of the reservation under which its costs are counted.
    pub hold: u32,
    /// How far it has come.
    pub state: StepState,
    /// The id of the failed transaction of which it pays one row.
    #[serde(default, skip_serializing_if = "is_default")]
    pub part_of: Option<String>,
}

/// A judged transaction, with no id or node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Transaction {
    /// The protobuf body, in base64.
    pub body: String,
    /// A digest of the body, taken when it was judged. Nothing else is signed.
    pub digest: String,
    /// The digest that it first had, if its maximum fee has since been raised.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repriced_from: Option<String>,
    /// Whether its tool chose its maximum fee, which is then never raised.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_fixed_fee: bool,
    /// Whether it may run beside the others of its plan, whatever becomes of them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub independent: bool,
    /// Whether it gives anything away or mints, and does not merely cost a fee.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gives_away: bool,
    /// Whether all that it does is pay others, at once, out of the owner's account.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_plain: bool,
    /// Whether it is only an association or allowance for the swap that ends its plan.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_preparation: bool,
    /// Whom it pays.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<Row>,
    /// The allowances that it sets, each with its new setting.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub allowances: BTreeMap<String, String>,
    /// What it calls or gives an allowance to.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub targets: BTreeSet<String>,
    /// What it is compared with afterwards, if it calls a contract.
    #[serde(default, skip_serializing_if = "is_default")]
    pub watch: Option<Watch>,
    /// What budgets count for it.
    pub costs: Vec<Cost>,
    /// The part of its fee, in tinybars, that a schedule charges only when it runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deferred_fee: u128,
    /// The seller's offer that it pays, if it is a purchase's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub offer: Option<Offer>,
}

/// What a seller asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    /// The seller's facilitator, which pays the network's fee and so begins the transaction id.
    pub fee_payer: String,
    /// The nodes for which the transfer is signed.
    pub nodes: Vec<String>,
    /// What goes back to the seller with the transfer.
    pub terms: Json,
}

impl Transaction {
    /// The digest by which it is known in its plan, whatever its maximum fee.
    pub fn first_digest(&self) -> &str {
        self.repriced_from.as_deref().unwrap_or(&self.digest)
    }
}

/// One amount of one asset to one recipient.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    /// The account, or the alias if it has none.
    pub to: String,
    /// Whether `to` is an alias.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_alias: bool,
    /// The asset, with the serial number of an NFT.
    pub asset: String,
    /// In base units.
    pub amount: u128,
}

/// How far one transaction has come.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StepState {
    /// Judged, with nothing reserved.
    Planned,
    /// Its costs are held. It has no id, so it cannot execute.
    Reserved,
    /// It has an id, and may have executed.
    InFlight {
        /// The transaction id.
        id: String,
        /// The last moment at which it can execute.
        expires: Timestamp,
        /// Who may have sent it.
        custody: Custody,
    },
    /// It took effect.
    Executed {
        /// The transaction id.
        id: String,
        /// The network's receipt.
        receipt: Json,
    },
    /// It had no effect beyond a fee, and never will under that id.
    Failed {
        /// The transaction id, unless it was never sent.
        id: Option<String>,
        /// Why.
        failure: Failure,
    },
}

/// Who may have sent a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Custody {
    /// Only whoever gave it its id, who alone may therefore say that it never left, for a node or a seller.
    Sole,
    /// Anyone who finishes the payment, under the same id. Only evidence from the ledger ends it.
    Shared,
    /// A wallet or an SDK. The kit never sends it, and only evidence from the ledger ends it.
    External,
    /// A program's strategy, which is given it once, by whoever gave it its id. The kit never sends
    /// it, and once the strategy has seen it only evidence from the ledger ends it.
    Delegated,
}

/// Why a step or a run failed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    /// The `errorCode`.
    pub code: String,
    /// The same in words.
    pub message: String,
    /// Whether it says nothing against the call itself, as when a node or the mirror is down.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_passing: bool,
}

/// Where a call as a whole stands.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    /// A run may start its transactions. Nobody knows whether that run's process is alive.
    Active,
    /// No transaction starts until the call is repeated or resumed, or its approval is carried out.
    Stopped(Option<Failure>),
    /// Its bytes went to a wallet, in this output.
    ReturnedUnsigned(Json),
    /// Every transaction executed. For a purchase: the seller has answered, whatever becomes of the transfer.
    Succeeded {
        /// The result, once the tool has worded it.
        output: Option<Json>,
        /// Whether a reply has told of the success. Whether that reply arrived is never known.
        answered: bool,
    },
    /// A purchase's transfer executed, and the seller has given nothing for it.
    Undelivered,
    /// The owner closed it unfinished.
    Abandoned,
    /// Nothing executed but [preparations](Transaction::is_preparation), and nothing more can.
    Void(Option<Failure>),
}

impl Phase {
    /// Whether a repeat may yet finish the call, and the owner may close it.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Active | Self::Stopped(_) | Self::Undelivered)
    }
}

/// A transaction that reached consensus, whose charges the mirror node has yet to show.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UnconfirmedFee {
    /// The transaction id.
    pub id: String,
    /// The reservation to correct.
    pub hold: u32,
    /// Until when further copies could still be charged for, if there may be any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub copies_until: Option<Timestamp>,
}

impl Payment {
    /// A call that has been neither judged nor stored.
    pub fn new(request: Request) -> Self {
        Self {
            steps: Vec::new(),
            has_last_plan: false,
            effects: Json::default(),
            approval: Approval::None,
            phase: Phase::Active,
            run: 0,
            holds: 0,
            fees_to_confirm: Vec::new(),
            compared: BTreeMap::new(),
            unknown_since: None,
            unaudited: false,
            was_returned: false,
            is_resumed: false,
            is_mended: false,
            is_lent: false,
            assembled: BTreeMap::new(),
            named: BTreeMap::new(),
            altered: None,
            accounts: BTreeMap::new(),
            fees_before_split: 0,
            moved_at: request.made_at,
            touched_at: request.made_at,
            request: Arc::new(request),
        }
    }

    /// The steps of one plan.
    pub fn plan(&self, number: u32) -> impl Iterator<Item = &Step> + Clone {
        self.steps.iter().filter(move |step| step.plan == number)
    }

    /// The ids of its transactions.
    pub fn transaction_ids(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(Step::id)
    }

    /// Whether any of its transactions may yet execute, or may have without our knowing.
    pub fn is_in_flight(&self) -> bool {
        self.steps.iter().any(Step::is_in_flight)
    }

    /// Whether the outcome of any of its transactions is open, and not merely left to a wallet.
    pub fn is_in_doubt(&self, now: Timestamp) -> bool {
        self.steps.iter().any(|step| step.is_in_doubt(now))
    }

    /// Whether any of its transactions took effect.
    pub fn has_executed(&self) -> bool {
        self.steps.iter().any(Step::is_executed)
    }

    /// Whether nothing of it has reached the ledger or can.
    pub fn had_no_effect(&self) -> bool {
        !self.has_executed() && !self.is_in_flight()
    }

    /// Whether the same call made afresh could do nothing twice. A swap's limit goes stale, so one
    /// that has only been prepared for is better built again than resumed.
    pub(crate) fn may_start_over(&self) -> bool {
        let mut executed = self.steps.iter().filter(|step| step.is_executed());
        !self.is_in_flight() && executed.all(|step| step.transaction.is_preparation)
    }

    /// Whether it buys from a seller.
    pub fn is_purchase(&self) -> bool {
        self.request.kind == Kind::Purchase
    }

    /// Whether a purchase may be paid while the agent lacks what it buys, so that another for the same
    /// resource would pay twice. A new key is meant, once the agent knows that the seller gave nothing.
    pub fn is_unreceived(&self, has_new_key: bool) -> bool {
        match self.phase {
            Phase::Succeeded { answered, .. } => !answered && !self.had_no_effect(),
            _ if self.has_executed() => !has_new_key || self.unknown_since.is_some(),
            _ => self.is_in_flight(),
        }
    }

    /// Whether a run that has its tool's output may end in success.
    pub fn may_finish(&self, now: Timestamp) -> bool {
        let is_done = |step: &Step| step.is_executed() || step.is_still_signable(now);
        self.altered.is_none() && (self.is_purchase() || self.steps.iter().all(is_done))
    }

    /// Whether its transactions go to a program's strategy, or have gone and not come back.
    pub fn has_strategy(&self) -> bool {
        self.request.kind == Kind::Delegated || self.is_lent
    }

    /// Whether it holds anything that only a custom mode writes.
    pub fn is_custom(&self) -> bool {
        let has_traces = !self.assembled.is_empty() || !self.named.is_empty();
        self.has_strategy() || has_traces || self.altered.is_some()
    }

    /// Whether the rows of a failed transaction have come to have one each.
    pub fn is_split(&self) -> bool {
        self.steps.iter().any(|step| step.part_of.is_some())
    }

    /// Whether a strategy has a transaction of it that is still valid.
    pub fn is_with_strategy(&self, now: Timestamp) -> bool {
        self.steps.iter().any(|step| {
            matches!(step.state, StepState::InFlight { custody: Custody::Delegated, expires, .. } if now < expires)
        })
    }

    /// Whether it pays nothing more unless it is resumed. Only then may another call pay the rest of its list.
    pub fn is_at_rest(&self) -> bool {
        self.phase != Phase::Active && !self.is_in_flight()
    }

    /// Whether it waits for the owner's decision, or a denial still stands.
    pub fn awaits_owner(&self, now: Timestamp) -> bool {
        match &self.approval {
            Approval::Waiting(_) => true,
            Approval::Denied(request) => now < request.expires_at,
            _ => false,
        }
    }

    /// `row`, with the account that its alias has come to have.
    pub fn resolved(&self, row: &Row) -> Row {
        match self.accounts.get(&row.to) {
            Some(account) => Row {
                to: account.clone(),
                is_alias: false,
                ..row.clone()
            },
            None => row.clone(),
        }
    }

    /// Every row of its list, whether it is paid, unsent or skipped.
    pub fn listed_rows(&self) -> impl Iterator<Item = Row> {
        let own = self.steps.iter().flat_map(|step| &step.transaction.rows);
        own.chain(&self.request.skipped)
            .map(|row| self.resolved(row))
    }

    /// The rows that it has paid, or may have.
    pub fn paid_rows(&self) -> impl Iterator<Item = &Row> {
        let sent = self.steps.iter().filter(|step| step.may_have_executed());
        sent.flat_map(|step| &step.transaction.rows)
    }

    /// Whether it gives anything away or mints.
    pub fn gives_away(&self) -> bool {
        self.steps.iter().any(|step| step.transaction.gives_away)
    }
}

impl Step {
    /// Its transaction id, if it has or had one that the network may have seen.
    pub fn id(&self) -> Option<&str> {
        match &self.state {
            StepState::Planned | StepState::Reserved => None,
            StepState::InFlight { id, .. } | StepState::Executed { id, .. } => Some(id),
            StepState::Failed { id, .. } => id.as_deref(),
        }
    }

    /// Whether it is yet to be given an id.
    pub fn is_unsent(&self) -> bool {
        matches!(self.state, StepState::Planned | StepState::Reserved)
    }

    /// Whether its outcome is open.
    pub fn is_in_flight(&self) -> bool {
        matches!(self.state, StepState::InFlight { .. })
    }

    /// Whether it took effect.
    pub fn is_executed(&self) -> bool {
        matches!(self.state, StepState::Executed { .. })
    }

    /// Whether it took effect, or may yet.
    pub fn may_have_executed(&self) -> bool {
        self.is_executed() || self.is_in_flight()
    }

    /// Whether a wallet has it, and can still sign and send it.
    pub fn is_still_signable(&self, now: Timestamp) -> bool {
        matches!(self.state, StepState::InFlight { custody: Custody::External, expires, .. } if now < expires)
    }

    /// Whether its outcome is open, and not merely left to a wallet.
    pub fn is_in_doubt(&self, now: Timestamp) -> bool {
        self.is_in_flight() && !self.is_still_signable(now)
    }

    /// Why it failed.
    pub fn failure(&self) -> Option<&Failure> {
        match &self.state {
            StepState::Failed { failure, .. } => Some(failure),
            _ => None,
        }
    }

    /// Whether it has several rows and certainly paid none, so that each may be tried by itself.
    pub fn may_be_split(&self) -> bool {
        let has_failed = self.failure().is_some_and(|it| !it.is_passing);
        has_failed && self.transaction.independent && self.transaction.rows.len() > 1
    }

    /// Holds all of its costs.
    pub(crate) fn held_costs(&self) -> impl Iterator<Item = SpendChange> {
        let costs = self.transaction.costs.iter();
        costs.map(|cost| cost.counted(self.hold, cost.amount, true))
    }

    /// Keeps the costs of a transaction that came as far as `reached`, and frees the rest.
    pub(crate) fn settled_costs(
        &self,
        reached: Option<KeptIf>,
    ) -> impl Iterator<Item = SpendChange> {
        self.transaction.costs.iter().map(move |cost| {
            let is_kept = Some(cost.kept_if) <= reached;
            cost.counted(self.hold, if is_kept { cost.amount } else { 0 }, false)
        })
    }
}
