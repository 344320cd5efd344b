//! Whether a toolkit could pay now.

use std::time::Duration;

use super::Toolkit;
use crate::contain::contained;
use crate::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(5);

impl Toolkit {
    /// Checks the key, the store and the network, each under its name. It signs nothing.
    #[doc(hidden)]
    pub async fn readiness(&self) -> Vec<(&'static str, Result<()>)> {
        if self.0.remote.is_some() {
            return vec![(
                "guard",
                contained("the guard", PATIENCE, self.refresh()).await,
            )];
        }
        let backend = &self.0.backend;
        let store = async { self.store().audit_head().await.map(drop) };
        let network = async {
            backend.network.ping().await?;
            backend.mirror_horizon().await?;
            match backend.sealed.as_ref().is_none_or(|it| it.is_witnessed()) {
                true => Ok(()),
                false => Err(Error::msg("the mirror node is not current yet")),
            }
        };
        let (key, store, network) = tokio::join!(
            contained("the check", PATIENCE, backend.check_key()),
            contained("the store", PATIENCE, store),
            contained("the network", PATIENCE, network),
        );
        vec![("key", key), ("store", store), ("network", network)]
    }
}
