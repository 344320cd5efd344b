//! Compares a transaction with the JSON that asked for it, knowing nothing of the tool but its
//! schema: each value given must be in the body, and each id and amount in the body must have been given.

use std::collections::BTreeSet;

use hedera_agent_kit::proto::TransactionBody;
use hedera_agent_kit::{Plan, ToolInfo};
use prost::Message;
use serde_json::Value;

use super::World;
use super::values::Values;

/// The shard and realm, the payer, and the sandbox's two factories.
const IMPLIED_IDS: [u128; 4] = [0, 1002, 1012, 1013];

type Verdict = Result<(), String>;

/// One value of the call.
struct Leaf<'a> {
    name: &'a str,
    schema: &'a Value,
    text: String,
    /// The object that it is in.
    parent: &'a Value,
}

fn leaves<'a>(
    name: &'a str,
    schema: &'a Value,
    value: &'a Value,
    parent: &'a Value,
    all: &mut Vec<Leaf<'a>>,
) -> Verdict {
    match value {
        Value::Null => {}
        _ if schema.is_null() => return Err(format!("the unknown parameter {name} was accepted")),
        Value::Object(_) if value["isScheduled"] == false => {}
        Value::Object(fields) if schema["type"] == "object" => {
            fields.iter().try_for_each(|(name, field)| {
                leaves(name, &schema["properties"][name], field, value, all)
            })?;
        }
        Value::Array(items) if schema["type"] == "array" => items
            .iter()
            .try_for_each(|item| leaves(name, &schema["items"], item, parent, all))?,
        Value::String(text) if text.trim().is_empty() => {}
        _ => all.push(Leaf {
            name,
            schema,
            text: value.as_str().map_or(value.to_string(), str::to_owned),
            parent,
        }),
    }
    Ok(())
}

pub(super) fn all_known(schema: &Value, params: &Value) -> Verdict {
    leaves("", schema, params, params, &mut Vec::new())
}

/// `text` × 10^`decimals` by moving the point, if that is a whole number.
fn scaled(text: &str, decimals: u32) -> Option<u128> {
    let (number, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let shift = i64::from(decimals) + exponent.parse::<i64>().ok()? - fraction.len() as i64;
    let (digits, unit) = (
        format!("{whole}{fraction}").parse::<u128>().ok()?,
        10u128.checked_pow(shift.unsigned_abs().try_into().ok()?)?,
    );
    if shift >= 0 {
        digits.checked_mul(unit)
    } else {
        (digits % unit == 0).then_some(digits / unit)
    }
}

fn decimals(world: &World, tool: &ToolInfo, params: &Value, leaf: &Leaf<'_>) -> u32 {
    let of = |id: &Value| world.decimals.get(id.as_str()?).copied();
    let subject = of(&params["tokenId"]).or(of(&params["contractId"]));
    let own = || params["decimals"].as_u64().unwrap_or(0) as u32;
    match leaf.name {
        "initialBalance" | "payableAmount" | "fallbackHbar" => 8,
        "tokenId" => 0,
        // The contract scales it.
        "initialSupply" if tool.plugin == "core-evm-plugin" => 0,
        "initialSupply" | "maxSupply" | "minimum" | "maximum" => subject.unwrap_or_else(own),
        _ if leaf.parent["inSameToken"] == true => subject.unwrap_or_else(own),
        _ if params.get("customFees").is_some() => of(&leaf.parent["tokenId"]).unwrap_or(8),
        _ => of(&leaf.parent["tokenId"]).or(subject).unwrap_or(8),
    }
}

/// The bodies as bytes, and the values in their fields.
struct Built {
    bytes: Vec<u8>,
    values: Values,
}

impl Built {
    fn has_bytes(&self, wanted: &[u8]) -> bool {
        self.bytes
            .windows(wanted.len())
            .any(|window| window == wanted)
    }

    /// In a field, in a list, or as an ABI word.
    fn has_number(&self, number: u128) -> bool {
        self.values.numbers.contains(&number)
            || self.has_bytes(&[[0; 16], number.to_be_bytes()].concat())
    }
}

pub(super) fn judge(world: &World, tool: &ToolInfo, params: &Value, plan: &Plan) -> Verdict {
    let bodies: Vec<_> = plan
        .body_bytes()
        .iter()
        .map(|body| TransactionBody::decode(body.as_slice()).unwrap())
        .collect();
    let built = Built {
        bytes: plan.body_bytes().concat(),
        values: Values::of(&bodies)?,
    };
    if (params["schedulingParams"]["isScheduled"] == true)
        != (plan.transaction_types()[0] == "ScheduleCreateTransaction")
    {
        return Err("it is scheduled when it should not be, or the other way round".to_owned());
    }

    let mut asked = Vec::new();
    leaves("", &tool.schema, params, params, &mut asked)?;
    let (mut ids, mut sums) = (BTreeSet::from(IMPLIED_IDS), BTreeSet::from([0]));
    for leaf in &asked {
        let Leaf { name, text, .. } = leaf;
        let unhex = |text: &str| hex::decode(text.trim_start_matches("0x")).unwrap();
        let is_there = match (leaf.schema["type"].as_str().unwrap(), *name) {
            // These leave no mark of their own in a body; each tool's own tests cover them.
            ("boolean", _)
            | (_, "idempotencyKey" | "tokenDesc" | "percent" | "function" | "constructor_") => true,
            _ if leaf.schema["enum"].is_array() => true,
            (_, "transactionMemo") if params["transfers"][0]["memo"].is_string() => true,
            ("integer", "threshold") if text == "1" && !built.values.has_key_list => true,
            ("number", _) => {
                let units = scaled(text, decimals(world, tool, params, leaf))
                    .ok_or(format!("{name} was rounded"))?;
                sums.extend(sums.clone().into_iter().map(|sum| sum + units));
                built.has_number(units)
            }
            ("integer", _) | (_, "args") => {
                built.has_number(text.trim_start_matches('-').parse().unwrap())
            }
            (_, "expirationTime") => built.has_number(
                text.parse::<jiff::Timestamp>()
                    .unwrap()
                    .as_second()
                    .unsigned_abs()
                    .into(),
            ),
            (_, "bytecode") => built.has_bytes(&unhex(text)),
            _ if name.ends_with("Key") || name.ends_with("Keys") => match text.as_str() {
                "false" => true,
                "true" => built.has_bytes(&unhex(
                    world.agent.ledger("accounts/0.0.1002")["key"]["key"]
                        .as_str()
                        .unwrap(),
                )),
                key => built.has_bytes(&unhex(key)),
            },
            _ if ["Id", "Ids", "Address"]
                .iter()
                .any(|end| name.ends_with(end)) =>
            {
                let account = world
                    .agent
                    .ledger(&format!("accounts/{text}?transactions=false"));
                let number = account["account"]
                    .as_str()
                    .unwrap_or(text)
                    .trim_start_matches("0.0.")
                    .parse()
                    .unwrap();
                ids.insert(number);
                built.values.ids.contains(&number)
                    || account["evm_address"]
                        .as_str()
                        .is_some_and(|address| built.has_bytes(&unhex(address)))
            }
            // A long message is in chunks.
            _ => text
                .as_bytes()
                .chunks(1024)
                .all(|chunk| built.has_bytes(chunk)),
        };
        if !is_there {
            return Err(format!("{name} {text} is not in {bodies:?}"));
        }
    }
    let strangers = (&built.values.ids - &ids, &built.values.amounts - &sums);
    if strangers.0.is_empty() && strangers.1.is_empty() {
        Ok(())
    } else {
        Err(format!("nobody asked for {strangers:?} in {bodies:?}"))
    }
}
