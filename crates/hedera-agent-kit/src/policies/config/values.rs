//! The kinds of value in a policy's table.

use hak_core::text::{misspelt, quote};
use hak_core::{Amount, Error, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::policies::business_hours::parse_time;
use crate::policies::{AllowContractsPolicy, Limits, parse_limit};

/// An entry of `contracts`, with the functions that it is limited to.
pub(super) type Contract = (String, Option<Vec<String>>);

pub(super) fn text(value: Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.trim().to_owned()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(Error::config("expected text in quotes")),
    }
}

/// One entry may be written without brackets.
pub(super) fn list(value: Value) -> Result<Vec<String>> {
    match value {
        Value::Array(entries) => entries.into_iter().map(text).collect(),
        Value::String(_) => Ok(vec![text(value)?]),
        _ => Err(Error::config("expected a list in brackets")),
    }
}

pub(super) fn amount(value: Value) -> Result<Amount> {
    match value {
        Value::String(text) => parse_limit(&text).map_err(|error| Error::config(error.to_string())),
        value => Amount::deserialize(value).map_err(|error| Error::config(error.to_string())),
    }
}

pub(super) fn one_of<T>(
    value: Value,
    what: &str,
    choices: impl IntoIterator<Item = (&'static str, T)>,
) -> Result<T> {
    let given = text(value)?;
    let (mut matching, others): (Vec<_>, Vec<_>) = choices
        .into_iter()
        .partition(|(name, _)| name.eq_ignore_ascii_case(&given));
    matching.pop().map(|(_, choice)| choice).ok_or_else(|| {
        let names: Vec<_> = others.iter().map(|(name, _)| *name).collect();
        Error::config(format!(
            "{} is not {what}; {}",
            quote(&given),
            fix(&given, &names)
        ))
    })
}

/// The one of `names` that `given` misspells, or else all of them. A far guess could mean the opposite.
pub(super) fn fix(given: &str, names: &[&'static str]) -> String {
    match misspelt(given, names.iter().copied()) {
        Some(guess) => format!("did you mean \"{guess}\"?"),
        None => format!("the choices are {}.", names.join(", ")),
    }
}

pub(super) fn time(value: Value) -> Result<String> {
    let time = match value {
        // TOML's own 09:00:00 reaches serde as a table of one entry.
        Value::Object(table) if table.len() == 1 => {
            text(table.into_values().next().unwrap_or_default())?
        }
        value => text(value)?,
    };
    parse_time(&time).map(|_| time)
}

/// A table of assets and their limits, which may also be written as `"100 USDC"` or a list of such.
pub(super) fn limits_table(value: Value) -> Result<Map<String, Value>> {
    let refuse =
        || Error::config("expected a table of assets and their limits, such as { HBAR = \"100\" }");
    if let Value::Object(table) = value {
        return Ok(table);
    }
    let (entries, mut table) = (list(value).map_err(|_| refuse())?, Map::new());
    for entry in &entries {
        let (limit, asset) = entry.split_once(char::is_whitespace).ok_or_else(refuse)?;
        if table.insert(asset.trim().into(), limit.into()).is_some() {
            let asset = quote(asset.trim());
            return Err(Error::config(format!("{asset} has two limits; keep one")));
        }
    }
    Ok(table)
}

pub(super) fn limits(value: Value) -> Result<Limits> {
    let table = limits_table(value)?;
    let limit = |(asset, limit): (String, Value)| match limit {
        Value::String(limit) => Ok((asset, limit)),
        other => Ok((asset, amount(other)?.to_string())),
    };
    Limits::new(
        dotted(table)
            .into_iter()
            .map(limit)
            .collect::<Result<Vec<_>>>()?,
    )
}

/// TOML reads an id without quotes, `0.0.5005 = …`, as tables within tables.
fn dotted(table: Map<String, Value>) -> Vec<(String, Value)> {
    let flatten = |(key, value): (String, Value)| match value {
        Value::Object(inner)
            if !inner.is_empty() && key.bytes().all(|byte| byte.is_ascii_digit()) =>
        {
            dotted(inner)
                .into_iter()
                .map(|(rest, value)| (format!("{key}.{rest}"), value))
                .collect()
        }
        value => vec![(key, value)],
    };
    table.into_iter().flat_map(flatten).collect()
}

/// A list of contracts, each alone or as `{ id, functions }`; or a table of contracts and their functions.
pub(super) fn contracts(value: Value) -> Result<Vec<Contract>> {
    let contracts = match value {
        Value::Array(entries) => entries.into_iter().map(contract).collect::<Result<_>>()?,
        Value::Object(table) => dotted(table)
            .into_iter()
            .map(|(id, names)| Ok((id, functions(names)?)))
            .collect::<Result<_>>()?,
        value => vec![contract(value)?],
    };
    allow_contracts(&contracts).map(|_| contracts)
}

fn contract(entry: Value) -> Result<Contract> {
    let Value::Object(mut table) = entry else {
        return Ok((text(entry)?, None));
    };
    let (id, names) = (table.remove("id"), table.remove("functions"));
    if let Some(key) = table.keys().next() {
        let guess = if key.starts_with('f') {
            "functions"
        } else {
            "id"
        };
        return Err(Error::config(format!(
            "{} is not a key of a contract; did you mean \"{guess}\"?",
            quote(key)
        )));
    }
    let id = id.ok_or_else(|| {
        Error::config(
            "a contract needs an `id`, such as { id = \"0.0.9009\", functions = [\"transfer\"] }",
        )
    })?;
    Ok((text(id)?, names.map(functions).transpose()?.flatten()))
}

/// `None` is every function.
fn functions(value: Value) -> Result<Option<Vec<String>>> {
    match list(value)? {
        names if names.is_empty() => Err(Error::config(
            "a list of functions is empty; name some, or \"*\" for all",
        )),
        names => Ok(Some(names).filter(|names| !names.iter().any(|name| name == "*"))),
    }
}

pub(super) fn allow_contracts(contracts: &[Contract]) -> Result<AllowContractsPolicy> {
    let whole = AllowContractsPolicy::new(
        contracts
            .iter()
            .filter(|(_, functions)| functions.is_none())
            .map(|(id, _)| id),
    )?;
    let mut limited = contracts
        .iter()
        .filter_map(|(id, functions)| Some((id, functions.as_ref()?)));
    limited.try_fold(whole, |policy, (id, functions)| {
        policy.with_functions(id, functions)
    })
}
