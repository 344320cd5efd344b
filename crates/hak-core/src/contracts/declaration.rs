//! The one parser of Solidity signatures, so that a tool, a policy and the Effects read the same
//! text as the same function.

use alloy_dyn_abi::{DynSolType, Specifier};
use alloy_json_abi::{Function, Param};

/// A function, constructor or error, as Solidity declares it.
#[derive(Clone, Debug)]
pub struct Declaration {
    /// Its name.
    pub name: String,
    /// The types of its parameters.
    pub types: Vec<DynSolType>,
    /// Its parameters, with their names and those of their fields.
    pub(super) inputs: Vec<Param>,
    /// What follows the parameters, such as `view returns (bool)`.
    rest: String,
}

impl Declaration {
    /// The length of the longest text that is read.
    pub const MAX_BYTES: usize = 2_000;
    /// How deep tuples and lists may be nested.
    pub const MAX_NESTING: usize = 8;

    /// Reads `name(type name, …)`, with or without the parameters' names. Only
    /// [`results`](Self::results) reads what follows.
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > Self::MAX_BYTES {
            return None;
        }
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let (name, rest) = line.split_once('(')?;
        let (inputs, rest) = parameters(rest, 0)?;
        Some(Self {
            name: Function::parse(&format!("{}()", name.trim())).ok()?.name,
            types: types_of(&inputs)?,
            inputs,
            rest: rest.trim_end_matches([';', ' ']).to_owned(),
        })
    }

    /// The types that it returns. `None` if anything but Solidity's own modifiers and a list of
    /// results follows the parameters.
    pub fn results(&self) -> Option<Vec<DynSolType>> {
        let Some((modifiers, list)) = self.rest.split_once('(') else {
            Function::parse(&format!("f(){}", self.rest)).ok()?;
            return Some(Vec::new());
        };
        let (outputs, end) = parameters(list, 0)?;
        Function::parse(&format!("f(){modifiers}(bool){end}")).ok()?;
        types_of(&outputs)
    }

    /// The text from which the selector is made, such as `transfer(address,uint256)`.
    pub fn canonical(&self) -> String {
        let names: Vec<_> = self.types.iter().map(DynSolType::sol_type_name).collect();
        // The library writes a tuple of one as `(a,)`, which would change the selector.
        format!("{}({})", self.name, names.join(",")).replace(",)", ")")
    }

    /// The four bytes with which a call of it begins.
    pub fn selector(&self) -> [u8; 4] {
        let [a, b, c, d, ..] = alloy_primitives::keccak256(self.canonical()).0;
        [a, b, c, d]
    }

    /// The fewest values that `kind` holds. It is `usize::MAX` if `kind` is nested too deep, or has
    /// more than `lists` levels of lists.
    pub fn least_values(kind: &DynSolType, lists: usize) -> usize {
        values(kind, 0, lists)
    }
}

fn types_of(parameters: &[Param]) -> Option<Vec<DynSolType>> {
    parameters.iter().map(|it| it.resolve().ok()).collect()
}

/// The parameters that `text` begins with, and what follows their closing bracket. The library
/// reads no names inside a tuple, so it is given one parameter at a time.
fn parameters(mut text: &str, depth: usize) -> Option<(Vec<Param>, &str)> {
    let mut all = Vec::new();
    loop {
        text = text.trim_start();
        if let Some(rest) = text.strip_prefix(')') {
            // A function may have no parameters, but a tuple has at least one field.
            return (depth == 0 || !all.is_empty()).then_some((all, rest));
        }
        let mut components = Vec::new();
        if let Some(inner) = text.strip_prefix("tuple").unwrap_or(text).strip_prefix('(') {
            (components, text) =
                (depth < Declaration::MAX_NESTING).then(|| parameters(inner, depth + 1))??;
        }
        let (own, rest) = text.split_at(text.find([',', ')'])?);
        let own = without_payable(own.trim());
        all.push(match components.is_empty() {
            true => Param::parse(&own).ok()?,
            false => {
                // A name that follows the bracket at once must not become part of the type.
                let gap = if own.starts_with(|c| c != '[') {
                    " "
                } else {
                    ""
                };
                let stand_in = Param::parse(&format!("bool{gap}{}", own.trim_start())).ok()?;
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

fn values(kind: &DynSolType, depth: usize, lists_left: usize) -> usize {
    let in_list = |item: &DynSolType| match lists_left.checked_sub(1) {
        Some(left) => values(item, depth + 1, left),
        None => usize::MAX,
    };
    match kind {
        _ if depth > Declaration::MAX_NESTING => usize::MAX,
        DynSolType::Array(item) => in_list(item),
        DynSolType::FixedArray(item, length) => in_list(item).saturating_mul(*length),
        DynSolType::Tuple(items) => (items.iter())
            .map(|item| values(item, depth + 1, lists_left))
            .fold(0, usize::saturating_add),
        _ => 1,
    }
}

/// `address payable` is an address. `address payableTo` is one with a name.
fn without_payable(parameter: &str) -> String {
    match parameter.strip_prefix("address payable") {
        Some(rest) if !rest.starts_with(|c: char| c.is_alphanumeric() || "_$".contains(c)) => {
            format!("address{rest}")
        }
        _ => parameter.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_function_has_one_canonical_form() {
        for text in [
            "f((uint256,address[])[],(bool))",
            "f((uint a, address payable[] b)[] calldata c, (bool d) e)",
            "function f(tuple(uint a, address[] b)[] c, (bool,)) external payable;",
            " f (\n(uint, address[])[],\t(bool) ) view returns ((uint8 x) y)",
        ] {
            let read = Declaration::parse(text).unwrap();
            assert_eq!(read.canonical(), "f((uint256,address[])[],(bool))");
            assert!(read.results().is_some(), "{text}");
        }
        let named = Declaration::parse("f(address payableTo, address payable to)").unwrap();
        assert_eq!(named.canonical(), "f(address,address)");
        let transfer = Declaration::parse("transfer(address to, uint value)").unwrap();
        assert_eq!(transfer.selector(), [0xa9, 0x05, 0x9c, 0xbb]);
    }

    #[test]
    fn results_are_read_with_or_without_the_keyword() {
        let results = |text| Declaration::parse(text).unwrap().results();
        let both = vec![DynSolType::Bool, DynSolType::Uint(256)];
        assert_eq!(results("f() returns (bool ok, uint)"), Some(both.clone()));
        assert_eq!(results("f()(bool,uint256)"), Some(both));
        assert_eq!(results("f() view"), Some(Vec::new()));
        for text in [
            "f() returns (Order)",
            "f() returns (bool",
            "f())",
            "f()(bool) x",
        ] {
            assert_eq!(results(text), None, "{text}");
        }
    }

    #[test]
    fn malformed_parameters_are_refused() {
        for text in [
            "f",
            "(uint)",
            "f(uint",
            "f(Order)",
            "f(())",
            "f(,)",
            "f((bool)x y)",
        ] {
            assert!(Declaration::parse(text).is_none(), "{text}");
        }
        // A space must not turn a list into one value.
        let spaced = Declaration::parse("f((uint8 [] a))").map(|it| it.canonical());
        assert_ne!(spaced.as_deref(), Some("f((uint8))"));
    }
}
