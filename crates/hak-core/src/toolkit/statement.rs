//! The paying account's statement.

use jiff::Timestamp;

use super::Toolkit;
use crate::Result;
use crate::remote::protocol::Request;
use crate::statement::{Authors, Statement};

impl Toolkit {
    /// The statement from `from` until just before `to`. The defaults are the account's creation and now.
    #[doc(hidden)]
    pub async fn statement(
        &self,
        from: Option<Timestamp>,
        to: Option<Timestamp>,
    ) -> Result<Statement> {
        if let Some(remote) = &self.0.remote {
            return remote.ask(Request::Statement { from, to }).await;
        }
        let (backend, cx) = (&self.0.backend, self.current().context());
        let authors = Authors::new(&backend.journal, backend.sealed.as_ref(), cx.payer()?).await?;
        self.recall_last_write(&cx).await;
        cx.mirror().catch_up().await;
        Box::pin(Statement::read(&cx, authors, from, to)).await
    }
}
