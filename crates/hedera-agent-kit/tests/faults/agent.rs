//! An agent that wants one payment made, and is careless about how it asks again.

use std::time::Duration;

use hedera_agent_kit::{Amount, Call, Status, ToolResult};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::process::Process;
use crate::world::{ASKS_ABOVE, PAYER, TROUBLE, World};

pub(crate) const PAYEES: [u64; 12] = [
    1003, 1004, 1005, 1006, 1007, 1008, 1009, 1010, 1011, 1015, 1016, 1017,
];

/// How an order's calls say that they are one.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Naming {
    Nothing,
    ModelKey,
    ProgramKey,
    /// A new one for every third attempt, so that the others are a framework's replays.
    CallIds,
}

/// A payment or a payroll. No other order pays any of its amounts.
#[derive(Debug)]
pub(crate) struct Order {
    number: u64,
    /// Each payee with their tinybars.
    pub(crate) rows: Vec<(u64, u64)>,
    naming: Naming,
}

/// What its agent was last told.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Told {
    Paid,
    /// The budget has no room, with nothing of it paid or with some.
    Refused,
    Partial,
}

impl Order {
    pub(crate) fn draw(world: &World, number: u64) -> Self {
        let count = if world.pick(0..8) == 0 { 12 } else { 1 };
        let size = if world.pick(0..8) == 0 {
            ASKS_ABOVE / count
        } else {
            500_000 / count
        };
        let first = world.pick(0..12);
        let row = |place| {
            (
                PAYEES[((first + place) % 12) as usize],
                size + number * 100 + place + 1,
            )
        };
        let namings = [
            Naming::Nothing,
            Naming::Nothing,
            Naming::ModelKey,
            Naming::ProgramKey,
            Naming::CallIds,
        ];
        Self {
            number,
            rows: (0..count).map(row).collect(),
            naming: namings[world.pick(0..5) as usize],
        }
    }

    /// Repeats the call until it hears that it was paid, or is refused once all is calm.
    pub(crate) async fn see_through(&self, world: &World) -> Told {
        world.pause(0..TROUBLE.as_millis() as u64).await;
        let (mut memo, mut attempt) = (0, 0);
        loop {
            let (is_calm, is_twice) = (!world.is_troubled(), world.strikes(10));
            let ask = || self.ask(world, self.call(world, memo, attempt));
            let (mut result, other) =
                tokio::join!(ask(), async { if is_twice { ask().await } else { None } });
            result = result.or(other);

            // After UNKNOWN a model may well try again in other words. That may pay only if the
            // first attempt is known to have failed, and is then the call to repeat.
            let is_unknown = result.as_ref().is_some_and(|it| {
                it.status() == Status::Unknown && it.text("transactionId").is_some()
            });
            if is_unknown
                && attempt == 0
                && !is_twice
                && self.naming != Naming::ProgramKey
                && world.strikes(50)
            {
                let kit = world.any_process().kit;
                let reworded = world
                    .protect(kit.run(self.call(world, memo + 1, attempt)))
                    .await;
                world.count(reworded.error_code().unwrap_or("reworded and let through"));
                if reworded.status() != Status::Error {
                    (memo, result) = (memo + 1, Some(reworded));
                }
            }
            attempt += 1;
            match result.as_ref().map(|it| (it.status(), it.error_code())) {
                Some((Status::Success, _) | (Status::Error, Some("ALREADY_PAID"))) => {
                    return Told::Paid;
                }
                Some((Status::Error, Some("POLICY_BLOCKED"))) if is_calm => return Told::Refused,
                Some((Status::Partial, Some("POLICY_BLOCKED"))) if is_calm => return Told::Partial,
                Some((_, Some("POLICY_BLOCKED"))) => world.pause(30_000..200_000).await,
                _ => world.pause(0..20_000).await,
            }
        }
    }

    /// `None` if the agent gives up on the call, its process is killed, or the reply is lost.
    async fn ask(&self, world: &World, call: Call) -> Option<ToolResult> {
        let Process { kit, link } = world.any_process();
        let patience = match world.strikes(15) {
            true => Duration::from_millis(1 << world.pick(2..14)),
            false => Duration::from_secs(3600),
        };
        let result = link.while_alive(timeout(patience, kit.run(call))).await;
        let Some(result) = result.and_then(Result::ok).filter(|_| !world.strikes(8)) else {
            world.count("dropped");
            return None;
        };
        world.count(&match (result.status(), result.error_code()) {
            (Status::Success, _) if result.is_replay() => "replayed".to_owned(),
            (Status::Error, Some(code)) => code.to_owned(),
            (status, _) => status.to_string(),
        });
        Some(result)
    }

    /// The call, in any of its spellings.
    fn call(&self, world: &World, memo: u64, attempt: u64) -> Call {
        let row = |(payee, tinybars): &(u64, u64)| json!({ "accountId": format!("0.0.{payee}"), "amount": Amount::from_tinybars((*tinybars).into()) });
        let mut rows: Vec<Value> = self.rows.iter().map(row).collect();
        let turn = if world.strikes(30) {
            world.pick(0..12) as usize % rows.len()
        } else {
            0
        };
        rows.rotate_left(turn);
        let is_bulk = rows.len() > 1 || world.strikes(10);
        let mut params = json!({ "transfers": rows, "transactionMemo": format!("attempt {memo}") });
        if world.strikes(30) {
            params["sourceAccountId"] = json!(PAYER);
        }
        let key = format!("invoice {} {memo}", self.number);
        if self.naming == Naming::ModelKey {
            params["idempotencyKey"] = json!(key);
        }
        let call = Call::new(
            if is_bulk {
                "bulk_transfer"
            } else {
                "transfer_hbar"
            },
            params.to_string(),
        );
        match self.naming {
            Naming::ProgramKey => call.idempotency_key(key),
            Naming::CallIds => call.call_id(format!("call {}", attempt / 3)),
            _ => call,
        }
    }
}
