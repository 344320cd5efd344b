//! `hak fetch`.

use std::io::{IsTerminal, Read};

use hedera_agent_kit::tool_names::X402_FETCH_TOOL;
use hedera_agent_kit::x402::{Request, Response};
use hedera_agent_kit::{Amount, Error, Result, Status, ToolResult, codes};

use super::call::{Options, describe};
use crate::exit::Exit;
use crate::setup::Setup;
use crate::ui;

/// What fits in a call's parameters once it is in base64.
const MAX_BODY_BYTES: usize = 750_000;

/// Make a web request, and pay for it if the seller asks for an x402 payment
///
/// The host must be in `hosts` under [x402] in hak.toml. The response's body goes to standard
/// output, and the details of the payment go to standard error. The exit codes are those of `hak call`.
/// If you repeat the request within an hour, hak prints what you bought and does not pay again.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak fetch https://api.example.com/report --dry-run", "See the price, and what the policies say"),
    ("hak fetch https://api.example.com/report --max-amount 0.5 > report.json", "Buy it, for at most 0.5 HBAR"),
    (r#"hak fetch https://api.example.com/ask -d '{"q":"rain"}' --idempotency-key rain-1"#, "Post, and pay once however often this is run"),
]))]
pub(crate) struct Args {
    /// The URL to fetch
    url: String,

    /// The HTTP method [default: GET, or POST with --data]
    #[arg(short = 'X', long, alias = "request")]
    method: Option<String>,

    /// A header, such as 'Accept: text/csv'; it may be given several times
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    header: Vec<String>,

    /// The request's body: text, @FILE, or - for standard input
    #[arg(short, long, value_name = "TEXT|@FILE|-", alias = "body")]
    data: Option<String>,

    /// The most that you will pay, in HBAR unless --asset names a token
    #[arg(long, value_name = "AMOUNT")]
    max_amount: Option<Amount>,

    /// Pay only in this asset: HBAR, or a token's name or id
    #[arg(long)]
    asset: Option<String>,

    #[command(flatten)]
    options: Options,
}

impl Args {
    pub(crate) async fn run(mut self, setup: &Setup) -> Result<Exit> {
        // The list of hosts is what allows it.
        self.options.load_every_plugin(setup)?;
        let mut is_cut = false;
        let print = |result: &ToolResult| {
            is_cut = (result.raw().get("response")).is_some_and(|it| it["truncated"] == true);
            match setup.json {
                true => ui::print_json(result),
                false => print(result),
            }
        };
        let params = || Ok(self.request()?.into_parts().0);
        let exit = self.options.run(setup, X402_FETCH_TOOL, params, print);
        Ok(match exit.await? {
            Exit::Success if is_cut => Exit::Unsettled,
            exit => exit,
        })
    }

    fn request(&self) -> Result<Request> {
        let mut request = Request::new(&self.url);
        for header in &self.header {
            let (name, value) = (header.split_once(':'))
                .ok_or_else(|| Error::invalid_param("--header", "write it like 'Name: value'"))?;
            request = request.header(name, value);
        }
        if let Some(data) = &self.data {
            let body = read_body(data)?;
            let is_form = !data.starts_with(['{', '[', '@']) && data.contains('=');
            let has_type = |it: &String| it.to_ascii_lowercase().starts_with("content-type");
            if is_form && !self.header.iter().any(has_type) {
                request = request.header("content-type", "application/x-www-form-urlencoded");
            }
            request = request.body(body);
        }
        request = self.method.iter().fold(request, Request::method);
        request = self.asset.iter().fold(request, Request::asset);
        Ok(self
            .max_amount
            .into_iter()
            .fold(request, Request::max_amount))
    }
}

fn read_body(data: &str) -> Result<Vec<u8>> {
    let failed = |error| Error::invalid_param("--data", format!("cannot read {data}: {error}"));
    let source: Box<dyn Read> = match (data, data.strip_prefix('@')) {
        ("-" | "@-", _) => Box::new(std::io::stdin().lock()),
        (_, Some(path)) => Box::new(std::fs::File::open(path).map_err(failed)?),
        (text, None) => Box::new(text.as_bytes()),
    };
    let mut body = Vec::new();
    let read = source
        .take(MAX_BODY_BYTES as u64 + 1)
        .read_to_end(&mut body);
    match read.map_err(failed)? {
        ..=MAX_BODY_BYTES => Ok(body),
        _ => Err(Error::invalid_param(
            "--data",
            format!("is longer than the limit of {MAX_BODY_BYTES} bytes"),
        )),
    }
}

/// Standard output has only the body or a dry run's findings, so that a refusal never ends up in a file.
fn print(result: &ToolResult) -> Result<()> {
    let response = Response::in_result(result);
    let is_goods =
        result.status() == Status::Success || result.error_code() == Some(codes::ALREADY_PAID);
    let Some(response) = response else {
        return match result.raw().contains_key("dryRun") {
            true => ui::print(&describe(result)),
            false => {
                ui::tell(&describe(result));
                Ok(())
            }
        };
    };
    ui::tell(&describe(result));
    let reason = result
        .raw()
        .get("response")
        .and_then(|it| it["error"].as_str());
    for (label, text) in [
        ("Location", response.headers.get("location").map(|it| &**it)),
        ("The seller says", reason),
        ("Its body", response.text().ok().filter(|_| !is_goods)),
    ] {
        if let Some(text) = text.filter(|it| !matches!(it.trim(), "" | "{}")) {
            let start: String = text.chars().take(500).collect();
            ui::note(&format!("  {label}: {}", ui::one_line(&start)));
        }
    }
    match (is_goods, std::io::stdout().is_terminal(), response.text()) {
        (false, ..) => Ok(()),
        (_, false, _) => ui::print_bytes(&response.body),
        (.., Ok(text)) => ui::print(&ui::clean(
            &text.replace("\r\n", "\n").replace('\t', "    "),
        )),
        (.., Err(_)) => {
            ui::warn(
                "the body is not text, so it is not shown. To save it, run the same command with `> FILE`. That does not pay again if you gave --idempotency-key, or if you do it within repeat_window.",
            );
            Ok(())
        }
    }
}
