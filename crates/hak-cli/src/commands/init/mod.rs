//! `hak init`.

mod account;
mod clients;
mod gitignore;
mod service;
mod variables;

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use hedera_agent_kit::config::{Config, Environment, Sources, StoreLocation};
use hedera_agent_kit::remote::GuardAddress;
use hedera_agent_kit::{Error, Result};
use serde_json::json;

use self::clients::Server;
use crate::exit::Exit;
use crate::seal::folder::{Folder, LOCK_FILE, unwritable};
use crate::seal::prompt::Prompt;
use crate::setup::Setup;
use crate::ui;
use crate::ui::style::{GOOD, WARN, paint};

const CONFIG: &str = include_str!("../../../templates/hak.toml");
const DOTENV: &str = include_str!("../../../templates/env");
const SEALED_DOTENV: &str = include_str!("../../../templates/env-sealed");

/// Write a hak.toml with safe limits, a .env and a .gitignore, and show how to connect an MCP client
///
/// With --network, hak asks for the account, its key and a passphrase, and seals the folder: the key is
/// encrypted, and only `hak serve` can sign. No file is overwritten, so you can run this again to see
/// the clients' settings.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak init", "In this folder, for the sandbox"),
    ("hak init --network testnet", "For a real network; then run `hak serve`"),
    ("hak init --service", "Also write a systemd unit that runs the guard as a separate system user"),
    ("hak init --config ~/agent/hak.toml", "In another folder, which hak creates if it is missing"),
]))]
pub(crate) struct Args {
    /// sandbox, local, testnet, previewnet or mainnet. For any network but the sandbox, hak seals the folder
    #[arg(long, value_name = "NETWORK", alias = "ledger-id")]
    network: Option<String>,

    /// The account that pays; if you leave this out, hak asks for it
    #[arg(long, value_name = "ID", requires = "network")]
    account_id: Option<String>,

    /// Write hak.service, a hardened systemd unit for `hak serve`
    #[arg(long)]
    service: bool,

    #[command(flatten)]
    prompt: Prompt,
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let environment = Environment::load()?;
        let config = match setup.file() {
            Some(file) => file.to_owned(),
            None => (environment.get("HAK_CONFIG")?).map_or("hak.toml".into(), PathBuf::from),
        };
        let [dotenv, gitignore] = [".env", ".gitignore"].map(|name| config.with_file_name(name));
        let folder = Folder::find(Some(&config))?;
        let network = self.network.as_deref().map(str::trim);
        let to_seal =
            network.filter(|it| !it.eq_ignore_ascii_case("sandbox") && !folder.is_sealed());
        if let Some(name) = network {
            let mut sources = Sources::default();
            sources.overrides.network = Some(name.to_owned());
            let wanted = Config::load(sources)?.network_name();
            let address = GuardAddress::read(&folder.address_file());
            if let Some(address) = address.ok().filter(|it| it.network != wanted) {
                return Err(Error::config(format!(
                    "this folder is sealed for {}; use another folder for {wanted}",
                    address.network
                )));
            }
        }
        let template = if to_seal.is_some() || folder.is_sealed() {
            SEALED_DOTENV
        } else {
            DOTENV
        };
        let secrets = template.to_owned() + &variables::store_line(&environment)?;
        let (mut created, mut kept) = (Vec::new(), Vec::new());
        for (path, text, is_secret) in [(&config, CONFIG, false), (&dotenv, &secrets, true)] {
            let is_new = create(path, text, is_secret).map_err(|error| unwritable(path, &error))?;
            if is_new { &mut created } else { &mut kept }.push(path.display().to_string());
        }

        let had_gitignore = gitignore.exists();
        let mut sealed = None;
        if let Some(network) = to_seal {
            sealed = Some(
                account::seal_for(setup, &folder, network, self.account_id, self.prompt).await?,
            );
        }
        let sources = Sources::discover(Some(config.clone()))?;
        let (mut steps, mut in_home) = (Vec::new(), Vec::new());
        if self.service {
            let store = GuardAddress::read(&folder.address_file())
                .ok()
                .and_then(|it| it.store);
            let home = match store.as_deref().and_then(Path::parent) {
                Some(home) => home.to_owned(),
                None => absolute(&sources.environment.home()?)?.into(),
            };
            let path = config.with_file_name(service::FILE);
            let is_new = create(&path, &service::unit(&folder, &home)?, false)
                .map_err(|error| unwritable(&path, &error))?;
            if is_new { &mut created } else { &mut kept }.push(path.display().to_string());
            steps = service::steps(&folder, &home);
            in_home = service::warnings(&folder, &home);
        }
        let ignored = gitignore::add(&gitignore, &private_paths(&dotenv, &sources))
            .map_err(|error| unwritable(&gitignore, &error))?;
        if !had_gitignore {
            created.push(gitignore.display().to_string());
        }
        let (variables, mut warnings) = match folder.is_sealed() {
            // The clients of a guard need only to find its folder.
            true => (
                Vec::new(),
                sealed
                    .as_ref()
                    .map(|it| it.warnings.clone())
                    .unwrap_or_default(),
            ),
            false => variables::for_clients(&sources.environment, &dotenv)?,
        };
        warnings.extend(in_home);
        let server = Server::new(&config, variables)?;

        if setup.json {
            let clients = server.to_json();
            ui::print_json(
                &json!({ "created": created, "kept": kept, "ignored": ignored, "sealed": folder.is_sealed(), "clients": clients, "serviceSteps": steps, "warnings": warnings }),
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
        lines.extend(sealed.map(|it| it.in_words() + "\n"));
        let instructions = match self.service {
            true => format!(
                "Once the folder is sealed, run these as root to install the service:
  {}",
                ui::clean(&steps.join(
                    "
  "
                ))
            ),
            false => server.to_string(),
        };
        ui::print(&format!(
            "{}
{instructions}",
            lines.concat()
        ))?;
        warnings.iter().for_each(|warning| ui::warn(warning));
        ui::note(match folder.is_sealed() {
            _ if self.service => {
                "\nTo see the settings for MCP clients, run `hak init` without --service."
            }
            true => {
                "\nNext: `hak serve` starts the guard, and shows the limits. After an edit of hak.toml, run `hak apply`."
            }
            false => {
                "\nNext: `hak policy check` explains the limits. For a real network, run `hak init --network testnet`."
            }
        });
        Ok(Exit::Success)
    }
}

/// Keeps a sealed folder's own files out of version control.
pub(super) fn ignore_sealed_files(folder: &Folder) -> Result<()> {
    let (file, key) = (folder.path.join(".gitignore"), folder.key_file());
    let paths = [
        folder.dotenv(),
        key.with_added_extension("old"),
        key,
        folder.address_file(),
        folder.path.join(LOCK_FILE),
    ];
    gitignore::add(&file, &paths)
        .map(drop)
        .map_err(|error| unwritable(&file, &error))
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
