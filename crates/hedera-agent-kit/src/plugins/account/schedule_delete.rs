use crate::plugins::draft::prelude::*;

pub(super) struct ScheduleDelete;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The schedule to cancel.
    schedule_id: EntityId,
}

#[async_trait]
impl Tool for ScheduleDelete {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about =
            "Cancels a scheduled transaction that has not run. Needs the schedule's admin key.";
        ToolSpec::transaction(tool_names::SCHEDULE_DELETE_TOOL, "Delete schedule", about)
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, it: &Params, _: &Context) -> Result<CoreAction> {
        let delete = pb::ScheduleDeleteTransactionBody {
            schedule_id: Some(it.schedule_id.into()),
        };
        propose(Data::ScheduleDelete(delete), None)
    }

    async fn post_process(&self, it: &Params, _: &Receipt, _: &Context) -> Output {
        Output::new(format!(
            "Deleted schedule {}; its transaction will not run.",
            it.schedule_id
        ))
    }
}
