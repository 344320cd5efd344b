//! Random numbers.

use rand::Rng;

use crate::handling::{Operation, Tx};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, transaction_record::Entropy};

impl Operation for pb::UtilPrngTransactionBody {
    fn check(&self) -> Outcome {
        ensure(self.range >= 0, Status::InvalidPrngRange)
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let mut rng = rand::rng();
        tx.draft.record.entropy = Some(match self.range {
            ..=0 => Entropy::PrngBytes(rng.random::<[u8; 48]>().to_vec()),
            range => Entropy::PrngNumber(rng.random_range(0..range)),
        });
        Ok(())
    }
}
