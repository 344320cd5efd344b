//! A toolkit, as Python holds it.

use std::sync::Arc;

use hak_bridge::{CallRequest, HostedToolkit};
use pyo3::prelude::*;
use tokio::runtime::Handle;
use tokio_util::sync::DropGuard;

use crate::engine::{Engine, Shared};
use crate::errors::raised;
use crate::fork::Local;
use crate::host::Host;
use crate::sandbox::Sandbox;

/// Every built-in plugin and tool, as JSON.
#[pyfunction]
pub(crate) fn catalogue() -> PyResult<String> {
    hak_bridge::catalogue().map_err(raised)
}

/// A result's JSON with nothing said twice.
#[pyfunction]
pub(crate) fn for_model(result: &str) -> PyResult<String> {
    hak_bridge::for_model(result, "human_message").map_err(raised)
}

struct Open {
    kit: HostedToolkit,
    shared: Arc<Shared>,
    /// Dropped after `kit`, so that the last of the toolkit goes on a thread of the runtime.
    _shuts_down: DropGuard,
}

/// A toolkit whose Python parts are reached through the engine.
#[pyclass(frozen, weakref)]
pub(crate) struct Toolkit(Local<Open>);

/// A call's method, parameters, idempotency key, call id, whether it is a dry run, and account.
type Call = (
    String,
    String,
    Option<String>,
    Option<String>,
    bool,
    Option<String>,
);

impl Toolkit {
    fn open(&self) -> PyResult<&Open> {
        self.0.get().map_err(raised)
    }
}

#[pymethods]
impl Toolkit {
    #[new]
    fn new(
        py: Python<'_>,
        engine: &Engine,
        host: u64,
        settings: &str,
        sandbox: Option<&Sandbox>,
    ) -> PyResult<Self> {
        let shared = engine.shared()?.clone();
        let host = Host(shared.clone(), host);
        let kit = match sandbox {
            Some(sandbox) => sandbox.with(py, |it| HostedToolkit::new(settings, Some(it), host)),
            None => py.detach(|| {
                let _within = shared.runtime.enter();
                HostedToolkit::new(settings, None, host).map_err(raised)
            }),
        };
        let kit = kit?;
        let (ending, last) = (shared.exiting.child_token(), kit.clone());
        let _shuts_down = ending.clone().drop_guard();
        let lifetime = async move {
            ending.cancelled().await;
            last.shutdown().await;
        };
        shared.toolkits.spawn_on(lifetime, &shared.runtime);
        Ok(Self(Local::new(Open {
            kit,
            shared,
            _shuts_down,
        })))
    }

    fn tools(&self) -> PyResult<String> {
        Ok(self.open()?.kit.tools())
    }

    fn guard_operator(&self) -> PyResult<Option<Vec<String>>> {
        Ok(self.open()?.kit.guard_operator())
    }

    fn instructions(&self) -> PyResult<String> {
        Ok(self.open()?.kit.instructions())
    }

    fn needs_token(&self) -> PyResult<bool> {
        Ok(self.open()?.kit.needs_token())
    }

    fn definitions(&self, dialect: &str) -> PyResult<String> {
        self.open()?.kit.definitions(dialect).map_err(raised)
    }

    /// Starts a call, whose result goes to `waiter`.
    fn start(&self, waiter: u64, call: Call) -> PyResult<Running> {
        let Open { kit, shared, .. } = self.open()?;
        let (method, params, key, call_id, dry_run, account) = call;
        let running = Arc::new(kit.call(CallRequest {
            method,
            params,
            numbers_are_doubles: false,
            key,
            call_id,
            dry_run,
            account,
            caller: Some(waiter),
        }));
        let call = running.clone();
        shared.finish(waiter, async move { call.result().await });
        Ok(Running(Local::new((shared.runtime.clone(), running))))
    }

    /// Does something on the owner's behalf. The answer goes to `waiter`.
    fn manage(&self, waiter: u64, request: String) -> PyResult<()> {
        let Open { kit, shared, .. } = self.open()?;
        let kit = kit.clone();
        shared.finish(waiter, async move { kit.manage(&request).await });
        Ok(())
    }

    /// It waits, as the SDK's queries do.
    fn sign_query_payment(&self, py: Python<'_>, body: &[u8]) -> PyResult<Vec<u8>> {
        let Open { kit, shared, .. } = self.open()?;
        py.detach(|| shared.runtime.block_on(kit.sign_query_payment(body)))
            .map_err(raised)
    }
}

/// A call under way.
#[pyclass(frozen)]
pub(crate) struct Running(Local<(Handle, Arc<hak_bridge::Running>)>);

#[pymethods]
impl Running {
    /// Stops waiting. A payment that has begun is finished.
    fn cancel(&self, py: Python<'_>) {
        if let Ok((runtime, call)) = self.0.get() {
            py.detach(|| {
                let _within = runtime.enter();
                call.cancel();
            });
        }
    }
}
