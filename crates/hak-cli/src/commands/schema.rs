//! `hak schema`.

use hedera_agent_kit::Result;
use hedera_agent_kit::config::json_schema;

use crate::exit::Exit;
use crate::ui;

/// Print the JSON Schema of hak.toml, for editors
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak schema > hak.schema.json", "Then begin hak.toml with the line #:schema ./hak.schema.json"),
]))]
pub(crate) struct Args {}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        ui::print_bytes(format!("{:#}\n", json_schema()).as_bytes())?;
        Ok(Exit::Success)
    }
}
