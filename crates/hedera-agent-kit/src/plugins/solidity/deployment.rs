//! Creating a contract: in one transaction if its code fits, and otherwise through a file.

use hak_core::proto::contract_create_transaction_body::InitcodeSource;
use hak_core::proto::{self, transaction_body::Data};
use hak_core::{
    Cleared, Context, CoreAction, Error, Gate, Handled, IntoPlan, Output, Plan, Result, Tool,
};
use jiff::SignedDuration;

use super::outcome;

/// What one transaction has room for beside a memo of 100 bytes.
const MAX_INLINE_BYTES: usize = 5_800;
/// The EVM's limit on creation code with its arguments (EIP-3860).
const MAX_BYTES: usize = 49_152;
const FILE_CHUNK: usize = 4_096;
/// Hedera takes 30 to 92 days from when the file is made, which an approval can delay.
const FILE_LIFETIME: SignedDuration = SignedDuration::from_hours(60 * 24);
/// Ninety days, which every SDK uses.
const AUTO_RENEW_PERIOD: proto::Duration = proto::Duration { seconds: 7_776_000 };

pub(crate) struct Deployment {
    /// The creation code, then the constructor's arguments.
    pub(crate) initcode: Vec<u8>,
    pub(crate) gas: u32,
    pub(crate) tinybars: i64,
    pub(crate) memo: String,
}

impl Deployment {
    /// Stage 4: the creation, or the file that it needs first.
    pub(crate) async fn propose(&self, cx: &Context) -> Result<CoreAction> {
        let size = self.initcode.len();
        let too_large = |limit: usize, when: &str| {
            let problem =
                format!("the code and its arguments have {size} bytes; the limit{when} is {limit}");
            Err(Error::new(hak_core::codes::INVALID_PARAMS, problem))
        };
        match size {
            _ if !self.needs_a_file() => CoreAction::transaction(
                self.creation(InitcodeSource::Initcode(self.initcode.clone())),
            ),
            _ if cx.mode().returns_bytes() => {
                too_large(MAX_INLINE_BYTES, " for a single transaction to sign")
            }
            ..=MAX_BYTES => CoreAction::transaction(empty_file(cx).await?),
            _ => too_large(MAX_BYTES, ""),
        }
    }

    /// Stage 6. Policies judge the rest of a deployment through a file once the file has an id.
    pub(crate) async fn submit<T: Tool>(
        &self,
        tool: &T,
        params: &T::Normalised,
        mut cleared: Cleared,
        gate: &Gate,
        cx: &Context,
    ) -> Result<Output> {
        if self.needs_a_file() {
            let file = match gate.handle_transaction(cleared).await? {
                Handled::Executed(receipt) => receipt.file_id,
                _ => None,
            };
            let file = file
                .ok_or_else(|| Error::msg("the network created no file for the contract's code"))?;
            let mut plan = Plan::default();
            // A file holds code as hex text.
            for chunk in hex::encode(&self.initcode).as_bytes().chunks(FILE_CHUNK) {
                plan = plan.then(Data::FileAppend(proto::FileAppendTransactionBody {
                    file_id: Some(file.into()),
                    contents: chunk.to_vec(),
                }))?;
            }
            cleared = gate
                .clear(plan.then(self.creation(InitcodeSource::FileId(file.into())))?)
                .await?;
        }
        outcome::submit(tool, params, cleared, gate, cx).await
    }

    pub(crate) fn needs_a_file(&self) -> bool {
        self.initcode.len() > MAX_INLINE_BYTES
    }

    fn creation(&self, code: InitcodeSource) -> Data {
        Data::ContractCreateInstance(proto::ContractCreateTransactionBody {
            initcode_source: Some(code),
            gas: self.gas.into(),
            initial_balance: self.tinybars,
            memo: self.memo.clone(),
            auto_renew_period: Some(AUTO_RENEW_PERIOD),
            ..Default::default()
        })
    }
}

async fn empty_file(cx: &Context) -> Result<Plan> {
    let expiry = cx.now().as_second().saturating_add(FILE_LIFETIME.as_secs());
    let create = proto::FileCreateTransactionBody {
        expiration_time: Some(proto::Timestamp {
            seconds: expiry,
            nanos: 0,
        }),
        keys: Some(proto::KeyList {
            keys: vec![cx.default_key().await?.into()],
        }),
        ..Default::default()
    };
    Data::FileCreate(create).into_plan()
}
