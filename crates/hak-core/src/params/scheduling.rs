//! `schedulingParams`, which the runner handles for every tool that can be scheduled.

use std::sync::LazyLock;

use jiff::{Timestamp, civil, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Node;
use crate::text::quote;
use crate::wire::{AnyKey, convert, pb, schedule};
use crate::{Address, Context, EntityId, Error, KeyParam, Plan, Result};

pub(crate) const NAME: &str = "schedulingParams";

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct SchedulingParams {
    /// @manual If true, the kit creates a schedule instead of running the transaction now.
    is_scheduled: Option<bool>,
    /// @manual The key that can delete the schedule: "true" for your own key, or a public key.
    admin_key: Option<KeyParam>,
    /// @manual The account that pays the transaction's fee when the schedule runs.
    payer_account_id: Option<Address>,
    /// @manual When the schedule expires, in ISO 8601 with an offset, within 62 days. The default is 30 minutes from now.
    #[schemars(extend("format" = "hak-text"))]
    expiration_time: Option<String>,
    /// @manual If true, the transaction runs at expirationTime. Otherwise it runs as soon as it is fully signed, which may be at once.
    wait_for_expiry: Option<bool>,
}

pub(crate) fn node() -> Node {
    static NODE: LazyLock<Node> = LazyLock::new(|| {
        let mut node =
            super::compile(schemars::schema_for!(SchedulingParams).as_value()).unwrap_or_default();
        node.description = Some("Runs once signed, unless waitForExpiry. @manual Use `schedulingParams` to run the transaction later, or after other accounts have signed it.".to_owned());

        node
    });
    NODE.clone()
}

/// A schedule to put the tool's transaction in, with its defaults resolved.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Scheduling {
    is_scheduled: bool,
    admin_key: Option<AnyKey>,
    payer_account_id: Option<EntityId>,
    expiration_time: Option<Timestamp>,
    wait_for_expiry: bool,
}

impl Scheduling {
    /// `None` if the call is to run now.
    pub(crate) async fn normalise(value: &Value, cx: &Context) -> Result<Option<Self>> {
        let refuse =
            |field: &str, problem: &str| Error::invalid_param(&format!("{NAME}.{field}"), problem);
        if value["isScheduled"] == false {
            return Ok(None);
        }
        let params = SchedulingParams::deserialize(value)
            .map_err(|error| refuse("adminKey", &error.to_string()))?;
        let admin_key = params.admin_key.unwrap_or_default();
        let wait_for_expiry = params.wait_for_expiry == Some(true);
        if params.is_scheduled.is_none() {
            let asks_for_more = wait_for_expiry
                || admin_key != KeyParam::Unset
                || params.payer_account_id.is_some()
                || params.expiration_time.is_some();
            if asks_for_more {
                return Err(refuse(
                    "isScheduled",
                    "set it to true to schedule, or to false to run now",
                ));
            }
            return Ok(None);
        }

        let expiration_time = params
            .expiration_time
            .as_deref()
            .map(parse_time)
            .transpose();
        let expiration_time =
            expiration_time.map_err(|error| refuse("expirationTime", error.message()))?;
        match expiration_time {
            None if wait_for_expiry => {
                return Err(refuse("expirationTime", "is required with waitForExpiry"));
            }
            Some(time) if time <= cx.now() => {
                return Err(refuse(
                    "expirationTime",
                    &format!("is in the past; it is now {:.0}", cx.now()),
                ));
            }
            _ => {}
        }
        let payer_account_id = match params.payer_account_id {
            Some(payer) => Some(cx.existing_account(payer).await?),
            None => None,
        };
        let admin_key = AnyKey::named(Some(admin_key), cx).await?;
        Ok(Some(Self {
            is_scheduled: true,
            admin_key,
            payer_account_id,
            expiration_time,
            wait_for_expiry,
        }))
    }

    pub(crate) fn wrap(&self, plan: Plan) -> Result<Plan> {
        let create = pb::ScheduleCreateTransactionBody {
            admin_key: self.admin_key.as_ref().map(Into::into),
            payer_account_id: self.payer_account_id.map(Into::into),
            expiration_time: self.expiration_time.map(convert::to_wire_time),
            wait_for_expiry: self.wait_for_expiry,
            ..Default::default()
        };
        schedule::wrap(plan, create)
    }
}

/// Reads an ISO 8601 instant. A date alone is midnight UTC, as in JavaScript; a time of day with
/// no offset is refused, since it could be anyone's.
pub fn parse_time(text: &str) -> Result<Timestamp> {
    let text = text.trim();
    let midnight = || {
        let date = text
            .parse::<civil::Date>()
            .ok()
            .filter(|_| text.len() == "2030-01-31".len())?;
        Some(date.to_zoned_datetime(TimeZone::UTC).ok()?.timestamp())
    };
    text.parse().ok().or_else(midnight).ok_or_else(|| {
        Error::invalid(format!(
            "{} is not a time with an offset; write it like 2030-01-31T09:00:00Z",
            quote(text)
        ))
    })
}
