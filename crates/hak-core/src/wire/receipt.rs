//! What the network says became of a transaction.

use serde::{Deserialize, Serialize};

use super::convert::{self, Numbered};
use super::pb;
use crate::{EntityId, TransactionId};

/// The consensus result of one transaction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Receipt {
    /// `SUCCESS`, or the name of Hedera's status for the failure.
    pub status: String,
    /// The transaction that it is for.
    pub transaction_id: TransactionId,
    /// The account created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account_id: Option<EntityId>,
    /// The token created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_id: Option<EntityId>,
    /// The topic created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic_id: Option<EntityId>,
    /// The schedule created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule_id: Option<EntityId>,
    /// The contract created or called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contract_id: Option<EntityId>,
    /// The file created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_id: Option<EntityId>,
    /// The serial numbers of the NFTs minted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub serials: Vec<i64>,
    /// The message's place in its topic. Absent if the result was recovered from the mirror node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic_sequence_number: Option<u64>,
    /// The id under which a scheduled transaction runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduled_transaction_id: Option<TransactionId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) refused_step: Option<RefusedStep>,
}

/// What a contract call asked of one of Hedera's services in vain, though the call itself succeeded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RefusedStep {
    pub(crate) status: String,
    /// Whether no other child of the call took effect.
    pub(crate) is_alone: bool,
}

/// A transaction that the network made on behalf of another.
pub(crate) struct Child<'a> {
    pub(crate) status: &'a str,
    /// A hollow account is completed by a child of whatever it first signs.
    pub(crate) is_about_payer: bool,
}

impl RefusedStep {
    pub(crate) fn among<'a>(children: impl Iterator<Item = Child<'a>>) -> Option<Self> {
        let (mut refused, mut is_alone) = (None, true);
        for child in children {
            match child.status {
                "REVERTED_SUCCESS" => {}
                // A status that is newer than the kit may be a success.
                "UNKNOWN" => is_alone = false,
                status if status.starts_with("SUCCESS") => is_alone &= child.is_about_payer,
                status => refused = refused.or(Some(status)),
            }
        }
        let status = refused?.to_owned();
        Some(Self { status, is_alone })
    }
}

impl Receipt {
    /// Whether the transaction took effect.
    pub fn is_success(&self) -> bool {
        matches!(
            self.status.as_str(),
            "SUCCESS"
                | "SUCCESS_BUT_MISSING_EXPECTED_OPERATION"
                | "FEE_SCHEDULE_FILE_PART_UPLOADED"
        )
    }

    pub(crate) fn new(transaction_id: TransactionId, status: String) -> Self {
        Self {
            status,
            ..Self::from_wire(transaction_id, pb::TransactionReceipt::default())
        }
    }

    pub(crate) fn from_wire(
        transaction_id: TransactionId,
        receipt: pb::TransactionReceipt,
    ) -> Self {
        Self {
            status: status_name(receipt.status).unwrap_or("UNKNOWN").to_owned(),
            transaction_id,
            account_id: receipt.account_id.entity(),
            token_id: receipt.token_id.entity(),
            topic_id: receipt.topic_id.entity(),
            schedule_id: receipt.schedule_id.entity(),
            contract_id: receipt.contract_id.entity(),
            file_id: receipt.file_id.entity(),
            serials: receipt.serial_numbers,
            topic_sequence_number: Some(receipt.topic_sequence_number).filter(|number| *number > 0),
            scheduled_transaction_id: receipt
                .scheduled_transaction_id
                .as_ref()
                .and_then(convert::transaction_id),
            refused_step: None,
        }
    }

    /// Whether this status settles what became of the id. A duplicate speaks of another copy, and
    /// a copy that a node should not have submitted leaves the id free for the next.
    pub(crate) fn is_final(&self) -> bool {
        !matches!(
            self.status.as_str(),
            "" | "OK"
                | "UNKNOWN"
                | "BUSY"
                | "RECEIPT_NOT_FOUND"
                | "RECORD_NOT_FOUND"
                | "PLATFORM_NOT_ACTIVE"
                | "DUPLICATE_TRANSACTION"
                | "INVALID_NODE_ACCOUNT"
                | "INVALID_PAYER_SIGNATURE"
        )
    }
}

/// The name of a response code, unless it is newer than the kit.
pub(crate) fn status_name(code: i32) -> Option<&'static str> {
    pb::ResponseCodeEnum::try_from(code)
        .ok()
        .map(|code| code.as_str_name())
}

pub(crate) fn is_status_name(code: &str) -> bool {
    pb::ResponseCodeEnum::from_str_name(code).is_some()
}
