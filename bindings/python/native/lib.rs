//! The native half of the Python package. It gives `hak-bridge` to Python; the API that users see
//! is in `src/`.
//!
//! No thread of Rust's ever enters the interpreter. Whatever Python must hear waits in the
//! engine's queue, so a payment goes on whether or not Python is busy, forking or exiting.

mod engine;
mod errors;
mod fork;
mod host;
mod sandbox;
mod toolkit;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::engine::Engine;
    #[pymodule_export]
    use crate::fork::{after_fork, before_fork};
    #[pymodule_export]
    use crate::sandbox::Sandbox;
    #[pymodule_export]
    use crate::toolkit::{Running, Toolkit, catalogue, for_model};
}
