//! The `[[contract]]` tables, which are checked once the names that they may use are known.

use hak_core::text::quote;
use hak_core::{ContractDescription, Contracts, Error, Names, Network, Result};
use serde_json::{Map, Value};

use super::document::Document;

pub(super) fn read(
    tables: &[ContractDescription],
    names: &Names,
    network: &Network,
    document: &Document,
) -> Result<Contracts> {
    let mut contracts = Contracts::default();
    for (index, description) in tables.iter().enumerate() {
        let table = Table {
            path: vec!["contract".to_owned(), index.to_string()],
            keys: serde_json::to_value(description)?,
            document,
        };
        table.refuse_dotted_keys()?;
        let check = |it: &ContractDescription| Contracts::default().with(it, names, network);
        contracts = (contracts.with(description, names, network))
            .map_err(|error| table.blame(&error, &|it| check(it).err()))?;
    }
    Ok(contracts)
}

struct Table<'a> {
    path: Vec<String>,
    keys: Value,
    document: &'a Document,
}

impl Table<'_> {
    fn functions(&self) -> &[Value] {
        self.keys["function"].as_array().map_or(&[], Vec::as_slice)
    }

    /// A lone function may be written with no list round it.
    fn path_of(&self, function: usize) -> Vec<String> {
        let mut path = self.path.clone();
        path.extend(["function".to_owned(), function.to_string()]);
        if !self.document.has(&path) {
            path.pop();
        }
        path
    }

    /// TOML reads `params.fee = 500` as a table, which under `require` is a range.
    fn refuse_dotted_keys(&self) -> Result<()> {
        for (index, function) in self.functions().iter().enumerate() {
            let required = function["require"].as_object().into_iter().flatten();
            for (key, value) in required {
                let mut keys = vec![key.clone()];
                follow_fields(value.as_object(), &mut keys);
                if keys.len() > 1 {
                    let problem = format!(
                        "a range takes only the keys min and max. If you mean a field of a tuple, put its name in quotes, as in {} = …",
                        quote(&keys.join("."))
                    );
                    let path = [self.path_of(index), vec!["require".to_owned()], keys].concat();
                    return Err(self.document.error_about(&path, "", &problem));
                }
            }
        }
        Ok(())
    }

    /// `error` with its line. `check` gives the fault of a description, if it has one.
    fn blame(&self, error: &Error, check: &dyn Fn(&ContractDescription) -> Option<Error>) -> Error {
        // Functions are checked in order, so the one at fault ends the shortest list that fails alike.
        let fails_alike = |count: &usize| {
            let mut keys = self.keys.clone();
            keys["function"] = self.functions().iter().take(*count).cloned().collect();
            keys["recipients"] = Value::Array(Vec::new());
            let fault = serde_json::from_value(keys).ok().and_then(|it| check(&it));
            fault.is_some_and(|it| it.message() == error.message())
        };
        let counts: Vec<_> = (0..=self.functions().len()).collect();
        let path = match counts.partition_point(|it| !fails_alike(it)) {
            count if count == 0 || count == counts.len() => self.path.clone(),
            count => self.path_of(count - 1),
        };
        // The line says which contract it is, and the advice may quote what is elsewhere in the table.
        let parts = error.message().split_once(": ");
        let problem = parts.map_or(error.message(), |(_, problem)| problem);
        let complaint = problem.split("; ").next().unwrap_or(problem);
        let complaint = complaint.split(", as in ").next().unwrap_or(complaint);
        self.document.error_about(&path, complaint, problem)
    }
}

/// Adds the keys that lead down from `table`, as far as they are not those of a range.
fn follow_fields(table: Option<&Map<String, Value>>, keys: &mut Vec<String>) {
    let mut entries = table.into_iter().flatten();
    if let Some((key, value)) = entries.find(|(key, _)| *key != "min" && *key != "max") {
        keys.push(key.clone());
        follow_fields(value.as_object(), keys);
    }
}
