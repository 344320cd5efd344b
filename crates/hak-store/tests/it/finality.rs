//! A commit whose answer is lost: it is applied at most once, and never after a read has missed it.

use std::time::Duration;

use hak_store::PostgresStore;
use hak_types::store::{CallQuery, Change, Committed, Store};

use crate::postgres::empty_schema;
use crate::proxy::Proxy;
use crate::site::{call, done, ids, meter, noting, record, spend, writing};

async fn store_behind_a_proxy() -> (PostgresStore, Proxy) {
    let proxy = Proxy::start(&empty_schema().await).await;
    let store = PostgresStore::connect(&proxy.url).unwrap();
    done(&store, noting("a", "1")).await;
    (store, proxy)
}

fn payment() -> Change {
    Change {
        synced: true,
        spends: vec![spend("a", 5, true)],
        audit: Some(record("x")),
        ..writing(call("a"))
    }
}

async fn assert_payments(store: &PostgresStore, count: usize) {
    assert_eq!(ids(store, CallQuery::Id("a".into())).await.len(), count);
    assert_eq!(store.usage(&meter()).await.unwrap().held, 5 * count as u128);
    assert_eq!(store.audit_head().await.unwrap().sequence, count as u64);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_whose_connection_breaks_is_sent_again_and_applied_once() {
    for arrives_first in [true, false] {
        let (store, proxy) = store_behind_a_proxy().await;
        let caught = proxy.catch_next_commit();
        let (result, mut caught) = tokio::join!(store.commit(payment()), async {
            let mut caught = caught.await.unwrap();
            if arrives_first {
                caught.deliver().await;
            }
            caught.client = None;
            caught
        });
        assert_eq!(result.unwrap(), Committed::Done);
        caught.deliver().await;
        assert_payments(&store, 1).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn after_a_failed_commit_the_first_read_is_the_last_word() {
    for arrives_first in [true, false] {
        let (store, proxy) = store_behind_a_proxy().await;
        let caught = proxy.catch_next_commit();
        let (result, mut caught) = tokio::join!(store.commit(payment()), async {
            let mut caught = caught.await.unwrap();
            proxy.cut().await;
            caught.client = None;
            caught
        });
        assert!(result.is_err());
        assert!(store.calls(CallQuery::Id("a".into())).await.is_err());
        if arrives_first {
            caught.deliver().await;
        }
        proxy.restore();
        assert_payments(&store, arrives_first.into()).await;
        caught.deliver().await;
        assert_payments(&store, arrives_first.into()).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_in_a_connection_that_hangs_cannot_land_after_a_read() {
    let (store, proxy) = store_behind_a_proxy().await;
    let caught = proxy.catch_next_commit();
    let (result, mut caught) = tokio::join!(store.commit(payment()), async {
        let caught = caught.await.unwrap();
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(21)).await;
        tokio::time::resume();
        caught
    });
    let error = result.unwrap_err();
    assert!(error.message().contains("did not answer"), "{error}");
    assert_payments(&store, 0).await;
    caught.deliver().await;
    assert_payments(&store, 0).await;

    done(&store, payment()).await;
    assert_payments(&store, 1).await;
}
