//! Telling the owner that a call waits for them.

use std::fmt;
use std::time::Duration;

use hak_core::{Error, Finished, Hook, Result, RuleInfo, Status, async_trait, codes};
use reqwest::{Client, Url, redirect};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

const PATIENCE: Duration = Duration::from_secs(5);

/// POSTs JSON to a URL when a call starts to wait for approval. It only tells: the reply cannot
/// approve anything. The body's `text` suits a Slack or Mattermost incoming webhook as it is.
pub struct ApprovalWebhook {
    /// Its path is usually a secret, so only its origin is ever shown.
    url: Url,
    /// Made on first use, since loading the system's certificates is slow.
    client: OnceCell<Client>,
}

impl ApprovalWebhook {
    /// Posts to an `http` or `https` URL. It follows no redirect.
    pub fn new(url: &str) -> Result<Self> {
        let url = Url::parse(url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::config("the webhook must be a URL that starts with https:// or http://")
        })?;
        Ok(Self {
            url,
            client: OnceCell::new(),
        })
    }

    fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    async fn post(&self, body: &Value) -> Result<reqwest::StatusCode> {
        let failed = |error: reqwest::Error| {
            Error::msg("it cannot be reached").with_cause(error.without_url())
        };
        let build = async || {
            let client = hak_core::http_client(&self.url)?.timeout(PATIENCE);
            client
                .redirect(redirect::Policy::none())
                .build()
                .map_err(failed)
        };
        let client = self.client.get_or_try_init(build).await?;
        Ok(client
            .post(self.url.clone())
            .json(body)
            .send()
            .await
            .map_err(failed)?
            .status())
    }
}

impl fmt::Debug for ApprovalWebhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ApprovalWebhook")
            .field("origin", &self.origin())
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl Hook for ApprovalWebhook {
    fn info(&self) -> RuleInfo {
        RuleInfo::new(
            "Approval Webhook",
            "Tells the owner when a call waits for approval.",
        )
    }

    async fn on_finish(&self, call: &Finished<'_>) -> Result<()> {
        let is_new = call.result.status() == Status::PendingApproval && !call.result.is_replay();
        let Some(id) = call.result.text("approvalId").filter(|_| is_new) else {
            return Ok(());
        };
        let failed = |problem: &str| {
            Error::new(
                codes::HOOK_FAILED,
                format!(
                    "the owner was not told of approval {id}: the webhook at {} {problem}",
                    self.origin()
                ),
            )
        };
        match self.post(&notice(id, call)).await {
            Ok(status) if status.is_success() => Ok(()),
            Ok(status) => Err(failed(&format!("answered {}", status.as_u16()))),
            Err(error) => Err(failed("did not answer").with_cause(error)),
        }
    }
}

fn notice(id: &str, call: &Finished<'_>) -> Value {
    let (agent, network) = (call.context.agent(), call.context.network().name());
    let summary = call
        .effects
        .map(|effects| effects.in_words())
        .unwrap_or_default();
    let text = format!(
        "Agent {agent} asks to run {} on {network}.\n{}\nTo allow it: hak approvals approve {id}",
        call.method,
        summary.join("\n")
    );
    json!({
        "type": "approval.pending",
        "version": 1,
        "approvalId": id,
        "agent": agent,
        "network": network,
        "tool": call.method,
        "summary": summary,
        "effects": call.effects,
        "expiresAt": call.result.raw().get("expiresAt"),
        // Chat services read these three as mark-up, such as a link or a mention of everyone.
        "text": text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
    })
}
