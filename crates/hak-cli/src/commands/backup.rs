//! `hak backup`.

use std::fs::DirBuilder;
use std::path::PathBuf;

use hedera_agent_kit::config::StoreLocation;
use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::remote::GuardAddress;
use hedera_agent_kit::store::SqliteStore;
use hedera_agent_kit::{Error, Result};
use serde_json::json;

use crate::args::ToolkitArgs;
use crate::exit::Exit;
use crate::seal::folder::{replace, unwritable};
use crate::setup::Setup;
use crate::ui;
use crate::ui::style::{GOOD, paint};

const STORE_FILE: &str = "hak.sqlite";

/// Copy the store, hak.toml and a sealed hak.key to a new folder, without stopping anything
///
/// The backup never includes .env or an unencrypted key. To restore, stop every hak process and copy the files back.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak backup /mnt/backups/monday", "Back up to a place that the agent cannot reach"),
]))]
pub(crate) struct Args {
    /// A folder that does not exist yet, or is empty [default: ./hak-backup-TIME]
    #[arg(value_name = "FOLDER")]
    to: Option<PathBuf>,

    #[command(flatten)]
    toolkit: ToolkitArgs,
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let (folder, is_sealed) = (setup.folder()?, setup.sealed()?.is_some());
        let store = match GuardAddress::read(&folder.address_file()) {
            Ok(address) => address.store,
            Err(_) => match setup.config(&self.toolkit)?.store_location() {
                StoreLocation::Sqlite(path) => Some(path.clone()),
                StoreLocation::Memory => {
                    return Err(Error::config(
                        "the store is in memory, so there is nothing to back up",
                    ));
                }
                _ => None,
            },
        };
        if let Some(store) = store.as_ref().filter(|it| !it.exists()) {
            return Err(Error::config(format!(
                "there is no store at {} to back up",
                store.display()
            )));
        }
        let to = (self.to).unwrap_or_else(|| {
            Timestamp::now()
                .strftime("hak-backup-%Y%m%dT%H%M%SZ")
                .to_string()
                .into()
        });
        if to.is_file() || to.read_dir().is_ok_and(|mut it| it.next().is_some()) {
            return Err(Error::config(format!(
                "{} exists already; name a new folder",
                to.display()
            )));
        }
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder
            .recursive(true)
            .create(&to)
            .map_err(|error| unwritable(&to, &error))?;

        let mut files = Vec::new();
        if let Some(store) = &store {
            SqliteStore::open(store)
                .back_up(to.join(STORE_FILE))
                .await?;
            files.push(STORE_FILE.to_owned());
        }
        let key = is_sealed.then(|| folder.key_file());
        for path in [folder.config.clone()]
            .into_iter()
            .filter(|it| it.is_file())
            .chain(key)
        {
            let bytes = std::fs::read(&path)
                .map_err(|error| Error::msg(format!("cannot read {}: {error}", path.display())))?;
            let name = path.file_name().unwrap_or_default();
            replace(&to.join(name), &bytes, 0o600)?;
            files.push(name.to_string_lossy().into_owned());
        }
        let Some(store) = store else {
            return Err(Error::msg(format!(
                "the store is PostgreSQL, and is not in the backup; dump its database with `pg_dump`. The other files were copied to {}",
                to.display()
            )));
        };
        ui::answer(
            setup.json,
            &json!({ "folder": to, "files": files, "store": store }),
            || {
                let text = format!(
                    "Wrote {} to {}.\n  To restore the store, stop every hak process, remove the store's -wal and -shm files, and copy {STORE_FILE} to {}",
                    files.join(", "),
                    to.display(),
                    store.display()
                );
                format!("{} {}", paint(GOOD, "✓"), ui::clean(&text))
            },
        )?;
        Ok(Exit::Success)
    }
}
