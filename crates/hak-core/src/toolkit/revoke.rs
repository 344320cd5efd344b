//! A guard takes back approvals and open calls, even from a store that hides them or ignores the write.

use hak_payment::{Event, Payment, apply};

use super::Toolkit;
use super::calls::is_open;
use crate::gate::Driver;
use crate::journal::sealed::SealedStore;
use crate::{Error, Result};

impl Toolkit {
    /// Has the approvals that are not used up be given again: all of them, or those that `voter`
    /// had a part in. It says how many there were.
    #[doc(hidden)]
    pub async fn reopen_approvals(&self, sealed: &SealedStore, voter: Option<&str>) -> usize {
        let is_due = |driver: &Driver| {
            let payment: &Payment = &driver.stored.payment;
            let mut votes = payment
                .approval
                .request()
                .into_iter()
                .flat_map(|it| &it.votes);
            voter.is_none_or(|voter| votes.any(|it| it == voter))
                && apply(payment, &Event::Reopened, driver.now()).is_ok()
        };
        let reopen = |mut driver: Driver| async move { driver.commit(&Event::Reopened).await };
        self.revoke(sealed, is_due, reopen).await
    }

    /// A call that the store shows as unfinished may have been finished since.
    pub(super) async fn abandon_open_calls(&self, sealed: &SealedStore) {
        let is_due = |driver: &Driver| is_open(&driver.stored.payment);
        let abandon =
            |driver: Driver| async move { self.abandon(&driver.stored.id, "the guard").await };
        self.revoke(sealed, is_due, abandon).await;
    }

    /// Acts on each unfinished call that is due, and disowns one that cannot then be seen to be due no more.
    async fn revoke<T, F: Future<Output = Result<T>>>(
        &self,
        sealed: &SealedStore,
        is_due: impl Fn(&Driver) -> bool,
        act: impl Fn(Driver) -> F,
    ) -> usize {
        let (backend, mut count) = (&self.0.backend, 0);
        for id in sealed.unfinished() {
            let load = || async { Driver::open(backend, backend.journal.by_id(&id).await?).await };
            let revoked = async {
                let driver = load().await?;
                if !is_due(&driver) {
                    return Ok(false);
                }
                let acted = act(driver).await.map(drop);
                match is_due(&load().await?) {
                    true => acted.and(Err(Error::msg("the store ignored a change"))),
                    false => Ok(true),
                }
            };
            match revoked.await {
                Ok(was_due) => count += usize::from(was_due),
                Err(error) => {
                    tracing::warn!(%error, call = id, "the guard does nothing more with this call until its next start");
                    sealed.disown(&id).await;
                }
            }
        }
        count
    }
}
