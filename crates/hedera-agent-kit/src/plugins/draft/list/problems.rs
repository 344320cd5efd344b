//! All that is wrong with a list, told at once.

use std::collections::HashMap;

use hak_core::{Blamed, Obstacle, codes};

use crate::plugins::draft::prelude::*;

/// How many problems a message spells out.
const IN_WORDS: usize = 20;
const REPEATED_ROW: &str = "REPEATED_ROW";

#[derive(Default)]
pub(crate) struct Problems(Vec<Problem>);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Problem {
    /// From 1. There is none for a problem of the whole list.
    #[serde(skip_serializing_if = "Option::is_none")]
    row: Option<usize>,
    code: String,
    problem: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    same_as: Option<usize>,
    /// The parameter at fault, if the ledger is not.
    #[serde(skip)]
    field: Option<String>,
}

impl Problems {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A row whose `field` cannot be used.
    pub(crate) fn invalid(&mut self, row: usize, field: String, problem: impl Into<String>) {
        self.0.push(Problem {
            row: Some(row),
            code: codes::INVALID_PARAMS.to_owned(),
            problem: problem.into(),
            same_as: None,
            field: Some(field),
        });
    }

    pub(crate) fn repeated(&mut self, row: usize, field: String, first: usize, what: &str) {
        self.0.push(Problem {
            row: Some(row),
            code: REPEATED_ROW.to_owned(),
            problem: format!("pays {what} a second time"),
            same_as: Some(first),
            field: Some(field),
        });
    }

    /// Adds each obstacle to the `rows` that it is about.
    pub(crate) fn blame(
        &mut self,
        obstacles: &[Obstacle],
        rows: impl IntoIterator<Item = (Blamed, usize)>,
    ) {
        let mut by_cause = HashMap::<_, Vec<_>>::new();
        for (blamed, row) in rows {
            by_cause.entry(blamed).or_default().push(Some(row));
        }
        for obstacle in obstacles {
            let rows = obstacle.blamed.as_ref().and_then(|it| by_cause.get(it));
            let problem = |row: &Option<usize>| Problem {
                row: *row,
                code: obstacle.code.to_owned(),
                problem: obstacle.reason.clone(),
                same_as: None,
                field: None,
            };
            let rows = rows.map_or(&[None][..], Vec::as_slice);
            self.0.extend(rows.iter().map(problem));
        }
    }

    /// The refusal. Its code is the network's only if the parameters are in order.
    pub(crate) fn into_error(mut self) -> Error {
        self.0.sort_by_key(|it| it.row);
        let mut lines = vec!["Nothing was signed, because the list has these problems:".to_owned()];
        lines.extend(self.0.iter().take(IN_WORDS).map(Problem::in_words));
        if self.0.len() > IN_WORDS {
            let more = self.0.len() - IN_WORDS;
            lines.push(format!(
                "There are {more} more problems, listed in details.problems."
            ));
        }
        if self.0.iter().any(|it| it.same_as.is_some()) {
            lines.push(
                "If you mean to pay a repeated row again, set allowRepeats to true.".to_owned(),
            );
        }
        let message = lines.join("\n");
        let error = match (
            self.0.iter().find_map(|it| it.field.as_ref()),
            self.0.first(),
        ) {
            (None, Some(first)) => Error::new(first.code.clone(), message),
            (field, _) => Error::invalid(message).with_detail("field", field.cloned()),
        };
        error.with_detail("problems", serde_json::json!(self.0))
    }
}

impl Problem {
    fn in_words(&self) -> String {
        let place = match (self.row, &self.field) {
            (Some(row), Some(field)) => format!("Row {row}, {field}"),
            (Some(row), None) => format!("Row {row}"),
            (None, _) => "The whole list".to_owned(),
        };
        let cause = match (self.same_as, &self.field) {
            (Some(first), _) => format!(", after row {first}"),
            (None, None) => format!(" ({})", self.code),
            (None, Some(_)) => String::new(),
        };
        format!("{place}: {}{cause}.", self.problem.trim_end_matches('.'))
    }
}
