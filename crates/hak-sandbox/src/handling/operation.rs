use super::{Signers, Tx};
use crate::ledger::Outcome;
use crate::ledger::ids::Num;
use crate::store::State;

/// A kind of transaction, implemented on its protobuf body and listed in `services`. Its price is in
/// `pricing`.
///
/// The methods are in the order in which a node applies them.
pub(crate) trait Operation {
    /// The rules that need no state. Breaking one is a free refusal at precheck.
    fn check(&self) -> Outcome {
        Ok(())
    }

    /// The tinybars that the payer must hold besides the fee.
    fn payer_outlay(&self, _payer: Num, _gas_price: i64) -> i64 {
        0
    }

    /// The entity that the mirror node files the transaction under, unless it creates one.
    fn subject(&self, _state: &State) -> Option<Num> {
        None
    }

    /// Names who must sign. An error here comes before any missing signature.
    fn signers(&self, _signers: &mut Signers) -> Outcome {
        Ok(())
    }

    /// Carries it out. On an error all that it did is undone, and the fee stays paid.
    fn apply(&self, tx: &mut Tx) -> Outcome;
}
