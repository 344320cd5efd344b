//! The keys that control a token or topic, and whether the user holds them.

use hak_core::{AnyKey, KeyParam, PublicKey, codes};
use serde_json::Value;

use super::prelude::*;

/// A token's keys: as text in parameters, and as [`AnyKey`] once resolved.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Roles<K> {
    /// @manual Key that updates or deletes the token.
    pub(crate) admin_key: Option<K>,
    /// @manual Key that grants KYC.
    pub(crate) kyc_key: Option<K>,
    /// @manual Key that freezes a holder.
    pub(crate) freeze_key: Option<K>,
    /// @manual Key that wipes a holder's balance.
    pub(crate) wipe_key: Option<K>,
    /// @manual Key that mints and burns.
    pub(crate) supply_key: Option<K>,
    /// @manual Key that changes custom fees.
    pub(crate) fee_schedule_key: Option<K>,
    /// @manual Key that pauses the token.
    pub(crate) pause_key: Option<K>,
    /// @manual Key that changes metadata.
    pub(crate) metadata_key: Option<K>,
}

/// A [`KeyParam`] that has yet to be read.
#[derive(Deserialize, JsonSchema)]
#[schemars(inline, extend("format" = "hak-text"))]
pub(crate) struct KeyText(String);

impl Roles<KeyText> {
    /// Read here, and not as [`KeyParam`], because serde names no field of a flattened struct in its errors.
    pub(crate) async fn resolve(self, cx: &Context) -> Result<Roles<AnyKey>> {
        async fn key(field: &str, text: Option<KeyText>, cx: &Context) -> Result<Option<AnyKey>> {
            let param = text
                .map(|KeyText(text)| text.parse::<KeyParam>())
                .transpose();
            AnyKey::named(param.map_err(|error| error.for_param(field))?, cx).await
        }
        Ok(Roles {
            admin_key: key("adminKey", self.admin_key, cx).await?,
            kyc_key: key("kycKey", self.kyc_key, cx).await?,
            freeze_key: key("freezeKey", self.freeze_key, cx).await?,
            wipe_key: key("wipeKey", self.wipe_key, cx).await?,
            supply_key: key("supplyKey", self.supply_key, cx).await?,
            fee_schedule_key: key("feeScheduleKey", self.fee_schedule_key, cx).await?,
            pause_key: key("pauseKey", self.pause_key, cx).await?,
            metadata_key: key("metadataKey", self.metadata_key, cx).await?,
        })
    }
}

impl Roles<AnyKey> {
    pub(crate) fn only_supply(supply_key: Option<AnyKey>) -> Self {
        Self {
            admin_key: None,
            kyc_key: None,
            freeze_key: None,
            wipe_key: None,
            supply_key,
            fee_schedule_key: None,
            pause_key: None,
            metadata_key: None,
        }
    }

    /// The keys that are set, each by its name as a parameter and on the mirror node.
    pub(crate) fn set(&self) -> impl Iterator<Item = (&'static str, &'static str, &AnyKey)> {
        [
            (&self.admin_key, "adminKey", "admin_key"),
            (&self.kyc_key, "kycKey", "kyc_key"),
            (&self.freeze_key, "freezeKey", "freeze_key"),
            (&self.wipe_key, "wipeKey", "wipe_key"),
            (&self.supply_key, "supplyKey", "supply_key"),
            (&self.fee_schedule_key, "feeScheduleKey", "fee_schedule_key"),
            (&self.pause_key, "pauseKey", "pause_key"),
            (&self.metadata_key, "metadataKey", "metadata_key"),
        ]
        .into_iter()
        .filter_map(|(key, param, role)| Some((param, role, key.as_ref()?)))
    }
}

/// Who controls a token or topic at present, by the mirror node.
pub(crate) struct Control {
    kind: &'static str,
    id: EntityId,
    record: Value,
    user_keys: Vec<PublicKey>,
}

impl Control {
    /// `kind` is `token` or `topic`.
    pub(crate) async fn of(kind: &'static str, id: EntityId, cx: &Context) -> Result<Self> {
        let record = cx
            .mirror()
            .get::<Value>(&format!("/api/v1/{kind}s/{id}"))
            .await?;
        let record = record
            .filter(|record| record["deleted"] != true)
            .ok_or_else(|| {
                Error::new(
                    codes::NOT_FOUND,
                    format!(
                        "there is no {kind} {id} on this network, or it was deleted; check the id"
                    ),
                )
            })?;
        let user_keys = match cx.default_key().await {
            Ok(key) => vec![key],
            Err(_) => cx.mirror().account_keys(cx.account()?).await?,
        };
        Ok(Self {
            kind,
            id,
            record,
            user_keys,
        })
    }

    pub(crate) fn has(&self, role: &str) -> bool {
        self.record[role].is_object()
    }

    /// Whether the user may be able to sign for `role`. A list or threshold is left to the network.
    pub(crate) fn holds(&self, role: &str) -> bool {
        let key = &self.record[role];
        let single = key["key"].as_str().and_then(|hex| hex.parse().ok());
        key["_type"] == "ProtobufEncoded" || single.is_some_and(|key| self.user_keys.contains(&key))
    }

    pub(crate) fn require_admin(&self) -> Result<()> {
        let Self { kind, id, .. } = self;
        let problem = match (self.has("admin_key"), self.holds("admin_key")) {
            (_, true) => return Ok(()),
            (true, _) => format!(
                "the admin key of {kind} {id} is not yours; only its holder can make this change"
            ),
            (false, _) => format!("{kind} {id} has no admin key, so nobody can make this change"),
        };
        Err(Error::invalid_param(&format!("{kind}Id"), problem))
    }
}
