//! Accounts, allowances, topics, schedules and contracts.

use serde::Deserialize;

use super::ledger::{Entity, Ledger, units};
use super::requests::Request;
use crate::effects::held;
use crate::id::ledger_time;
use crate::network::records;
use crate::wire::convert::{self, Numbered};
use crate::wire::{Data, pb};
use crate::{Address, Asset};

impl<'a> Ledger<'a> {
    pub(super) fn check_entity_change(&mut self, data: &Data) -> Option<()> {
        match data {
            Data::CryptoCreateAccount(create) => {
                self.debit(self.payer, Asset::Hbar, create.initial_balance.into());
                Some(())
            }
            Data::CryptoUpdateAccount(update) => {
                let account = self.account(&update.account_id_to_update)?;
                self.require_consent(account)
            }
            Data::CryptoDelete(delete) => self.check_account_deletion(delete),
            Data::CryptoApproveAllowance(approve) => self.check_allowances(approve),
            Data::ConsensusSubmitMessage(submit) => {
                let topic = self.topic(submit.topic_id)?;
                let whose = format!("the submit key of topic {}", topic.id);
                self.require_signature(topic.key("submit_key"), whose)
            }
            // Anyone may put off a topic's expiry.
            Data::ConsensusUpdateTopic(update) if update.expiration_time.is_some() => {
                self.topic(update.topic_id).map(drop)
            }
            Data::ConsensusUpdateTopic(pb::ConsensusUpdateTopicTransactionBody {
                topic_id,
                ..
            })
            | Data::ConsensusDeleteTopic(pb::ConsensusDeleteTopicTransactionBody { topic_id }) => {
                let topic = self.topic(*topic_id)?;
                self.require_role(("topic", topic), "admin_key", "UNAUTHORIZED")
            }
            Data::ScheduleSign(sign) => {
                let schedule = self.open_schedule(sign.schedule_id)?;
                let record = records::Schedule::deserialize(schedule.record).ok()?;
                self.check_scheduled(&held::scheduled(&record)?, record.payer_account_id)
            }
            Data::ScheduleDelete(delete) => {
                let schedule = self.open_schedule(delete.schedule_id)?;
                self.require_role(("schedule", schedule), "admin_key", "SCHEDULE_IS_IMMUTABLE")
            }
            Data::ContractCall(call) => self.check_call(call),
            _ => Some(()),
        }
    }

    fn check_account_deletion(&mut self, delete: &pb::CryptoDeleteTransactionBody) -> Option<()> {
        self.account(&delete.transfer_account_id);
        let account = self.account(&delete.delete_account_id)?;
        self.require_consent(account)?;
        let mut holdings = account.record["balance"]["tokens"].as_array()?.iter();
        let token = holdings.find(|it| units(&it["balance"]).is_some_and(|held| held > 0))?;
        // A deleted token is left behind.
        let token = super::ledger::entity_id(&token["token_id"])?;
        let is_deleted = self.get(format!("tokens/{token}"))?.as_ref()?["deleted"] == true;
        let reason = format!("account {} still holds some of token {token}", account.id);
        self.require(
            is_deleted,
            "TRANSACTION_REQUIRES_ZERO_TOKEN_BALANCES",
            reason,
        )
    }

    fn check_allowances(
        &mut self,
        approve: &pb::CryptoApproveAllowanceTransactionBody,
    ) -> Option<()> {
        for it in &approve.crypto_allowances {
            self.check_allowance(&it.owner, &it.spender, None, &[]);
        }
        for it in &approve.token_allowances {
            self.check_allowance(&it.owner, &it.spender, it.token_id, &[]);
        }
        for it in &approve.nft_allowances {
            self.check_allowance(&it.owner, &it.spender, it.token_id, &it.serial_numbers);
        }
        Some(())
    }

    fn check_allowance(
        &mut self,
        owner: &Option<pb::AccountId>,
        spender: &Option<pb::AccountId>,
        token: Option<pb::TokenId>,
        serials: &[i64],
    ) -> Option<()> {
        if let Some(spender) = spender.entity() {
            let exists = self
                .get(format!("accounts/{spender}?transactions=false"))?
                .is_some();
            self.require(
                exists,
                "INVALID_ALLOWANCE_SPENDER_ID",
                format!("there is no account {spender}"),
            )?;
        }
        let owner = self.account_if_named(owner)?;
        let account = self.numbered_account(owner)?;
        self.require_consent(account)?;
        let token = token.entity()?;
        self.associated(owner, token)?;
        for serial in serials {
            self.owned_nft(token, *serial, owner);
        }
        Some(())
    }

    fn topic(&mut self, id: Option<pb::TopicId>) -> Option<Entity<'a>> {
        self.live("topic", id.entity()?, ["INVALID_TOPIC_ID"; 2])
    }

    fn open_schedule(&mut self, id: Option<pb::ScheduleId>) -> Option<Entity<'a>> {
        let schedule = self.live(
            "schedule",
            id.entity()?,
            ["INVALID_SCHEDULE_ID", "SCHEDULE_ALREADY_DELETED"],
        )?;
        let Entity { id, record } = schedule;
        let has_not_run = record["executed_timestamp"].is_null();
        self.require(
            has_not_run,
            "SCHEDULE_ALREADY_EXECUTED",
            format!("schedule {id} has already run"),
        )?;
        let time = |field: &str| record[field].as_str().and_then(ledger_time);
        let created = time("consensus_timestamp")?;
        let (_, expiry) = crate::Timing::OnceSigned(time("expiration_time")).span(created);
        self.require(
            self.now <= expiry,
            "INVALID_SCHEDULE_ID",
            format!("schedule {id} has expired"),
        )?;
        Some(schedule)
    }

    fn check_call(&mut self, call: &pb::ContractCallTransactionBody) -> Option<()> {
        self.debit(self.payer, Asset::Hbar, call.amount.unsigned_abs().into());
        let contract = convert::contract_address(call.contract_id.as_ref()?)?;
        let record = self.get(format!("contracts/{contract}"))?.as_ref()?;
        let caller = self.numbered_account(self.payer)?;
        // The simulation sends no HBAR, so it says nothing of a call that does.
        let (Some(to), Some(from), 0) =
            (evm_address(record), evm_address(caller.record), call.amount)
        else {
            return None;
        };
        let data = call.function_parameters.clone();
        let status = self.ask(Request::Call { from, to, data })?.as_ref()?;
        let status = pb::ResponseCodeEnum::from_str_name(status.as_str()?)?.as_str_name();
        let does = match status {
            "CONTRACT_REVERT_EXECUTED" => "reverts",
            _ => "fails",
        };
        let reason = format!("contract {contract} {does} when the mirror node simulates the call");
        self.require(status == "SUCCESS", status, reason)
    }
}

fn evm_address(record: &serde_json::Value) -> Option<[u8; 20]> {
    Some(match record["evm_address"].as_str()?.parse().ok()? {
        Address::Evm(bytes) => bytes,
        other => other.id()?.to_evm_address(),
    })
}
