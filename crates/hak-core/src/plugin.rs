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
    only: Option<Vec<String>>,
    pub(crate) labels_ids: bool,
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
            only: None,
            labels_ids: false,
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

    /// Has the owner's names put beside the ids in its tools' messages. They must then quote all
    /// text that others wrote, as [`Names::label`](crate::Names::label) says.
    #[must_use]
    pub fn with_labelled_ids(self) -> Self {
        Self {
            labels_ids: true,
            ..self
        }
    }

    /// Offers only the tools with these method names. Unlike whole plugins, such a part may be
    /// loaded beside its plugin, or beside another part of it.
    #[must_use]
    pub fn only(self, methods: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let methods = methods.into_iter().map(|it| it.as_ref().to_owned());
        Self {
            only: Some(methods.filter(|it| self.offers(it)).collect()),
            ..self
        }
    }

    /// Whether it offers the tool of this name, if it has one.
    #[doc(hidden)]
    pub fn offers(&self, method: &str) -> bool {
        self.only
            .as_ref()
            .is_none_or(|only| only.iter().any(|it| it == method))
    }

    /// Whether it has been narrowed with [`only`](Self::only).
    #[doc(hidden)]
    pub fn is_part(&self) -> bool {
        self.only.is_some()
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
