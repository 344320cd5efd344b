//! The settings with which each MCP client starts `hak mcp`.

use std::fmt;
use std::path::Path;

use hedera_agent_kit::{Error, Result};
use serde_json::{Map, Value, json};

use super::variables::Variables;
use crate::ui;
use crate::ui::style::{FAINT, NAME, STRONG, paint};

pub(super) struct Server {
    program: String,
    config: String,
    variables: Variables,
}

impl Server {
    pub(super) fn new(config: &Path, variables: Variables) -> Result<Self> {
        let program = std::env::current_exe()
            .map_err(|error| Error::msg(format!("cannot tell where hak is: {error}")))?;
        Ok(Self {
            program: program.display().to_string(),
            config: super::absolute(config)?,
            variables,
        })
    }

    pub(super) fn to_json(&self) -> Value {
        let servers = json!({ "mcpServers": { "hedera": self.fields(None) } });
        json!({
            "claudeDesktop": servers,
            "claudeCode": self.command("claude"),
            "codex": self.command("codex"),
            "cursor": servers,
            "vsCode": { "servers": { "hedera": self.fields(Some("stdio")) } },
        })
    }

    fn fields(&self, kind: Option<&str>) -> Map<String, Value> {
        let variables = self.variables.iter().cloned();
        let kind = kind.map(|kind| ("type", kind.into()));
        let fields = kind.into_iter().chain([
            ("command", json!(self.program)),
            ("args", json!(["mcp", "--config", self.config])),
            ("env", variables.collect()),
        ]);
        fields.map(|(key, value)| (key.to_owned(), value)).collect()
    }

    /// Claude Code and Codex take the same arguments.
    fn command(&self, client: &str) -> String {
        let variables = self.variables.iter();
        let options =
            variables.map(|(name, value)| format!("--env {name}={} ", ui::shell_word(value)));
        format!(
            "{client} mcp add hedera {}-- {} mcp --config {}",
            options.collect::<String>(),
            ui::shell_word(&self.program),
            ui::shell_word(&self.config)
        )
    }

    /// JSON settings with a line for each of the server's keys.
    fn indented(&self, list: &str, kind: Option<&str>) -> String {
        let fields = self.fields(kind).into_iter();
        let lines: Vec<_> = fields
            .map(|(key, value)| format!("    \"{key}\": {value}"))
            .collect();
        format!(
            "{{ \"{list}\": {{ \"hedera\": {{\n{}\n  }} }} }}",
            lines.join(",\n")
        )
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clients = [
            (
                "Claude Code",
                "(run this in the project where you use the agent)",
                self.command("claude"),
            ),
            (
                "Codex",
                "(run this in the project where you use the agent)",
                self.command("codex"),
            ),
            (
                "Claude Desktop and Cursor",
                "(claude_desktop_config.json, .cursor/mcp.json)",
                self.indented("mcpServers", None),
            ),
            (
                "VS Code",
                "(.vscode/mcp.json)",
                self.indented("servers", Some("stdio")),
            ),
        ];
        let sections = clients.map(|(name, place, settings)| {
            let (name, place) = (paint(STRONG, name), paint(FAINT, place));
            format!("{name} {place}\n  {}\n", paint(NAME, &settings))
        });
        f.write_str(&sections.join("\n"))
    }
}
