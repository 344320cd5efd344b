//! The refusal of a toolkit that would sign on mainnet with no budget.

use super::Toolkit;
use crate::{Error, Result};

impl Toolkit {
    pub(super) fn refuse_if_no_budget(&self) -> Result<()> {
        let (inner, setting) = (&self.0, &self.0.setting);
        let has_signer = setting.operator.is_some() || inner.strategy.is_some();
        let signs = has_signer && !setting.mode.returns_bytes() && inner.remote.is_none();
        let is_open = (inner.entries.iter()).any(|entry| {
            let has_budget = entry.rules.iter().any(|rule| rule.needs.limits_total);
            entry.can_transact() && !has_budget
        });
        if signs && is_open && setting.network.name() == "mainnet" {
            return Err(Error::config(
                "this toolkit would sign on mainnet with no budget, so a misled agent could spend all that the account holds. \
                 Add a BudgetPolicy that limits HBAR for all tools. If your own policies or your strategy limit spending, set the option `unguarded`",
            ));
        }
        Ok(())
    }
}
