//! Running other people's code.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, timeout};

use crate::{Error, Result};

/// Turns a panic in `work`, or its taking longer than `limit`, into an error about `who`.
pub(crate) async fn contained<T>(
    who: &str,
    limit: Duration,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let (began, mut work) = (Instant::now(), pin!(AssertUnwindSafe(work).catch_unwind()));
    // Most of it never waits, and then needs no timer.
    let ended = match futures_util::poll!(&mut work) {
        Poll::Ready(ended) => Ok(ended),
        Poll::Pending => timeout(limit.saturating_sub(began.elapsed()), work).await,
    };
    match ended {
        Ok(Ok(result)) => result,
        Ok(Err(_)) => Err(Error::msg(format!("{who} crashed"))),
        Err(_) => Err(Error::msg(format!("{who} did not finish within {limit:?}"))),
    }
}

/// What `work` gives, unless it panics.
pub(crate) fn unless_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    std::panic::catch_unwind(AssertUnwindSafe(work)).ok()
}
