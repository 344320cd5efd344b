//! The warning for a program that signs on mainnet with no budget.
//!
//! It is no refusal, because the official kit has no budgets and its programs must run.

use std::io::Write;
use std::sync::Once;

use super::Toolkit;

const WARNING: &str = "this toolkit signs on mainnet with no budget, so a misled agent can spend all that the account holds. \
    Add a BudgetPolicy that limits HBAR for all tools. If your own policies limit spending, set the option `unguarded` to silence this warning";

impl Toolkit {
    /// Warns once in a process, since a program may make a toolkit for each call.
    pub(super) fn warn_if_no_budget(&self) {
        static ONCE: Once = Once::new();
        let (inner, setting) = (&self.0, &self.0.setting);
        let signs = !setting.mode.returns_bytes() && inner.remote.is_none();
        let is_open = (inner.entries.iter()).any(|entry| {
            let has_budget = entry.rules.iter().any(|rule| rule.needs.limits_total);
            entry.can_transact() && !has_budget
        });
        if !(signs && is_open && setting.network.name() == "mainnet") {
            return;
        }
        ONCE.call_once(|| {
            if tracing::enabled!(tracing::Level::WARN) {
                tracing::warn!("{WARNING}");
            } else {
                // Most programs collect no log, and their developers must still see it.
                let _ = writeln!(std::io::stderr(), "hak warning: {WARNING}");
            }
        });
    }
}
