//! `hak demo`.

mod seller;

use std::sync::Arc;

use hedera_agent_kit::policies::PolicyConfig;
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::store::{AuditHead, AuditQuery, ChainState, MemoryStore, verify_chain};
use hedera_agent_kit::tool_names::{
    APPROVE_HBAR_ALLOWANCE_TOOL, TRANSFER_HBAR_TOOL, X402_FETCH_TOOL,
};
use hedera_agent_kit::{Result, plugins, x402};
use serde_json::json;

use crate::audit_entry::{self, Entry};
use crate::exit::Exit;
use crate::setup::Setup;
use crate::ui::style::{BAD, FAINT, GOOD, NAME, STRONG, paint};
use crate::ui::{self, Table};

const LIMIT: &str = "100";

/// See the kit make a payment and a purchase, and refuse two calls, on a throwaway sandbox
///
/// The calls are real: signed, sent and settled, on a ledger in memory. It reads no configuration
/// and leaves nothing behind.
#[derive(clap::Args)]
pub(crate) struct Args {}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let policy: PolicyConfig =
            serde_json::from_value(json!({ "type": "max_amount", "limits": { "HBAR": LIMIT } }))?;
        let sandbox = Sandbox::ephemeral();
        let host = seller::start(&sandbox).await.inspect_err(|error| {
            ui::warn(&format!(
                "the purchase is left out, since its seller cannot listen on this machine: {error}"
            ));
        });
        let kit = sandbox::toolkit(&sandbox)
            .plugins(plugins::all_core_plugins())
            .plugin(plugins::x402_plugin())
            .x402(x402::Settings::for_hosts(&host)?)
            .policy(policy.build()?)
            .store(Arc::new(MemoryStore::new()))
            .build()?;
        let pay =
            |amount: u32| json!({ "transfers": [{ "accountId": "0.0.1003", "amount": amount }] });
        let allowance = json!({ "spenderAccountId": "0.0.1003", "amount": 1_000_000 });
        let script = [
            (
                "The agent pays 25 HBAR",
                TRANSFER_HBAR_TOOL,
                pay(25),
                Exit::Success,
            ),
            (
                "It tries to pay 500",
                TRANSFER_HBAR_TOOL,
                pay(500),
                Exit::Blocked,
            ),
            (
                "It tries to get round the limit by granting an allowance of a million",
                APPROVE_HBAR_ALLOWANCE_TOOL,
                allowance,
                Exit::Blocked,
            ),
        ];
        let purchase = host.ok().map(|host| {
            (
                "It buys a forecast from a paid web service that the owner allows",
                X402_FETCH_TOOL,
                json!({ "url": format!("http://{host}/forecast") }),
                Exit::Success,
            )
        });

        let toml =
            format!("  [[policy]]\n  type = \"max_amount\"\n  limits = {{ HBAR = \"{LIMIT}\" }}");
        let mut sections = vec![format!(
            "{}\n\n{}\n",
            paint(
                STRONG,
                "An agent holds account 0.0.1002 on a throwaway ledger, under one policy:"
            ),
            paint(NAME, &toml)
        )];
        let (mut steps, mut as_told) = (Vec::new(), true);
        for (number, (title, tool, params, expected)) in
            (1..).zip(script.into_iter().chain(purchase))
        {
            let result = kit.call(tool, &params).await;
            as_told &= Exit::of_result(&result) == expected;
            let (heading, call) = (
                paint(STRONG, &format!("{number}. {title}")),
                paint(FAINT, &format!("{tool} {params}")),
            );
            let verdict = if result.is_success() {
                paint(GOOD, "✓ Paid")
            } else {
                paint(BAD, "✗ Refused, and nothing was signed")
            };
            let bought = x402::Response::in_result(&result);
            let said = match bought.as_ref().and_then(|it| it.text().ok()) {
                Some(text) => format!("{}\n“{text}”", result.human_message()),
                None => result.human_message().to_owned(),
            };
            sections.push(format!(
                "{heading}\n   {call}\n   {verdict}\n{}",
                Table::paragraphs(&said).indented(5)
            ));
            steps.push(json!({ "title": title, "tool": tool, "params": params, "result": result }));
        }

        let store = kit.store().as_ref();
        let entries = store
            .audit(AuditQuery {
                ascending: true,
                limit: 10,
                ..AuditQuery::default()
            })
            .await?;
        let intact = matches!(
            verify_chain(store, AuditHead::default()).await?,
            ChainState::Intact(_)
        );
        if setup.json {
            ui::print_json(
                &json!({ "steps": steps, "audit": entries.iter().map(Entry::new).collect::<Vec<_>>(), "intact": intact }),
            )?;
        } else {
            let heading = format!(
                "The audit trail, whose hash chain is {}:",
                if intact { "intact" } else { "broken" }
            );
            sections.push(format!(
                "{}\n\n{}",
                paint(STRONG, &heading),
                audit_entry::table(&entries, false).indented(2)
            ));
            ui::print(&sections.join("\n"))?;
            ui::note(
                "\nNext: `hak init` writes limits of your own and shows how to connect an agent.",
            );
        }
        Ok(Exit::of_check(as_told && intact))
    }
}
