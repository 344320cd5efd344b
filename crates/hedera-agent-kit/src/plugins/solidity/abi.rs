//! Solidity signatures, and values between JSON and the ABI.

use std::borrow::Cow;

use alloy_dyn_abi::{DynSolType, DynSolValue};
use futures_util::future::BoxFuture;
use hak_core::text::quote;
use hak_core::{Context, Declaration, Error, Result};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{argument_address, to_hex};

/// Bounds the memory that a type such as `uint256[999999999]` can ask for.
const MAX_VALUES: usize = 4_096;

/// A parameter that holds any JSON value. It is advertised as a string, which every model
/// provider accepts, and an array or object sent in its place arrives as its JSON text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct JsonText(pub(crate) String);

impl JsonSchema for JsonText {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "JsonText".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "format": "hak-json" })
    }
}

/// A function's, constructor's or error's name and types.
pub(crate) struct Signature {
    declared: Declaration,
    outputs: Vec<DynSolType>,
}

impl Signature {
    /// Reads `name(types)`, with or without parameter names, modifiers and `returns (types)`.
    pub(crate) fn parse(text: &str, field: &str) -> Result<Self> {
        let refuse = || {
            let problem = format!(
                "{} is not a Solidity signature; write it like balanceOf(address) returns (uint256)",
                quote(text)
            );
            Error::invalid_param(field, problem)
        };
        let (bytes, levels) = (Declaration::MAX_BYTES, Declaration::MAX_NESTING);
        let too_large = || {
            Error::invalid_param(
                field,
                format!(
                    "is too large; the limits are {bytes} bytes, {MAX_VALUES} values and {levels} levels"
                ),
            )
        };
        if text.len() > bytes {
            return Err(too_large());
        }
        let declared = Declaration::parse(text).ok_or_else(refuse)?;
        let outputs = declared.results().ok_or_else(refuse)?;
        let mut types = declared.types.iter().chain(&outputs);
        if types.any(|kind| Declaration::least_values(kind, levels) > MAX_VALUES) {
            return Err(too_large());
        }
        Ok(Self { declared, outputs })
    }

    /// As the selector is made from it: `transfer(address,uint256)`.
    pub(crate) fn canonical(&self) -> String {
        self.declared.canonical()
    }

    pub(crate) fn selector(&self) -> [u8; 4] {
        self.declared.selector()
    }

    pub(crate) async fn encode_call(&self, args: &[JsonText], cx: &Context) -> Result<Vec<u8>> {
        Ok([self.selector().to_vec(), self.encode_args(args, cx).await?].concat())
    }

    pub(crate) async fn encode_args(&self, args: &[JsonText], cx: &Context) -> Result<Vec<u8>> {
        if args.len() != self.declared.types.len() {
            let problem = format!(
                "{} takes {}, and {} were given",
                self.canonical(),
                self.declared.types.len(),
                args.len()
            );
            return Err(Error::invalid_param("args", problem));
        }
        let mut values = Vec::new();
        for (index, (kind, arg)) in self.declared.types.iter().zip(args).enumerate() {
            values.push(value(kind, &arg.0, format!("args[{index}]"), cx).await?);
        }
        Ok(DynSolValue::Tuple(values).abi_encode_params())
    }

    /// What the function returned. `None` if the signature names no results, or others than these.
    pub(crate) fn decode_results(&self, data: &[u8]) -> Option<Vec<Value>> {
        decode(&self.outputs, data).filter(|values| !values.is_empty())
    }

    /// `Name(values)`, if `data` is this error.
    pub(super) fn describe_error(&self, data: &[u8]) -> Option<String> {
        let values = decode(&self.declared.types, data.strip_prefix(&self.selector())?)?;
        let values: Vec<_> = values.iter().filter_map(Value::as_str).collect();
        Some(format!("{}({})", self.declared.name, values.join(", ")))
    }
}

/// Reads one argument. Integers never pass through a float, and a string is taken as it is.
fn value<'a>(
    kind: &'a DynSolType,
    text: &'a str,
    field: String,
    cx: &'a Context,
) -> BoxFuture<'a, Result<DynSolValue>> {
    Box::pin(async move {
        let refuse = |hint: &str| {
            Error::invalid_param(
                &field,
                format!("{} is not a valid {kind}; {hint}", quote(text)),
            )
        };
        let items = serde_json::from_str::<Vec<&RawValue>>(text)
            .ok()
            .filter(|items| items.len() <= MAX_VALUES);
        let (kinds, wrap): (Vec<&DynSolType>, fn(_) -> _) = match kind {
            DynSolType::Array(item) => (
                vec![item; items.as_ref().map_or(0, Vec::len)],
                DynSolValue::Array,
            ),
            DynSolType::FixedArray(item, length) => (vec![item; *length], DynSolValue::FixedArray),
            DynSolType::Tuple(items) => (items.iter().collect(), DynSolValue::Tuple),
            DynSolType::String => return Ok(DynSolValue::String(text.to_owned())),
            DynSolType::Address => {
                return argument_address(cx, text, &field)
                    .await
                    .map(DynSolValue::Address);
            }
            scalar => return scalar_value(scalar, text.trim()).map_err(refuse),
        };
        let items = items.ok_or_else(|| {
            refuse(&format!(
                "write it as a JSON array of at most {MAX_VALUES} items"
            ))
        })?;
        if items.len() != kinds.len() {
            return Err(refuse(&format!(
                "it needs {} items and has {}",
                kinds.len(),
                items.len()
            )));
        }
        let mut values = Vec::new();
        for (index, (kind, item)) in kinds.into_iter().zip(items).enumerate() {
            let field = format!("{field}[{index}]");
            if item.get() == "null" {
                return Err(Error::invalid_param(&field, "must not be null"));
            }
            let text = serde_json::from_str::<String>(item.get())
                .unwrap_or_else(|_| item.get().to_owned());
            values.push(value(kind, &text, field, cx).await?);
        }
        Ok(wrap(values))
    })
}

fn scalar_value(kind: &DynSolType, text: &str) -> Result<DynSolValue, &'static str> {
    let hint = match kind {
        DynSolType::Int(_) | DynSolType::Uint(_) => {
            "give a whole number in its range, converted to base units; only dropping a separator or a unit would change it"
        }

        DynSolType::Bool => "give true or false",
        _ => "give 0x and two hex digits for each byte",
    };
    // The library would read "1 ether" as 10^18, which on Hedera is ten thousand million HBAR.
    let has_unit = ["ether", "nano", "wei"]
        .iter()
        .any(|unit| text.to_ascii_lowercase().ends_with(unit));
    kind.coerce_str(&text.to_ascii_lowercase())
        .ok()
        .filter(|_| !has_unit)
        .ok_or(hint)
}

fn decode(kinds: &[DynSolType], data: &[u8]) -> Option<Vec<Value>> {
    let values = DynSolType::Tuple(kinds.to_vec())
        .abi_decode_params(data)
        .ok()?;
    Some(values.as_tuple()?.iter().map(to_json).collect())
}

/// Integers become strings, since JSON readers round those over 2⁵³.
fn to_json(value: &DynSolValue) -> Value {
    match value {
        DynSolValue::Bool(flag) => (*flag).into(),
        DynSolValue::Int(number, _) => number.to_string().into(),
        DynSolValue::Uint(number, _) => number.to_string().into(),
        DynSolValue::String(text) => text.as_str().into(),
        DynSolValue::Array(items) | DynSolValue::FixedArray(items) | DynSolValue::Tuple(items) => {
            items.iter().map(to_json).collect()
        }
        bytes => to_hex(bytes.abi_encode_packed()).into(),
    }
}
