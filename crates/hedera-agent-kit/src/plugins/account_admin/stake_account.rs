use pb::crypto_update_transaction_body::StakedId;

use crate::plugins::draft::prelude::*;
use crate::plugins::draft::{rewards, with_settings};

/// The node id with which Hedera ends staking.
const NO_NODE: i64 = -1;

pub(super) struct StakeAccount;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Stake<A> {
    /// The node's number, such as 0, and not its account; -1 stops staking.
    #[schemars(range(min = -1))]
    node_id: i64,
    /// Default: your account.
    account_id: A,
    /// True declines rewards. Default: unchanged.
    decline_staking_reward: Option<bool>,
}

#[async_trait]
impl Tool for StakeAccount {
    type Params = Stake<Option<Address>>;
    type Normalised = Stake<EntityId>;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Stakes an account's whole HBAR balance to a node, to earn rewards. The HBAR is neither moved nor locked.";
        ToolSpec::transaction(tool_names::STAKE_ACCOUNT_TOOL, "Stake account", about)
            .schedulable()
            .additive()
    }

    async fn normalize_params(
        &self,
        params: Self::Params,
        cx: &Context,
    ) -> Result<Self::Normalised> {
        let account_id = cx.account_or_default(params.account_id).await?;
        Ok(Stake {
            node_id: params.node_id,
            account_id,
            decline_staking_reward: params.decline_staking_reward,
        })
    }

    async fn core_action(&self, it: &Self::Normalised, _: &Context) -> Result<CoreAction> {
        let update = pb::CryptoUpdateTransactionBody {
            account_id_to_update: Some(it.account_id.into()),
            staked_id: Some(StakedId::StakedNodeId(it.node_id)),
            decline_reward: it.decline_staking_reward,
            ..Default::default()
        };
        propose(Data::CryptoUpdateAccount(update), None)
    }

    async fn post_process(&self, it: &Self::Normalised, _: &Receipt, _: &Context) -> Output {
        let lead = match it.node_id {
            NO_NODE => format!("Account {} is no longer staked.", it.account_id),
            node => format!("Account {} is now staked to node {node}.", it.account_id),
        };
        with_settings(
            &lead,
            [("Staking rewards", it.decline_staking_reward.map(rewards))],
        )
    }
}
