//! Working state for hooks and policies.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;

use parking_lot::Mutex;

/// One value of each type, made from its `Default` on first use. Define a type of your own, so
/// that nobody else's state is in your way.
#[derive(Default)]
pub struct Scratch(Mutex<HashMap<TypeId, Box<dyn Any + Send>>>);

impl Scratch {
    /// Runs `work` on the value of type `T`, with no other thread in between. `work` must not
    /// use this scratch again.
    pub fn with<T: Default + Send + 'static, R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut values = self.0.lock();
        let value = values
            .entry(TypeId::of::<T>())
            .or_insert_with(|| Box::new(T::default()));
        work(value.downcast_mut().unwrap_or(&mut T::default()))
    }
}

impl fmt::Debug for Scratch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scratch").finish_non_exhaustive()
    }
}
