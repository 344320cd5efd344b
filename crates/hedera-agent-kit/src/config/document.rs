//! A TOML file that remembers where everything in it was, so that any error can name its line.

use std::fmt::Display;

use hak_core::text::{holds_key, quote};
use hak_core::{Error, Result};
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::environment::Given;
use super::misplaced;
use super::node::Node;

/// What people call a private key.
const SECRET_NAMES: [&str; 6] = [
    "key",
    "privatekey",
    "operatorkey",
    "secretkey",
    "hederaprivatekey",
    "hederaoperatorkey",
];

#[derive(Default)]
pub(super) struct Document {
    name: String,
    /// Parents come before their children.
    places: Vec<Place>,
}

struct Place {
    /// Keys, and the indices of lists.
    path: Vec<String>,
    /// The keys alone, as a message gives them.
    label: String,
    /// The value, if it is a string.
    text: Option<String>,
    /// The value, if it is a number with a point. That is read as text too.
    digits: Option<String>,
    is_table: bool,
    line: usize,
}

/// A key of a table whose keys the owner chooses.
pub(super) struct Entry<'a> {
    pub(super) name: String,
    /// The value, if it is a string.
    pub(super) text: Option<&'a str>,
    document: &'a Document,
    place: &'a Place,
}

impl Document {
    pub(super) fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<(Self, T)> {
        let breaks: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let line_at = |offset| breaks.partition_point(|at| *at < offset) + 1;
        let root = DeTable::parse(text).map_err(|error| {
            let line = line_at(error.span().map_or(0, |span| span.start));
            // The line is not shown: it may hold a password.
            let hint = syntax_hint(
                text.lines().nth(line - 1).unwrap_or_default(),
                error.message(),
            );
            Error::config(format!("{name} line {line}: {}{hint}", error.message()))
                .with_detail("line", line)
        })?;
        let root = DeValue::Table(root.into_inner());
        let mut document = Self {
            name: name.to_owned(),
            places: Vec::new(),
        };
        document.survey(&root, &[], "", &line_at);
        document.refuse_secrets()?;

        match serde_path_to_error::deserialize(Node(&root)) {
            Ok(value) => Ok((document, value)),
            Err(error) => Err(document.error(&segments(error.path()), error.inner())),
        }
    }

    fn survey(
        &mut self,
        value: &DeValue<'_>,
        path: &[String],
        label: &str,
        line_at: &impl Fn(usize) -> usize,
    ) {
        let mut visit = |segment: String, label: String, offset, child: &Spanned<DeValue<'_>>| {
            let (path, child) = ([path, &[segment]].concat(), child.get_ref());
            let text = child.as_str().map(str::to_owned);
            self.places.push(Place {
                path: path.clone(),
                label: label.clone(),
                text,
                digits: child.as_float().map(|it| it.as_str().to_owned()),
                is_table: child.is_table(),
                line: line_at(offset),
            });
            self.survey(child, &path, &label, line_at);
        };
        match value {
            DeValue::Table(table) => {
                for (key, child) in table {
                    let name = key.get_ref();
                    let bare = name.len() < 40
                        && name
                            .bytes()
                            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
                    let shown = if bare { name.to_string() } else { quote(name) };
                    let label = if label.is_empty() {
                        shown
                    } else {
                        format!("{label}.{shown}")
                    };
                    visit(name.to_string(), label, key.span().start, child);
                }
            }
            DeValue::Array(items) => {
                for (index, child) in items.iter().enumerate() {
                    visit(
                        index.to_string(),
                        label.to_owned(),
                        child.span().start,
                        child,
                    );
                }
            }
            _ => {}
        }
    }

    /// Before an unknown key is reported, whose nearest spelling would be no help.
    fn refuse_secrets(&self) -> Result<()> {
        for place in &self.places {
            let key = place.path.last().map_or("", String::as_str);
            let in_example = place.path.first().is_some_and(|first| first == "example");
            let is_an_id = place.text.as_ref().is_some_and(|it| !holds_key(it));
            let owner_chooses_key = matches!(&place.path[0][..], "contacts" | "tokens")
                || place.path.iter().any(|it| it == "require");
            let is_a_name = is_an_id && owner_chooses_key;
            if !in_example
                && !is_a_name
                && place.text.is_some()
                && SECRET_NAMES.contains(&key.to_lowercase().replace(['_', '-'], "").as_str())
            {
                return Err(self.at(place, "a private key must not be written in this file; remove it, and set HEDERA_PRIVATE_KEY or name a file with key_file"));
            }
        }
        Ok(())
    }

    /// An error about what is at `path`, or about the key or string under it that `problem` quotes.
    pub(super) fn error(&self, path: &[impl AsRef<str>], problem: impl Display) -> Error {
        let problem = problem.to_string();
        self.error_about(path, &problem, &problem)
    }

    /// [`error`](Self::error), for a problem of which only `complaint` tells what is at fault.
    pub(super) fn error_about(
        &self,
        path: &[impl AsRef<str>],
        complaint: &str,
        problem: &str,
    ) -> Error {
        let path: Vec<_> = path
            .iter()
            .map(|segment| segment.as_ref().to_owned())
            .collect();
        match self
            .mentioned(&path, complaint)
            .or_else(|| self.places.iter().find(|place| place.path == path))
        {
            Some(place) => self.at(place, problem),
            None => Error::config(format!("{}: {problem}", self.name)),
        }
    }

    /// Adds the line to an error from elsewhere that quotes one of the file's strings.
    pub(super) fn locate(&self, error: Error) -> Error {
        // The context comes first and the cause last.
        let mut parts = error.message().rsplit(": ");
        match parts.find_map(|part| {
            self.mentioned(&[], part)
                .filter(|place| place.text.is_some())
        }) {
            Some(place) => self.at(place, error.message()),
            None => error,
        }
    }

    pub(super) fn has(&self, path: &[String]) -> bool {
        self.places.iter().any(|place| place.path == path)
    }

    /// `value`, as the setting at `path`.
    pub(super) fn given(&self, path: &[&str], value: Option<String>) -> Option<Given> {
        let place = self.places.iter().find(|place| place.path == path)?;
        Some(Given {
            value: value?,
            origin: self.origin(place),
        })
    }

    /// The entries of a table, in the order of their lines.
    pub(super) fn entries(&self, table: &str) -> Vec<Entry<'_>> {
        let mut entries = Vec::new();
        for place in &self.places {
            let keys = match place.path.split_first() {
                Some((first, keys)) if first == table && !keys.is_empty() => keys,
                _ => continue,
            };
            // TOML reads `j.smith = …` as a table within a table, which is then a name with a dot.
            entries.extend((!place.is_table).then(|| Entry {
                name: keys.join("."),
                text: place.text.as_deref(),
                document: self,
                place,
            }));
        }
        entries.sort_by_key(|entry| entry.place.line);
        entries
    }

    fn mentioned(&self, under: &[String], problem: &str) -> Option<&Place> {
        // What follows is a suggestion, which may well be in the file too.
        let complaint = problem.split("did you mean").next().unwrap_or(problem);
        let places = || {
            self.places
                .iter()
                .filter(|place| place.path.starts_with(under))
        };
        let keyed = |place: &&Place| place.path.len() > under.len();
        let quoted = |text: &String| {
            complaint.contains(&quote(text)) || complaint.contains(&quote(text.trim()))
        };
        let leads = |key: &String| {
            complaint
                .strip_prefix(key.as_str())
                .is_some_and(|rest| rest.starts_with([':', ' ', '.']))
        };
        let by_value = places().filter(|place| place.value().is_some_and(quoted));
        by_value
            .min_by_key(|place| place.value().and_then(|text| complaint.find(&quote(text))))
            .or_else(|| {
                places().filter(keyed).find(|place| {
                    place
                        .path
                        .last()
                        .is_some_and(|key| quoted(key) || leads(key))
                })
            })
    }

    fn origin(&self, place: &Place) -> String {
        format!("{} line {}: {}", self.name, place.line, place.label)
    }

    fn at(&self, place: &Place, problem: &str) -> Error {
        let own_key = place
            .path
            .iter()
            .rev()
            .find_map(|key| problem.strip_prefix(key.as_str())?.strip_prefix(": "));
        let problem = own_key.unwrap_or(problem);
        let advice = misplaced::advice(&place.path, problem);
        let problem = advice.as_deref().unwrap_or(problem);
        Error::config(format!("{}: {problem}", self.origin(place))).with_detail("line", place.line)
    }
}

impl Place {
    fn value(&self) -> Option<&String> {
        self.text.as_ref().or(self.digits.as_ref())
    }
}

impl Entry<'_> {
    pub(super) fn blame(&self, problem: &str) -> Error {
        self.document.at(self.place, problem)
    }
}

/// The keys and indices that lead to a value.
pub(super) fn segments(path: &serde_path_to_error::Path) -> Vec<String> {
    let segments = path.iter().filter_map(|segment| match segment {
        Segment::Seq { index } => Some(index.to_string()),
        Segment::Map { key } => Some(key.clone()),
        Segment::Enum { .. } | Segment::Unknown => None,
    });
    segments.collect()
}

fn syntax_hint(line: &str, message: &str) -> &'static str {
    let (key, value) = line.split_once('=').unwrap_or_default();
    let (key, value) = (key.trim(), value.trim());
    if line.contains(['“', '”', '‘', '’', '„']) {
        "; replace the curly quotes with straight ones"
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "; replace the no-break or wide space with a plain one"
    } else if line.starts_with("```") {
        "; remove the ``` lines that were pasted with it"
    } else if line.contains('\\') {
        "; put a Windows path in single quotes"
    } else if key.contains(|c: char| !c.is_ascii() || " '@&".contains(c)) && !key.contains('"') {
        "; put a name with spaces, accents or signs in quotes, as in \"Ana María\" = \"0.0.1003\""
    } else if key.ends_with(']') {
        "; put an argument with an index in quotes, as in \"path[0]\" = \"0.0.1003\""
    } else if message.contains("duplicate") && line.contains("contract") {
        "; begin each contract with [[contract]] and each function with [[contract.function]], in double brackets"
    } else if message.contains("duplicate") {
        "; set each key once, and begin each policy with [[policy]], in double brackets"
    } else if value.starts_with(|c: char| c.is_alphanumeric()) && !message.contains("quoted") {
        "; put an id, a duration or other text in quotes"
    } else {
        ""
    }
}
