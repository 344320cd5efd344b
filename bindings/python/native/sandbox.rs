//! The sandbox, as Python holds it.

use std::sync::Mutex;

use hak_bridge::ServedSandbox;
use hedera_agent_kit::Result;
use pyo3::prelude::*;
use tokio::runtime::Handle;

use crate::engine::{Engine, lock};
use crate::errors::raised;
use crate::fork::Local;

/// A ledger in memory, served on loopback until it is closed.
#[pyclass(frozen)]
pub(crate) struct Sandbox(Local<(Handle, Mutex<ServedSandbox>)>);

impl Sandbox {
    pub(crate) fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut ServedSandbox) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (runtime, served) = self.0.get().map_err(raised)?;
        py.detach(|| {
            let _within = runtime.enter();
            work(&mut lock(served)).map_err(raised)
        })
    }
}

#[pymethods]
impl Sandbox {
    #[new]
    fn new(py: Python<'_>, engine: &Engine, port: u16, mirror_port: u16) -> PyResult<Self> {
        let runtime = engine.shared()?.runtime.clone();
        let served = py.detach(|| runtime.block_on(ServedSandbox::serve(port, mirror_port)));
        let served = Mutex::new(served.map_err(raised)?);
        Ok(Self(Local::new((runtime, served))))
    }

    fn ready_line(&self, py: Python<'_>) -> PyResult<Option<String>> {
        self.with(py, |it| Ok(it.ready_line()))
    }

    fn advance_clock(&self, py: Python<'_>, seconds: u32) -> PyResult<()> {
        self.with(py, |it| it.advance_clock(seconds))
    }

    fn inject(&self, py: Python<'_>, fault: &str) -> PyResult<()> {
        self.with(py, |it| it.inject(fault))
    }

    fn balance(&self, py: Python<'_>, account: &str) -> PyResult<i64> {
        self.with(py, |it| it.balance(account))
    }

    fn close(&self, py: Python<'_>) {
        // In a forked process there is nothing to close.
        let _ = self.with(py, |it| {
            it.close();
            Ok(())
        });
    }
}
