//! The transactions inside a plan's schedules and batches.

use crate::id::ledger_time;
use crate::network::{not_found, records};
use crate::wire::convert;
use crate::wire::convert::Numbered;
use crate::wire::decode_whole;
use crate::wire::{Body, Data, pb, schedule};
use crate::{Context, Plan, Result};

impl Plan {
    /// Its own transactions.
    #[doc(hidden)]
    pub fn transactions(&self) -> impl Iterator<Item = &Data> {
        self.bodies.iter().filter_map(|it| it.data.as_ref())
    }

    /// What the schedules that it creates or signs, and its batches, hold at any depth. `None`
    /// stands for a transaction that cannot be read.
    #[doc(hidden)]
    pub async fn held_transactions(&self, cx: &Context) -> Result<Vec<Option<Data>>> {
        let mut held = Vec::new();
        let mut outer: Vec<_> = self.transactions().cloned().collect();
        // This ends: what is inside a body is smaller, and a schedule cannot hold a signature.
        while let Some(data) = outer.pop() {
            let inner = inside(&data, cx).await?;
            let inner = inner.into_iter().map(|body| body.and_then(|it| it.data));
            for data in inner {
                outer.extend(data.clone());
                held.push(data);
            }
        }
        Ok(held)
    }
}

async fn inside(data: &Data, cx: &Context) -> Result<Vec<Option<Body>>> {
    Ok(match data {
        Data::ScheduleCreate(_) => vec![schedule::scheduled_body(data)],
        Data::ScheduleSign(sign) => {
            let Some(id) = sign.schedule_id.entity() else {
                return Ok(vec![None]);
            };
            let path = format!("/api/v1/schedules/{id}");
            let record = cx.mirror().look_up::<records::Schedule>(&path).await?;
            vec![scheduled(&record.ok_or_else(|| not_found("schedule", id))?)]
        }
        Data::AtomicBatch(batch) => batch.transactions.iter().map(|it| batched(it)).collect(),
        _ => Vec::new(),
    })
}

pub(crate) fn scheduled(record: &records::Schedule) -> Option<Body> {
    decode_whole(&record.body_bytes()?).map(schedule::unwrap)
}

/// A transaction that would make the same schedule.
pub(crate) fn creation(record: &records::Schedule) -> Option<Body> {
    let expiry = record.expiration_time.as_deref().and_then(ledger_time);
    let create = pb::ScheduleCreateTransactionBody {
        scheduled_transaction_body: Some(decode_whole(&record.body_bytes()?)?),
        memo: record.memo.clone().unwrap_or_default(),
        expiration_time: expiry.map(convert::to_wire_time),
        wait_for_expiry: record.wait_for_expiry == Some(true),
        ..Default::default()
    };
    Some(Body {
        data: Some(Data::ScheduleCreate(create)),
        ..Body::default()
    })
}

pub(crate) fn batched(bytes: &[u8]) -> Option<Body> {
    decode_whole(&decode_whole::<pb::SignedTransaction>(bytes)?.body_bytes)
}
