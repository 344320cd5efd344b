//! How a tool presents itself.

use serde_json::Value;

use crate::{OutputParser, ToolKind, transaction_tool_output_parser, untyped_query_output_parser};

/// A tool's names, description and kind.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name that a model calls: snake case, ending in `_tool`.
    pub method: String,
    /// The name that a person reads.
    pub name: String,
    /// What a model needs to know beyond the schema.
    pub description: String,
    /// Whether it can change the ledger.
    pub kind: ToolKind,
    /// Whether it can give away or destroy something. MCP clients show this as a hint.
    pub destructive: bool,
    /// Reads the tool's serialised result back.
    pub output_parser: OutputParser,
    pub(crate) scheduling: Scheduling,
    pub(crate) has_rows: bool,
    /// Whether it is the tool whose stages 4 and 6 are requests to a seller, which the runner makes.
    pub(crate) buys: bool,
    pub(crate) schema: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scheduling {
    Refused,
    Offered,
    Unlisted,
}

impl ToolSpec {
    /// A tool that builds transactions. The runner adds `idempotencyKey` to its parameters.
    pub fn transaction(
        method: impl Into<String>,
        name: impl Into<String>,
        description: impl Into<String>,
    ) -> Self {
        Self {
            method: method.into(),
            name: name.into(),
            description: description.into(),
            kind: ToolKind::Transaction,
            destructive: true,
            output_parser: transaction_tool_output_parser,
            scheduling: Scheduling::Refused,
            has_rows: false,
            buys: false,
            schema: None,
        }
    }

    /// A tool that only reads.
    pub fn query(
        method: impl Into<String>,
        name: impl Into<String>,
        description: impl Into<String>,
    ) -> Self {
        Self {
            kind: ToolKind::Query,
            destructive: false,
            output_parser: untyped_query_output_parser,
            ..Self::transaction(method, name, description)
        }
    }

    /// Adds `schedulingParams`; the runner then wraps the transaction in a schedule when asked to.
    #[must_use]
    pub fn schedulable(self) -> Self {
        Self {
            scheduling: Scheduling::Offered,
            ..self
        }
    }

    /// Honours `schedulingParams` without listing it, for a transaction that only some networks
    /// allow in a schedule.
    #[must_use]
    pub fn schedulable_unlisted(self) -> Self {
        Self {
            scheduling: Scheduling::Unlisted,
            ..self
        }
    }

    /// Lists the parameter `paidRows`, for a tool that can leave rows out.
    #[doc(hidden)]
    #[must_use]
    pub fn with_rows(self) -> Self {
        Self {
            has_rows: true,
            ..self
        }
    }

    /// Says that it gives nothing away and destroys nothing.
    #[must_use]
    pub fn additive(self) -> Self {
        Self {
            destructive: false,
            ..self
        }
    }

    /// Enforces and advertises this JSON Schema in place of the one derived from `Params`, for a
    /// tool whose parameters are known only at run time.
    #[must_use]
    pub fn with_schema(self, schema: Value) -> Self {
        Self {
            schema: Some(schema),
            ..self
        }
    }

    /// Uses another output parser.
    #[must_use]
    pub fn with_output_parser(self, output_parser: OutputParser) -> Self {
        Self {
            output_parser,
            ..self
        }
    }
}
