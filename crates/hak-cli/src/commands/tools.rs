//! `hak tools`.

use hedera_agent_kit::{Dialect, Result, ToolInfo, ToolKind, Toolkit};
use serde_json::{Map, Value, json};

use crate::args::ToolkitArgs;
use crate::exit::Exit;
use crate::setup::Setup;
use crate::ui::style::{FAINT, NAME, STRONG, WARN, paint};
use crate::ui::{self, Cell, Table};

/// List the tools, or describe one
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak tools", "What an agent would be offered"),
    ("hak tools --plugins all", "Every built-in tool"),
    ("hak tools transfer_hbar", "One tool's parameters; with --json, its schema"),
]))]
pub(crate) struct Args {
    /// The tool to describe, with or without `_tool`
    tool: Option<String>,

    /// Print definitions for a model provider: openai, openai-strict, openai-responses,
    /// openai-responses-strict, anthropic or gemini
    #[arg(long, value_name = "PROVIDER")]
    format: Option<Dialect>,

    #[command(flatten)]
    toolkit: ToolkitArgs,
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let (kit, config) = match setup.agent_client(&self.toolkit, true).await? {
            Some(kit) => (kit.current(), None),
            None => {
                let config = setup.config(&self.toolkit)?;
                (setup.toolkit(&config.without_key()).await?, Some(config))
            }
        };
        if let Some(dialect) = self.format {
            let definitions = match &self.tool {
                Some(name) => kit.tool(name)?.definition(dialect),
                None => kit.definitions(dialect).into(),
            };
            return ui::print_json(&definitions).map(|()| Exit::Success);
        }
        match &self.tool {
            None if setup.json => ui::print_json(&kit.tools().map(as_json).collect::<Value>())?,
            None => list(&kit)?,
            Some(name) => {
                let tool = kit.tool(name).map_err(|error| {
                    config
                        .and_then(|it| setup.not_offered(&it, &kit, name))
                        .unwrap_or(error)
                })?;
                ui::answer(setup.json, &as_json(tool), || describe(tool))?;
            }
        }
        Ok(Exit::Success)
    }
}

fn as_json(tool: &ToolInfo) -> Value {
    json!({
        "method": tool.spec.method,
        "name": tool.spec.name,
        "plugin": tool.plugin,
        "kind": kind(tool),
        "destructive": tool.spec.destructive,
        "description": tool.spec.description,
        "inputSchema": tool.schema,
    })
}

fn kind(tool: &ToolInfo) -> &'static str {
    if tool.spec.kind == ToolKind::Query {
        "query"
    } else {
        "transaction"
    }
}

fn list(kit: &Toolkit) -> Result<()> {
    if kit.tools().next().is_none() {
        ui::note(
            "No tools are offered. See `plugins` and `tools` in hak.toml, and the flags of the same names.",
        );
        return Ok(());
    }
    let mut table = Table::new(&["TOOL", "KIND", "PLUGIN"]);
    for tool in kit.tools() {
        let style = if tool.spec.kind == ToolKind::Query {
            FAINT
        } else {
            WARN
        };
        table.row([
            Cell::styled(NAME, &tool.spec.method),
            Cell::styled(style, kind(tool)),
            Cell::plain(&tool.plugin),
        ]);
    }
    ui::print(&table.to_string())?;
    ui::note(&format!(
        "\n{}. `hak tools NAME` describes one.",
        ui::count(kit.tools().count(), "tool")
    ));
    Ok(())
}

fn describe(tool: &ToolInfo) -> String {
    let spec = &tool.spec;
    let about = paint(FAINT, &format!("{} tool of {}", kind(tool), tool.plugin));
    let mut parameters = Table::new(&[]).indented(2);
    add_parameters(&mut parameters, &tool.manual_schema, 0);
    let parameters = Some(parameters.to_string())
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| "  None.\n".to_owned());
    let usage = match sample(&tool.schema) {
        Value::Object(required) if required.is_empty() => format!("hak call {}", spec.method),
        sample => format!("hak call {} '{sample}'", spec.method),
    };
    format!(
        "{}  {about}\n\n{}\n{}\n{parameters}\n{}\n  {}",
        paint(STRONG, &spec.method),
        Table::paragraphs(&spec.description),
        paint(STRONG, "Parameters"),
        paint(STRONG, "Usage"),
        paint(NAME, &usage),
    )
}

/// Each property of an object's schema, with whether it is required.
fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value, bool)> {
    let is_required = |name: &str| {
        schema["required"]
            .as_array()
            .is_some_and(|names| names.iter().any(|required| required == name))
    };
    schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(move |(name, property)| (name, property, is_required(name)))
}

fn add_parameters(table: &mut Table, schema: &Value, depth: usize) {
    for (name, property, required) in properties(schema) {
        let item = property.get("items");
        let kind = item.unwrap_or(property)["type"].as_str().unwrap_or("any");
        let mut about = property["description"]
            .as_str()
            .unwrap_or_default()
            .replace('\n', " ");
        if let Some(choices) = property["enum"].as_array() {
            about = format!(
                "{about} One of {}.",
                choices
                    .iter()
                    .map(Value::to_string)
                    .collect::<Vec<_>>()
                    .join(", ")
            );
        }
        table.row([
            Cell::styled(NAME, format!("{}{name}", "  ".repeat(depth))),
            Cell::styled(
                FAINT,
                if item.is_some() {
                    format!("{kind}[]")
                } else {
                    kind.to_owned()
                },
            ),
            Cell::styled(WARN, if required { "required" } else { "" }),
            Cell::plain(about.trim()),
        ]);
        add_parameters(table, item.unwrap_or(property), depth + 1);
    }
}

/// The shape of the required parameters, to fill in.
fn sample(schema: &Value) -> Value {
    match schema["type"].as_str() {
        Some("object") => {
            let required = properties(schema).filter(|(_, _, required)| *required);
            required
                .map(|(name, property, _)| (name.clone(), sample(property)))
                .collect::<Map<_, _>>()
                .into()
        }
        Some("array") => json!([sample(&schema["items"])]),
        Some("number" | "integer") => json!(1),
        Some("boolean") => json!(true),
        _ => schema["enum"].get(0).cloned().unwrap_or_else(|| json!("…")),
    }
}
