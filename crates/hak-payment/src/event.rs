//! What can happen to a payment, and what follows from it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::approval::ApprovalRequest;
use crate::costs::{Cost, SpendChange};
use crate::json::Json;
use crate::state::{Failure, Kind, Payment, Transaction};

/// The time, by the two clocks that a payment depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Now {
    /// Dates transactions and the repeat window.
    pub ledger: Timestamp,
    /// Dates approvals.
    pub store: Timestamp,
}

/// Something that happened, or that a driver wants to do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// Policies have passed a plan. Reserves all that it has left, and gives ids to what goes next.
    Cleared {
        /// The run that had it judged.
        run: u32,
        /// Who signs. It can differ from the request's only while nothing has been sent.
        kind: Kind,
        /// The plan.
        plan: JudgedPlan,
        /// The id of the approval that let it pass.
        approval: Option<String>,
        /// Unused ids for the first of its unsent transactions. No more go next than have one.
        stamps: Vec<Stamp>,
    },
    /// A policy wants a human's decision on a plan, or on a query.
    Asked {
        /// The run that had it judged.
        run: u32,
        /// The plan.
        plan: Option<JudgedPlan>,
        /// What the human is shown.
        request: Arc<ApprovalRequest>,
    },
    /// A human has decided.
    Decided {
        /// The approval's id.
        approval: String,
        /// Whether they approve.
        approves: bool,
        /// Who they are, in lower case.
        by: String,
    },
    /// The approvals given so far no longer count, and what has not been sent needs them again.
    Reopened,
    /// The approval's time has run out.
    Lapsed,
    /// The ledger shows what became of a transaction.
    Observed {
        /// The transaction id.
        id: String,
        /// What it shows.
        outcome: TransactionOutcome,
        /// Whether the observer knows that only one copy reached a node.
        is_only_copy: bool,
    },
    /// Whoever gave a transaction its id knows that no send of theirs arrived, and sends no more.
    NeverSent {
        /// The transaction id.
        id: String,
        /// Why.
        failure: Failure,
    },
    /// A run is about to show an unsigned transaction to a strategy, which is to make its bytes.
    Lent {
        /// The run.
        run: u32,
        /// The transaction id.
        id: String,
    },
    /// The strategy has made bytes that hold the judged body.
    Assembled {
        /// The id under which it was lent.
        id: String,
        /// The id that the bytes have.
        stamp: Stamp,
        /// The bytes, in base64.
        bytes: String,
    },
    /// A strategy says that it has sent a transaction under another id.
    Named {
        /// The id that the strategy was given.
        id: String,
        /// The id that it names, and the last moment at which anything can execute under that.
        stamp: Stamp,
    },
    /// The ledger shows that a strategy sent a transaction under another id, or with another body.
    Replaced {
        /// The id that the strategy was given.
        id: String,
        /// The id that executed.
        by: String,
        /// What became of it.
        outcome: TransactionOutcome,
        /// What is wrong, unless it is known to be the judged body.
        altered: Option<Failure>,
    },
    /// A run puts one transaction for each row in the place of some that failed.
    Split {
        /// The run.
        run: u32,
        /// The parts, by the id of the transaction that failed.
        parts: BTreeMap<String, Vec<Arc<Transaction>>>,
        /// The most that those may have been charged, in tinybars.
        fees: u128,
    },
    /// Someone wants to send what is in flight again, under the same ids.
    TakenOver,
    /// A caller wants the rest of the payment carried out.
    Resumed,
    /// A run gives up.
    Stopped {
        /// The run.
        run: u32,
        /// Why, unless the steps say so.
        failure: Option<Failure>,
    },
    /// The tool has no further plan, and has worded the result.
    Finished {
        /// The result.
        output: Json,
    },
    /// A purchase's seller has given its response, and the result is worded.
    Served {
        /// The transaction id of the payment that the seller was shown, unless it was free.
        id: Option<String>,
        /// The result.
        output: Json,
    },
    /// A purchase's response, which stage 7 had withheld, may now be given.
    Released {
        /// The whole result.
        output: Json,
    },
    /// A caller is about to be told where the payment stands.
    Answered {
        /// Whether the caller may have a success that another has had.
        may_replay: bool,
    },
    /// Someone who is not its agent, such as the owner, is about to finish it or look up its outcome.
    Intervened,
    /// The outcome is about to be given to someone who is not the caller, such as the approver, or to nobody.
    Reported,
    /// The run has ended, and the agent that made the call has stopped waiting for the outcome.
    Unheard,
    /// The agent is about to be told the status that it asked after.
    Queried,
    /// A caller is about to be told that it was already paid, which renews the repeat window.
    Repeated,
    /// A sweep has looked at it.
    Swept {
        /// Whether it has not moved for so long that its run is taken to be over.
        is_idle: bool,
    },
    /// The owner closes it for good.
    Abandoned,
    /// A later call has paid the rest of its list, so no more of it is sent.
    Mended,
    /// Aliases on its list now have accounts, by which a repeat may name them.
    AliasesResolved {
        /// Each alias with its account.
        accounts: BTreeMap<String, String>,
        /// Digests of what it does, with those accounts in place of the aliases.
        intents: Vec<String>,
    },
    /// A contract call has been compared with its Effects.
    Compared {
        /// The transaction id.
        id: String,
        /// What was found.
        finding: Json,
        /// The costs that are higher than those reserved.
        costs: Vec<Cost>,
    },
    /// The mirror node shows what a transaction really cost.
    FeeKnown {
        /// The transaction id.
        id: String,
        /// The costs that differ from those reserved.
        costs: Vec<Cost>,
    },
}

/// Transactions that policies have seen.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JudgedPlan {
    /// Which of the call's plans it is, from 0.
    pub number: u32,
    /// Whether it is known that no plan follows.
    pub is_last: bool,
    /// In order.
    pub transactions: Vec<Arc<Transaction>>,
    /// Of the whole call, up to and with this plan.
    pub effects: Json,
}

/// An id that a transaction may be given.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    /// The transaction id.
    pub id: String,
    /// The last moment at which it could execute under that id.
    pub expires: Timestamp,
}

/// Evidence from the ledger.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TransactionOutcome {
    /// It took effect, with this receipt.
    Executed(Json),
    /// It reached consensus, was charged a fee, and failed.
    Failed(Failure),
    /// It is proven to have expired without reaching consensus.
    Absent(Failure),
}

/// The next state, and all that must be committed with it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transition {
    /// The next state.
    pub payment: Payment,
    /// Writes to the spends, in order.
    pub spends: Vec<SpendChange>,
    /// Whether it reserves anything, so that the limits must be checked.
    pub reserves: bool,
    /// The audit entry that is due.
    pub audit: Option<AuditKind>,
    /// Whether the commit must be on disk before anything is done or said.
    pub synced: bool,
    /// The transactions to sign and send once it is committed. Nothing else may be.
    pub send: Vec<String>,
}

impl Transition {
    /// The transition that changes nothing.
    pub fn unchanged(payment: Payment) -> Self {
        Self {
            payment,
            spends: Vec::new(),
            reserves: false,
            audit: None,
            synced: false,
            send: Vec::new(),
        }
    }

    /// `earlier` and then this one, as one commit.
    #[must_use]
    pub fn after(mut self, earlier: &Self) -> Self {
        self.spends.splice(0..0, earlier.spends.iter().cloned());
        self.reserves |= earlier.reserves;
        self.synced |= earlier.synced;
        self
    }
}

/// What an audit entry tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AuditKind {
    /// The result that someone is given.
    Result,
    /// Outcomes of transactions that no result has told of. They are in the state before the event.
    Resolution,
    /// A human's decision.
    Decision,
    /// The owner closed the call.
    Abandonment,
}

/// Why an event changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejected {
    /// Its run is over: someone else has stopped or finished the payment.
    Fenced,
    /// The approval is not in the state that it needs.
    ApprovalClosed,
    /// No ask counts this person's approval.
    NotAnApprover,
    /// Another caller has had the success.
    AlreadyAnswered,
    /// The plan is not the one in the journal.
    DifferentPlan,
    /// The payment has moved on, or never was in a state for it.
    Stale,
}
