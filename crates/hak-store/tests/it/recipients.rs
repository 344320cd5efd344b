//! Sums and limits for each recipient.

use std::sync::Arc;

use futures_util::future::join_all;
use hak_types::store::{Change, Committed, RecipientLimits, Recipients, Shares, Spend, Usage};

use crate::site::{HOUR, Site, done, meter, spend};

fn to(recipient: &str, id: &str, amount: u128, held: bool) -> Spend {
    Spend {
        recipient: Some(recipient.into()),
        ..spend(id, amount, held)
    }
}

fn within(limits: Vec<(Vec<String>, u128)>, spends: Vec<Spend>) -> Change {
    let meter = meter();
    Change {
        spends,
        recipient_limits: vec![Arc::new(RecipientLimits { meter, limits })],
        ..Change::default()
    }
}

#[tokio::test]
async fn each_recipient_is_summed_apart() {
    for site in Site::all().await {
        let store = site.open();
        let old = vec![to("0.0.1", "old", 50, false), to("0.0.1", "held", 3, true)];
        done(&*store, within(vec![], old)).await;
        site.advance(24 * HOUR + 1);
        let other = Spend {
            measure: "out:0.0.9".into(),
            ..to("0.0.1", "token", 9, false)
        };
        let new = vec![
            to("0.0.1", "a", 5, false),
            to("0.0.10", "b", 6, false),
            to("0xab", "c", 7, true),
            spend("fee", 8, false),
            other,
        ];
        done(&*store, within(vec![], new)).await;
        done(&*store, within(vec![], vec![to("0xab", "c", 4, false)])).await;

        let all = [("0.0.1", 5, 3), ("0.0.10", 6, 0), ("0xab", 4, 0)]
            .map(|(name, spent, held)| (name.to_owned(), Usage { spent, held }));
        let named = Recipients::Named(["0.0.1".into(), "0.0.2".into()].into());
        for (wanted, expected) in [
            (Recipients::starting_with(""), &all[..]),
            (Recipients::starting_with("0x"), &all[2..]),
            (named, &all[..1]),
        ] {
            let shares = store.shares(&meter(), &wanted).await.unwrap();
            assert_eq!(shares, Shares::from_iter(expected.to_vec()), "{wanted:?}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn processes_cannot_pass_a_payees_limit_together_under_any_of_its_names() {
    for site in Site::all().await {
        let (stores, names) = ([site.open(), site.open(), site.open()], ["0.0.1", "0xab"]);
        let pay = |n: usize| {
            let spends = vec![
                to(names[n % 2], &format!("{n}/a"), 10, true),
                to("0.0.2", &format!("{n}/b"), 1, true),
            ];
            let limits = vec![
                (vec!["0.0.2".into()], 99),
                (names.map(Into::into).to_vec(), 70),
            ];
            let store = stores[n % 3].clone();
            tokio::spawn(async move { store.commit(within(limits, spends)).await.unwrap() })
        };
        let ends: Vec<_> = join_all((0..30).map(pay))
            .await
            .into_iter()
            .flatten()
            .collect();
        let count = |end| ends.iter().filter(|it| **it == end).count();
        assert_eq!(
            (count(Committed::Done), count(Committed::OverLimit(0))),
            (7, 23)
        );
        assert_eq!(stores[0].usage(&meter()).await.unwrap().held, 77);
    }
}

#[tokio::test]
async fn one_commit_holds_ten_thousand_payees_to_their_limits() {
    for site in Site::all().await {
        let store = site.open();
        let name = |n| format!("0.0.{n}");
        let payroll = || {
            let limits = (0..10_000).map(|n| (vec![name(n)], 10)).collect();
            within(
                limits,
                (0..10_000)
                    .map(|n| to(&name(n), &format!("payroll/{n}"), 10, true))
                    .collect(),
            )
        };
        done(
            &*store,
            within(vec![], vec![to(&name(9_999), "early", 1, true)]),
        )
        .await;
        assert_eq!(
            store.commit(payroll()).await.unwrap(),
            Committed::OverLimit(0)
        );
        assert_eq!(store.usage(&meter()).await.unwrap().held, 1);
    }
}
