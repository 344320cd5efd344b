//! The owner's names in a policy's table, and the ids that a policy lists.

use hak_core::text::quote;
use hak_core::{Address, Error, Named, Names, Party, Result};
use serde_json::{Map, Value};

use super::PolicyConfig;
use super::values::limits_table;
use crate::policies::limits::is_general_asset;
use crate::policies::listed::{Listed, is_my_contacts, parse_address};

impl PolicyConfig {
    /// A policy's table with an id in place of each name, ready to be read. A name that `names`
    /// lacks, or has for something else, is an error.
    pub fn with_ids(mut table: Value, names: &Names) -> Result<Value> {
        if !names.is_empty() {
            resolve_table(&mut table, names)?;
        }
        Ok(table)
    }

    /// Each id that it lists, after what that should be: `account`, `token`, `contract` or `topic`.
    #[doc(hidden)]
    pub fn listed_ids(&self) -> Vec<(&'static str, Address)> {
        let (keys, mut ids) = (&self.keys, Vec::new());
        let raises = || keys.raises.iter().map(|it| &it.raise);
        let limits = (keys.limits.iter()).chain(raises().flat_map(|it| &it.limits));
        ids.extend(
            limits
                .flat_map(|it| it.tokens())
                .map(|id| ("token", id.into())),
        );

        let accounts = keys.accounts.iter().flatten();
        let accounts = accounts.chain(raises().flat_map(|it| &it.recipient));
        let parties = Listed::parse(accounts).map(|it| it.in_order);
        for party in parties.unwrap_or_default() {
            if let Party::Account(account) = party {
                ids.push(("account", account));
            }
        }
        let contracts = (keys.contracts.iter().flatten()).map(|(id, _)| ("contract", id));
        let topics = keys.topics.iter().flatten().map(|id| ("topic", id));
        let others = contracts.chain(topics);
        ids.extend(others.filter_map(|(kind, id)| Some((kind, parse_address(id).ok()?))));
        ids
    }
}

/// What has the wrong shape is left for the reader of the table to refuse.
fn resolve_table(table: &mut Value, names: &Names) -> Result<()> {
    for (key, value) in table.as_object_mut().into_iter().flatten() {
        let resolved = match key.as_str() {
            "limits" => limits_table(value.take())
                .and_then(|limits| resolve_keys(limits, Named::Token, names))
                .map(|limits| *value = limits.into()),
            "accounts" | "recipient" => each(value, |it| resolve(it, Named::Account, names)),
            "contracts" => match value {
                Value::Object(table) => resolve_keys(std::mem::take(table), Named::Contract, names)
                    .map(|resolved| *table = resolved),
                _ => each(value, |entry| match entry.get_mut("id") {
                    Some(id) => resolve(id, Named::Contract, names),
                    None => resolve(entry, Named::Contract, names),
                }),
            },
            "raise" => each(value, |raise| resolve_table(raise, names)),
            _ => Ok(()),
        };
        resolved.map_err(|error| Error::config(format!("{key}: {error}")))?;
    }
    Ok(())
}

/// One entry may be written without brackets.
fn each(value: &mut Value, mut change: impl FnMut(&mut Value) -> Result<()>) -> Result<()> {
    match value {
        Value::Array(entries) => entries.iter_mut().try_for_each(change),
        one => change(one),
    }
}

fn resolve(entry: &mut Value, wanted: Named, names: &Names) -> Result<()> {
    if let Value::String(text) = entry
        && !is_my_contacts(text)
        && let Some(address) = names.resolve(text, wanted)?
    {
        *text = address.to_string();
    }
    Ok(())
}

fn resolve_keys(
    table: Map<String, Value>,
    wanted: Named,
    names: &Names,
) -> Result<Map<String, Value>> {
    let mut resolved = Map::new();
    for (key, value) in table {
        let found = match wanted == Named::Token && is_general_asset(&key) {
            true => None,
            false => names.resolve(&key, wanted)?,
        };
        let id = found.map_or_else(|| key.clone(), |it| it.to_string());
        if resolved.insert(id.clone(), value).is_some() {
            return Err(Error::config(format!(
                "{} is listed twice, as {}; keep one",
                quote(&key),
                names.label(&id)
            )));
        }
    }
    Ok(resolved)
}
