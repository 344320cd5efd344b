//! A named set of tools.

use std::fmt;
use std::sync::Arc;

use crate::{AnyTool, Context};

type Factory = dyn Fn(&Context) -> Vec<AnyTool> + Send + Sync;

/// A named set of tools, made for each toolkit from its context.
#[derive(Clone)]
pub struct Plugin {
    name: String,
    version: Option<String>,
    description: Option<String>,
    tools: Arc<Factory>,
}

impl Plugin {
    /// A plugin with a kebab-case name: `Plugin::new("my-plugin", |_| vec![MyTool.into()])`.
    pub fn new(
        name: impl Into<String>,
        tools: impl Fn(&Context) -> Vec<AnyTool> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            version: None,
            description: None,
            tools: Arc::new(tools),
        }
    }

    /// Sets its semantic version.
    #[must_use]
    pub fn with_version(self, version: impl Into<String>) -> Self {
        Self {
            version: Some(version.into()),
            ..self
        }
    }

    /// Says what it is for.
    #[must_use]
    pub fn with_description(self, description: impl Into<String>) -> Self {
        Self {
            description: Some(description.into()),
            ..self
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its version.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// What it is for.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    pub(crate) fn tools(&self, cx: &Context) -> Vec<AnyTool> {
        (self.tools)(cx)
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plugin")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
