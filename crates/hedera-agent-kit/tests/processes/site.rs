//! A served sandbox with an empty store, and the comparison of their books.

use std::time::Duration;

use hak_sandbox::{Sandbox, ServeOptions, Server};
use hedera_agent_kit::jiff::SignedDuration;
use hedera_agent_kit::store::{AuditHead, AuditQuery, CallQuery, ChainState, verify_chain};
use hedera_agent_kit::{Amount, TransactionId};
use serde_json::Value;
use tempfile::TempDir;

use crate::worker::Setup;

pub(crate) const PAYER: &str = "0.0.1002";
pub(crate) const PAYEE: &str = "0.0.1003";
pub(crate) const HBAR: u64 = 100_000_000;
const GENESIS: u64 = 100_000_000 * HBAR;

/// Tinybars, and the transaction that paid them.
pub(crate) type Paid = (u64, String);

pub(crate) struct Site {
    pub(crate) sandbox: Sandbox,
    pub(crate) setup: Setup,
    pub(crate) folder: TempDir,
    _server: Server,
}

impl Site {
    pub(crate) async fn sqlite(budget: u64) -> Self {
        let (sandbox, folder) = (Sandbox::ephemeral(), tempfile::tempdir().unwrap());
        let server = sandbox.serve(ServeOptions::free_ports()).await.unwrap();
        let setup = Setup {
            nodes: server.nodes(),
            mirror_url: server.mirror_url(),
            private_key: sandbox.accounts()[0].private_key.clone(),
            store: folder.path().join("hak.db").to_str().unwrap().to_owned(),
            budget,
            budget_covers_fees: false,
            ignores_repeats: false,
            store_failure_percent: 0,
            seed: 0,
        };
        Self {
            sandbox,
            setup,
            folder,
            _server: server,
        }
    }

    pub(crate) async fn all(budget: u64) -> Vec<Self> {
        let mut sites = vec![Self::sqlite(budget).await];
        if let Ok(url) = std::env::var("HAK_TEST_POSTGRES") {
            let (client, connection) = tokio_postgres::connect(&url, tokio_postgres::NoTls)
                .await
                .unwrap();
            tokio::spawn(connection);
            let schema = format!("test_{:x}", rand::random::<u64>());
            client
                .batch_execute(&format!("CREATE SCHEMA {schema}"))
                .await
                .unwrap();
            let mut site = Self::sqlite(budget).await;
            site.setup.store = format!(
                "{url}{}options=-csearch_path%3D{schema}",
                if url.contains('?') { '&' } else { '?' }
            );
            sites.push(site);
        }
        sites
    }

    pub(crate) fn is_postgres(&self) -> bool {
        self.setup.store.starts_with("postgres")
    }

    pub(crate) fn kind(&self) -> &str {
        if self.is_postgres() {
            "PostgreSQL"
        } else {
            "SQLite"
        }
    }

    fn mirror(&self, path: &str) -> Value {
        let reply = self.sandbox.rest("GET", path, &[]);
        assert_eq!(reply.status, 200, "{path}");
        serde_json::from_slice(&reply.body).unwrap()
    }

    fn balance(&self, account: &str) -> u64 {
        self.mirror(&format!("/api/v1/accounts/{account}"))["balance"]["balance"]
            .as_u64()
            .unwrap()
    }

    /// All that has left the payer's account, fees included.
    pub(crate) fn outflow(&self) -> u64 {
        GENESIS - self.balance(PAYER)
    }

    /// What the ledger shows the payee to have received, in order of amount.
    pub(crate) fn ledger(&self) -> Vec<Paid> {
        let mut paid = Vec::new();
        let mut next = Some(format!("/api/v1/transactions?account.id={PAYEE}&limit=100"));
        while let Some(path) = next {
            let page = self.mirror(&path);
            for row in page["transactions"].as_array().unwrap() {
                let id: TransactionId = row["transaction_id"].as_str().unwrap().parse().unwrap();
                let credits = row["transfers"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|it| it["account"] == PAYEE);
                let ours = credits.filter(|_| id.payer().to_string() == PAYER);
                paid.extend(
                    ours.map(|credit| (credit["amount"].as_u64().unwrap(), id.to_string())),
                );
            }
            next = page["links"]["next"].as_str().map(str::to_owned);
        }
        assert_eq!(
            paid.iter().map(|(tinybars, _)| tinybars).sum::<u64>(),
            self.balance(PAYEE) - GENESIS
        );
        paid.sort();
        paid
    }

    /// With every worker gone, checks that the ledger has exactly these payments, and that the
    /// journal, the budget and the audit trail agree with it to the tinybar.
    pub(crate) async fn assert_books_show(&self, mut expected: Vec<Paid>) {
        let toolkit = self.settle().await;
        let (store, kind) = (toolkit.store(), self.kind());
        expected.sort();
        let ledger = self.ledger();
        let only_in = |these: &[Paid], those: &[Paid]| -> Vec<Paid> {
            these
                .iter()
                .filter(|paid| those.binary_search(paid).is_err())
                .cloned()
                .collect()
        };
        let (extra, missing) = (only_in(&ledger, &expected), only_in(&expected, &ledger));
        assert!(
            ledger == expected,
            "{kind}: paid but not reported {extra:?}; reported but not paid {missing:?}"
        );

        let paid: u64 = ledger.iter().map(|(tinybars, _)| tinybars).sum();
        let charged = match self.setup.budget_covers_fees {
            true => vec![self.outflow()],
            false => vec![paid, self.outflow() - paid],
        };
        let counted: Vec<_> = toolkit
            .budgets()
            .await
            .unwrap()
            .iter()
            .map(|it| (it.spent, it.held))
            .collect();
        let charged: Vec<_> = charged
            .into_iter()
            .map(|it| (Amount::from_tinybars(it.into()), Amount::ZERO))
            .collect();
        assert_eq!(
            counted, charged,
            "{kind}: the budget's spent and held, against the ledger"
        );

        for queue in ["open", "fees"] {
            let query = CallQuery::Queue {
                ledger: toolkit.ledger().await.unwrap(),
                queue: queue.into(),
                before: None,
                limit: 3,
            };
            assert_eq!(
                store.calls(query).await.unwrap(),
                [],
                "{kind}: calls left in the journal's queue"
            );
        }
        assert!(matches!(
            verify_chain(&**store, AuditHead::default()).await.unwrap(),
            ChainState::Intact(_)
        ));
        for (_, id) in ledger {
            let query = AuditQuery {
                transaction_id: Some(id.clone()),
                limit: 100,
                ..AuditQuery::default()
            };
            let outcomes: Vec<_> = store
                .audit(query)
                .await
                .unwrap()
                .into_iter()
                .map(|it| it.record.outcome)
                .collect();
            let is_told = outcomes
                .iter()
                .any(|it| ["success", "replayed", "resolved"].contains(&it.as_str()));
            assert!(
                is_told,
                "{kind}: the audit trail has only {outcomes:?} for {id}"
            );
        }
    }

    /// Lets a fresh toolkit finish what the workers left, and every transaction expire.
    pub(crate) async fn settle(&self) -> hedera_agent_kit::Toolkit {
        self.sandbox.clear_faults().unwrap();
        let setup = Setup {
            store_failure_percent: 0,
            ..self.setup.clone()
        };
        // Waits for the last commit of a killed worker, which a server may still be running.
        setup.open_store().commit(Default::default()).await.unwrap();
        // A killed worker's run is taken to be over only once it has stood still for a while.
        let toolkit = setup
            .builder_at(SignedDuration::from_mins(1))
            .build()
            .unwrap();
        toolkit.sweep().await.unwrap();
        self.sandbox
            .advance_clock(Duration::from_secs(600))
            .unwrap();
        toolkit.sweep().await.unwrap();
        toolkit
    }
}
