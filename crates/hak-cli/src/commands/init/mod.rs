//! `hak init`.

mod clients;
mod gitignore;
mod variables;

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use hedera_agent_kit::config::{Config, Environment, Sources, StoreLocation};
use hedera_agent_kit::{Error, Result};
use serde_json::json;

use self::clients::Server;
use crate::exit::Exit;
use crate::setup::Setup;
use crate::ui;
use crate::ui::style::{GOOD, WARN, paint};

const CONFIG: &str = include_str!("../../../templates/hak.toml");
const DOTENV: &str = include_str!("../../../templates/env");

/// Write a hak.toml with safe limits, a .env and a .gitignore, and show how to connect an MCP client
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
        let environment = Environment::load()?;
        let config = match setup.file() {
            Some(file) => file.to_owned(),
            None => (environment.get("HAK_CONFIG")?).map_or("hak.toml".into(), PathBuf::from),
        };
        let [dotenv, gitignore] = [".env", ".gitignore"].map(|name| config.with_file_name(name));
        let secrets = DOTENV.to_owned() + &variables::store_line(&environment)?;
        let (mut created, mut kept) = (Vec::new(), Vec::new());
        for (path, text, is_secret) in [(&config, CONFIG, false), (&dotenv, &secrets, true)] {
            let is_new = create(path, text, is_secret).map_err(|error| unwritable(path, &error))?;
            if is_new { &mut created } else { &mut kept }.push(path.display().to_string());
        }

        let sources = Sources::discover(Some(config.clone()))?;
        let had_gitignore = gitignore.exists();
        let ignored = gitignore::add(&gitignore, &private_paths(&dotenv, &sources))
            .map_err(|error| unwritable(&gitignore, &error))?;
        if !had_gitignore {
            created.push(gitignore.display().to_string());
        }
        let (variables, warnings) = variables::for_clients(&sources.environment, &dotenv)?;
        let server = Server::new(&config, variables)?;

        if setup.json {
            let clients = server.to_json();
            ui::print_json(
                &json!({ "created": created, "kept": kept, "ignored": ignored, "clients": clients, "warnings": warnings }),
            )?;
            return Ok(Exit::Success);
        }
        let (done, note) = (paint(GOOD, "✓"), paint(WARN, "!"));
        let mut lines: Vec<_> = (created.iter())
            .map(|name| format!("{done} Wrote {}\n", ui::clean(name)))
            .collect();
        if had_gitignore && !ignored.is_empty() {
            let added = format!("{} to {}", ignored.join(", "), gitignore.display());
            lines.push(format!("{done} Added {}\n", ui::clean(&added)));
        }
        lines.extend(kept.iter().map(|name| {
            let name = ui::clean(name);
            format!("{note} {name} exists already, and was left as it is\n")
        }));
        ui::print(&format!("{}\n{server}", lines.concat()))?;
        warnings.iter().for_each(|warning| ui::warn(warning));
        ui::note(
            "\nNext: `hak policy check` explains the limits. For a real network, fill in .env and run `hak doctor`.",
        );
        Ok(Exit::Success)
    }
}

/// What must stay out of version control, if it is in the project's folder: secrets and state.
fn private_paths(dotenv: &Path, sources: &Sources) -> Vec<PathBuf> {
    let mut paths = vec![dotenv.to_owned()];
    paths.extend(sources.environment.home());
    // A file that is there already and does not load is for `hak doctor` to explain.
    if let Ok(config) = Config::load(sources.clone()) {
        paths.extend(config.key_file());
        if let StoreLocation::Sqlite(store) = config.store_location() {
            let with_suffix = |suffix| format!("{}{suffix}", store.display()).into();
            paths.extend(["", "-wal", "-shm"].map(with_suffix));
        }
    }
    paths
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

fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::msg(format!("cannot write {}: {error}", path.display()))
}

/// Clients start a server in a folder and with a PATH of their own.
fn absolute(path: &Path) -> Result<String> {
    match std::path::absolute(path) {
        Ok(path) => Ok(path.display().to_string()),
        Err(error) => Err(Error::msg(format!(
            "cannot tell where {} is: {error}",
            path.display()
        ))),
    }
}
