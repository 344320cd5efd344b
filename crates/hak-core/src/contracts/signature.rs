//! A function's name and the names and types of its arguments, and call data read by them.

use alloy_dyn_abi::{DynSolType, DynSolValue, Specifier};
use alloy_json_abi::{Function, Param};
use alloy_primitives::I256;

use crate::text::quote;

const MAX_BYTES: usize = 2_000;
const MAX_NESTING: usize = 8;
/// Offsets can point many lists at the same bytes, so each level multiplies the work of decoding.
const MAX_LIST_NESTING: usize = 2;
const MAX_FIXED_VALUES: usize = 256;
/// No transaction is larger.
const MAX_DATA_BYTES: usize = 6_144;

#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub(super) name: String,
    pub(super) inputs: Vec<Param>,
    pub(super) selector: [u8; 4],
    pub(super) types: Vec<DynSolType>,
}

impl Signature {
    /// Reads `name(type name, …)`, and passes over what follows, such as `returns (bool)`.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let too_large = || {
            format!(
                "the signature is too large; the limits are {MAX_BYTES} bytes, {MAX_NESTING} levels, and a list in a list"
            )
        };
        if text.len() > MAX_BYTES {
            return Err(too_large());
        }
        let malformed = || {
            format!(
                "{} is not a Solidity signature; write it like \"deposit(address asset, uint256 amount)\"",
                quote(text)
            )
        };
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let (name, rest) = line.split_once('(').ok_or_else(malformed)?;
        let (inputs, _) = parameters(rest, 0).ok_or_else(malformed)?;
        let head = Function::parse(&format!("{}()", name.trim())).map_err(|_| malformed())?;
        let types: Result<Vec<DynSolType>, _> = inputs.iter().map(Specifier::resolve).collect();
        let types = types.map_err(|_| malformed())?;
        if types.iter().any(|it| values(it, 0, 0) > MAX_FIXED_VALUES) {
            return Err(too_large());
        }
        let names: Vec<_> = types.iter().map(DynSolType::sol_type_name).collect();
        // The library writes a tuple of one with a comma after it.
        let canonical = format!("{}({})", head.name, names.join(",")).replace(",)", ")");
        let [a, b, c, d, ..] = alloy_primitives::keccak256(canonical).0;
        Ok(Self {
            name: head.name,
            inputs,
            selector: [a, b, c, d],
            types,
        })
    }

    pub(crate) fn selector(&self) -> [u8; 4] {
        self.selector
    }

    /// The arguments in `data`, if it is just what a compiler would write for them. Bytes that
    /// decoding passes over, or bits beyond a type's size, could mean something else to the contract.
    pub(super) fn decode(&self, data: &[u8]) -> Option<Vec<DynSolValue>> {
        let data = data.strip_prefix(&self.selector)?;
        if self.types.is_empty() || data.len() > MAX_DATA_BYTES {
            return data.is_empty().then(Vec::new);
        }
        let whole = DynSolType::Tuple(self.types.clone());
        match whole.abi_decode_params(data).ok()? {
            whole if !fits(&whole) || whole.abi_encode_params() != data => None,
            DynSolValue::Tuple(values) => Some(values),
            _ => None,
        }
    }
}

/// The parameters that `text` begins with, and what follows their closing bracket. The library
/// reads no names inside a tuple, so it is given one parameter at a time.
fn parameters(mut text: &str, depth: usize) -> Option<(Vec<Param>, &str)> {
    let mut all = Vec::new();
    if let Some(rest) = text.trim_start().strip_prefix(')') {
        return (depth == 0).then_some((all, rest));
    }
    loop {
        text = text.trim_start();
        let mut components = Vec::new();
        if let Some(inner) = text.strip_prefix("tuple").unwrap_or(text).strip_prefix('(') {
            (components, text) = (depth < MAX_NESTING).then(|| parameters(inner, depth + 1))??;
        }
        let (own, rest) = text.split_at(text.find([',', ')'])?);
        let own = own.trim_end().replace("address payable", "address");
        all.push(match components.is_empty() {
            true => Param::parse(&own).ok()?,
            false => {
                let stand_in = Param::parse(&format!("bool{own}")).ok()?;
                Param {
                    ty: stand_in.ty.replacen("bool", "tuple", 1),
                    components,
                    ..stand_in
                }
            }
        });
        match rest.split_at_checked(1)? {
            (",", rest) => text = rest,
            (_, rest) => return Some((all, rest)),
        }
    }
}

/// The fewest values that a type holds, or more than any limit if it is nested too deep.
fn values(kind: &DynSolType, depth: usize, lists: usize) -> usize {
    match kind {
        _ if depth > MAX_NESTING || lists > MAX_LIST_NESTING => usize::MAX,
        DynSolType::Array(item) => values(item, depth + 1, lists + 1),
        DynSolType::FixedArray(item, length) => {
            values(item, depth + 1, lists + 1).saturating_mul(*length)
        }
        DynSolType::Tuple(items) => (items.iter())
            .map(|item| values(item, depth + 1, lists))
            .fold(0, usize::saturating_add),
        _ => 1,
    }
}

fn fits(value: &DynSolValue) -> bool {
    match value {
        DynSolValue::Uint(number, bits) => number.bit_len() <= *bits,
        DynSolValue::Int(number, bits) => {
            [I256::ZERO, I256::MINUS_ONE].contains(&number.asr(bits.saturating_sub(1)))
        }
        DynSolValue::FixedBytes(word, size) => word.iter().skip(*size).all(|byte| *byte == 0),
        DynSolValue::Array(items) | DynSolValue::FixedArray(items) | DynSolValue::Tuple(items) => {
            items.iter().all(fits)
        }
        _ => true,
    }
}
