use crate::ledger::Outcome;
use crate::ledger::ids::Num;
use crate::ledger::time::Nanos;
use crate::pricing::Price;
use crate::store::State;

/// A kind of query, implemented on its protobuf message and listed in `node::questions`.
pub(crate) trait Question {
    type Answer: Default;

    fn price(&self, _state: &State) -> Price {
        Price::QUERY
    }

    /// What is checked when only the cost is asked for.
    fn validate(&self, asked: &mut Asked) -> Outcome {
        self.answer(asked).map(drop)
    }

    /// An error is free. An answer that sets a status in its own header is paid for.
    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer>;
}

/// The circumstances of a query. Whatever it writes is undone.
pub(crate) struct Asked<'a> {
    pub state: &'a mut State,
    pub now: Nanos,
    /// The node that is asked.
    pub node: Num,
    /// Known only once the query is paid for.
    pub payer: Option<Num>,
}
