//! What the store of a toolkit that was given none forgets.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use hak_types::Clock;
use hak_types::store::{CallQuery, CallRow, Change, Committed, MemoryStore, Store};
use jiff::{SignedDuration, Timestamp};

use crate::site::{call, done, holders, ids, second, writing};

#[tokio::test]
async fn a_call_is_dropped_once_it_is_old_and_no_earlier_call_waits() {
    let now = Arc::new(AtomicI64::new(0));
    let clock = Clock::new({
        let now = Arc::clone(&now);
        move || second(now.load(Ordering::SeqCst))
    });
    let store = MemoryStore::forgetful(clock, SignedDuration::from_secs(100));
    let waiting = CallRow {
        queue: Some("q".into()),
        ..call("c")
    };
    for (row, time) in [
        (call("a"), Timestamp::MAX),
        (call("b"), second(0)),
        (waiting, second(0)),
        (call("d"), second(0)),
        (call("e"), second(50)),
    ] {
        let tags = vec![("t".into(), Some(time))];
        done(
            &store,
            Change {
                tags,
                ..writing(row)
            },
        )
        .await;
    }
    let kept_at = async |time, change| {
        now.store(time, Ordering::SeqCst);
        done(&store, change).await;
        let mut kept = Vec::new();
        for id in ["a", "b", "c", "d", "e"] {
            kept.extend(ids(&store, CallQuery::Id(id.into())).await);
        }
        let mut tagged = holders(&store, "t", Timestamp::MIN).await;
        tagged.sort();
        assert_eq!(tagged, kept);
        kept.concat()
    };
    assert_eq!(kept_at(99, Change::default()).await, "abcde");
    assert_eq!(kept_at(100, Change::default()).await, "acde");
    assert_eq!(kept_at(150, Change::default()).await, "acde");
    // The clock has gone back, so "e" is no longer old.
    let finished = writing(CallRow {
        version: 2,
        ..call("c")
    });
    assert_eq!(kept_at(149, finished).await, "ae");
    assert_eq!(kept_at(150, Change::default()).await, "a");
}

#[tokio::test]
async fn the_last_hundred_thousand_transaction_ids_stay_taken() {
    let store = MemoryStore::forgetful(Clock::system(), SignedDuration::ZERO);
    let taking = |id, numbers: std::ops::Range<u32>| Change {
        transaction_ids: numbers.map(|n| n.to_string()).collect(),
        ..writing(call(id))
    };
    done(&store, taking("a", 0..100_001)).await;
    assert_eq!(
        store.commit(taking("b", 1..2)).await.unwrap(),
        Committed::Conflict
    );
    done(&store, taking("b", 0..1)).await;
}
