//! Asking the owner about a call that may repeat a payment which a guard's store has lost. The
//! payment's key went with it, so only the owner can tell a retry from a new payment.

use hak_payment::{Row, Transaction};
use jiff::Timestamp;

use super::call_run::CallRun;
use super::witness::LEAST_HISTORY;
use crate::clock::shift;
use crate::journal::sealed::{SealedStore, Trace};
use crate::journal::transaction;
use crate::network::records::Token;
use crate::wire::kinds;
use crate::{Asset, Effects, Result, TransactionId};

const POLICY: &str = "missing payments";
const RULE: &str =
    "A call that may repeat a payment which is missing from the store needs approval.";
const IN_WORDS: usize = 10;

impl CallRun {
    /// Asks if `transactions` do what a recent missing payment did, and gives what they have in common.
    pub(super) async fn ask_about_missing(
        &self,
        sealed: &SealedStore,
        ledger: &str,
        transactions: &[Transaction],
        effects: &Effects,
    ) -> Result<Vec<Trace>> {
        let (since, mut found) = (shift(self.context.now(), -LEAST_HISTORY), Vec::new());
        for transaction in transactions.iter().filter(|it| it.gives_away) {
            let data = transaction::body(transaction)?.data;
            let kind = data.as_ref().and_then(kinds::field);
            let kind = kind.map(|it| Trace::Kind(it.to_ascii_uppercase()));
            found.extend(kind.and_then(|it| sealed.last_missing(ledger, it.clone()..=it, since)));
            for row in &transaction.rows {
                found.extend(self.missing_row(sealed, ledger, row, since).await?);
            }
        }
        found.sort_by(|a, b| a.0.cmp(&b.0));
        found.dedup();
        if found.is_empty() {
            return Ok(Vec::new());
        }
        let in_words = |(trace, id): &(Trace, TransactionId)| match trace {
            Trace::Row(row) => format!("{id} paid {}", transaction::row_in_words(row, effects)),
            Trace::Kind(kind) => format!("{id} was a {kind}"),
        };
        let mut words: Vec<_> = found.iter().take(IN_WORDS).map(in_words).collect();
        if found.len() > IN_WORDS {
            words.push(format!("and {} more", found.len() - IN_WORDS));
        }
        let message = format!(
            "This call may repeat a payment that is on the ledger but missing from the store: {}. The owner should approve this call only if it is a new payment.",
            words.join("; ")
        );
        self.ask_without_policy(POLICY, RULE, message);
        Ok(found.into_iter().map(|(trace, _)| trace).collect())
    }

    /// The ledger shows what the payee received. A token's custom fee makes that less than was sent, or
    /// more if the payee collects the fee.
    async fn missing_row(
        &self,
        sealed: &SealedStore,
        ledger: &str,
        row: &Row,
        since: Timestamp,
    ) -> Result<Option<(Trace, TransactionId)>> {
        let of = |amount| {
            Trace::Row(Row {
                amount,
                ..row.clone()
            })
        };
        let between = |least, most| sealed.last_missing(ledger, of(least)..=of(most), since);
        if let Some(exact) = between(row.amount, row.amount) {
            return Ok(Some(exact));
        }
        let (Some(other), Ok(Asset::Token(token))) = (between(0, u128::MAX), row.asset.parse())
        else {
            return Ok(None);
        };
        let path = format!("/api/v1/tokens/{token}");
        let token = self.context.mirror().look_up::<Token>(&path).await?;
        let fees = token.and_then(|it| it.custom_fees);
        Ok(fees.is_some_and(|it| !it.is_empty()).then_some(other))
    }
}
