//! What the webhook tells of, as JSON. No notice holds a word that the agent chose, but for the
//! names in a function's signature, which Effects mark as the agent's.

use hak_core::jiff::SignedDuration;
use hak_core::store::Window;
use hak_core::{Approval, Budget, Context, ContractPause, Pause, claimed_tool};
use serde_json::{Value, json};

/// The share of a budget, in fifths, from which the owner is told.
const NEARLY_SPENT: u128 = 4;
/// More than any asset has.
const DECIMALS: u32 = 18;
/// Of Effects in `text`. Chat services cut or refuse a much longer message.
const MAX_CHARACTERS: usize = 12_000;

/// One thing to tell.
pub(super) struct Event {
    /// Two events with one subject are the same.
    pub(super) subject: String,
    kind: &'static str,
    fields: Value,
    text: String,
}

impl Event {
    pub(super) fn pending(approval: &Approval, network: &str) -> Self {
        let Approval {
            id,
            agent,
            summary,
            total,
            ..
        } = approval;
        let tool = tool_name(&approval.tool);
        Self {
            subject: format!("approval {id}"),
            kind: "approval.pending",
            fields: json!({
                "approvalId": id,
                "agent": agent,
                "tool": tool,
                "total": total,
                "summary": summary,
                "effects": approval.effects,
                "waitsFor": approval.waits_for,
                "expiresAt": format!("{:.0}", approval.expires_at),
            }),
            text: format!(
                "Agent {agent} asks to run {tool} on {network}.\n{total}\n{}\nTo allow it: hak approvals approve {id}",
                shortened(&summary.join("\n"))
            ),
        }
    }

    pub(super) fn unknown(id: &str, agent: &str, tool: &str) -> Self {
        let tool = tool_name(tool);
        Self {
            subject: format!("unknown {id}"),
            kind: "call.unknown",
            fields: json!({ "journalId": id, "agent": agent, "tool": tool }),
            text: format!(
                "It is not known whether agent {agent}'s call of {tool} moved money.\nTo find out: hak calls show {id}"
            ),
        }
    }

    pub(super) fn undelivered(id: &str, agent: &str) -> Self {
        Self {
            subject: format!("undelivered {id}"),
            kind: "purchase.undelivered",
            fields: json!({ "journalId": id, "agent": agent }),
            text: format!(
                "Agent {agent} has paid a seller, but the seller delivered nothing.\nTo see the purchase: hak calls show {id}"
            ),
        }
    }

    pub(super) fn paused(pause: &Pause, network: &str) -> Self {
        Self {
            subject: format!("pause {}", pause.since),
            kind: "signing.paused",
            fields: json!({ "since": pause.since }),
            text: format!(
                "All signing on {network} is paused.\nTo see why: hak audit list --outcome paused"
            ),
        }
    }

    pub(super) fn contract_paused(pause: &ContractPause, network: &str) -> Self {
        let (contract, transaction) = (pause.contract_id, pause.transaction_id);
        Self {
            subject: format!("contract {contract} {transaction}"),
            kind: "contract.paused",
            fields: json!({ "contractId": contract, "transactionId": transaction, "since": pause.since }),
            text: format!(
                "Contract {contract} on {network} is paused: transaction {transaction} took more than the kit had calculated before signing. Allowances to the contract stay in force until you revoke them.\nTo see what the transaction took: hak audit list --outcome contract_paused\nTo get the commands that revoke the allowances: hak doctor"
            ),
        }
    }

    /// At most one for each length of the budget's window.
    pub(super) fn nearly_spent(budget: &Budget, cx: &Context) -> Option<Self> {
        let Budget {
            policy,
            unit,
            per,
            limit,
            remaining,
            agent,
            ..
        } = budget;
        let (whole, left) = (limit.floor_units(DECIMALS), remaining.floor_units(DECIMALS));
        if budget.asks || whole == 0 || whole.saturating_sub(left) < whole / 5 * NEARLY_SPENT {
            return None;
        }
        let length = per
            .parse::<Window>()
            .ok()
            .and_then(|it| SignedDuration::try_from(it.length()?).ok());
        let period = length.map_or(budget.since.as_second(), |it| {
            cx.now().as_second() / it.as_secs().max(1)
        });
        Some(Self {
            subject: format!(
                "budget {:?} {agent:?} {policy} {unit} {limit} {per} {period}",
                cx.payer().ok()
            ),
            kind: "budget.low",
            fields: json!({ "agent": agent, "budget": budget }),
            text: format!(
                "Policy \"{policy}\" allows {limit} {} per {per}, and {remaining} is left.",
                budget.unit_in_words()
            ),
        })
    }

    pub(super) fn body(&self, network: &str, console: Option<&str>) -> String {
        let mut body = json!({ "type": self.kind, "version": 1, "network": network });
        let link = console
            .map(|url| format!("\nThe console: {url}"))
            .unwrap_or_default();
        // Chat services read these three as mark-up, such as a link or a mention of everyone.
        let text = format!("{}{link}", self.text)
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;");
        if let (Value::Object(body), Value::Object(fields)) = (&mut body, &self.fields) {
            body.extend(fields.clone());
            body.extend(console.map(|url| ("consoleUrl".to_owned(), url.into())));
            body.insert("text".to_owned(), text.into());
        }
        body.to_string()
    }
}

/// The middle is what goes: a call's sentence ends with its contract, and what it pays follows that.
fn shortened(text: &str) -> String {
    let (length, kept) = (text.chars().count(), MAX_CHARACTERS / 2);
    if length <= MAX_CHARACTERS {
        return text.to_owned();
    }
    let start: String = text.chars().take(kept).collect();
    let end: String = text.chars().skip(length - kept).collect();
    // Part of an amount or an id would read as another.
    let start = start.rsplit_once([' ', '\n']).map_or("", |it| it.0);
    let end = end.split_once([' ', '\n']).map_or("", |it| it.1);
    let missing = length - start.chars().count() - end.chars().count();
    format!(
        "{start}\n[{missing} characters are left out here. To see all: hak approvals list]\n{end}"
    )
}

/// A program may call its tool anything.
fn tool_name(tool: &str) -> &str {
    claimed_tool(tool).map_or(tool, |_| "a program's tool")
}
