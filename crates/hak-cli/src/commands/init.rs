//! `hak init`.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use hedera_agent_kit::{Error, Result};
use serde_json::{Value, json};

use crate::exit::Exit;
use crate::setup::Setup;
use crate::ui;
use crate::ui::style::{FAINT, GOOD, NAME, STRONG, WARN, paint};

const CONFIG: &str = include_str!("../../templates/hak.toml");
const DOTENV: &str = include_str!("../../templates/env");

/// Write a hak.toml with safe limits and a .env template, and show how to connect an MCP client
///
/// It overwrites nothing, so it can be run again to see the clients' settings.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak init", "In this folder"),
    ("hak init --config ~/agent/hak.toml", "In another, which is created if need be"),
]))]
pub(crate) struct Args {}

impl Args {
    pub(crate) fn run(self, setup: &Setup) -> Result<Exit> {
        let config = setup.file().unwrap_or(Path::new("hak.toml"));
        let dotenv = config.with_file_name(".env");
        let (mut created, mut kept) = (Vec::new(), Vec::new());
        for (path, text, is_secret) in [(config, CONFIG, false), (&dotenv, DOTENV, true)] {
            let is_new = create(path, text, is_secret)
                .map_err(|error| Error::msg(format!("cannot write {}: {error}", path.display())))?;
            if is_new { &mut created } else { &mut kept }.push(path.display().to_string());
        }

        // Clients start a server in a folder and with a PATH of their own.
        let located =
            std::env::current_exe().and_then(|program| Ok((program, std::path::absolute(config)?)));
        let (program, config) = located.map_err(|error| {
            Error::msg(format!("cannot tell where hak or its file is: {error}"))
        })?;
        let (program, config) = (program.display().to_string(), config.display().to_string());
        let server = json!({ "command": program, "args": ["mcp", "--config", config] });
        let servers = json!({ "mcpServers": { "hedera": server } });
        let vs_code = json!({ "servers": { "hedera": { "type": "stdio", "command": program, "args": server["args"] } } });
        let claude_code = format!(
            "claude mcp add hedera -- {} mcp --config {}",
            ui::shell_word(&program),
            ui::shell_word(&config)
        );

        if setup.json {
            let clients = json!({ "claudeDesktop": servers, "claudeCode": claude_code, "cursor": servers, "vsCode": vs_code });
            ui::print_json(&json!({ "created": created, "kept": kept, "clients": clients }))?;
            return Ok(Exit::Success);
        }
        let wrote = created
            .iter()
            .map(|name| format!("{} Wrote {}\n", paint(GOOD, "✓"), ui::clean(name)));
        let left = kept.iter().map(|name| {
            format!(
                "{} {} exists already, and was left as it is\n",
                paint(WARN, "!"),
                ui::clean(name)
            )
        });
        let client = |name: &str, place: &str, settings: &str| {
            format!(
                "{} {}\n{}\n",
                paint(STRONG, name),
                paint(FAINT, place),
                paint(NAME, settings)
            )
        };
        let sections = [
            wrote.chain(left).collect(),
            client("Claude Code", "(run this)", &format!("  {claude_code}")),
            client(
                "Claude Desktop and Cursor",
                "(claude_desktop_config.json, .cursor/mcp.json)",
                &indented(&servers),
            ),
            client("VS Code", "(.vscode/mcp.json)", &indented(&vs_code)),
        ];
        ui::print(&sections.join("\n"))?;
        ui::note(
            "\nNext: `hak policy check` explains the limits. For a real network, fill in .env, keep it out of git, and run `hak doctor`.",
        );
        Ok(Exit::Success)
    }
}

/// Whether the file is new.
fn create(path: &Path, text: &str, is_secret: bool) -> io::Result<bool> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_secret { 0o600 } else { 0o666 });
    match options.write(true).create_new(true).open(path) {
        Ok(mut file) => file.write_all(text.as_bytes()).map(|()| true),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error),
    }
}

/// Settings with a line for each of the server's keys.
fn indented(settings: &Value) -> String {
    let (key, servers) = settings
        .as_object()
        .and_then(|settings| settings.iter().next())
        .map_or(("", &Value::Null), |(key, servers)| (key, servers));
    let fields = servers["hedera"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| format!("    \"{name}\": {value}"));
    format!(
        "  {{ \"{key}\": {{ \"hedera\": {{\n{}\n  }} }} }}",
        fields.collect::<Vec<_>>().join(",\n")
    )
}
