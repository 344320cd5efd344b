//! Calls straight to Hedera's system contracts. They return a response code and do not revert, so
//! their receipts say `SUCCESS` either way, and only their children tell.

use alloy_primitives::keccak256;
use serde::de::IgnoredAny;

use super::MirrorClient;
use super::records::Transaction;
use crate::wire::{Child, RefusedStep, convert, pb};
use crate::{EntityId, Result};

/// The token, exchange rate, random number, account and schedule services.
const SYSTEM_CONTRACTS: std::ops::RangeInclusive<u32> = 0x167..=0x16b;

/// The functions that return a code at the address of a token, an account or a schedule, after the
/// mirror node's name for those.
const FACADES: [(&str, &[&str]); 3] = [
    (
        "tokens",
        &[
            "associate()",
            "dissociate()",
            "cancelAirdropFT(address)",
            "cancelAirdropNFT(address,int64)",
            "claimAirdropFT(address)",
            "claimAirdropNFT(address,int64)",
            "rejectTokenFT()",
            "rejectTokenNFTs(int64[])",
        ],
    ),
    (
        "accounts",
        &[
            "hbarApprove(address,int256)",
            "setUnlimitedAutomaticAssociations(bool)",
        ],
    ),
    ("schedules", &["signSchedule()", "deleteSchedule()"]),
];

/// The first of the `children` of a call by `payer` that was refused.
pub(crate) fn refused_step<'a>(
    children: impl Iterator<Item = &'a Transaction>,
    payer: EntityId,
) -> Option<RefusedStep> {
    RefusedStep::among(children.map(|row| Child {
        status: &row.result,
        is_about_payer: row.name == "CRYPTOUPDATEACCOUNT" && row.entity_id == Some(payer),
    }))
}

impl MirrorClient {
    /// Whether `call` did nothing but what was `refused`: it sent no HBAR, and ran no code of a contract's own.
    pub(crate) async fn came_to_nothing(
        &self,
        call: &pb::ContractCallTransactionBody,
        refused: &RefusedStep,
    ) -> Result<bool> {
        let target = call
            .contract_id
            .as_ref()
            .and_then(convert::contract_address);
        let Some(target) = target.filter(|_| call.amount == 0 && refused.is_alone) else {
            return Ok(false);
        };
        let mut system = SYSTEM_CONTRACTS.map(EntityId::from_num);
        if system.any(|it| target.id() == Some(it)) {
            return Ok(true);
        }
        let is_called = |it: &&str| call.function_parameters.starts_with(&keccak256(it)[..4]);
        let Some((kind, _)) = FACADES.iter().find(|(_, all)| all.iter().any(is_called)) else {
            return Ok(false);
        };
        // A contract can have a function of the same name, and is listed among the accounts too.
        let exists = async |kind: &str| {
            let found = self
                .look_up::<IgnoredAny>(&format!("/api/v1/{kind}/{target}"))
                .await;
            found.map(|it| it.is_some())
        };
        Ok(exists(kind).await? && (*kind != "accounts" || !exists("contracts").await?))
    }
}
