//! Changing the tools and rules of a running toolkit.
//!
//! Each set of rules is a toolkit of its own, and all of them share one Gate. A call keeps the one
//! that it began with, so an edit disturbs no payment under way.

use std::sync::Arc;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::{Inner, Toolkit};
use crate::{Error, Result, RuleInfo};

pub(super) struct Reloader {
    poll: Box<dyn FnMut() -> Option<Toolkit> + Send>,
    latest: Toolkit,
}

impl Toolkit {
    /// Calls `poll` before each call is judged. If it gives a toolkit, that one's tools, rules and
    /// limits apply from then on; the network, signer, agent and store stay this one's.
    ///
    /// `source` names where the rules come from. Toolkits with the same source, signer and mode
    /// carry out each other's approvals, under the rules then in force.
    #[doc(hidden)]
    #[must_use]
    pub fn reloading(
        self,
        source: &[u8],
        poll: impl FnMut() -> Option<Self> + Send + 'static,
    ) -> Self {
        let setting = &self.0.setting;
        let signer = setting
            .operator
            .map(|(account, key)| format!("{account} {key}"));
        let digest = Sha256::new_with_prefix(source)
            .chain_update(signer.unwrap_or_default())
            .chain_update(setting.mode.to_string());
        let first = Inner {
            source: Some(hex::encode(digest.finalize())),
            ..Inner::clone(&self.0)
        };
        let reloader = Reloader {
            poll: Box::new(poll),
            latest: Self(Arc::new(first.clone())),
        };
        Self(Arc::new(Inner {
            reloader: Some(Arc::new(Mutex::new(reloader))),
            ..first
        }))
    }

    /// The toolkit with the tools and rules that are in force at this moment, which it then keeps.
    /// It differs from `self` only if that follows a configuration file, and the file has changed.
    #[must_use]
    pub fn current(&self) -> Self {
        if let Some(entries) = self.0.remote.as_ref().and_then(|it| it.tools()) {
            return Self(Arc::new(Inner {
                entries,
                ..Inner::clone(&self.0)
            }));
        }
        let Some(reloader) = &self.0.reloader else {
            return self.clone();
        };
        let mut reloader = reloader.lock();
        if let Some(next) = (reloader.poll)() {
            reloader.latest = Self(Arc::new(Inner {
                backend: self.0.backend.clone(),
                setting: self.0.setting.clone(),
                closing: self.0.closing.clone(),
                source: self.0.source.clone(),
                reloader: None,
                ..Inner::clone(&next.0)
            }));
        }
        reloader.latest.clone()
    }

    /// The same toolkit, but that it refuses every new transaction and leaves approvals unused.
    #[doc(hidden)]
    #[must_use]
    pub fn suspended(&self, reason: impl Into<String>) -> Self {
        Self(Arc::new(Inner {
            suspension: Some(reason.into()),
            ..Inner::clone(&self.0)
        }))
    }

    /// Why signing is blocked, if the configuration file has been edited into one that cannot be used.
    pub fn suspension(&self) -> Option<String> {
        let reason = self.current().0.suspension.clone()?;
        Some(format!("Signing is blocked: {reason}"))
    }

    pub(super) fn check_suspension(&self) -> Result<()> {
        self.suspension()
            .map_or(Ok(()), |reason| Err(Error::config(reason)))
    }

    /// [`check_suspension`](Self::check_suspension) for a call that has an approval.
    pub(super) fn check_suspension_of_approval(&self) -> Result<()> {
        self.check_suspension()
            .map_err(|error| Error::config(format!("{error}. The approval has not been used up")))
    }

    /// The policies as an agent is told of them: a suspension comes before them all.
    pub(super) fn policies_in_force(&self) -> Vec<RuleInfo> {
        let suspension = self
            .suspension()
            .map(|reason| RuleInfo::new("configuration", reason));
        suspension.into_iter().chain(self.policies()).collect()
    }

    /// What an approval records of the toolkit that asked for it.
    pub(super) fn identities(&self) -> String {
        match &self.0.source {
            Some(source) => format!("{} {source}", self.0.identity),
            None => self.0.identity.clone(),
        }
    }

    /// Whether this toolkit may judge what one with these [`identities`](Self::identities) asked for.
    pub(super) fn stands_in_for(&self, identities: &str) -> bool {
        let is_ours = |it: &str| it == self.0.identity || Some(it) == self.0.source.as_deref();
        self.0.suspension.is_none() && identities.split(' ').any(is_ours)
    }
}
