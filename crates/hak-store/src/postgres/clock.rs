//! Measuring windows by the server's clock, without a round trip to read it.

use hak_types::Clock;
use jiff::Timestamp;

use super::encode::Now;
use super::failure::Failure;

/// Runs `work` on this machine's guess at the time, and again on the server's time if the server
/// is in another day, week or month. A test's clock, if there is one, takes the place of both.
pub(super) async fn with_time<T, F: Future<Output = Result<T, Failure>>>(
    test_clock: Option<&Clock>,
    work: impl Fn(Now) -> F,
) -> Result<T, Failure> {
    let now = test_clock.map_or_else(
        || Now::About(Timestamp::now()),
        |clock| Now::Exactly(clock.now()),
    );
    let mut result = work(now).await;
    // Twice, as a period may also end between two tries.
    for _ in 0..2 {
        if let Err(Failure::OtherPeriod(time)) = result {
            result = work(Now::About(time)).await;
        }
    }
    result
}
