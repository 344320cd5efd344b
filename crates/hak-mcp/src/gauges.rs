//! Gauges of what the store holds, read anew for each request.

use std::sync::atomic::AtomicU64;

use hak_core::{Result, Toolkit};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

type Labels = [(&'static str, String); 4];

/// The gauges of toolkits that share a store. Budgets that ask are left out unless `shows_asks`,
/// since their terms are kept from agents.
pub(crate) async fn read(kits: &[Toolkit], shows_asks: bool) -> Registry {
    let mut registry = Registry::with_prefix("hak");
    let read = add_all(&mut registry, kits, shows_asks).await;
    if let Err(error) = &read {
        tracing::warn!(%error, "the gauges could not be read");
    }
    let help = "Whether the gauges of the store could be read";
    registry.register("store_up", help, ConstGauge::new(i64::from(read.is_ok())));
    registry
}

async fn add_all(registry: &mut Registry, kits: &[Toolkit], shows_asks: bool) -> Result<()> {
    let Some(kit) = kits.first() else {
        return Ok(());
    };
    let count = |count: usize| ConstGauge::new(i64::try_from(count).unwrap_or(i64::MAX));
    let paused = count(kit.paused().await?.is_some().into());
    registry.register("paused", "Whether all signing is paused", paused);
    let waiting = count(kit.approvals().await?.len());
    registry.register("approvals_waiting", "Calls that wait for a human", waiting);
    let open = count(kit.open_calls().await?.len());
    registry.register(
        "open_calls",
        "Calls that are under way, of unknown outcome, partly done or waiting",
        open,
    );

    let [remaining, limit]: [Family<Labels, Gauge<f64, AtomicU64>>; 2] = Default::default();
    for kit in kits {
        let context = kit.context();
        let budgets = match shows_asks {
            true => kit.budgets_as_counted().await?,
            false => context.guard()?.budgets().await?,
        };
        // A limit for each recipient has no one figure.
        for budget in budgets.into_iter().filter(|it| it.recipients.is_none()) {
            let labels = [
                ("policy", budget.policy),
                ("agent", budget.agent.unwrap_or_default()),
                ("unit", budget.unit),
                ("per", budget.per),
            ];
            let labels = labels.map(|(name, value)| (name, escaped(&value)));
            for (family, amount) in [(&remaining, budget.remaining), (&limit, budget.limit)] {
                family
                    .get_or_create(&labels)
                    .set(amount.to_string().parse().unwrap_or_default());
            }
        }
    }
    registry.register(
        "budget_remaining",
        "What is left of a budget, in display units",
        remaining,
    );
    registry.register("budget_limit", "A budget's limit, in display units", limit);
    Ok(())
}

/// The encoder writes a label as it is.
fn escaped(value: &str) -> String {
    value
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n")
}
