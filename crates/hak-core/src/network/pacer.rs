//! Keeping within a mirror node's limit on requests.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until};

/// What Hedera's public mirror node allows each IP address.
pub(super) const PUBLIC_RATE: NonZeroU32 = NonZeroU32::MIN.saturating_add(49);
/// Of each [`Priority`].
pub(crate) const AT_ONCE: usize = 16;

/// It begins with the process, since a forked one must not wait behind its parent's requests.
type Key = (u32, String, NonZeroU32, bool);

/// The limit is on the machine, so the toolkits of a process share it.
static PACERS: Mutex<BTreeMap<Key, Weak<Pacer>>> = Mutex::new(BTreeMap::new());

/// Each has a pool of its own, so that an outcome never waits behind a payroll's look-ups.
#[derive(Clone, Copy)]
pub(super) enum Priority {
    First,
    Ordinary,
}

pub(super) struct Pacer {
    limiter: DefaultDirectRateLimiter,
    /// A mirror node on this machine is taken to have no limit until it says otherwise.
    is_limited: AtomicBool,
    paused_until: Mutex<Option<Instant>>,
    /// Fair, so that requests start in the order in which they were ready.
    turn: tokio::sync::Mutex<()>,
    first: Semaphore,
    ordinary: Semaphore,
}

impl Pacer {
    /// No second holds more than `rate` requests, even if they bunch a little on the way.
    pub(super) fn of(origin: &str, rate: NonZeroU32, is_limited: bool) -> Arc<Self> {
        let mut pacers = PACERS.lock();
        pacers.retain(|_, pacer| pacer.strong_count() > 0);
        let shared = pacers
            .entry((std::process::id(), origin.to_owned(), rate, is_limited))
            .or_default();
        shared.upgrade().unwrap_or_else(|| {
            let part = |percent: u32| {
                NonZeroU32::new(rate.get().saturating_mul(percent) / 100).unwrap_or(NonZeroU32::MIN)
            };
            let pacer = Arc::new(Self {
                limiter: RateLimiter::direct(Quota::per_second(part(84)).allow_burst(part(8))),
                is_limited: AtomicBool::new(is_limited),
                paused_until: Mutex::default(),
                turn: tokio::sync::Mutex::default(),
                first: Semaphore::new(AT_ONCE),
                ordinary: Semaphore::new(AT_ONCE),
            });
            *shared = Arc::downgrade(&pacer);
            pacer
        })
    }

    /// A place in the pool, to hold for a request and its retries.
    pub(super) async fn enter(&self, priority: Priority) -> Option<SemaphorePermit<'_>> {
        match priority {
            Priority::First => self.first.acquire().await.ok(),
            Priority::Ordinary => self.ordinary.acquire().await.ok(),
        }
    }

    /// Waits until one request may start.
    pub(super) async fn ready(&self) {
        if !self.is_limited.load(Ordering::Relaxed) {
            return;
        }
        let _turn = self.turn.lock().await;
        let paused_until = self.paused_until.lock().take();
        if let Some(until) = paused_until {
            sleep_until(until).await;
        }
        self.limiter.until_ready().await;
    }

    /// The mirror node has refused a request, so every other waits too.
    pub(super) fn pause(&self, length: Duration) {
        self.is_limited.store(true, Ordering::Relaxed);
        let mut until = self.paused_until.lock();
        *until = (*until).max(Some(Instant::now() + length));
    }
}
