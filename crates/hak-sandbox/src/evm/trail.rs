//! What an execution leaves besides the EVM's own state, and what a failed frame takes back.

use revm::primitives::Bytes;

use crate::handling::{Child, Draft};
use crate::ledger::Status;
use crate::ledger::ids::Address;
use crate::pb::transaction_body::Data;

const MAX_PRECEDING: usize = 3;
const MAX_FOLLOWING: usize = 50;

#[derive(Default)]
pub(crate) struct Trail {
    /// In the order in which they began.
    pub creations: Vec<Creation>,
    pub payments: Vec<Payment>,
    /// The records of accounts that the token service made.
    pub preceding: Vec<Child>,
    pub following: Vec<Child>,
}

pub(crate) struct Creation {
    pub address: Address,
    pub initcode: Bytes,
}

/// A call that carried HBAR.
pub(crate) struct Payment {
    pub from: Address,
    pub to: Address,
    pub is_from_library: bool,
}

/// The lengths of a trail's lists. The default is the start.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    creations: usize,
    payments: usize,
    preceding: usize,
    following: usize,
}

impl Trail {
    pub(super) fn mark(&self) -> Mark {
        Mark {
            creations: self.creations.len(),
            payments: self.payments.len(),
            preceding: self.preceding.len(),
            following: self.following.len(),
        }
    }

    /// Returns false, and adds nothing, if a transaction cannot have so many records.
    pub(super) fn add_child(&mut self, mut child: Child) -> bool {
        let fits = self.following.len() < MAX_FOLLOWING
            && self.preceding.len() + child.draft.preceding.len() <= MAX_PRECEDING;
        if fits {
            self.preceding.append(&mut child.draft.preceding);
            self.following.push(child);
        }
        fits
    }

    /// As on Hedera, a creation's record goes, and any other stays with only its status.
    pub(crate) fn revert(&mut self, to: Mark) {
        self.creations.truncate(to.creations);
        self.payments.truncate(to.payments);
        self.preceding.truncate(to.preceding);
        let undone = self
            .following
            .split_off(to.following.min(self.following.len()));
        let kept = undone
            .into_iter()
            .filter(|child| !matches!(child.data, Data::ContractCreateInstance(_)));
        self.following.extend(kept.map(|child| Child {
            draft: Draft {
                failure: child.draft.failure.or(Some(Status::RevertedSuccess)),
                subject: child.draft.subject,
                ..Draft::default()
            },
            data: child.data,
        }));
    }
}
