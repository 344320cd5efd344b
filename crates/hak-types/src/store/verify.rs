//! Checking that the audit chain is as it was written.

use super::audit::{AuditHead, AuditQuery};
use super::interface::Store;
use crate::error::Result;

/// What [`verify_chain`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChainState {
    /// Every entry up to this head is as it was written.
    Intact(AuditHead),
    /// The first entry that is not.
    Broken {
        /// Its sequence number.
        sequence: u64,
        /// What is wrong with it, such as "is missing".
        problem: &'static str,
    },
}

/// Recomputes the chain from `start` (the default head, to check all of it) to its end.
///
/// Someone who can write the store can also rewrite the whole chain; only an anchor kept
/// elsewhere shows that.
pub async fn verify_chain(store: &dyn Store, start: AuditHead) -> Result<ChainState> {
    let broken = |sequence, problem| Ok(ChainState::Broken { sequence, problem });
    let claimed = store.audit_head().await?;
    let mut head = start;
    loop {
        let query = AuditQuery {
            after: Some(head.sequence),
            ascending: true,
            limit: 1000,
            ..AuditQuery::default()
        };
        let page = store.audit(query).await?;
        if page.is_empty() {
            break;
        }
        for entry in page {
            let expected = head.append(entry.record, entry.at);
            if expected.sequence != entry.sequence {
                return broken(expected.sequence, "is missing");
            }
            if expected.hash != entry.hash || (head.sequence == claimed.sequence && head != claimed)
            {
                return broken(entry.sequence, "was changed");
            }
        }
    }
    if head.sequence < claimed.sequence {
        return broken(head.sequence + 1, "is missing");
    }
    // Entries written meanwhile are fine, as long as the store's head has moved with them.
    let now = store.audit_head().await?;
    if head.sequence > now.sequence {
        return broken(now.sequence + 1, "was added from outside");
    }
    Ok(ChainState::Intact(head))
}
