//! A quota's limit at a time and for a payee, with the owner's raises.

use jiff::Timestamp;

use super::payees::present_name;
use crate::store::Store;
use crate::{Context, Quota, Result};

/// The limits of one quota from the time at which they were read.
#[derive(Clone, Debug)]
pub(super) struct Ceilings {
    usual: u128,
    /// Those in force: for whom if not for all, the limit, and when it lapses.
    raises: Vec<(Option<String>, u128, Timestamp)>,
}

impl Ceilings {
    /// By the store's clock, which is the one that dates spends.
    pub(super) async fn of(quota: &Quota, store: &dyn Store, cx: &Context) -> Result<Self> {
        let (usual, mut raises) = (quota.limit, Vec::new());
        if !quota.raises.is_empty() {
            let now = store.now().await?;
            for raise in quota.raises.iter().filter(|it| it.until > now) {
                let recipient = match raise.recipient {
                    Some(address) => Some(present_name(address, cx).await?),
                    None => None,
                };
                raises.push((recipient, raise.limit, raise.until));
            }
        }
        Ok(Self { usual, raises })
    }

    /// The limit now, and when it lapses if it is a raised one.
    pub(super) fn now(&self, payee: Option<&str>) -> (u128, Option<Timestamp>) {
        let own = (self.raises.iter()).filter(|it| it.0.is_none() || it.0.as_deref() == payee);
        let highest = own.map(|(_, limit, until)| (*limit, Some(*until))).max();
        (highest.filter(|(limit, _)| *limit > self.usual)).unwrap_or((self.usual, None))
    }

    /// When the first of the raises lapses, and the limits from then on.
    pub(super) fn next(&self) -> Option<(Timestamp, Self)> {
        let time = self.raises.iter().map(|it| it.2).min()?;
        let mut later = self.clone();
        later.raises.retain(|it| it.2 > time);
        Some((time, later))
    }

    /// The payees that have a raise of their own.
    pub(super) fn payees(&self) -> impl Iterator<Item = &str> {
        self.raises.iter().filter_map(|it| it.0.as_deref())
    }
}
