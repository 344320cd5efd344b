//! A configuration as the owner has put it in force: the file's text and the variables that go with it.

use std::collections::BTreeMap;

use hedera_agent_kit::config::{
    ACCOUNT_VARIABLES, Config, Environment, Sources, StoreLocation, read_file,
};
use hedera_agent_kit::{AgentMode, Error, Result};
use serde::{Deserialize, Serialize};
use similar::{ChangeTag, TextDiff};
use url::Url;

use super::folder::Folder;
use crate::setup::Setup;
use crate::ui;
use crate::ui::style::{BAD, FAINT, GOOD, paint};

pub(crate) const NETWORK: &str = "HEDERA_NETWORK";
pub(crate) const ACCOUNT: &str = ACCOUNT_VARIABLES[0];
const HOME: &str = "HAK_HOME";
const STORE: &str = "HAK_STORE_URL";
/// Those that change no rule, so that the environment of `hak serve` may set them too.
const OF_SERVICE: [&str; 4] = [
    "HAK_HTTP_TOKEN",
    "HAK_METRICS_TOKEN",
    "HAK_WEBHOOK_URL",
    "HAK_WEBHOOK_SECRET",
];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Applied {
    /// The file's name in its folder.
    pub(crate) file: String,
    pub(crate) text: String,
    pub(crate) variables: BTreeMap<String, String>,
}

impl Applied {
    /// The folder's files and this shell's variables. Where the account and its records are stays as
    /// in `before` unless something says otherwise, since shells differ.
    pub(crate) fn read(setup: &Setup, folder: &Folder, before: Option<&Self>) -> Result<Self> {
        let text = match before.is_some_and(|it| !it.text.is_empty()) || folder.config.exists() {
            true => read_file(&folder.config)?,
            false => String::new(),
        };
        let environment = Environment::load()?.with_dotenv(folder.dotenv())?;
        let mut variables = before.map(|it| it.variables.clone()).unwrap_or_default();
        variables.retain(|name, _| [NETWORK, ACCOUNT, HOME].contains(&name.as_str()));
        if environment.get(HOME)?.is_some() || !variables.contains_key(HOME) {
            let home = environment.home()?;
            let home = std::path::absolute(&home).unwrap_or(home);
            variables.insert(HOME.to_owned(), home.display().to_string());
        }
        variables
            .extend((environment.get_any(&ACCOUNT_VARIABLES)?).map(|it| (ACCOUNT.to_owned(), it)));
        let file = folder
            .config
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let mut applied = Self {
            file,
            text,
            variables,
        };
        applied.take(&environment, [NETWORK, STORE].into_iter().chain(OF_SERVICE))?;
        let config = Config::load(applied.sources(setup, folder))?;
        applied.take(&environment, config.token_variables())?;
        Ok(applied)
    }

    fn take<'a>(
        &mut self,
        environment: &Environment,
        names: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        for name in names {
            (self.variables).extend(environment.get(name)?.map(|it| (name.to_owned(), it)));
        }
        Ok(())
    }

    /// With the tokens and the webhook that this process's own environment gives. No `.env` is read.
    pub(crate) fn for_service(&self, setup: &Setup, folder: &Folder) -> Result<Self> {
        let config = Config::load(self.sources(setup, folder))?;
        let tokens = config
            .token_variables()
            .filter(|name| ![NETWORK, ACCOUNT, HOME, STORE].contains(name));
        let names = tokens.chain(OF_SERVICE);
        let set = names.filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?)));
        let mut applied = self.clone();
        applied
            .variables
            .extend(set.filter(|(_, value)| !value.trim().is_empty()));
        Ok(applied)
    }

    pub(crate) fn sources(&self, setup: &Setup, folder: &Folder) -> Sources {
        let mut sources = Sources::applied(folder.path.join(&self.file), self.text.clone());
        sources.environment = Environment::from_variables(&self.variables);
        setup.with_additions(sources)
    }

    /// The settings, if they are such as a guard can have.
    pub(crate) fn config(&self, setup: &Setup, folder: &Folder) -> Result<Config> {
        let config = Config::load(self.sources(setup, folder))?;
        if config.mode() != AgentMode::Autonomous {
            return Err(Error::config(
                "a sealed folder cannot be in return-bytes mode, because its guard signs the transactions",
            ));
        }
        if *config.store_location() == StoreLocation::Memory {
            return Err(Error::config(
                "a guard needs a persistent store; remove `memory` from [store] or HAK_STORE_URL",
            ));
        }
        Ok(config)
    }

    /// Whether the folder's file is no longer this text.
    pub(crate) fn differs_from_file(&self, folder: &Folder) -> bool {
        let file = folder.path.join(&self.file);
        let text = file.is_file().then(|| read_file(&file).ok()).flatten();
        text.unwrap_or_default() != self.text
    }

    /// What `new` changes, each line after its sign. A secret's value is not shown.
    pub(crate) fn changes(&self, new: &Self) -> Vec<String> {
        let (old, new) = (self.shown(None), new.shown(Some(self)));
        let diff = TextDiff::from_lines(&old, &new);
        let mut lines = Vec::new();
        for group in diff.grouped_ops(3) {
            lines.extend((!lines.is_empty()).then(|| "  …".to_owned()));
            for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
                let sign = match change.tag() {
                    ChangeTag::Delete => '-',
                    ChangeTag::Insert => '+',
                    ChangeTag::Equal => ' ',
                };
                lines.push(format!("{sign} {}", change.value().trim_end()));
            }
        }
        lines
    }

    /// The descriptions that `new` changes, in plain words. A changed line does not show whose it
    /// is, and a changed name changes no line of the descriptions that use it.
    pub(crate) fn contract_changes(
        &self,
        new: &Self,
        setup: &Setup,
        folder: &Folder,
    ) -> Vec<String> {
        let words = |applied: &Self| -> Vec<_> {
            let Ok(config) = Config::load(applied.sources(setup, folder)) else {
                return Vec::new();
            };
            let words = config.contracts().in_words();
            words.iter().map(|it| config.names().label(it)).collect()
        };
        let (old, new) = (words(self), words(new));
        let only = |sign, these: &[String], others: &[String]| -> Vec<_> {
            let changed = these.iter().filter(|it| !others.contains(it));
            changed.map(|it| format!("{sign} {it}")).collect()
        };
        match [only('-', &old, &new), only('+', &new, &old)].concat() {
            lines if lines.is_empty() => lines,
            lines => [vec!["  In plain words:".to_owned()], lines].concat(),
        }
    }

    fn shown(&self, before: Option<&Self>) -> String {
        let mut lines: Vec<_> = self.text.lines().map(str::to_owned).collect();
        for (name, value) in &self.variables {
            let is_new = before.is_some_and(|it| it.variables.get(name) != Some(value));
            let value = match (place_of(value), if is_new { "new" } else { "set" }) {
                _ if [NETWORK, ACCOUNT, HOME].contains(&name.as_str())
                    || (name == STORE && value.starts_with("sqlite:")) =>
                {
                    value.clone()
                }
                (Some(host), word) => format!("({word}, at {host})"),
                (None, word) => format!("({word})"),
            };
            lines.push(format!("{name}={value}"));
        }
        lines.join("\n") + "\n"
    }
}

/// Where a URL leads. The rest of it may hold a password.
fn place_of(value: &str) -> Option<String> {
    let Ok(url) = Url::parse(value.trim()) else {
        return value
            .contains("://")
            .then(|| "an address that cannot be read".to_owned());
    };
    let mut places = Vec::from_iter(url.host_str().map(|host| match url.port() {
        Some(port) => format!("{host}:{port}"),
        None => host.to_owned(),
    }));
    // PostgreSQL takes these too.
    let named = url
        .query_pairs()
        .filter(|(name, _)| name.starts_with("host"));
    places.extend(named.map(|(_, host)| host.into_owned()));
    (!places.is_empty()).then(|| places.join(" and "))
}

/// The lines of [`Applied::changes`] for a terminal, with nothing in them hidden.
pub(crate) fn paint_changes(lines: &[String]) -> String {
    let paint = |line: &String| {
        let style = match line.chars().next() {
            Some('-') => BAD,
            Some('+') => GOOD,
            _ => FAINT,
        };
        paint(style, &ui::one_line(line))
    };
    lines.iter().map(paint).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_url_is_shown_by_where_it_really_leads() {
        for (url, place) in [
            (
                "http://10.0.0.1:81#@hooks.example.com/x",
                Some("10.0.0.1:81"),
            ),
            ("https://a.example\\@b.example/", Some("a.example")),
            (
                "postgres://ana:secret@db/hak?host=other",
                Some("db and other"),
            ),
            ("a token", None),
        ] {
            assert_eq!(super::place_of(url).as_deref(), place);
        }
    }
}
