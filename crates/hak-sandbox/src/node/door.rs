//! Where a request comes in.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::ledger::address_book::Roster;
use crate::ledger::ids::Num;
use crate::ledger::settings::Settings;

#[derive(Clone, Copy)]
pub(crate) struct Door<'a> {
    pub node: Num,
    /// `None` for a call from within the process.
    pub link: Option<&'a Link>,
}

/// A connection to a node's port.
pub(crate) struct Link {
    pub has_wrong_certificate: bool,
    silent: AtomicBool,
}

impl Door<'_> {
    /// A node takes only the transactions addressed to it. A plain sandbox's port takes any node's,
    /// since the SDKs' presets for a local network each expect 0.0.3 on a port of their own.
    pub(super) fn admits(self, addressed: Num, settings: &Settings) -> bool {
        let takes_any = self.link.is_some() && settings.roster() == Roster::Local;
        (takes_any || addressed == self.node)
            && settings.has_node(self.node)
            && settings.has_node(addressed)
    }
}

impl Link {
    pub(crate) fn new(has_wrong_certificate: bool) -> Self {
        Self {
            has_wrong_certificate,
            silent: AtomicBool::new(false),
        }
    }

    pub(crate) fn is_silent(&self) -> bool {
        self.silent.load(Ordering::Acquire)
    }

    pub(super) fn fall_silent(&self) {
        self.silent.store(true, Ordering::Release);
    }
}
