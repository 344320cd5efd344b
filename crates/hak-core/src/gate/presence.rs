//! Whether someone still waits for a call's result. It tells a call that is under way from one
//! that was interrupted, with no timer.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::Backend;
use crate::Result;

/// How many callers in this process wait for each call. Toolkits may share a store, so it is global.
static WAITING: Mutex<BTreeMap<String, usize>> = Mutex::new(BTreeMap::new());

/// A caller that waits for a call. Dropping it is a hang-up.
#[derive(Debug)]
pub(crate) struct Listener(String);

impl Listener {
    pub(crate) fn new(call: &str) -> Self {
        *WAITING.lock().entry(call.to_owned()).or_default() += 1;
        Self(call.to_owned())
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut waiting = WAITING.lock();
        match waiting.get_mut(&self.0) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(waiting.remove(&self.0)),
        }
    }
}

impl Backend {
    pub(crate) async fn is_attended(&self, call: &str, owner: Option<&str>) -> Result<bool> {
        match owner {
            None => Ok(false),
            Some(_) if WAITING.lock().contains_key(call) => Ok(true),
            Some(owner) => {
                Ok(owner != self.store.owner().await? && self.store.is_alive(owner).await?)
            }
        }
    }
}
