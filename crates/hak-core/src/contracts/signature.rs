//! A function's name and the names and types of its arguments, and call data read by them.

use alloy_dyn_abi::{DynSolType, DynSolValue};
use alloy_json_abi::Param;
use alloy_primitives::I256;

use super::Declaration;
use crate::text::quote;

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
        let (bytes, levels) = (Declaration::MAX_BYTES, Declaration::MAX_NESTING);
        let too_large = || {
            format!(
                "the signature is too large; the limits are {bytes} bytes, {levels} levels, and a list in a list"
            )
        };
        if text.len() > bytes {
            return Err(too_large());
        }
        let read = Declaration::parse(text).ok_or_else(|| {
            format!(
                "{} is not a Solidity signature; write it like \"deposit(address asset, uint256 amount)\"",
                quote(text)
            )
        })?;
        let values = |kind| Declaration::least_values(kind, MAX_LIST_NESTING);
        if read.types.iter().any(|it| values(it) > MAX_FIXED_VALUES) {
            return Err(too_large());
        }
        Ok(Self {
            selector: read.selector(),
            name: read.name,
            inputs: read.inputs,
            types: read.types,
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
