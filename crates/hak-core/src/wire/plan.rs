//! What a tool proposes to sign.

use prost::Message;

use super::convert::Numbered;
use super::{Body, Data, envelope, kinds, pb, schedule};
use crate::{Address, Amount, EntityId, Error, Result};

const TOPIC_CHUNK: usize = 1024;
const FILE_CHUNK: usize = 4096;
const MAX_CHUNKS: usize = 20;

/// One or more unsigned transactions, with no id and no node yet.
///
/// They run in order and the first failure stops the rest, unless the plan is
/// [`independent`](Self::independent). A long topic message or file append is cut into chunks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub(crate) bodies: Vec<Body>,
    pub(crate) independent: bool,
    /// The payers in any transaction ids that the author set. The Gate makes ids of its own, and
    /// must not change who pays in silence.
    pub(crate) named_payers: Vec<EntityId>,
}

/// What can become a [`Plan`]: a [`proto`](crate::proto) `TransactionBody` or its `Data`, or with the
/// feature `hiero-sdk`, a transaction of that SDK. The kit chooses a maximum fee that is left at 0.
pub trait IntoPlan {
    /// Converts it, unsigned.
    fn into_plan(self) -> Result<Plan>;
}

impl IntoPlan for Plan {
    fn into_plan(self) -> Result<Plan> {
        Ok(self)
    }
}

impl IntoPlan for Body {
    fn into_plan(self) -> Result<Plan> {
        Plan::from_body(self)
    }
}

impl IntoPlan for Data {
    fn into_plan(self) -> Result<Plan> {
        Plan::from_body(Body {
            data: Some(self),
            ..Body::default()
        })
    }
}

impl Plan {
    /// A transfer of HBAR from one account to another.
    pub fn hbar_transfer(from: EntityId, to: impl Into<Address>, hbar: Amount) -> Result<Self> {
        let entry = |account: Address, amount| pb::AccountAmount {
            account_id: Some(account.into()),
            amount,
            ..Default::default()
        };
        let tinybars = hbar.to_tinybars()?;
        let account_amounts = vec![entry(from.into(), -tinybars), entry(to.into(), tinybars)];
        let transfer = pb::CryptoTransferTransactionBody {
            transfers: Some(pb::TransferList { account_amounts }),
            token_transfers: Vec::new(),
        };
        Data::CryptoTransfer(transfer).into_plan()
    }

    /// Reads what an SDK's `toBytes` gives, frozen or not. Its ids and nodes are dropped, and so
    /// is any field too new for the kit to know, so that only what can be judged is signed.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let mut plan = Self::default();
        let mut previous = None;
        for mut body in envelope::unsigned_bodies(bytes)? {
            // A frozen transaction is listed once for each node.
            body.node_account_id = None;
            if previous.as_ref() != Some(&body) {
                previous = Some(body.clone());
                plan.push(body)?;
            }
        }
        Ok(plan)
    }

    /// This plan and then `next`.
    pub fn then(mut self, next: impl IntoPlan) -> Result<Self> {
        let next = next.into_plan()?;
        self.bodies.extend(next.bodies);
        self.named_payers.extend(next.named_payers);
        Ok(self)
    }

    /// Lets the transactions run side by side, each whatever becomes of the others.
    #[must_use]
    pub fn independent(mut self) -> Self {
        self.independent = true;
        self
    }

    /// How many transactions it holds.
    pub fn len(&self) -> usize {
        self.bodies.len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty()
    }

    /// Each transaction's class in the JavaScript SDK, such as `TransferTransaction`. What a
    /// schedule holds is listed after the schedule.
    pub fn transaction_types(&self) -> Vec<&'static str> {
        let mut types = Vec::new();
        for data in self.bodies.iter().filter_map(|body| body.data.as_ref()) {
            types.push(kinds::name(data));
            types.extend(
                schedule::scheduled_body(data)
                    .and_then(|inner| inner.data)
                    .as_ref()
                    .map(kinds::name),
            );
        }
        types
    }

    /// Each transaction as a protobuf `TransactionBody`.
    pub fn body_bytes(&self) -> Vec<Vec<u8>> {
        self.bodies.iter().map(Message::encode_to_vec).collect()
    }

    pub(crate) fn from_body(body: Body) -> Result<Self> {
        let mut plan = Self::default();
        plan.push(body)?;
        Ok(plan)
    }

    fn push(&mut self, mut body: Body) -> Result<()> {
        self.named_payers.extend(
            body.transaction_id
                .as_ref()
                .and_then(|id| id.account_id.entity()),
        );
        envelope::unstamp(&mut body);
        body.transaction_valid_duration
            .get_or_insert(pb::Duration { seconds: 120 });
        match body.data.take() {
            Some(data) => {
                let with = |data| Body {
                    data: Some(data),
                    ..body.clone()
                };
                self.bodies.extend(chunks(data)?.into_iter().map(with));
                Ok(())
            }
            None => Err(Error::msg(
                "the transaction is empty, or of a kind that the kit does not know",
            )),
        }
    }
}

fn chunks(data: Data) -> Result<Vec<Data>> {
    let check = |what: &str, length: usize, chunk: usize| {
        let most = chunk * MAX_CHUNKS;
        if length > most {
            return Err(Error::invalid(format!(
                "the {what} has {length} bytes; the limit is {most}"
            )));
        }
        Ok(i32::try_from(length.div_ceil(chunk)).unwrap_or(i32::MAX))
    };
    Ok(match data {
        Data::ConsensusSubmitMessage(submit) if submit.message.len() > TOPIC_CHUNK => {
            let total = check("message", submit.message.len(), TOPIC_CHUNK)?;
            let chunk = |(message, number): (&[u8], i32)| {
                Data::ConsensusSubmitMessage(pb::ConsensusSubmitMessageTransactionBody {
                    topic_id: submit.topic_id,
                    message: message.to_vec(),
                    chunk_info: Some(pb::ConsensusMessageChunkInfo {
                        initial_transaction_id: None,
                        total,
                        number,
                    }),
                })
            };
            submit
                .message
                .chunks(TOPIC_CHUNK)
                .zip(1..)
                .map(chunk)
                .collect()
        }
        Data::FileAppend(append) if append.contents.len() > FILE_CHUNK => {
            check("file content", append.contents.len(), FILE_CHUNK)?;
            let chunk = |contents: &[u8]| {
                Data::FileAppend(pb::FileAppendTransactionBody {
                    file_id: append.file_id,
                    contents: contents.to_vec(),
                })
            };
            append.contents.chunks(FILE_CHUNK).map(chunk).collect()
        }
        data => vec![data],
    })
}
