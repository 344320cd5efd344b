use hak_core::AnyKey;

use crate::plugins::draft::new_token::metadata_bytes;
use crate::plugins::draft::prelude::*;
use crate::plugins::draft::roles::{Control, KeyText, Roles};
use crate::plugins::draft::{nothing_to_change, optional_account, with_settings};
use crate::plugins::reading::words::quoted;

pub(super) struct UpdateToken;

/// Accounts are an [`Address`] and keys are text until they are resolved.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Update<A, K> {
    /// @manual The token to change.
    token_id: EntityId,
    /// Not kept; use tokenMemo. @manual It is only echoed in the result.
    token_desc: Option<String>,
    /// @manual Up to 100 bytes.
    #[schemars(length(min = 1))]
    token_name: Option<String>,
    /// @manual Up to 100 bytes.
    #[schemars(length(min = 1))]
    token_symbol: Option<String>,
    /// Gets the old treasury's balance. @manual This account becomes the treasury, and must also sign.
    treasury_account_id: Option<A>,
    #[serde(flatten)]
    keys: Roles<K>,
    /// @manual Text, or bytes as 0x and hex; up to 100 bytes.
    metadata: Option<String>,
    /// @manual Public description, up to 100 bytes; "" clears it.
    token_memo: Option<String>,
    /// @manual Pays for renewals, and must also sign.
    auto_renew_account_id: Option<A>,
}

type Resolved = Update<EntityId, AnyKey>;

#[async_trait]
impl Tool for UpdateToken {
    type Params = Update<Address, KeyText>;
    type Normalised = Resolved;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Changes a token. Needs its admin key. What you leave out stays as it is. Give a key as a public key, or \"true\" for yours. A key that it lacks cannot be added.";
        ToolSpec::transaction(tool_names::UPDATE_TOKEN_TOOL, "Update token", about).schedulable()
    }

    async fn normalize_params(&self, params: Self::Params, cx: &Context) -> Result<Resolved> {
        let update = Update {
            token_id: params.token_id,
            token_desc: params.token_desc,
            token_name: params.token_name,
            token_symbol: params.token_symbol,
            treasury_account_id: optional_account(params.treasury_account_id, cx).await?,
            keys: params.keys.resolve(cx).await?,
            metadata: params.metadata,
            token_memo: params.token_memo,
            auto_renew_account_id: optional_account(params.auto_renew_account_id, cx).await?,
        };
        check_authority(&update, cx).await?;
        Ok(update)
    }

    async fn core_action(&self, it: &Resolved, _: &Context) -> Result<CoreAction> {
        let update = pb::TokenUpdateTransactionBody {
            token: Some(it.token_id.into()),
            name: it.token_name.clone().unwrap_or_default(),
            symbol: it.token_symbol.clone().unwrap_or_default(),
            treasury: it.treasury_account_id.map(Into::into),
            admin_key: it.keys.admin_key.as_ref().map(Into::into),
            kyc_key: it.keys.kyc_key.as_ref().map(Into::into),
            freeze_key: it.keys.freeze_key.as_ref().map(Into::into),
            wipe_key: it.keys.wipe_key.as_ref().map(Into::into),
            supply_key: it.keys.supply_key.as_ref().map(Into::into),
            fee_schedule_key: it.keys.fee_schedule_key.as_ref().map(Into::into),
            pause_key: it.keys.pause_key.as_ref().map(Into::into),
            metadata_key: it.keys.metadata_key.as_ref().map(Into::into),
            metadata: it.metadata.as_deref().map(metadata_bytes).transpose()?,
            memo: it.token_memo.clone(),
            auto_renew_account: it.auto_renew_account_id.map(Into::into),
            ..Default::default()
        };
        propose(Data::TokenUpdate(update), None)
    }

    async fn post_process(&self, it: &Resolved, _: &Receipt, _: &Context) -> Output {
        let settings = [
            ("Name", it.token_name.as_deref().map(quoted)),
            ("Symbol", it.token_symbol.as_deref().map(quoted)),
            ("Memo", it.token_memo.as_deref().map(quoted)),
            ("Metadata", it.metadata.as_deref().map(quoted)),
            ("Treasury", it.treasury_account_id.map(|id| id.to_string())),
            (
                "Auto-renew account",
                it.auto_renew_account_id.map(|id| id.to_string()),
            ),
            (
                "Description, which the ledger does not keep",
                it.token_desc.as_deref().map(quoted),
            ),
        ];
        let keys = it
            .keys
            .set()
            .map(|(param, _, key)| (param, Some(key.to_string())));
        let output = with_settings(
            &format!("Updated token {}:", it.token_id),
            settings.into_iter().chain(keys),
        );
        match &it.token_desc {
            Some(description) => output.with("tokenDesc", description.as_str()),
            None => output,
        }
    }
}

/// The admin key may change anything. Without it a role key may still replace itself, and the
/// metadata key the metadata.
async fn check_authority(it: &Resolved, cx: &Context) -> Result<()> {
    let changes_settings = [&it.token_name, &it.token_symbol, &it.token_memo]
        .iter()
        .any(|text| text.is_some())
        || it
            .treasury_account_id
            .or(it.auto_renew_account_id)
            .is_some();
    let mut needed: Vec<_> = it.keys.set().map(|(_, role, _)| role).collect();
    needed.extend(it.metadata.as_ref().map(|_| "metadata_key"));
    needed.extend(changes_settings.then_some("admin_key"));
    if needed.is_empty() {
        return Err(nothing_to_change(
            "tokenName, tokenSymbol, tokenMemo, metadata, a key or an account",
        ));
    }
    let control = Control::of("token", it.token_id, cx).await?;
    if !needed.iter().all(|role| control.holds(role)) {
        control.require_admin()?;
    }
    match it.keys.set().find(|(_, role, _)| !control.has(role)) {
        Some((param, ..)) => Err(Error::invalid_param(
            param,
            format!(
                "token {} has no such key, and a key cannot be added after a token is created",
                it.token_id
            ),
        )),
        None => Ok(()),
    }
}
