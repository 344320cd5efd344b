//! Reading a policy's table. Each error is raised while the key or value at fault is being read,
//! so that a format which knows its lines can name the right one.

use std::fmt;

use hak_core::text::quote;
use hak_core::{Action, AdminAct, Error, Result};
use serde::de::{self, DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::values::{amount, contracts, fix, limits, list, one_of, text, time};
use super::{Keys, PolicyConfig, Type};
use crate::policies::Unbounded;
use crate::policies::business_hours::{parse_days, parse_time_zone};
use crate::policies::listed::{Listed, parse_id};

impl<'de> Deserialize<'de> for PolicyConfig {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Table::default())
    }
}

#[derive(Default)]
struct Table {
    kind: Option<Type>,
    keys: Keys,
    seen: Vec<&'static str>,
}

impl<'de> Visitor<'de> for Table {
    type Value = PolicyConfig;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table with a policy's type and keys")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<PolicyConfig, A::Error> {
        while let Some(key) =
            map.next_key_seed(Checked(|key: Value| known_key(self.kind, &text(key)?)))?
        {
            map.next_value_seed(Checked(|value| {
                self.set(key, value)
                    .map_err(|error| Error::config(format!("{key}: {error}")))
            }))?;
        }
        let no_type = || {
            de::Error::custom(format!(
                "a policy needs a `type`, one of {}",
                Type::NAMES.join(", ")
            ))
        };
        let kind = self.kind.ok_or_else(no_type)?;
        // Keys that came before `type` could not be checked against it.
        self.seen
            .iter()
            .try_for_each(|key| known_key(Some(kind), key).map(drop))
            .map_err(de::Error::custom)?;
        Ok(PolicyConfig {
            kind,
            keys: self.keys,
        })
    }
}

impl Table {
    fn set(&mut self, key: &'static str, value: Value) -> Result<()> {
        if self.seen.contains(&key) {
            return Err(Error::config("it is set twice; keep one"));
        }
        self.seen.push(key);
        let keys = &mut self.keys;
        match key {
            "type" => {
                self.kind = Some(one_of(
                    value,
                    "a type of policy",
                    Type::ALL.iter().map(|kind| (kind.name(), *kind)),
                )?)
            }
            "action" => {
                keys.action = one_of(
                    value,
                    "an action",
                    [
                        ("block", Action::Block),
                        ("ask", Action::Ask),
                        ("log", Action::Log),
                    ],
                )?
            }
            "unbounded" => {
                let choices = [
                    ("block", Unbounded::Block),
                    ("ask", Unbounded::Ask),
                    ("allow", Unbounded::Allow),
                ];
                keys.unbounded = one_of(value, "one of block, ask and allow", choices)?;
            }
            "name" => keys.name = Some(text(value)?).filter(|name| !name.is_empty()),
            "tools" => {
                if keys.tools.insert(list(value)?).is_empty() {
                    return Err(Error::config(
                        "the list is empty, so the policy would never apply; name some tools, or \"*\" for all",
                    ));
                }
            }
            "approvers" => {
                keys.approvers = list(value)?;
                if keys.approvers.is_empty() || keys.approvers.iter().any(String::is_empty) {
                    return Err(Error::config(
                        "give each approver's name, or remove the key to let anyone approve",
                    ));
                }
            }
            "quorum" => {
                let quorum = text(value)?.parse().ok().filter(|it| *it > 0);
                let problem = || Error::config("it must be a whole number, 1 or more");
                keys.quorum = Some(quorum.ok_or_else(problem)?);
            }
            "max" => keys.max = Some(amount(value)?),
            "fees" => keys.fees = Some(amount(value)?),
            "counts" => {
                let choices = [("all", false), ("unapproved", true)];
                keys.counts_unapproved = one_of(value, "all or unapproved", choices)?;
            }
            "each" => {
                let choices = [("recipient", true)];
                keys.is_for_each_recipient = one_of(
                    value,
                    "something that a budget can count separately",
                    choices,
                )?;
            }
            "raise" => keys.raises = super::raises::raises(value)?,
            "acts" => {
                let choices = || AdminAct::ALL.iter().map(|act| (act.as_str(), *act));
                let act = |name: String| one_of(name.into(), "an administrative act", choices());
                let acts = list(value)?.into_iter().map(act).collect::<Result<_>>()?;
                if keys.acts.insert(acts).is_empty() {
                    return Err(Error::config(
                        "the list is empty, so the policy would never apply; name some acts, or remove the key for all",
                    ));
                }
            }
            "limits" => keys.limits = Some(limits(value)?),
            "per" => keys.per = Some(text(value)?.parse()?),
            "time_zone" => drop(parse_time_zone(keys.time_zone.insert(text(value)?))?),
            "accounts" => drop(Listed::parse(keys.accounts.insert(list(value)?).iter())?),
            "topics" => keys
                .topics
                .insert(list(value)?)
                .iter()
                .try_for_each(|topic| parse_id(topic).map(drop))?,
            "contracts" => keys.contracts = Some(contracts(value)?),
            "days" => parse_days(keys.days.insert(list(value)?)).map(drop)?,
            "from" => keys.from = Some(time(value)?),
            "to" => keys.to = Some(time(value)?),
            _ => return Err(Error::config("no policy has this key")),
        }
        Ok(())
    }
}

fn known_key(kind: Option<Type>, key: &str) -> Result<&'static str> {
    let kinds = Type::ALL
        .iter()
        .filter(|it| kind.is_none_or(|kind| kind == **it));
    let mut known: Vec<_> = kinds.flat_map(|kind| kind.keys()).copied().collect();
    known.sort_unstable();
    known.dedup();
    let found = known.iter().copied().find(|known| *known == key);
    found.ok_or_else(|| {
        let of_kind = kind
            .map(|kind| format!("{} ", kind.name()))
            .unwrap_or_default();
        let fix = fix(key, &known);
        Error::config(format!(
            "{} is not a key of a {of_kind}policy; {fix}",
            quote(key)
        ))
    })
}

/// Reads any value and hands it to a check.
struct Checked<F>(F);

impl<'de, T, F: FnOnce(Value) -> Result<T>> DeserializeSeed<'de> for Checked<F> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<T, D::Error> {
        (self.0)(Value::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
