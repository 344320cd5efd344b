//! A store that runs out of room.

use std::process::Command;

use crate::site::{HBAR, Paid, Site};
use crate::worker::{Payment, Worker};

/// Pays until the store refuses. Gives what was paid, and the payment that was refused.
async fn fill(site: &Site, worker: &mut Worker) -> (Vec<Paid>, Payment) {
    let mut paid = Vec::new();
    for tinybars in 1..500 {
        let reply = worker
            .pay(Payment {
                tinybars,
                keyed: true,
            })
            .await;
        if reply.outcome() == "SUCCESS" {
            paid.push((tinybars, reply.transaction_id()));
            continue;
        }
        assert_eq!(reply.outcome(), "STORE_UNAVAILABLE", "{reply:?}");
        assert!(
            reply.message.contains("the disk is full") && reply.message.contains("hak.db"),
            "{reply:?}"
        );
        assert!(!paid.is_empty(), "the store never had room");
        assert_eq!(site.ledger(), paid);
        return (paid, reply.payment);
    }
    panic!("the disk never filled");
}

/// A limit on the size of files stands in for the disk, which needs no privilege.
#[tokio::test]
async fn a_store_that_cannot_grow_blocks_payment_and_loses_nothing() {
    let site = Site::sqlite(HBAR).await;
    let limited = [
        "sh",
        "-c",
        r#"trap "" XFSZ && ulimit -f 2000 && exec "$@""#,
        "sh",
    ];
    let (mut paid, refused) = fill(
        &site,
        &mut Worker::start_through(&limited, &site.setup).await,
    )
    .await;
    let reply = Worker::start(&site.setup).await.pay(refused).await;
    paid.push((refused.tinybars, reply.transaction_id()));
    site.assert_books_show(paid).await;
}

/// The worker gets a small file system that only it sees, where Linux allows that.
#[tokio::test]
async fn a_full_disk_blocks_payment_until_there_is_room() {
    let site = Site::sqlite(HBAR).await;
    let folder = site.folder.path().to_str().unwrap();
    let script = r#"mount -t tmpfs -o size=4m none "$0" && head -c 3000000 /dev/zero >"$0/ballast" && exec "$@""#;
    let small_disk = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        script,
        folder,
    ];
    let probe = Command::new(small_disk[0])
        .args(&small_disk[1..])
        .arg("true")
        .output();
    if !probe.is_ok_and(|output| output.status.success()) {
        eprintln!("skipped: this system gives a process no file system of its own");
        return;
    }

    let mut worker = Worker::start_through(&small_disk, &site.setup).await;
    let (mut paid, refused) = fill(&site, &mut worker).await;
    std::fs::remove_file(format!(
        "/proc/{}/root{folder}/ballast",
        worker.process.id()
    ))
    .unwrap();
    paid.push((refused.tinybars, worker.pay(refused).await.transaction_id()));
    for (tinybars, id) in &paid {
        assert_eq!(
            worker
                .pay(Payment {
                    tinybars: *tinybars,
                    keyed: true
                })
                .await
                .transaction_id(),
            *id
        );
    }
    assert_eq!(site.ledger(), paid);
}
