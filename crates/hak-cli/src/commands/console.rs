//! `hak console`.

use std::net::Ipv4Addr;

use hedera_agent_kit::{Error, Result};
use serde_json::json;
use tokio::net::TcpListener;

use crate::args::ToolkitArgs;
use crate::console::{self, Console};
use crate::exit::Exit;
use crate::guard::client;
use crate::setup::Setup;
use crate::signal::Stop;
use crate::ui;

/// Serve the owner's web page: approvals, budgets, activity, the audit trail and dry runs
///
/// The console listens on loopback only. It makes a new access token at each start, unless you set HAK_CONSOLE_TOKEN.
/// In a sealed folder, `hak serve` serves the console, and this command prints its address.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak console", "Print a link to open in a browser"),
    ("ssh -L 7546:127.0.0.1:7546 SERVER hak console", "Use the console of another machine"),
]))]
pub(crate) struct Args {
    /// The port; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 7546)]
    port: u16,

    #[command(flatten)]
    toolkit: ToolkitArgs,
}

impl Args {
    pub(crate) async fn run(mut self, setup: &Setup) -> Result<Exit> {
        if let Some(folder) = setup.sealed()? {
            let url = client::status(&folder).await?.console;
            ui::answer(setup.json, &json!({ "url": url, "link": url }), || {
                format!("The guard serves the console, at {}", ui::one_line(&url))
            })?;
            return Ok(Exit::Success);
        }
        // A request may have come from a process that was given other plugins.
        let is_widened = self.toolkit.plugins.is_none();
        self.toolkit.default_to_all_plugins();
        let config = setup.config(&self.toolkit)?;
        let token = console::token(&config)?;
        let console = Console::open(setup, &config, &token, is_widened).await?;
        let unbound = |error| {
            Error::config(format!(
                "cannot listen on port {}: {error}; choose another with --port",
                self.port
            ))
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port))
            .await
            .map_err(unbound)?;
        let url = format!("http://{}/", listener.local_addr().map_err(unbound)?);
        let mut stop = Stop::listen()?;

        // A token that the owner chose is theirs to type; one made here has no other way to them.
        let link = if token.is_chosen {
            url.clone()
        } else {
            format!("{url}#token={}", token.text)
        };
        match setup.json {
            true => ui::print(&format!("{}\n", json!({ "url": url, "link": link })))?,
            false => ui::print(&format!(
                "The console for {} is at {link}\n",
                config.network().name()
            ))?,
        }
        let served = axum::serve(listener, console::routes(console.clone(), None));
        served
            .with_graceful_shutdown(async move { stop.requested().await })
            .await
            .map_err(|error| Error::msg(error.to_string()))?;
        console.shutdown().await;
        Ok(Exit::Success)
    }
}
