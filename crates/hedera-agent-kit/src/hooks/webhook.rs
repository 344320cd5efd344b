//! Telling the owner of what needs them.

use std::fmt;
use std::time::Duration;

use base64::prelude::*;
use hak_core::jiff::{SignedDuration, Timestamp};
use hak_core::{
    Context, EffectKind, Effects, Error, Finished, Hook, Notice, Outbox, Result, RuleInfo, Status,
    ToolKind, async_trait, codes,
};
use hmac::{Hmac, Mac};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Url, redirect};
use sha2::Sha256;
use tokio::sync::OnceCell;

use super::notices::Event;

const PATIENCE: Duration = Duration::from_secs(5);
/// A call that is younger may only be waiting for its receipt.
const OVERDUE: SignedDuration = SignedDuration::from_secs(60);

/// POSTs JSON to a URL when a call starts to wait for approval, an outcome is unknown, signing or a
/// contract is paused, or a budget is nearly spent. It only tells: the reply cannot approve anything. The body's
/// `text` suits a Slack or Mattermost incoming webhook as it is.
///
/// Each notice is kept in the store, and every sweep tries it again until it gets a 2xx reply.
pub struct ApprovalWebhook {
    /// Its path is usually a secret, so only its origin is ever shown.
    url: Url,
    signer: Option<Hmac<Sha256>>,
    console: Option<String>,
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
            signer: None,
            console: None,
            client: OnceCell::new(),
        })
    }

    /// Signs each request as Standard Webhooks specifies. `secret` is `whsec_` and base64, or any other text.
    pub fn signed_with(self, secret: &str) -> Result<Self> {
        let key = match secret.strip_prefix("whsec_") {
            Some(encoded) => BASE64_STANDARD.decode(encoded).ok(),
            None => Some(secret.as_bytes().to_vec()),
        };
        let signer = key
            .filter(|it| !it.is_empty())
            .and_then(|it| Hmac::new_from_slice(&it).ok());
        let signer = signer.ok_or_else(|| {
            Error::config("the webhook's secret is empty, or what follows whsec_ is not base64")
        })?;
        Ok(Self {
            signer: Some(signer),
            ..self
        })
    }

    /// Adds the console's address to each notice.
    #[must_use]
    pub(crate) fn linking_to(self, console: impl Into<String>) -> Self {
        Self {
            console: Some(console.into()),
            ..self
        }
    }

    fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    async fn post(&self, notice: &Notice) -> Result<()> {
        let failed = |problem: &str| {
            Error::new(
                codes::HOOK_FAILED,
                format!("the webhook at {} {problem}", self.origin()),
            )
        };
        let unreached =
            |error: reqwest::Error| failed("did not answer").with_cause(error.without_url());
        let build = async || {
            let client = hak_core::http_client(&self.url)?.timeout(PATIENCE);
            client
                .redirect(redirect::Policy::none())
                .build()
                .map_err(unreached)
        };
        let (id, body, now) = (notice.id(), notice.body(), Timestamp::now().as_second());
        let mut request = (self
            .client
            .get_or_try_init(build)
            .await?
            .post(self.url.clone()))
        .header(CONTENT_TYPE, "application/json")
        .header("webhook-id", id)
        .header("webhook-timestamp", now);
        if let Some(signer) = self.signer.clone() {
            let mac = signer.chain_update(format!("{id}.{now}.{body}")).finalize();
            request = request.header(
                "webhook-signature",
                format!("v1,{}", BASE64_STANDARD.encode(mac.into_bytes())),
            );
        }
        match request
            .body(body.to_owned())
            .send()
            .await
            .map_err(unreached)?
            .status()
        {
            status if status.is_success() => Ok(()),
            status => Err(failed(&format!("answered {}", status.as_u16()))),
        }
    }

    /// Keeps every event that is news, and only then sends them, up to the first that fails.
    async fn tell(&self, outbox: &Outbox, events: Vec<Event>) -> Result<()> {
        let (network, mut notices) = (outbox.context().network().name(), Vec::new());
        for event in events {
            let body = || event.body(network, self.console.as_deref());
            notices.extend(outbox.add(&event.subject, body).await?);
        }
        for notice in notices {
            self.deliver(outbox, notice).await?;
        }
        Ok(())
    }

    async fn deliver(&self, outbox: &Outbox, notice: Notice) -> Result<()> {
        self.post(&notice).await?;
        outbox.delivered(notice).await
    }
}

async fn paused_contracts(outbox: &Outbox) -> Result<Vec<Event>> {
    let (pauses, network) = (outbox.paused_contracts().await?, outbox.context().network());
    let event = |pause| Event::contract_paused(pause, network.name());
    Ok(pauses.iter().map(event).collect())
}

async fn low_budgets(outbox: &Outbox) -> Result<Vec<Event>> {
    let budgets = outbox.budgets().await?;
    Ok((budgets.iter())
        .filter_map(|it| Event::nearly_spent(it, outbox.context()))
        .collect())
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
            "Tells the owner when a call waits for approval, or something else needs them.",
        )
    }

    async fn on_finish(&self, call: &Finished<'_>) -> Result<()> {
        let (result, cx) = (call.result, call.context);
        let outbox = cx.guard()?.into_outbox();
        let events = match (
            result.status(),
            result.text("approvalId"),
            result.text("journalId"),
        ) {
            _ if result.is_replay() => return Ok(()),
            (Status::PendingApproval, Some(id), _) => {
                let event = Event::pending(&outbox.approval(id).await?, cx.network().name());
                let untold = |error| {
                    Error::new(
                        codes::HOOK_FAILED,
                        format!("the owner was not notified of approval {id}: {error}"),
                    )
                };
                return self.tell(&outbox, vec![event]).await.map_err(untold);
            }
            (Status::Unknown, _, Some(id)) => Ok(vec![Event::unknown(id, cx.agent(), call.method)]),
            (Status::Partial, _, Some(id)) if call.outcome == "undelivered" => {
                Ok(vec![Event::undelivered(id, cx.agent())])
            }
            (Status::Success, ..) if call.kind == ToolKind::Transaction => {
                low_budgets(&outbox).await
            }
            _ if result.error_code() == Some(codes::CONTRACT_PAUSED) => Ok(Vec::new()),
            _ => return Ok(()),
        };
        let tell = async {
            let calls = |it: &Effects| it.items().iter().any(|it| it.kind == EffectKind::Call);
            if call.effects.is_some_and(calls) || !result.is_success() {
                self.tell(&outbox, paused_contracts(&outbox).await?).await?;
            }
            self.tell(&outbox, events?).await
        };
        // The agent can do nothing about these, and a sweep tries them again.
        if let Err(error) = tell.await {
            tracing::warn!(%error, "the webhook has not notified the owner yet; the kit will try again");
        }
        Ok(())
    }

    /// It also finds what a process that died, or had no webhook, has left untold.
    async fn on_sweep(&self, cx: &Context) -> Result<()> {
        let (outbox, network) = (cx.guard()?.into_outbox(), cx.network().name());
        let mut events =
            Vec::from_iter(outbox.paused().await?.map(|it| Event::paused(&it, network)));
        events.extend(
            outbox
                .approvals()
                .await?
                .iter()
                .map(|it| Event::pending(it, network)),
        );
        for call in outbox.open_calls().await? {
            if call.outcome == "UNKNOWN" && cx.now().duration_since(call.made_at) > OVERDUE {
                events.push(Event::unknown(&call.id, &call.agent, &call.tool));
            }
            if call.outcome == "PARTIAL" && call.tool == hak_core::tool_names::X402_FETCH_TOOL {
                events.push(Event::undelivered(&call.id, &call.agent));
            }
        }
        events.extend(paused_contracts(&outbox).await.unwrap_or_default());
        events.extend(low_budgets(&outbox).await.unwrap_or_default());
        self.tell(&outbox, events).await?;
        while let Some(notice) = outbox.next_due().await? {
            self.deliver(&outbox, notice).await?;
        }
        Ok(())
    }
}
