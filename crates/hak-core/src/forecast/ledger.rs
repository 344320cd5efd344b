//! The mirror node's records as the checks read them, and the failures found so far.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use prost::Message;
use serde::Deserialize;
use serde_json::Value;

use super::requests::{Answer, Answers, Request};
use super::{Blamed, Obstacle};
use crate::network::records::Key;
use crate::wire::convert::{self, Numbered};
use crate::wire::pb;
use crate::{Asset, Context, EntityId, PublicKey};

/// A record that exists, with its id.
#[derive(Clone, Copy)]
pub(super) struct Entity<'a> {
    pub(super) id: EntityId,
    pub(super) record: &'a Value,
}

impl Entity<'_> {
    pub(super) fn key(&self, field: &str) -> Option<Key> {
        Key::deserialize(&self.record[field]).ok()
    }
}

pub(super) struct Ledger<'a> {
    answers: &'a Answers,
    /// The aliases that are known to have no account.
    new_accounts: &'a HashSet<pb::AccountId>,
    wanted: HashSet<Request>,
    failures: Vec<Obstacle>,
    seen: HashSet<Obstacle>,
    /// The row being checked.
    blamed: Option<Blamed>,
    /// What the plan takes from each account: at once, and when a schedule runs.
    pub(super) debits: BTreeMap<(EntityId, Asset), [u128; 2]>,
    pub(super) now: Timestamp,
    pub(super) fee_payer: EntityId,
    /// The payer of the body being checked, which may be in a schedule.
    pub(super) payer: EntityId,
    pub(super) is_scheduled: bool,
    /// The one key that will sign. A wallet may add any.
    pub(super) signer: Option<PublicKey>,
}

impl<'a> Ledger<'a> {
    pub(super) fn new(
        answers: &'a Answers,
        new_accounts: &'a HashSet<pb::AccountId>,
        payer: EntityId,
        cx: &Context,
    ) -> Self {
        Self {
            answers,
            wanted: HashSet::new(),
            new_accounts,
            failures: Vec::new(),
            seen: HashSet::new(),
            blamed: None,
            debits: BTreeMap::new(),
            now: cx.now(),
            fee_payer: payer,
            payer,
            is_scheduled: false,
            signer: cx
                .known_key()
                .filter(|_| cx.mode() == crate::AgentMode::Autonomous),
        }
    }

    /// The records that were lacking, and the failures.
    pub(super) fn finish(self) -> (HashSet<Request>, Vec<Obstacle>) {
        (self.wanted, self.failures)
    }

    /// `None` if it has yet to be fetched.
    pub(super) fn ask(&mut self, request: Request) -> Option<&'a Answer> {
        let answer = self.answers.get(&request);
        if answer.is_none() {
            self.wanted.insert(request);
        }
        answer
    }

    pub(super) fn get(&mut self, path: String) -> Option<&'a Answer> {
        self.ask(Request::Get(path))
    }

    /// The entry of the list `name` in the answer to `request` that `is_it` accepts.
    pub(super) fn find(
        &mut self,
        request: Request,
        name: &str,
        is_it: impl Fn(&Value) -> bool,
    ) -> Option<Option<&'a Value>> {
        let list = self
            .ask(request)?
            .as_ref()
            .and_then(|page| page[name].as_array());
        Some(list.into_iter().flatten().find(|entry| is_it(entry)))
    }

    pub(super) fn fail<T>(&mut self, code: &'static str, reason: String) -> Option<T> {
        let failure = Obstacle {
            code,
            reason,
            blamed: self.blamed.clone(),
            scheduled: self.is_scheduled,
        };
        if self.seen.insert(failure.clone()) {
            self.failures.push(failure);
        }
        None
    }

    /// Runs `check`, whose failures are one row's.
    pub(super) fn blaming<T>(&mut self, row: Blamed, check: impl FnOnce(&mut Self) -> T) -> T {
        self.blamed = Some(row);
        let checked = check(self);
        self.blamed = None;
        checked
    }

    pub(super) fn require(
        &mut self,
        holds: bool,
        code: &'static str,
        reason: String,
    ) -> Option<()> {
        if holds {
            Some(())
        } else {
            self.fail(code, reason)
        }
    }

    /// A token, topic or schedule that is not deleted, with the statuses for when it is missing or is.
    pub(super) fn live(
        &mut self,
        noun: &str,
        id: EntityId,
        [missing, deleted]: [&'static str; 2],
    ) -> Option<Entity<'a>> {
        let request = match noun {
            "account" => Request::Account(id),
            _ => Request::Get(format!("{noun}s/{id}")),
        };
        match self.ask(request)? {
            None => self.fail(missing, format!("there is no {noun} {id}")),
            Some(record) if record["deleted"] == true => {
                self.fail(deleted, format!("{noun} {id} has been deleted"))
            }
            Some(record) => Some(Entity { id, record }),
        }
    }

    /// `None` too for an alias that no account has, which a payment creates.
    pub(super) fn account(&mut self, id: &Option<pb::AccountId>) -> Option<Entity<'a>> {
        let named = id.as_ref().filter(|it| !self.new_accounts.contains(it))?;
        let number = match named.account.as_ref()? {
            pb::account_id::Account::Alias(alias) => {
                let name = match convert::evm_address(alias) {
                    Some(address) => address.to_string(),
                    None => {
                        let key = pb::Key::decode(alias.as_slice()).ok()?;
                        data_encoding::BASE32_NOPAD.encode(&key.encode_to_vec())
                    }
                };
                let record = self.get(format!("accounts/{name}?transactions=false"))?;
                let record = record.as_ref().filter(|it| it["deleted"] != true)?;
                return Some(Entity {
                    id: entity_id(&record["account"])?,
                    record,
                });
            }
            _ => id.entity()?,
        };
        self.numbered_account(number)
    }

    pub(super) fn numbered_account(&mut self, id: EntityId) -> Option<Entity<'a>> {
        self.live("account", id, ["INVALID_ACCOUNT_ID", "ACCOUNT_DELETED"])
    }

    /// An owner or payer that is left out is the payer.
    pub(super) fn account_if_named(&mut self, id: &Option<pb::AccountId>) -> Option<EntityId> {
        match id {
            Some(_) => Some(self.account(id)?.id),
            None => Some(self.payer),
        }
    }

    /// Fails unless the signer alone satisfies `key`, which is `whose`.
    pub(super) fn require_signature(&mut self, key: Option<Key>, whose: String) -> Option<()> {
        let signer = self.signer.filter(|_| !self.is_scheduled);
        let signs = signer.is_none() || key.is_none_or(|key| key.is_satisfied(|it| it == signer));
        let reason = format!("{whose} must sign, and the agent's key alone cannot sign for it");
        self.require(signs, "INVALID_SIGNATURE", reason)
    }

    pub(super) fn require_consent(&mut self, account: Entity<'_>) -> Option<()> {
        self.require_signature(
            account.key("key"),
            format!("the key of account {}", account.id),
        )
    }

    /// Fails with `absent` if the entity has no such key, and otherwise unless the signer satisfies it.
    pub(super) fn require_role(
        &mut self,
        (noun, entity): (&str, Entity<'_>),
        role: &str,
        absent: &'static str,
    ) -> Option<()> {
        let (id, name) = (entity.id, role.replace('_', " "));
        match entity.key(role) {
            None => self.fail(absent, format!("{noun} {id} has no {name}")),
            key => self.require_signature(key, format!("the {name} of {noun} {id}")),
        }
    }
}

pub(super) fn entity_id(value: &Value) -> Option<EntityId> {
    value.as_str()?.parse().ok()
}

/// The mirror node writes some amounts as strings.
pub(super) fn units(value: &Value) -> Option<u128> {
    match value {
        Value::String(text) => text.parse().ok(),
        number => number.as_u64().map(u128::from),
    }
}
