use hak_core::{HBAR_DECIMALS, KeyParam};

use super::signers::Signers;
use crate::plugins::draft::prelude::*;
use crate::plugins::draft::{AUTO_RENEW_PERIOD, units};

pub(super) struct CreateMultisigAccount;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Each a public key, or "true" for yours.
    #[schemars(length(min = 2, max = 50))]
    public_keys: Vec<KeyParam>,
    /// How many of them must sign.
    #[schemars(range(min = 1))]
    threshold: u32,
    /// HBAR that you fund it with.
    #[serde(default)]
    initial_balance: Amount,
    /// Public note, up to 100 bytes.
    account_memo: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NewAccount {
    #[serde(flatten)]
    signers: Signers,
    initial_balance: Amount,
    account_memo: String,
}

#[async_trait]
impl Tool for CreateMultisigAccount {
    type Params = Params;
    type Normalised = NewAccount;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Creates an account controlled by a threshold of several keys. It accepts any token. To spend from it, schedule a transfer for the holders to sign.";
        ToolSpec::transaction(
            tool_names::CREATE_MULTISIG_ACCOUNT_TOOL,
            "Create multisig account",
            about,
        )
        .schedulable()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<NewAccount> {
        Ok(NewAccount {
            signers: Signers::resolve(params.public_keys, Some(params.threshold), cx).await?,
            initial_balance: params.initial_balance,
            account_memo: params.account_memo.unwrap_or_default(),
        })
    }

    async fn core_action(&self, it: &NewAccount, _: &Context) -> Result<CoreAction> {
        let create = pb::CryptoCreateTransactionBody {
            key: Some(it.signers.to_key()),
            initial_balance: units("initialBalance", it.initial_balance, HBAR_DECIMALS)?
                .unsigned_abs(),
            memo: it.account_memo.clone(),
            max_automatic_token_associations: -1,
            auto_renew_period: Some(AUTO_RENEW_PERIOD),
            ..Default::default()
        };
        // The price rises with the number of keys.
        propose(Data::CryptoCreateAccount(create), None)
    }

    async fn post_process(&self, it: &NewAccount, receipt: &Receipt, _: &Context) -> Output {
        Output::new(format!(
            "Created account {} with {} HBAR, controlled by {}.",
            listed(receipt.account_id),
            it.initial_balance,
            it.signers.in_words()
        ))
    }
}
