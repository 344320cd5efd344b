use hak_core::{AnyKey, HBAR_DECIMALS, PublicKey};

use crate::plugins::draft::prelude::*;
use crate::plugins::draft::{AUTO_RENEW_PERIOD, units};

pub(super) struct CreateAccount;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Default: yours. @manual This key will control the new account. Give it as DER or raw hex.
    public_key: Option<PublicKey>,
    /// @manual Public note, up to 100 bytes.
    account_memo: Option<String>,
    /// In HBAR. @manual It is paid from your account.
    #[serde(default)]
    initial_balance: Amount,
    /// Default -1: any number. @manual This is how many tokens the account accepts without associating them first.
    #[schemars(range(min = -1, max = 5000))]
    max_automatic_token_associations: Option<i32>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NewAccount {
    public_key: AnyKey,
    account_memo: String,
    initial_balance: Amount,
    max_automatic_token_associations: i32,
}

#[async_trait]
impl Tool for CreateAccount {
    type Params = Params;
    type Normalised = NewAccount;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Creates an account for an existing public key. It makes no new key.";
        ToolSpec::transaction(tool_names::CREATE_ACCOUNT_TOOL, "Create account", about)
            .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<NewAccount> {
        Ok(NewAccount {
            public_key: match params.public_key {
                Some(key) => key.into(),
                None => AnyKey::own(cx).await?,
            },
            account_memo: params.account_memo.unwrap_or_default(),
            initial_balance: params.initial_balance,
            max_automatic_token_associations: params.max_automatic_token_associations.unwrap_or(-1),
        })
    }

    async fn core_action(&self, it: &NewAccount, _: &Context) -> Result<CoreAction> {
        let create = pb::CryptoCreateTransactionBody {
            key: Some((&it.public_key).into()),
            initial_balance: units("initialBalance", it.initial_balance, HBAR_DECIMALS)?
                .unsigned_abs(),
            memo: it.account_memo.clone(),
            max_automatic_token_associations: it.max_automatic_token_associations,
            auto_renew_period: Some(AUTO_RENEW_PERIOD),
            ..Default::default()
        };
        propose(Data::CryptoCreateAccount(create), None)
    }

    async fn post_process(&self, it: &NewAccount, receipt: &Receipt, _: &Context) -> Output {
        Output::new(format!(
            "Created account {} with {} HBAR. Its key is {}.",
            listed(receipt.account_id),
            it.initial_balance,
            it.public_key
        ))
    }
}
