//! Environment variables, of the process and of `.env` files.

use std::fmt;
use std::path::{Path, PathBuf};

use hak_core::{Error, Result};

use super::dotenv::{self, Entry};
use super::text::{Snapshot, name_of, path_from};

/// Variables in layers, of which the first to set a name wins. An empty value counts as unset.
/// Reading a `.env` file does not change the process's own environment.
#[derive(Clone, Default)]
pub struct Environment {
    layers: Vec<Layer>,
}

#[derive(Clone)]
struct Layer {
    /// `None` for the process.
    file: Option<Snapshot>,
    entries: Vec<Entry>,
}

/// A value, and the place to name if it is wrong.
#[derive(Clone)]
pub(super) struct Given {
    pub(super) value: String,
    pub(super) origin: String,
}

impl Given {
    pub(super) fn blame(&self, error: impl fmt::Display) -> Error {
        Error::config(format!("{}: {error}", self.origin))
    }
}

impl Environment {
    /// The process's variables, and beneath them those of `./.env` if there is one.
    pub fn load() -> Result<Self> {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self::from_variables(variables).with_dotenv(".env")
    }

    /// These variables and no others.
    pub fn from_variables(
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let entries = variables.into_iter().map(|(name, value)| Entry {
            name: name.into(),
            value: Some(value.into()),
            line: 0,
        });
        Self {
            layers: vec![Layer {
                file: None,
                entries: entries.collect(),
            }],
        }
    }

    /// Adds the file at `path`, if there is one, beneath the variables and above earlier files.
    pub fn with_dotenv(self, path: impl AsRef<Path>) -> Result<Self> {
        self.with_file(Snapshot::optional(path.as_ref()))
    }

    pub(super) fn with_file(mut self, file: Snapshot) -> Result<Self> {
        let process = self.layers.first().filter(|layer| layer.file.is_none());
        let variables = process.map_or(&[][..], |layer| &layer.entries);
        let layer = Layer {
            entries: dotenv::parse(file.text()?.unwrap_or_default(), variables),
            file: Some(file),
        };
        self.layers.insert(usize::from(process.is_some()), layer);
        Ok(self)
    }

    /// The `.env` files that were looked for, in the order in which they were added.
    pub(super) fn files(&self) -> impl Iterator<Item = &Snapshot> {
        self.layers.iter().rev().flat_map(|layer| &layer.file)
    }

    pub(super) fn without_files(&self) -> Self {
        let process = self.layers.iter().filter(|layer| layer.file.is_none());
        Self {
            layers: process.cloned().collect(),
        }
    }

    /// Each name that is given a value, with the `.env` file that gives it unless the process does.
    #[doc(hidden)]
    pub fn names(&self) -> impl Iterator<Item = (&str, Option<&Path>)> {
        self.layers.iter().flat_map(|layer| {
            let file = layer.file.as_ref().map(Snapshot::path);
            let set = layer.entries.iter().filter(|entry| !entry.is_empty());
            set.map(move |entry| (entry.name.as_str(), file))
        })
    }

    /// The value of `name`, without surrounding space. It is an error if a `.env` file sets it
    /// on a line that does not parse, or to two different values.
    pub fn get(&self, name: &str) -> Result<Option<String>> {
        self.get_any(&[name])
    }

    /// [`get`](Self::get) for a setting that has several names.
    #[doc(hidden)]
    pub fn get_any(&self, names: &[&str]) -> Result<Option<String>> {
        Ok(self.first_of(names)?.map(|given| given.value))
    }

    /// The folder for state: `HAK_HOME`, else `hak` in the platform's folder for local data.
    pub fn home(&self) -> Result<PathBuf> {
        let home = self
            .get("HAK_HOME")?
            .map(|home| path_from(&home, Path::new("")));
        home.or_else(|| Some(dirs::data_local_dir()?.join("hak")))
            .ok_or_else(|| {
                Error::config(
                    "this user has no home folder; set HAK_HOME to a folder for hak's state",
                )
            })
    }

    /// The first of `names` that is set, in the first layer that sets any.
    pub(super) fn first_of(&self, names: &[&str]) -> Result<Option<Given>> {
        let found = self
            .layers
            .iter()
            .flat_map(|layer| names.iter().map(|name| layer.get(name)));
        found.filter_map(Result::transpose).next().transpose()
    }
}

impl Layer {
    fn get(&self, name: &str) -> Result<Option<Given>> {
        let set = self.entries.iter().filter(|entry| !entry.is_empty());
        let Some(file) = &self.file else {
            let value = set.filter(|entry| entry.name == name).find_map(Entry::text);
            return Ok(value.map(|value| Given {
                value: value.to_owned(),
                origin: name.to_owned(),
            }));
        };
        let file = name_of(file.path());
        let mut first = None;
        for entry in set.filter(|entry| entry.name.eq_ignore_ascii_case(name)) {
            let value = entry.text().ok_or_else(|| {
                Error::config(format!(
                    "{file} line {}: {name} cannot be read; write each setting on a line of its own as NAME=value. If the value has a $, a quote or a backslash, put it in straight single quotes",
                    entry.line
                ))
            })?;
            let (line, earlier) = *first.get_or_insert((entry.line, value));
            if earlier != value {
                return Err(Error::config(format!(
                    "{file} line {}: {name} is already set to another value on line {line}; remove one",
                    entry.line
                )));
            }
        }
        Ok(first.map(|(line, value)| Given {
            value: value.to_owned(),
            origin: format!("{file} line {line}: {name}"),
        }))
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").finish_non_exhaustive()
    }
}
