use pb::crypto_update_transaction_body::StakedId;

use crate::plugins::draft::prelude::*;
use crate::plugins::draft::{
    associations, nothing_to_change, optional_account, rewards, with_settings,
};
use crate::plugins::reading::words::quoted;

pub(super) struct UpdateAccount;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual Default: your account.
    account_id: Option<Address>,
    /// -1 is any number. @manual This is how many tokens the account accepts without associating them first.
    #[schemars(range(min = -1, max = 5000))]
    max_automatic_token_associations: Option<i32>,
    /// 0.0.0 stops staking. @manual Any other id is the account to stake to.
    staked_account_id: Option<Address>,
    /// @manual Public note, up to 100 bytes; "" clears it.
    account_memo: Option<String>,
    /// @manual True declines staking rewards.
    decline_staking_reward: Option<bool>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Update {
    account_id: EntityId,
    max_automatic_token_associations: Option<i32>,
    staked_account_id: Option<EntityId>,
    account_memo: Option<String>,
    decline_staking_reward: Option<bool>,
}

#[async_trait]
impl Tool for UpdateAccount {
    type Params = Params;
    type Normalised = Update;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Changes an account's settings. What you leave out stays as it is.";
        ToolSpec::transaction(tool_names::UPDATE_ACCOUNT_TOOL, "Update account", about)
            .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Update> {
        if let Params {
            max_automatic_token_associations: None,
            staked_account_id: None,
            account_memo: None,
            decline_staking_reward: None,
            ..
        } = params
        {
            return Err(nothing_to_change(
                "accountMemo, maxAutomaticTokenAssociations, stakedAccountId or declineStakingReward",
            ));
        }
        Ok(Update {
            account_id: cx.account_or_default(params.account_id).await?,
            max_automatic_token_associations: params.max_automatic_token_associations,
            staked_account_id: optional_account(params.staked_account_id, cx).await?,
            account_memo: params.account_memo,
            decline_staking_reward: params.decline_staking_reward,
        })
    }

    async fn core_action(&self, it: &Update, _: &Context) -> Result<CoreAction> {
        let update = pb::CryptoUpdateTransactionBody {
            account_id_to_update: Some(it.account_id.into()),
            max_automatic_token_associations: it.max_automatic_token_associations,
            staked_id: it
                .staked_account_id
                .map(|account| StakedId::StakedAccountId(account.into())),
            memo: it.account_memo.clone(),
            decline_reward: it.decline_staking_reward,
            ..Default::default()
        };
        propose(Data::CryptoUpdateAccount(update), None)
    }

    async fn post_process(&self, it: &Update, _: &Receipt, _: &Context) -> Output {
        let staked = |account| match account == EntityId::from_num(0) {
            true => "nobody".to_owned(),
            false => format!("{account}"),
        };
        let settings = [
            ("Memo", it.account_memo.as_deref().map(quoted)),
            (
                "Automatic token associations",
                it.max_automatic_token_associations.map(associations),
            ),
            ("Staked to", it.staked_account_id.map(staked)),
            ("Staking rewards", it.decline_staking_reward.map(rewards)),
        ];
        with_settings(&format!("Updated account {}:", it.account_id), settings)
    }
}
