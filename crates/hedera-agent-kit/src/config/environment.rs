//! Environment variables, of the process and of `.env` files.

use std::cell::Cell;
use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hak_core::{Error, Result};

use super::text::{name_of, path_from, read_file};

/// Variables in layers, of which the first to set a name wins. An empty value counts as unset.
/// Reading a `.env` file does not change the process's own environment.
#[derive(Clone, Default)]
pub struct Environment {
    layers: Vec<Layer>,
}

#[derive(Clone, Default)]
struct Layer {
    /// `None` for the process.
    file: Option<String>,
    entries: Vec<Entry>,
    /// Lines that do not parse. A `.env` file is often shared with other programs, so they are
    /// an error only to someone who asks for a name that is in them.
    unreadable: Vec<(usize, String)>,
}

#[derive(Clone)]
struct Entry {
    name: String,
    value: String,
    line: usize,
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
            value: value.into(),
            line: 0,
        });
        Self {
            layers: vec![Layer {
                entries: entries.collect(),
                ..Layer::default()
            }],
        }
    }

    /// Adds the file at `path`, if there is one, beneath the variables and above earlier files.
    pub fn with_dotenv(mut self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // Python projects often have a folder of this name.
        if path.exists() && !path.is_dir() {
            let place = self
                .layers
                .iter()
                .take_while(|layer| layer.file.is_none())
                .count();
            self.layers
                .insert(place, Layer::parse(name_of(path), &read_file(path)?));
        }
        Ok(self)
    }

    /// The value of `name`, without surrounding space. It is an error if a `.env` file sets it
    /// on a line that does not parse, or to two different values.
    pub fn get(&self, name: &str) -> Result<Option<String>> {
        Ok(self.first_of(&[name])?.map(|given| given.value))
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
    fn parse(file: String, text: &str) -> Self {
        let lines: Vec<_> = text.lines().collect();
        let read = Cell::new(0);
        let mut layer = Self {
            file: Some(file),
            ..Self::default()
        };
        let mut start = 0;
        for item in dotenvy::from_read_iter(LineByLine {
            lines: &lines,
            read: &read,
            rest: io::Cursor::default(),
        }) {
            let numbered = (1..).zip(&lines).take(read.get()).skip(start);
            let mut own = numbered
                .filter(|(_, line)| !line.trim().is_empty() && !line.trim().starts_with('#'));
            let line = own.clone().next().map_or(0, |(number, _)| number);
            if let Ok((name, value)) = item {
                layer.entries.push(Entry { name, value, line });
                // Only its first line is accounted for: a stray quote takes later ones into the value.
                own.next();
            }
            layer
                .unreadable
                .extend(own.map(|(_, text)| (line, (*text).to_owned())));
            start = read.get();
        }
        layer
    }

    fn get(&self, name: &str) -> Result<Option<Given>> {
        let Some(file) = &self.file else {
            let entry = self
                .entries
                .iter()
                .find(|entry| entry.name == name && !entry.value.trim().is_empty());
            return Ok(entry.map(|entry| Given {
                value: entry.value.trim().to_owned(),
                origin: name.to_owned(),
            }));
        };
        let names = |text: &str| {
            text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .any(|word| word.eq_ignore_ascii_case(name))
        };
        if let Some((line, _)) = self.unreadable.iter().find(|(_, text)| names(text)) {
            return Err(Error::config(format!(
                "{file} line {line}: {name} cannot be read; write each setting on a line of its own as NAME=value, \
                 with straight single quotes round a value that has spaces, quotes or backslashes"
            )));
        }
        let mut set = self.entries.iter().filter(|entry| {
            entry.name.eq_ignore_ascii_case(name) && !entry.value.trim().is_empty()
        });
        let Some(first) = set.next() else {
            return Ok(None);
        };
        if let Some(other) = set.find(|other| other.value.trim() != first.value.trim()) {
            return Err(Error::config(format!(
                "{file} line {}: {name} is already set to another value on line {}; remove one",
                other.line, first.line
            )));
        }
        Ok(Some(Given {
            value: first.value.trim().to_owned(),
            origin: format!("{file} line {}: {name}", first.line),
        }))
    }
}

/// Hands the parser one line at a time, since it does not count them itself.
struct LineByLine<'a> {
    lines: &'a [&'a str],
    read: &'a Cell<usize>,
    rest: io::Cursor<String>,
}

impl Read for LineByLine<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.rest.read(buffer)?, self.lines.get(self.read.get())) {
            (0, Some(line)) => {
                self.read.set(self.read.get() + 1);
                self.rest = io::Cursor::new(format!("{}\n", line.trim()));
                self.rest.read(buffer)
            }
            (count, _) => Ok(count),
        }
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").finish_non_exhaustive()
    }
}
