//! `get_schedule_info_query_tool`

use base64::prelude::*;
use hak_core::sdk::v0_45::ScheduleSignTransaction;
use hak_core::{
    Context, CoreAction, EffectKind, Effects, EntityId, Output, Result, Tool, ToolSpec,
    async_trait, tool_names,
};
use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plugins::reading::words::{listed, plain, quoted_field, time, untrusted};
use crate::plugins::reading::{Moment, items, record};

/// For a schedule that names no expiry.
const DEFAULT_LIFETIME: SignedDuration = SignedDuration::from_mins(30);

pub(super) struct GetSchedule;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// The schedule's id.
    schedule_id: EntityId,
}

#[async_trait]
impl Tool for GetSchedule {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Gets a scheduled transaction: what it would do, who has signed, and whether it has run. Read it before signing.";
        ToolSpec::query(
            tool_names::GET_SCHEDULE_INFO_QUERY_TOOL,
            "Get Schedule Info",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(
        &self,
        &Params { schedule_id }: &Params,
        cx: &Context,
    ) -> Result<CoreAction> {
        let schedule = record(
            cx,
            &format!("/api/v1/schedules/{schedule_id}"),
            "schedule",
            schedule_id,
        )
        .await?;
        // A signature counts for all that the schedule holds, so policies would see just this.
        let effects = Effects::of(
            ScheduleSignTransaction::new().schedule_id(schedule_id.into()),
            cx,
        )
        .await?;
        let held = effects
            .items()
            .iter()
            .filter(|effect| effect.kind != EffectKind::Signature);
        let does: Vec<_> = held.map(|effect| effects.describe(effect)).collect();

        let (state, standing) = standing(&schedule, cx);
        let signer = |signature: &Value| {
            BASE64_STANDARD
                .decode(signature["public_key_prefix"].as_str()?)
                .ok()
                .map(hex::encode)
        };
        let signers = items(&schedule["signatures"]).iter().filter_map(signer);
        let lines = [
            format!("Schedule {schedule_id} {standing}."),
            listed(
                "Its transaction:".to_owned(),
                does.clone(),
                "Its transaction gives nothing away.".to_owned(),
            ),
            format!(
                "Created by {}; its fee is paid by {}.",
                plain(&schedule["creator_account_id"]),
                plain(&schedule["payer_account_id"])
            ),
            listed(
                "Signed by keys that start with:".to_owned(),
                signers,
                "Nobody has signed it.".to_owned(),
            ),
            format!("Memo: {}", quoted_field(&schedule["memo"])),
        ];
        let output = Output::new(lines.join("\n"))
            .with("scheduleId", schedule_id)
            .with("state", state)
            .with("does", does);
        Ok(untrusted(
            output.with("scheduleInfo", schedule),
            &["scheduleInfo.memo"],
        )
        .into())
    }
}

/// Its state in a word and in a phrase.
fn standing(schedule: &Value, cx: &Context) -> (&'static str, String) {
    let instant =
        |field: &str| Moment::from_ledger(schedule[field].as_str()?).map(|moment| moment.0);
    let expiry = instant("expiration_time").or_else(|| {
        instant("consensus_timestamp")?
            .checked_add(DEFAULT_LIFETIME)
            .ok()
    });
    let when = expiry.map_or("its expiry".to_owned(), |expiry| format!("{expiry:.0}"));
    if !schedule["executed_timestamp"].is_null() {
        (
            "executed",
            format!(
                "ran at {}, which does not say that its transaction succeeded",
                time(&schedule["executed_timestamp"])
            ),
        )
    } else if schedule["deleted"] == true {
        ("deleted", "was deleted, and will not run".to_owned())
    } else if expiry.is_some_and(|expiry| expiry < cx.now()) {
        (
            "expired",
            format!("expired at {when}, and has not been seen to run"),
        )
    } else if schedule["wait_for_expiry"] == true {
        (
            "pending",
            format!("runs at {when}, if it is fully signed by then"),
        )
    } else {
        (
            "pending",
            format!("runs once it is fully signed, unless {when} comes first"),
        )
    }
}
