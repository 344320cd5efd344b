//! `get_schedule_info_query_tool`

use base64::prelude::*;
use hak_core::proto::{ScheduleSignTransactionBody, transaction_body::Data};
use hak_core::{
    Context, CoreAction, EffectKind, Effects, EntityId, Output, Result, ScheduleStatus, Tool,
    ToolSpec, async_trait, tool_names,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plugins::reading::size::unless_full;
use crate::plugins::reading::words::{key, listed, plain, quoted_field, untrusted};
use crate::plugins::reading::{items, record};

pub(super) struct GetSchedule;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// The schedule's id.
    schedule_id: EntityId,
    /// True returns all of a long answer.
    full: Option<bool>,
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
        &Params { schedule_id, full }: &Params,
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
            Data::ScheduleSign(ScheduleSignTransactionBody {
                schedule_id: Some(schedule_id.into()),
            }),
            cx,
        )
        .await?;
        let held = effects
            .items()
            .iter()
            .filter(|effect| effect.kind != EffectKind::Signature);
        let does: Vec<_> = held.map(|effect| effects.describe(effect)).collect();

        let status = ScheduleStatus::of(schedule_id, cx).await?;
        let output = status.tell(Output::default());
        let signer = |signature: &Value| {
            BASE64_STANDARD
                .decode(signature["public_key_prefix"].as_str()?)
                .ok()
                .map(hex::encode)
        };
        let signers = items(&schedule["signatures"]).iter().filter_map(signer);
        let lines = [
            output.message().to_owned(),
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
            format!("Admin key: {}", key(&schedule["admin_key"])),
            format!("Memo: {}", quoted_field(&schedule["memo"])),
        ];
        let output = output
            .with_message(lines.join("\n"))
            .with("scheduleId", schedule_id)
            .with("state", status.state())
            .with("does", does);
        let output = output.with("scheduleInfo", schedule);
        Ok(unless_full(full, untrusted(output, &["scheduleInfo.memo"])))
    }
}
