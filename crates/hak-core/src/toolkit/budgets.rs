//! What remains of each budget.

use std::fmt;

use hak_payment::Queue;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Toolkit;
use super::ceilings::Ceilings;
use super::payees::merge_aliases;
use super::quotas::meter;
use crate::contain::contained;
use crate::remote::protocol::Request;
use crate::store::{Meter, Recipients, Usage, Window};
use crate::{Action, Amount, Context, Error, Party, Quota, Result};

/// How many recipients a budget lists.
const RECIPIENTS_LISTED: usize = 50;

/// The state of one limit of one policy, in display units. Of a limit for each recipient, the
/// figures are those of a recipient who has not been paid.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Budget {
    /// The policy's name.
    pub policy: String,
    /// What is counted, such as `HBAR`, a token's id or `transactions`.
    pub unit: String,
    /// The owner's name for that token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token_name: Option<String>,
    /// The window, such as `24h`.
    pub per: String,
    /// When the window begins, as of now.
    pub since: Timestamp,
    /// The most that may be used in the window.
    pub limit: Amount,
    /// What transactions that reached consensus used.
    pub spent: Amount,
    /// What is reserved for transactions whose outcome is open.
    pub held: Amount,
    /// The limit less both.
    pub remaining: Amount,
    /// When `limit` lapses, if the owner has raised it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raised_until: Option<Timestamp>,
    /// The limit without the raise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usual_limit: Option<Amount>,
    /// Of a limit for each recipient, at most 50 of them: those with a raise of their own, and
    /// then those with the least left.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipients: Option<Vec<RecipientBudget>>,
    /// How many there are, with those that are not listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipient_count: Option<usize>,
    /// The agent whose spending alone it counts.
    #[serde(skip)]
    #[doc(hidden)]
    pub agent: Option<String>,
    /// Whether passing it asks a human, and refuses nothing.
    #[serde(skip)]
    #[doc(hidden)]
    pub asks: bool,
    /// Absent if a guard has told of it.
    #[serde(skip)]
    meter: Option<Meter>,
    #[serde(skip)]
    decimals: u32,
}

impl Budget {
    /// [`unit`](Self::unit) for a person, such as `USDC (0.0.456858)`.
    pub fn unit_in_words(&self) -> String {
        match &self.token_name {
            Some(name) => format!("{name} ({})", self.unit),
            None => self.unit.clone(),
        }
    }
}

/// What one recipient has had of a [`Budget`] that limits each.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RecipientBudget {
    /// An account's id, or an address that has no account.
    pub recipient: String,
    /// The owner's name for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The most that it may be given in the window.
    pub limit: Amount,
    /// What it has been given.
    pub spent: Amount,
    /// What is reserved for it.
    pub held: Amount,
    /// The limit less both.
    pub remaining: Amount,
    /// When `limit` lapses, if the owner has raised it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raised_until: Option<Timestamp>,
}

/// Such as `ana (0.0.1003)`.
impl fmt::Display for RecipientBudget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{name} ({})", self.recipient),
            None => f.write_str(&self.recipient),
        }
    }
}

impl Toolkit {
    /// Every budget and rate limit, with fees brought down to what the mirror node shows.
    pub async fn budgets(&self) -> Result<Vec<Budget>> {
        self.budgets_for(&self.context(), false).await
    }

    /// An agent is not shown those that ask.
    pub(super) async fn budgets_for(&self, cx: &Context, as_agent: bool) -> Result<Vec<Budget>> {
        if let Some(remote) = &self.0.remote {
            return remote.ask(Request::Budgets { as_agent }).await;
        }
        self.count_budgets(cx, as_agent, true).await
    }

    /// [`budgets`](Self::budgets) as the store has them, with no request to the mirror node, and
    /// without those for each recipient.
    #[doc(hidden)]
    pub async fn budgets_as_counted(&self) -> Result<Vec<Budget>> {
        match self.0.remote {
            Some(_) => self.budgets().await,
            None => self.count_budgets(&self.context(), false, false).await,
        }
    }

    pub(super) async fn count_budgets(
        &self,
        cx: &Context,
        as_agent: bool,
        reconciles: bool,
    ) -> Result<Vec<Budget>> {
        let (kit, mut quotas) = (self.current(), Vec::new());
        for rule in kit
            .0
            .rules
            .iter()
            .filter(|rule| !as_agent || rule.info.action != Action::Ask)
        {
            if let Some(policy) = rule.policy() {
                let own = contained("the policy", self.0.rule_timeout, async {
                    policy.standing_quotas(cx).await
                })
                .await?;
                quotas.extend(own.into_iter().map(|quota| (rule, quota)));
            }
        }
        if quotas.is_empty() {
            return Ok(Vec::new());
        }
        if reconciles
            && let Err(error) = self
                .0
                .backend
                .reconcile(&[Queue::Fees, Queue::Partial])
                .await
        {
            tracing::warn!(%error, "fees could not be lowered to what was charged");
        }

        let (scope, now) = (self.scope(cx).await?, self.store().now().await?);
        let mut budgets = Vec::new();
        for (rule, quota) in quotas {
            let meter = meter(rule, &quota, &scope);
            // Reading every recipient is for whoever asks, and too much for each call's notices.
            if quota.is_for_each_recipient && !reconciles {
                continue;
            }
            let ceilings = Ceilings::of(&quota, &**self.store(), cx).await?;
            let (limit, raised_until) = ceilings.now(None);
            let (usage, mut recipients) = if quota.is_for_each_recipient {
                let (usage, each) = self.of_each(&quota, &meter, &ceilings, cx).await?;
                (usage, Some(each))
            } else {
                (self.store().usage(&meter).await?, None)
            };
            let recipient_count = recipients.as_ref().map(Vec::len);
            recipients
                .iter_mut()
                .for_each(|it| it.truncate(RECIPIENTS_LISTED));
            let show = |units| Amount::from_units(units, quota.decimals);
            budgets.push(Budget {
                policy: rule.info.name.clone(),
                unit: quota.unit.clone(),
                token_name: (quota.unit.parse().ok())
                    .and_then(|token| cx.names().of_token(token))
                    .map(str::to_owned),
                per: quota.window.to_string(),
                since: quota.window.start(now),
                limit: show(limit),
                spent: show(usage.spent_of(limit)),
                held: show(usage.held),
                remaining: show(limit.saturating_sub(usage.total())),
                raised_until,
                usual_limit: raised_until.map(|_| show(quota.limit)),
                recipients,
                recipient_count,
                agent: meter.agent.clone(),
                asks: rule.info.action == Action::Ask,
                meter: Some(meter),
                decimals: quota.decimals,
            });
        }
        Ok(budgets)
    }

    /// What counts for every recipient, and each one's figures in the order in which they are listed.
    async fn of_each(
        &self,
        quota: &Quota,
        meter: &Meter,
        ceilings: &Ceilings,
        cx: &Context,
    ) -> Result<(Usage, Vec<RecipientBudget>)> {
        let everyone = Recipients::starting_with("");
        let mut shares = self.store().shares(meter, &everyone).await?;
        let unknown = shares
            .remove(&Party::Unknown.to_string())
            .unwrap_or_default();
        if let Err(error) = merge_aliases(&mut shares, RECIPIENTS_LISTED, cx).await {
            tracing::warn!(%error, "addresses could not be shown as their accounts");
        }
        shares.remove(&meter.payer);
        for payee in ceilings.payees() {
            shares.entry(payee.to_owned()).or_default();
        }
        let mut shares = Vec::from_iter(shares);
        shares.sort_by_key(|(name, usage)| {
            let has_raise = ceilings.payees().any(|it| it == name);
            std::cmp::Reverse((has_raise, usage.total()))
        });
        let show = |units| Amount::from_units(units, quota.decimals);
        let each = shares.into_iter().map(|(recipient, usage)| {
            let (usage, (limit, raised_until)) =
                (usage.plus(unknown), ceilings.now(Some(&recipient)));
            let name = recipient
                .parse()
                .ok()
                .and_then(|it| cx.names().of_account(it));
            RecipientBudget {
                name: name.map(str::to_owned),
                recipient,
                limit: show(limit),
                spent: show(usage.spent_of(limit)),
                held: show(usage.held),
                remaining: show(limit.saturating_sub(usage.total())),
                raised_until,
            }
        });
        Ok((unknown, each.collect()))
    }

    /// What has been spent of the kind that `budget` counts, from `start` on.
    pub async fn spent_since(&self, budget: &Budget, start: Timestamp) -> Result<Amount> {
        let meter = budget
            .meter
            .clone()
            .ok_or_else(|| Error::config("only the guard has the history of a budget"))?;
        let usage = self
            .store()
            .usage(&Meter {
                window: Window::since(start),
                ..meter
            })
            .await?;
        let spent = usage.spent_of(budget.limit.floor_units(budget.decimals));
        Ok(Amount::from_units(spent, budget.decimals))
    }
}
