//! Lists that take several transactions: how they are cut up, refused and reported.

pub(crate) mod payees;
pub(crate) mod problems;
pub(crate) mod roll;

use hak_core::Address;

/// Cuts `rows` into transactions of up to `size`, in order. With `one_new`, none creates two
/// accounts, since a mainnet node takes no such transaction.
pub(crate) fn groups<T>(
    mut rows: &[T],
    size: usize,
    one_new: bool,
    payee: impl Fn(&T) -> Address,
) -> impl Iterator<Item = &[T]> {
    std::iter::from_fn(move || {
        let payees = rows.iter().take(size).map(&payee).enumerate();
        let mut new = payees.filter(|(_, payee)| one_new && payee.id().is_none());
        let second_new = new
            .next()
            .and_then(|(_, first)| new.find(|it| it.1 != first));
        let size = second_new.map_or(size.min(rows.len()), |(place, _)| place);
        rows.split_off(..size).filter(|group| !group.is_empty())
    })
}
