use hak_core::ScheduleStatus;

use crate::plugins::draft::prelude::*;

pub(super) struct SignScheduleTransaction;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The schedule to sign.
    schedule_id: EntityId,
}

#[async_trait]
impl Tool for SignScheduleTransaction {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Signs a scheduled transaction. Your signature authorises whatever it does, and may make it run at once.";
        ToolSpec::transaction(
            tool_names::SIGN_SCHEDULE_TRANSACTION_TOOL,
            "Sign schedule",
            about,
        )
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, it: &Params, _: &Context) -> Result<CoreAction> {
        let sign = pb::ScheduleSignTransactionBody {
            schedule_id: Some(it.schedule_id.into()),
        };
        propose(Data::ScheduleSign(sign), None)
    }

    async fn post_process(&self, it: &Params, receipt: &Receipt, cx: &Context) -> Output {
        let status = ScheduleStatus::after(receipt.transaction_id, it.schedule_id, cx).await;
        status.tell(Output::new(format!("Signed schedule {}.", it.schedule_id)))
    }
}
