//! Refusing a program's own network, mode or account where the file says otherwise.

use hak_core::{Error, Result, ToolKind, Toolkit};

use super::Config;
use super::text::name_of;

impl Config {
    /// Refuses a toolkit that would sign although the file says that a wallet does, or pay from another account.
    pub(super) fn refuse_other_signer(&self, kit: &Toolkit) -> Result<()> {
        let cx = kit.context();
        if cx.mode().returns_bytes() || !transacts(kit) {
            return Ok(());
        }
        let file = self.file_name();
        if self.mode().returns_bytes() {
            return Err(Error::config(format!(
                "{file} sets return-bytes mode, but this program would sign; use return-bytes mode in the program too, or change `mode` in the file"
            )));
        }
        let named = (self.loaded.account).filter(|_| self.loaded.file.account_id.is_some());
        match (named, cx.payer()) {
            (Some(named), Ok(payer)) if named != payer => Err(Error::config(format!(
                "{file} is for the account {named}, but this program would pay from {payer}; give the program that account, or change or remove `account_id` in the file"
            ))),
            _ => Ok(()),
        }
    }

    /// Refuses a toolkit on mainnet if the file names another network, whose ids mean other accounts and tokens.
    #[doc(hidden)]
    pub fn refuse_other_network(&self, kit: &Toolkit) -> Result<()> {
        let named = self.loaded.file.network.name.as_deref().map(str::trim);
        let other = named.filter(|name| !name.eq_ignore_ascii_case("mainnet"));
        match other.filter(|_| kit.context().network().name() == "mainnet" && transacts(kit)) {
            Some(other) => Err(Error::config(format!(
                "{} is for the network {other}, but this program is on mainnet, where the same ids mean other accounts and tokens; use a separate file for mainnet",
                self.file_name()
            ))),
            None => Ok(()),
        }
    }

    fn file_name(&self) -> String {
        (self.path()).map_or_else(|| "the configuration".to_owned(), name_of)
    }
}

fn transacts(kit: &Toolkit) -> bool {
    kit.tools().any(|tool| tool.spec.kind != ToolKind::Query)
}
