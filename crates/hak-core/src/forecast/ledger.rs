//! The mirror node's records as the checks read them, and the failures found so far.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use prost::Message;
use serde::Deserialize;
use serde_json::Value;

use super::Failure;
use crate::network::records::Key;
use crate::wire::convert::{self, Numbered};
use crate::wire::pb;
use crate::{Asset, Context, EntityId, MirrorClient, PublicKey, Result};

/// A question for the mirror node.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Request {
    /// A path below `/api/v1/`.
    Get(String),
    /// A simulated contract call. Its answer is the name of its status.
    Call {
        from: [u8; 20],
        to: [u8; 20],
        data: Vec<u8>,
    },
}

/// `None` is a 404.
pub(super) type Answer = Option<Value>;

impl Request {
    pub(super) async fn send(&self, mirror: &MirrorClient) -> Result<Answer> {
        match self {
            Self::Get(path) => mirror.get(&format!("/api/v1/{path}")).await,
            Self::Call { from, to, data } => {
                let status = match mirror.call_contract(*to, Some(*from), data).await {
                    Ok(Ok(_)) => "SUCCESS".into(),
                    Ok(Err(_)) => "CONTRACT_REVERT_EXECUTED".into(),
                    Err(error) if crate::wire::is_status_name(error.code()) => error.code().into(),
                    Err(error) => return Err(error),
                };
                Ok(Some(status))
            }
        }
    }
}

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
    answers: &'a HashMap<Request, Answer>,
    wanted: HashSet<Request>,
    failures: Vec<Failure>,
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
        answers: &'a HashMap<Request, Answer>,
        payer: EntityId,
        cx: &Context,
    ) -> Self {
        Self {
            answers,
            wanted: HashSet::new(),
            failures: Vec::new(),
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
    pub(super) fn finish(self) -> (HashSet<Request>, Vec<Failure>) {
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

    /// The entry of the list `name` at `path` that `is_it` accepts.
    pub(super) fn find(
        &mut self,
        path: String,
        name: &str,
        is_it: impl Fn(&Value) -> bool,
    ) -> Option<Option<&'a Value>> {
        let list = self
            .get(path)?
            .as_ref()
            .and_then(|page| page[name].as_array());
        Some(list.into_iter().flatten().find(|entry| is_it(entry)))
    }

    pub(super) fn fail<T>(&mut self, code: &'static str, reason: String) -> Option<T> {
        let failure = Failure {
            code,
            reason,
            scheduled: self.is_scheduled,
        };
        if !self.failures.contains(&failure) {
            self.failures.push(failure);
        }
        None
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
        let query = if noun == "account" {
            "?transactions=false"
        } else {
            ""
        };
        match self.get(format!("{noun}s/{id}{query}"))? {
            None => self.fail(missing, format!("there is no {noun} {id}")),
            Some(record) if record["deleted"] == true => {
                self.fail(deleted, format!("{noun} {id} has been deleted"))
            }
            Some(record) => Some(Entity { id, record }),
        }
    }

    /// `None` too for an alias that no account has, which a payment creates.
    pub(super) fn account(&mut self, id: &Option<pb::AccountId>) -> Option<Entity<'a>> {
        let number = match id.as_ref()?.account.as_ref()? {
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
        let reason = format!("{whose} must sign, and the agent's key does not satisfy it");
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
