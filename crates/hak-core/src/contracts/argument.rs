//! Naming an argument, such as `amount`, `params.recipient` or `path[-1]`, and picking it out of a call.

use std::fmt;

use alloy_dyn_abi::{DynSolType, DynSolValue};
use alloy_json_abi::Param;
use alloy_primitives::{Address as EvmAddress, U256};

use super::Signature;
use crate::text::{misspelt, quote};

/// Where some values are among a function's arguments. A list with no index stands for all its items.
#[derive(Clone, Debug)]
pub(super) struct Place {
    written: String,
    steps: Vec<Step>,
    /// The type of each value.
    pub(super) kind: DynSolType,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Field(usize),
    /// Counted from the end if it is negative.
    Item(isize),
    Each,
}

impl Place {
    /// Whether `text` begins with the name of one of the function's arguments.
    pub(super) fn is_in(text: &str, signature: &Signature) -> bool {
        let first = text.split(['.', '[']).next().unwrap_or_default().trim();
        signature.inputs.iter().any(|it| it.name == first)
    }

    pub(super) fn parse(text: &str, signature: &Signature) -> Result<Self, String> {
        let whole = DynSolType::Tuple(signature.types.clone());
        let (mut params, mut kind, mut steps) = (&signature.inputs[..], &whole, Vec::new());
        for part in text.split('.') {
            let mut pieces = part.split('[').map(str::trim);
            let (field, param) = field(params, pieces.next().unwrap_or_default(), text)?;
            let fields = kind.as_tuple().unwrap_or_default();
            kind = fields.get(field).unwrap_or(kind);
            steps.push(Step::Field(field));
            params = &param.components;
            while let DynSolType::Array(item) | DynSolType::FixedArray(item, _) = kind {
                let index = |it: &str| it.strip_suffix(']')?.trim().parse().ok().map(Step::Item);
                let step = pieces.next().map_or(Some(Step::Each), index);
                steps.push(step.ok_or_else(|| {
                    format!(
                        "the index in {} is no number, such as [0] or [-1]",
                        quote(text)
                    )
                })?);
                kind = item;
            }
            if pieces.next().is_some() {
                return Err(format!("{} has an index, but is no list", quote(text)));
            }
        }
        if !params.is_empty() {
            return Err(format!(
                "{} is a tuple; name one of its fields, as in \"{}.{}\"",
                quote(text),
                text.trim(),
                params.first().map_or("", |it| &it.name)
            ));
        }
        Ok(Self {
            written: text.trim().to_owned(),
            steps,
            kind: kind.clone(),
        })
    }

    /// Every argument and field of a function that is no tuple, with each list as a whole.
    pub(super) fn all(signature: &Signature) -> Result<Vec<Self>, String> {
        let mut names = Vec::new();
        leaves(&signature.inputs, "", &mut names)?;
        let places = names.iter().map(|name| Self::parse(name, signature));
        places.collect()
    }

    /// Whether it stands for any number of values.
    pub(super) fn is_list(&self) -> bool {
        self.steps.contains(&Step::Each)
    }

    /// Whether it is all of `whole`, which is one of [`all`](Self::all).
    pub(super) fn is(&self, whole: &Self) -> bool {
        self.steps == whole.steps
    }

    /// `None` if an index is beyond its list.
    pub(super) fn values<'a>(&self, arguments: &'a [DynSolValue]) -> Option<Vec<&'a DynSolValue>> {
        let (mut lists, mut found) = (vec![arguments], Vec::new());
        for step in &self.steps {
            found.clear();
            for list in lists {
                let place = match *step {
                    Step::Each => {
                        found.extend(list);
                        continue;
                    }
                    Step::Field(place) => place,
                    Step::Item(place @ 0..) => place.unsigned_abs(),
                    Step::Item(place) => list.len().checked_add_signed(place)?,
                };
                found.push(list.get(place)?);
            }
            let inside = |it: &&'a DynSolValue| it.as_array().or(it.as_fixed_seq());
            lists = found.iter().filter_map(inside).collect();
        }
        Some(found)
    }

    pub(super) fn addresses(&self, arguments: &[DynSolValue]) -> Option<Vec<EvmAddress>> {
        let values = self.values(arguments)?.into_iter();
        values.map(DynSolValue::as_address).collect()
    }

    /// The sum of its values. A negative amount counts for its size.
    pub(super) fn sum(&self, arguments: &[DynSolValue]) -> Option<U256> {
        let mut values = self.values(arguments)?.into_iter();
        values.try_fold(U256::ZERO, |sum, value| match value {
            DynSolValue::Uint(number, _) => Some(sum.saturating_add(*number)),
            DynSolValue::Int(number, _) => Some(sum.saturating_add(number.unsigned_abs())),
            _ => None,
        })
    }
}

fn field<'a>(params: &'a [Param], name: &str, text: &str) -> Result<(usize, &'a Param), String> {
    let found = params.iter().enumerate().find(|(_, it)| it.name == name);
    found.ok_or_else(|| {
        let names = params.iter().map(|it| it.name.as_str());
        let advice = match misspelt(name, names.clone()) {
            Some(close) => format!("did you mean \"{close}\"?"),
            None if params.is_empty() => "there is nothing to choose from".to_owned(),
            None => format!("the choices are {}", names.collect::<Vec<_>>().join(", ")),
        };
        format!("the signature has no argument {}; {advice}", quote(text))
    })
}

fn leaves(params: &[Param], prefix: &str, names: &mut Vec<String>) -> Result<(), String> {
    for param in params {
        if param.name.is_empty() {
            return Err(format!(
                "an argument of type {} has no name; name every argument, as in \"stake(uint256 amount)\"",
                param.ty
            ));
        }
        let name = format!("{prefix}{}", param.name);
        if params.iter().filter(|it| it.name == param.name).count() > 1 {
            return Err(format!("two arguments are called {name}"));
        }
        match param.components.is_empty() {
            true => names.push(name),
            false => leaves(&param.components, &format!("{name}."), names)?,
        }
    }
    Ok(())
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}
