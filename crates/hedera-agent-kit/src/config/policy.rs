//! The `[[policy]]` tables, which are read once the names that they may use are known.

use std::collections::BTreeMap;
use std::sync::Arc;

use hak_core::{Names, Policy, Result};

use super::document::{Document, segments};
use super::file::{File, PolicyTable};
use crate::policies::PolicyConfig;

pub(super) struct Built {
    pub(super) config: PolicyConfig,
    pub(super) policy: Arc<dyn Policy>,
}

pub(super) struct Policies {
    pub(super) shared: Vec<Built>,
    of_agents: BTreeMap<String, Vec<Built>>,
}

impl Policies {
    pub(super) fn read(file: &File, names: &Names, document: &Document) -> Result<Self> {
        let read = |tables: &[PolicyTable], under: &[&str]| -> Result<Vec<_>> {
            let one = |(index, table): (usize, _)| {
                let path = under.iter().map(ToString::to_string);
                let path = path.chain([index.to_string()]).collect();
                build(table, path, names, document)
            };
            tables.iter().enumerate().map(one).collect()
        };
        let shared = read(&file.policy, &["policy"])?;
        let mut of_agents = BTreeMap::new();
        for (name, agent) in &file.agents {
            let own = read(&agent.policy, &["agents", name, "policy"])?;
            of_agents.insert(name.clone(), own);
        }
        Ok(Self { shared, of_agents })
    }

    /// Those that only this agent has.
    pub(super) fn of(&self, agent: Option<&str>) -> &[Built] {
        let own = agent.and_then(|agent| self.of_agents.get(agent));
        own.map_or(&[], Vec::as_slice)
    }
}

fn build(
    table: &PolicyTable,
    path: Vec<String>,
    names: &Names,
    document: &Document,
) -> Result<Built> {
    let blame = |error| document.error(&path, error);
    let table = PolicyConfig::with_ids(table.0.clone().into(), names).map_err(blame)?;
    let config: PolicyConfig = serde_path_to_error::deserialize(table).map_err(|error| {
        let path = [path.clone(), segments(error.path())].concat();
        document.error(&path, error.inner())
    })?;
    Ok(Built {
        policy: config.build().map_err(blame)?,
        config,
    })
}
