//! Which plugins are loaded, and which of their tools are offered.

use hak_core::{Error, Plugin, Result, ToolkitBuilder};

use super::document::Document;
use super::file::File;
use super::sources::Overrides;
use crate::plugins;

pub(super) struct Selection {
    own: Vec<Plugin>,
    listed: Vec<Plugin>,
    listed_by: ListedBy,
    /// The names of the plugins that would be listed with no override.
    pub(super) without_override: Vec<String>,
    pub(super) tools: Option<Vec<String>>,
    pub(super) read_only: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ListedBy {
    Default,
    File,
    Override,
}

impl Selection {
    pub(super) fn new(
        overrides: &Overrides,
        file: &File,
        default: Vec<String>,
        own: Vec<Plugin>,
        document: &Document,
    ) -> Result<Self> {
        let in_file = file
            .plugins
            .as_deref()
            .map(|names| find(names, &own))
            .transpose();
        let in_file = in_file.map_err(|error| document.error(&["plugins"], error))?;
        let (listed, listed_by) = match in_file {
            Some(listed) => (listed, ListedBy::File),
            None => {
                let buys = (!file.x402.hosts.is_empty()).then(|| "x402".to_owned());
                let default = Vec::from_iter(default.into_iter().chain(buys));
                (find(&default, &own)?, ListedBy::Default)
            }
        };
        let without_override = listed.iter().map(|it| it.name().to_owned()).collect();
        let (listed, listed_by) = match &overrides.plugins {
            Some(names) => (
                find(names, &own).map_err(|error| Error::config(format!("--plugins: {error}")))?,
                ListedBy::Override,
            ),
            None => (listed, listed_by),
        };
        // The official server's way of saying that there is no list.
        let is_all = |tools: &Vec<String>| {
            tools
                .iter()
                .any(|tool| tool.trim().eq_ignore_ascii_case("all"))
        };
        let tools = overrides
            .tools
            .as_deref()
            .or(file.tools.as_deref())
            .map(tidy)
            .filter(|tools| !is_all(tools));
        Ok(Self {
            own,
            listed,
            listed_by,
            without_override,
            tools,
            read_only: overrides.read_only || file.read_only,
        })
    }

    /// Naming a tool is enough to load it, unless plugins are listed at the same level or above.
    pub(super) fn apply(
        &self,
        builder: ToolkitBuilder,
        agents_tools: Option<&[String]>,
    ) -> ToolkitBuilder {
        let draws_on_all = match self.listed_by {
            ListedBy::Default => self.tools.is_some() || agents_tools.is_some(),
            ListedBy::File => agents_tools.is_some(),
            ListedBy::Override => false,
        };
        let built_in = if draws_on_all {
            plugins::all_plugins()
        } else {
            self.listed.clone()
        };
        let builder = builder
            .plugins(built_in)
            .plugins(self.own.iter().cloned())
            .read_only(self.read_only);
        let tools = match (self.tools.clone(), agents_tools.map(tidy)) {
            (Some(all), Some(own)) => Some(
                own.into_iter()
                    .filter(|tool| all.iter().any(|other| stem(other) == stem(tool)))
                    .collect(),
            ),
            (all, own) => all.or(own),
        };
        match tools {
            Some(tools) => builder.tools(tools),
            None => builder,
        }
    }
}

fn find(names: &[String], own: &[Plugin]) -> Result<Vec<Plugin>> {
    let mut found: Vec<Plugin> = Vec::new();
    for name in tidy(names)
        .iter()
        .filter(|name| !own.iter().any(|plugin| plugin.name() == *name))
    {
        for plugin in plugins::by_name(name)? {
            if !found
                .iter()
                .any(|other| other.name() == plugin.name() && !other.is_part())
            {
                found.push(plugin);
            }
        }
    }
    Ok(found)
}

fn tidy(names: &[String]) -> Vec<String> {
    names
        .iter()
        .map(|name| name.trim().to_owned())
        .filter(|name| !name.is_empty())
        .collect()
}

fn stem(tool: &str) -> &str {
    tool.strip_suffix("_tool").unwrap_or(tool)
}
