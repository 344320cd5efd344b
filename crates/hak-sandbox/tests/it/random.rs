//! Random numbers.

use std::collections::BTreeSet;

use pb::transaction_record::Entropy;

use crate::network::*;

fn draw(range: i32) -> Data {
    Data::UtilPrng(pb::UtilPrngTransactionBody { range })
}

#[test]
fn a_range_gives_every_number_below_it_and_no_other() {
    let network = Network::new();
    // A number is missed once in 10^17 runs.
    let numbers = (0..100).map(|_| match network.ok(draw(3), &[]).entropy {
        Some(Entropy::PrngNumber(number)) => number,
        other => panic!("{other:?}"),
    });
    assert_eq!(numbers.collect::<BTreeSet<_>>(), [0, 1, 2].into());
    let end = network.run(draw(-1), &[]);
    assert_eq!(end, End::Refused(Status::InvalidPrngRange));
}

#[test]
fn no_range_gives_384_new_bits_for_a_tenth_of_a_cent() {
    let network = Network::new();
    let before = network.balance(OPERATOR);
    let [first, second] = [(); 2].map(|()| match network.ok(draw(0), &[]).entropy {
        Some(Entropy::PrngBytes(bytes)) => bytes,
        other => panic!("{other:?}"),
    });
    assert_eq!(first.len(), 48);
    assert_ne!(first, second);
    assert_eq!(before - network.balance(OPERATOR), 2 * 833_333);
    let rows = network.all("transactions?transactiontype=utilprng", "transactions");
    assert_eq!(rows.len(), 2);
}
