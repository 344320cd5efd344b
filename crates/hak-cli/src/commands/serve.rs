//! `hak serve`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use futures_util::FutureExt;
use hedera_agent_kit::{Error, Result};
use serde_json::json;
use tokio::net::TcpListener;

use super::mcp::{address, until_stopped};
use super::policy::explain;
use crate::exit::Exit;
use crate::guard::protocol::Status;
use crate::guard::{Guard, Listening, client, routes};
use crate::seal::prompt::Prompt;
use crate::seal::rotation;
use crate::seal::vault::Vault;
use crate::setup::Setup;
use crate::signal::Stop;
use crate::ui;
use crate::ui::style::{STRONG, paint};

const DEFAULT_PORT: u16 = 7546;
/// How long the first words wait for the check against the ledger, so that they can tell of a pause.
const FIRST_CHECK: Duration = Duration::from_secs(2);

/// Run the guard, the one process that holds a sealed folder's key, policies and store
///
/// The guard uses the configuration that you last applied with `hak apply`, even if hak.toml has changed
/// since. It serves the folder's other commands, the libraries, the console, MCP for agents that have a
/// token, /ready and /metrics. On Ctrl-C or SIGTERM, payments under way finish before the guard stops.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak serve", "Ask for the passphrase, and serve until Ctrl-C"),
    ("hak serve --log-format json", "One JSON line for each payment, refusal, decision and rejected access token"),
]))]
pub(crate) struct Args {
    /// Listen on HOST:PORT, or on a loopback PORT; 0 picks a free one [default: `listen` under [console]]
    #[arg(long, value_name = "ADDR", value_parser = address, visible_alias = "port")]
    listen: Option<SocketAddr>,

    /// Sign at once, without waiting for the mirror node to show that the store is up to date
    #[arg(long)]
    without_mirror: bool,

    /// Let members of the folder's Unix group connect; use this when the guard runs as a separate system user
    #[arg(long)]
    for_group: bool,

    #[command(flatten)]
    prompt: Prompt,
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let folder = setup.folder()?;
        if let Ok(Ok(status)) = tokio::time::timeout(FIRST_CHECK, client::status(&folder)).await {
            return Err(Error::config(format!(
                "a guard is already running for this folder, at {}. Use that one, or stop it first with Ctrl-C or `systemctl stop`",
                ui::one_line(&status.url)
            )));
        }
        let mut vault = Vault::open(setup, &folder, self.prompt).await?;
        match rotation::finish(setup, &mut vault).await {
            Ok(true) => ui::note("An interrupted `hak key rotate` has now finished."),
            Ok(false) => {}
            Err(error) if vault.keys.next.is_none() => ui::warn(error.message()),
            Err(error) => return Err(error),
        }
        let config = vault.state()?.applied.config(setup, &folder)?;
        let configured = config.console().listen.map(|it| address(&it)).transpose();
        let configured = configured
            .map_err(|error| Error::config(format!("listen under [console]: {error}")))?;
        let has_proxy = config.console().url.is_some();
        let (listener, socket) = listen(self.listen.or(configured), has_proxy).await?;
        let listening = Listening {
            socket,
            url: format!("http://{}", from_this_machine(socket)),
            token: format!("{:032x}", rand::random::<u128>()),
            for_group: self.for_group,
        };

        let (stop, again) = (Stop::listen()?, Stop::listen()?);
        let guard = Guard::open(setup, vault, config, listening).await?;
        if self.without_mirror {
            guard.waive_mirror().await?;
        }
        let reopened = guard.keep_up().await?;
        tokio::time::timeout(FIRST_CHECK, guard.store().await_witness())
            .await
            .ok();
        guard.publish(true)?;
        announce(setup, &guard.status().await?, reopened)?;

        let stop = async {
            tokio::select! {
                () = stop.first() => {}
                () = guard.stand_watch() => {}
            }
        };
        let served =
            hak_mcp::serve_router(listener, routes::router(&guard), stop, guard.shutdown());
        let exit = until_stopped(again, served.map(Ok)).await;
        guard.publish(false).and(exit)
    }
}

/// A proxy must find it where it expects to, so then no other port will do.
async fn listen(given: Option<SocketAddr>, has_proxy: bool) -> Result<(TcpListener, SocketAddr)> {
    let wanted = given.unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into());
    let listener = match TcpListener::bind(wanted).await {
        Err(_) if given.is_none() && !has_proxy => {
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await
        }
        bound => bound,
    };
    let bound = listener.and_then(|it| it.local_addr().map(|socket| (it, socket)));
    bound.map_err(|error| {
        Error::config(format!(
            "cannot listen on {wanted}: {error}; choose another address with --listen"
        ))
    })
}

fn from_this_machine(mut socket: SocketAddr) -> SocketAddr {
    match socket.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => socket.set_ip(Ipv4Addr::LOCALHOST.into()),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => socket.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    socket
}

/// The whole folder can be put back to an earlier day, so each start shows what is in force and since when.
fn announce(setup: &Setup, status: &Status, reopened: usize) -> Result<()> {
    let mut line = json!(status);
    line["reopenedApprovals"] = reopened.into();
    ui::answer(setup.json, &line, || describe(status))?;
    status.warnings.iter().for_each(|it| ui::warn(it));
    if status.differs {
        ui::warn(
            "hak.toml differs from the configuration in force, and the guard ignores the edits. Run `hak apply` to review and apply them",
        );
    }
    if reopened > 0 {
        ui::warn(&format!(
            "{} had not been used when the guard stopped, and must be given again",
            ui::count(reopened, "approval")
        ));
    }
    if let Some(pause) = &status.paused {
        ui::warn(&format!(
            "signing is paused until you run `hak resume`. {}",
            super::pause::describe(pause)
        ));
    }
    super::pause::warn_of_contracts(&status.paused_contracts);
    if status.waits_for_mirror {
        ui::note(
            "Signing begins once the mirror node is up to date. To sign without waiting, run `hak resume --without-mirror`.",
        );
    }
    Ok(())
}

fn describe(status: &Status) -> String {
    let Status {
        account,
        network,
        console,
        ..
    } = status;
    let or_none = |text: String| {
        if text.is_empty() {
            "  None.\n".to_owned()
        } else {
            text
        }
    };
    let title = format!("Policies in force, applied {}", ui::time(status.applied_at));
    let mut text = format!(
        "The guard of {account} on {network} is ready. Ctrl-C stops it.\n\n{}\n{}",
        paint(STRONG, &title),
        or_none(explain(&status.policies))
    );
    for (agent, policies) in &status.agents {
        text += &format!(
            "{}\n{}",
            paint(STRONG, &format!("Also for agent {agent}")),
            or_none(explain(policies))
        );
    }
    let approvers = ["the owner"]
        .into_iter()
        .chain(status.approvers.iter().map(String::as_str));
    let approvers = ui::clean(&approvers.collect::<Vec<_>>().join(", "));
    format!(
        "{text}\nApprovers: {approvers}\nSigning is {}.\nThe console is at {}",
        status.paused.as_ref().map_or("not paused", |_| "paused"),
        ui::clean(console)
    )
}
