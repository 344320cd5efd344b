//! A contract call with its arguments by name, for the human who approves it.

use std::fmt;
use std::ops::Not;

use alloy_dyn_abi::DynSolValue;
use alloy_json_abi::Param;
use serde::{Deserialize, Serialize};

use super::Signature;
use crate::Address;

const MAX_NAME: usize = 64;
/// Of longer bytes only the start is shown.
const MAX_SHOWN_BYTES: usize = 256;
const MAX_INNER_CALLS: usize = 3;

/// The function that a contract call runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FunctionCall {
    /// The function's name.
    pub name: String,
    /// Its arguments, in order. The fields of a tuple are arguments of their own.
    pub arguments: Vec<Argument>,
    /// Whether the names are the agent's. The data is then known to fit only the function's name and types.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub named_by_agent: bool,
}

/// One argument of a [`FunctionCall`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Argument {
    /// Its name, or its place if it has none.
    pub name: String,
    /// Its value in words. A number is in base units, and of a string only the length is given.
    pub value: String,
}

/// Finds a function by its selector.
type Lookup<'a, 'b> = &'a dyn Fn([u8; 4]) -> Option<&'b Signature>;

struct Writer<'a, 'b> {
    signature_of: Lookup<'a, 'b>,
    spell: &'a dyn Fn(Address) -> Address,
    depth: usize,
}

impl FunctionCall {
    /// `None` unless `data` is the canonical call of a function that `signature_of` knows.
    /// `spell` gives the id of an EVM address, where that is known.
    pub(crate) fn read(
        data: &[u8],
        signature_of: Lookup<'_, '_>,
        spell: &dyn Fn(Address) -> Address,
    ) -> Option<Self> {
        let writer = Writer {
            signature_of,
            spell,
            depth: 0,
        };
        writer.call(data)
    }
}

impl Writer<'_, '_> {
    fn call(&self, data: &[u8]) -> Option<FunctionCall> {
        let signature = (self.signature_of)(*data.first_chunk()?)?;
        let values = signature.decode(data)?;
        let mut arguments = Vec::new();
        // A lone tuple only wraps the arguments.
        match (&signature.inputs[..], &values[..]) {
            ([only], [DynSolValue::Tuple(fields)]) => {
                self.add(&only.components, fields, "", &mut arguments);
            }
            (inputs, values) => self.add(inputs, values, "", &mut arguments),
        }
        Some(FunctionCall {
            name: short(&signature.name),
            arguments,
            named_by_agent: false,
        })
    }

    fn add(&self, params: &[Param], values: &[DynSolValue], prefix: &str, all: &mut Vec<Argument>) {
        for (place, (param, value)) in params.iter().zip(values).enumerate() {
            let name = match param.name.as_str() {
                "" => format!("{prefix}#{}", place + 1),
                name => format!("{prefix}{}", short(name)),
            };
            match value {
                DynSolValue::Tuple(fields) => {
                    self.add(&param.components, fields, &format!("{name}."), all);
                }
                value => all.push(Argument {
                    name,
                    value: self.value(param, value),
                }),
            }
        }
    }

    fn value(&self, param: &Param, value: &DynSolValue) -> String {
        match value {
            DynSolValue::Bool(flag) => flag.to_string(),
            DynSolValue::Int(number, _) => number.to_string(),
            DynSolValue::Uint(number, _) => number.to_string(),
            DynSolValue::Address(address) => {
                (self.spell)(Address::from_evm(address.into_array())).to_string()
            }
            DynSolValue::Function(function) => self.bytes(function.as_slice()),
            DynSolValue::FixedBytes(word, size) => {
                self.bytes(word.get(..*size).unwrap_or_default())
            }
            DynSolValue::Bytes(bytes) => self.bytes(bytes),
            DynSolValue::String(text) => format!("a text of {} bytes", text.len()),
            DynSolValue::Array(items) | DynSolValue::FixedArray(items) => {
                let items: Vec<_> = items.iter().map(|it| self.value(param, it)).collect();
                format!("[{}]", items.join(", "))
            }
            tuple => {
                let (fields, mut all) = (tuple.as_fixed_seq().unwrap_or_default(), Vec::new());
                self.add(&param.components, fields, "", &mut all);
                format!("({})", joined(&all))
            }
        }
    }

    /// Bytes that hold another call, as a multicall's do, are shown as that call.
    fn bytes(&self, bytes: &[u8]) -> String {
        let inner = Writer {
            depth: self.depth + 1,
            ..*self
        };
        let call = (self.depth < MAX_INNER_CALLS).then(|| inner.call(bytes));
        match (call.flatten(), bytes.split_at_checked(MAX_SHOWN_BYTES)) {
            (Some(call), _) => call.to_string(),
            (None, Some((start, [_, ..]))) => {
                format!("0x{}… ({} bytes)", hex::encode(start), bytes.len())
            }
            (None, _) => format!("0x{}", hex::encode(bytes)),
        }
    }
}

fn short(name: &str) -> String {
    name.chars().take(MAX_NAME).collect()
}

fn joined(arguments: &[Argument]) -> String {
    let pair = |it: &Argument| format!("{} = {}", it.name, it.value);
    arguments.iter().map(pair).collect::<Vec<_>>().join(", ")
}

/// Such as `transfer(to = 0.0.1003, value = 500)`.
impl fmt::Display for FunctionCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.name, joined(&self.arguments))
    }
}
