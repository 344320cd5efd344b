//! The contracts that took more than their calls said: a note in the store, which every process
//! reads before it signs for one.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::search::Journal;
use crate::{EntityId, Error, Result, TransactionId, codes};

/// The note's name. It is empty or absent while no contract is paused.
pub(crate) const NOTE: &str = "paused contracts";
const FORMAT: u32 = 1;

/// Why a contract may not be called, or be given an allowance.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ContractPause {
    /// The contract.
    pub contract_id: EntityId,
    /// When it began.
    pub since: Timestamp,
    /// The transaction that took more than its Effects said.
    pub transaction_id: TransactionId,
    /// What it took, in words.
    pub reason: String,
    /// The one account that it binds, if a wallet signed that transaction. Otherwise it binds all on the store.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only_for: Option<EntityId>,
    pub(crate) ledger: String,
}

#[derive(Serialize, Deserialize)]
struct Note {
    format: u32,
    contracts: Vec<ContractPause>,
}

impl ContractPause {
    /// Whether both tell of the same excess.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        (
            self.contract_id,
            self.transaction_id,
            &self.ledger,
            self.only_for,
        ) == (
            other.contract_id,
            other.transaction_id,
            &other.ledger,
            other.only_for,
        )
    }

    /// It leaves out the reason: anyone may write that, and a model would read it.
    pub(crate) fn refusal(&self) -> Error {
        let (contract, transaction) = (self.contract_id, self.transaction_id);
        let message = format!(
            "Contract {contract} is paused, because transaction {transaction} took more from the account than the kit expected. Nothing more was signed. You cannot call the contract or give it an allowance, but you can still revoke its allowances. Tell the user. Only the owner can lift the pause, with `hak resume --contract {contract}`."
        );
        Error::new(codes::CONTRACT_PAUSED, message)
            .with_detail("contractId", contract)
            .with_detail("since", self.since.to_string())
    }
}

pub(crate) fn from_note(note: &str) -> Result<Vec<ContractPause>> {
    match serde_json::from_str::<Note>(note) {
        Ok(note) if note.format == FORMAT => Ok(note.contracts),
        _ if note.is_empty() => Ok(Vec::new()),
        _ => Err(Error::new(
            codes::STORE_UNAVAILABLE,
            "the store's list of paused contracts is damaged or was written by a newer version of hak",
        )),
    }
}

pub(crate) fn to_note(contracts: Vec<ContractPause>) -> Result<String> {
    let format = FORMAT;
    Ok(match contracts.is_empty() {
        true => String::new(),
        false => serde_json::to_string(&Note { format, contracts })?,
    })
}

/// `note` with the pauses that only `other` has, unless there are none or either cannot be read.
pub(super) fn joined(note: &str, other: &str) -> Option<String> {
    let (mut all, mut more) = (from_note(note).ok()?, from_note(other).ok()?);
    more.retain(|it| !all.iter().any(|known| known.is_same(it)));
    if more.is_empty() {
        return None;
    }
    all.append(&mut more);
    to_note(all).ok()
}

impl Journal {
    /// Those of every ledger, oldest first.
    pub(crate) async fn contract_pauses(&self) -> Result<Vec<ContractPause>> {
        from_note(&self.store.note(NOTE).await?.unwrap_or_default())
    }
}
