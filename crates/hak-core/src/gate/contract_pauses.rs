//! Pausing a contract, lifting that, and refusing what a pause forbids.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::backend::Backend;
use crate::journal::contract_pause::{self, ContractPause, NOTE};
use crate::store::{AuditRecord, CallQuery, CallRow, Change, Committed, Scope};
use crate::{Address, EntityId, Error, Party, Result, codes};

/// A note has no version. This row's stands in for one, so that two writers lose neither's pause.
const VERSION_ROW: &str = "paused_contracts";
const MAX_CONFLICTS: usize = 200;

/// What some transactions call or give an allowance to.
pub(super) struct Targets {
    contracts: BTreeSet<EntityId>,
    /// Whether they may have others.
    is_incomplete: bool,
}

impl Targets {
    pub(super) fn has(&self, contract: EntityId) -> bool {
        self.is_incomplete || self.contracts.contains(&contract)
    }
}

impl Backend {
    /// Effects spell a contract by its EVM address if no policy had it looked up.
    pub(super) async fn resolve_targets(&self, names: &BTreeSet<&String>) -> Result<Targets> {
        let (mut contracts, mut is_incomplete) = (BTreeSet::new(), false);
        for name in names {
            match name.parse()? {
                Party::Account(address @ (Address::Id(_) | Address::Evm(_))) => {
                    contracts.extend(self.network.mirror().resolve(address).await?);
                }
                party => is_incomplete |= party == Party::Unknown,
            }
        }
        Ok(Targets {
            contracts,
            is_incomplete,
        })
    }

    /// Refuses to sign for a paused contract among `targets`.
    pub(super) async fn refuse_paused(
        &self,
        scope: &Scope,
        targets: &BTreeSet<&String>,
    ) -> Result<()> {
        if targets.is_empty() {
            return Ok(());
        }
        let mut pauses = self.journal.contract_pauses().await?;
        pauses.retain(|it| {
            it.ledger == scope.ledger && it.only_for.is_none_or(|it| it.to_string() == scope.payer)
        });
        if pauses.is_empty() {
            return Ok(());
        }
        let targets = Box::pin(self.resolve_targets(targets)).await?;
        match pauses
            .iter()
            .find(|it| targets.contracts.contains(&it.contract_id))
        {
            Some(pause) => Err(pause.refusal()),
            None if targets.is_incomplete => Err(Error::new(
                codes::MIRROR_UNAVAILABLE,
                "A contract is paused, and the mirror node does not show enough to tell whether this transaction involves that contract. Nothing was signed. Try again shortly.",
            )),
            None => Ok(()),
        }
    }

    /// Changes the list of pauses, with `entry` in the audit trail. False if `edit` leaves it as it was.
    pub(crate) async fn change_contract_pauses(
        &self,
        entry: AuditRecord,
        mut edit: impl FnMut(&mut Vec<ContractPause>) + Send,
    ) -> Result<bool> {
        // A guard's list is in its memory, and no row that an agent can edit may stand in its way.
        let turn = match &self.sealed {
            Some(sealed) => Some(sealed.contract_pauses_turn().await),
            None => None,
        };
        for _ in 0..MAX_CONFLICTS {
            let call = match turn {
                Some(_) => None,
                None => Some(self.next_version_row(VERSION_ROW).await?),
            };
            let before = self.journal.contract_pauses().await?;
            let mut after = before.clone();
            edit(&mut after);
            if after == before {
                return Ok(false);
            }
            let change = Change {
                synced: true,
                call,
                notes: vec![(NOTE.to_owned(), contract_pause::to_note(after)?)],
                audit: self.journal.keeps_records.then(|| entry.clone()),
                ..Change::default()
            };
            if self.journal.store.commit(change).await? == Committed::Done {
                return Ok(true);
            }
        }
        let message = "the kit could not update the list of paused contracts, because other processes keep changing it";
        Err(Error::new(codes::STORE_UNAVAILABLE, message))
    }

    /// The next version of a row that holds nothing else.
    pub(super) async fn next_version_row(&self, id: &str) -> Result<CallRow> {
        let query = CallQuery::Id(id.to_owned());
        let last = self.journal.store.calls(query).await?.pop();
        Ok(CallRow {
            id: id.to_owned(),
            version: last.map_or(0, |it| it.version) + 1,
            scope: Arc::default(),
            queue: None,
            document: "{}".to_owned(),
        })
    }
}
