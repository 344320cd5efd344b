//! Requests to stop.

use hedera_agent_kit::{Error, Result};

/// SIGINT and SIGTERM. From when it is made they no longer end the process, so make it before
/// saying that a server is ready.
pub(crate) struct Stop {
    #[cfg(unix)]
    signals: (tokio::signal::unix::Signal, tokio::signal::unix::Signal),
    #[cfg(windows)]
    signals: (
        tokio::signal::windows::CtrlC,
        tokio::signal::windows::CtrlClose,
    ),
}

impl Stop {
    pub(crate) fn listen() -> Result<Self> {
        let failed = |error| Error::msg(format!("cannot listen for signals: {error}"));
        #[cfg(unix)]
        let signals = {
            use tokio::signal::unix::{SignalKind, signal};
            (
                signal(SignalKind::interrupt()).map_err(failed)?,
                signal(SignalKind::terminate()).map_err(failed)?,
            )
        };
        #[cfg(windows)]
        let signals = {
            use tokio::signal::windows::{ctrl_c, ctrl_close};
            (ctrl_c().map_err(failed)?, ctrl_close().map_err(failed)?)
        };
        Ok(Self { signals })
    }

    /// Waits for one, and no more.
    pub(crate) async fn first(mut self) {
        self.requested().await;
    }

    /// Waits for the next one.
    pub(crate) async fn requested(&mut self) {
        let (interrupt, terminate) = &mut self.signals;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}
