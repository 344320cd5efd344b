//! `hak call`.

use std::path::Path;

use hedera_agent_kit::config::{Config, read_file, read_text};
use hedera_agent_kit::{
    Call, Error, Network, Result, Status, ToolKind, ToolResult, Toolkit, codes,
};
use serde_json::Value;

use crate::args::ToolkitArgs;
use crate::exit::Exit;
use crate::setup::Setup;
use crate::signal::Stop;
use crate::ui::style::{BAD, FAINT, GOOD, WARN, paint};
use crate::ui::{self, Cell, Progress, Table};

/// Run one tool
///
/// Exits 0 on success, 1 on a failure, 2 on bad usage, configuration or parameters, 3 when a policy
/// or a pause blocks, 4 when approval is pending, 5 when the outcome is unknown or partial, and 6 when the same
/// payment was already made.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak call get_hbar_balance_query", "Read the account's balance"),
    (r#"hak call transfer_hbar '{"transfers":[{"accountId":"0.0.1003","amount":5}]}'"#, "Pay 5 HBAR"),
    ("hak call transfer_hbar @rent.json --dry-run", "See what the policies say, and sign nothing"),
    ("hak call transfer_hbar @rent.json --idempotency-key rent-march", "Pay once, however often this is run"),
]))]
pub(crate) struct Args {
    /// The tool's name, with or without `_tool`
    tool: String,

    /// The parameters: JSON, @FILE, or - for standard input
    #[arg(value_name = "JSON|@FILE|-", default_value = "{}")]
    params: String,

    #[command(flatten)]
    options: Options,
}

/// The flags of a command that makes one call.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct Options {
    /// Show what the call would do and what the policies say, without signing or using any budget
    #[arg(long)]
    dry_run: bool,

    /// A name for this payment. If you repeat the call with the same key, you get the first result and do not pay again
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,

    #[command(flatten)]
    toolkit: ToolkitArgs,
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let print = |result: &ToolResult| ui::answer(setup.json, result, || describe(result));
        (self.options)
            .run(setup, &self.tool, || self.read_params(), print)
            .await
    }

    fn read_params(&self) -> Result<String> {
        let text = match (self.params.as_str(), self.params.strip_prefix('@')) {
            ("-", _) => read_text(std::io::stdin().lock(), "standard input"),
            (_, Some(path)) => read_file(Path::new(path)),
            (text, None) if !text.trim_start().starts_with('{') && Path::new(text).is_file() => {
                Err(Error::config(format!(
                    "to read the parameters from a file, write @{text}"
                )))
            }
            (text, None) => Ok(text.to_owned()),
        };
        text.map_err(|error| Error::new(codes::INVALID_PARAMS, error.message()))
    }
}

impl Options {
    /// Calls `tool`, and has `print` show the result.
    pub(super) async fn run(
        &self,
        setup: &Setup,
        tool: &str,
        params: impl FnOnce() -> Result<String>,
        print: impl FnOnce(&ToolResult) -> Result<()>,
    ) -> Result<Exit> {
        let session = self.open(setup, tool).await?;
        Ok(match session.call(params()?, false).await? {
            Some(result) => session.finish(&result, print).await,
            None => Exit::Unsettled,
        })
    }

    /// For a command whose tool is in a plugin that is not loaded by default. A guard goes by its own list.
    pub(super) fn load_every_plugin(&mut self, setup: &Setup) -> Result<()> {
        if setup.sealed()?.is_none() {
            self.toolkit.default_to_all_plugins();
        }
        Ok(())
    }

    pub(super) async fn open<'a>(&'a self, setup: &'a Setup, tool: &'a str) -> Result<Session<'a>> {
        let (kit, config) = match setup.agent_client(&self.toolkit, false).await? {
            Some(kit) => (kit, None),
            None => {
                let config = setup.config(&self.toolkit)?;
                let building = self.toolkit_for(setup, &config, tool);
                (
                    waiting_for(config.network()).during(building).await?,
                    Some(config),
                )
            }
        };
        Ok(Session {
            options: self,
            setup,
            tool,
            kit,
            config,
        })
    }

    /// A query or a preview signs nothing, and so runs where no key is set.
    async fn toolkit_for(&self, setup: &Setup, config: &Config, tool: &str) -> Result<Toolkit> {
        if !config.has_key() {
            let kit = setup.toolkit(&config.without_key()).await?;
            if self.dry_run
                || kit
                    .tool(tool)
                    .is_ok_and(|tool| tool.spec.kind == ToolKind::Query)
            {
                return Ok(kit);
            }
        }
        setup.toolkit(config).await
    }
}

/// The toolkit with which a command calls one tool.
pub(super) struct Session<'a> {
    options: &'a Options,
    setup: &'a Setup,
    tool: &'a str,
    pub(super) kit: Toolkit,
    /// A guard keeps its own.
    config: Option<Config>,
}

impl Session<'_> {
    /// `None` if the user left before the outcome was known.
    pub(super) async fn call(
        &self,
        params: String,
        only_checks: bool,
    ) -> Result<Option<ToolResult>> {
        let (kit, tool) = (&self.kit, self.tool);
        let progress = waiting_for(kit.context().network());
        let counter = progress.clone();
        let mut call = Call::new(tool, params)
            .dry_run(self.options.dry_run || only_checks)
            .on_progress(move |done, total| counter.count(done, total, "transactions"));
        if let Some(key) = &self.options.idempotency_key {
            call = call.idempotency_key(key);
        }
        let Some(result) = progress.during(see_through(kit, kit.run(call))).await? else {
            return Ok(None);
        };

        if result.error_code() == Some(codes::UNKNOWN_TOOL)
            && let Some(config) = &self.config
            && let Some(error) = self.setup.not_offered(config, kit, tool)
        {
            return Err(error);
        }
        if result.status() == Status::Error && result.error_code() == Some(codes::GUARD_UNAVAILABLE)
        {
            return Err(Error::new(codes::GUARD_UNAVAILABLE, result.human_message()));
        }
        Ok(Some(result))
    }

    /// Has `print` show the result, and closes the toolkit.
    pub(super) async fn finish(
        &self,
        result: &ToolResult,
        print: impl FnOnce(&ToolResult) -> Result<()>,
    ) -> Exit {
        match print(result) {
            Ok(()) => advise(result),
            Err(error) => ui::warn(&format!(
                "{error}. The call itself ended as {}: {}",
                result.status(),
                result.human_message()
            )),
        }
        let progress = waiting_for(self.kit.context().network());
        progress.during(self.kit.shutdown()).await;
        Exit::of_result(result)
    }
}

pub(super) fn waiting_for(network: &Network) -> Progress {
    Progress::new(&format!("Waiting for {}", network.name()))
}

/// Runs `work` to its end through one request to stop, since a payment may be half-way. A second
/// request gives `None`; the journal then lets a later process finish the payment.
pub(super) async fn see_through<T>(
    kit: &Toolkit,
    work: impl Future<Output = T>,
) -> Result<Option<T>> {
    let mut stop = Stop::listen()?;
    let mut work = std::pin::pin!(work);
    tokio::select! {
        value = &mut work => return Ok(Some(value)),
        () = stop.requested() => ui::note("\nStopping once any payment under way has ended. Press Ctrl-C again to leave now."),
    }
    tokio::select! {
        (value, ()) = async { tokio::join!(work, kit.shutdown()) } => Ok(Some(value)),
        () = stop.requested() => {
            ui::warn("the outcome is not known, and money may have moved. Run the same command again to find out; that does not pay twice.");
            Ok(None)
        }
    }
}

pub(super) fn describe(result: &ToolResult) -> String {
    describe_with(result, &ui::wording::for_person(result.human_message()))
}

/// `result`, with `message` in place of its own.
pub(super) fn describe_with(result: &ToolResult, message: &str) -> String {
    let mut lines = vec![ui::outcome(result, message)];
    let mut facts = Table::new(&[]).indented(2);
    let keys = [
        ("transactionId", "Transaction"),
        ("type", "Type"),
        ("payerAccountId", "Payer"),
        ("expiresAt", "Expires"),
        ("bytesBase64", "Base64"),
    ];
    for (key, label) in keys.into_iter().filter(|_| result.bytes().is_some()) {
        facts.row([
            Cell::styled(FAINT, label),
            Cell::plain(result.text(key).unwrap_or_default()),
        ]);
    }
    for verdict in result
        .raw()
        .get("verdicts")
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
    {
        let text = |key: &str| verdict.get(key).and_then(Value::as_str).unwrap_or_default();
        let style = match text("verdict") {
            "allow" => GOOD,
            "block" => BAD,
            _ => WARN,
        };
        facts.row([
            Cell::styled(style, text("verdict")),
            Cell::plain(text("policy")),
            Cell::plain(text("message")),
        ]);
    }
    lines.push(facts.to_string());
    if let Some(code) = result.error_code() {
        lines.push(format!("  {}", paint(FAINT, code)));
    }
    lines.retain(|line| !line.is_empty());
    lines
        .iter()
        .map(|line| line.trim_end_matches('\n'))
        .collect::<Vec<_>>()
        .join("\n")
}

/// The message is written for a model. A person at a terminal has other next steps.
fn advise(result: &ToolResult) {
    match (result.status(), result.text("approvalId")) {
        (Status::PendingApproval, Some(id)) => ui::note(&format!(
            "To decide: hak approvals approve {id}, or hak approvals deny {id}"
        )),
        (Status::Partial, Some(id)) => ui::note(&format!(
            "The rest of the call is waiting for approval. To approve it: hak approvals approve {id}. That pays nobody twice."
        )),
        (Status::Unknown | Status::Partial, _) => ui::note(
            "Running exactly this command again finishes the call, and does not pay twice.",
        ),
        _ => {}
    }
}
