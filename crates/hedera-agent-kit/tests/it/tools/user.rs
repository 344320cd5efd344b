//! Someone with an account on the sandbox, who calls tools and reads the ledger.

use hedera_agent_kit::proto as pb;
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::{AgentMode, Call, Effect, Effects, PrivateKey, Signer, Toolkit, plugins};
use serde::Deserialize;
use serde_json::{Value, json};

use super::wallet;
pub(super) use crate::support::HBAR;
use crate::support::{mirror, tinybars};

pub(super) const ME: &str = "0.0.1002";
pub(super) const BOB: &str = "0.0.1003";
pub(super) const CAROL: &str = "0.0.1004";
pub(super) const NOBODY: &str = "0.0.999999";

pub(super) struct User {
    pub(super) kit: Toolkit,
    pub(super) sandbox: Sandbox,
    key: PrivateKey,
    mode: AgentMode,
}

struct Outcome {
    code: String,
    /// The id of what was created.
    created: Option<String>,
    /// What the kit said; nothing if it was the wallet that saw the outcome.
    message: Option<String>,
}

impl User {
    pub(super) fn first(mode: AgentMode) -> Self {
        Self::new(Sandbox::ephemeral(), ME, mode)
    }

    pub(super) fn other(&self, account: &str) -> Self {
        Self::new(self.sandbox.clone(), account, self.mode)
    }

    pub(super) fn in_mode(&self, mode: AgentMode) -> Self {
        Self::new(
            self.sandbox.clone(),
            &self.kit.context().account().unwrap().to_string(),
            mode,
        )
    }

    fn new(sandbox: Sandbox, account: &str, mode: AgentMode) -> Self {
        let genesis = sandbox
            .accounts()
            .into_iter()
            .find(|it| it.account_id == account)
            .unwrap();
        let key = || PrivateKey::from_der(&genesis.private_key).unwrap();
        let builder = Toolkit::builder(sandbox::network(&sandbox))
            .repeat_window(crate::support::NO_REPEAT_RULE)
            .mode(mode)
            .plugins(plugins::all_plugins());
        let builder = match mode {
            AgentMode::Autonomous => builder.operator(account.parse().unwrap(), key()),
            _ => builder.account(account.parse().unwrap()),
        };
        Self {
            kit: builder.build().unwrap(),
            sandbox,
            key: key(),
            mode,
        }
    }

    async fn call(&self, tool: &str, params: &Value) -> Outcome {
        let result = self.kit.call(tool, params).await;
        let Some(bytes) = result.bytes() else {
            assert!(self.mode == AgentMode::Autonomous || !result.is_success());
            let created = ["scheduleId", "tokenId", "topicId", "accountId"]
                .iter()
                .find_map(|key| result.text(key));
            return Outcome {
                code: result
                    .error_code()
                    .map_or(result.status().to_string(), Into::into),
                created: created.map(Into::into),
                message: Some(result.human_message().into()),
            };
        };
        let mut receipt = pb::TransactionReceipt::default();
        for body in wallet::bodies(bytes) {
            receipt = wallet::execute(&body, &self.key, &self.sandbox).await;
            if receipt.status() != pb::ResponseCodeEnum::Success {
                break;
            }
        }
        let account = match receipt.account_id.clone().and_then(|id| id.account) {
            Some(pb::account_id::Account::AccountNum(num)) => Some(num),
            _ => None,
        };
        let created = [
            receipt.schedule_id.map(|id| id.schedule_num),
            receipt.token_id.map(|id| id.token_num),
            receipt.topic_id.map(|id| id.topic_num),
            account,
        ];
        let created = created
            .into_iter()
            .flatten()
            .next()
            .map(|num| format!("0.0.{num}"));
        Outcome {
            code: receipt.status().as_str_name().into(),
            created,
            message: None,
        }
    }

    /// Policies can judge only what they can read, so no built-in tool may be opaque to them.
    async fn assert_has_effects(&self, tool: &str, params: &Value) {
        let preview = self
            .kit
            .run(Call::new(tool, params.to_string()).dry_run(true))
            .await;
        let effects = preview.raw().get("effects").map(Effects::deserialize);
        let is_read =
            |it: Effects| it.transactions() > 0 && !it.items().iter().any(Effect::is_opaque);
        assert!(
            effects.is_some_and(|it| it.is_ok_and(is_read)),
            "{tool}: {}",
            preview.to_json()
        );
    }

    /// Calls a tool that must succeed, and gives the id of what it created, if anything.
    pub(super) async fn ok(&self, tool: &str, params: Value) -> String {
        self.assert_has_effects(tool, &params).await;
        let outcome = self.call(tool, &params).await;
        assert_eq!(
            outcome.code, "SUCCESS",
            "{tool} {params}: {:?}",
            outcome.message
        );
        let created = outcome.created.unwrap_or_default();
        assert!(
            outcome
                .message
                .as_ref()
                .is_none_or(|it| it.contains(&created)),
            "{:?}",
            outcome.message
        );
        created
    }

    /// Calls a tool with `schedulingParams`, and gives the schedule's id.
    pub(super) async fn schedule(&self, tool: &str, mut params: Value) -> String {
        params["schedulingParams"] = json!({ "isScheduled": true, "adminKey": true });
        let id = self.ok(tool, params).await;
        assert_eq!(self.get(&format!("schedules/{id}"))["schedule_id"], id);
        id
    }

    /// The call must fail with `code`, and the kit's message must contain `advice`.
    pub(super) async fn fails(&self, tool: &str, params: Value, code: &str, advice: &str) {
        let outcome = self.call(tool, &params).await;
        assert_eq!(outcome.code, code, "{tool} {params}: {:?}", outcome.message);
        assert!(
            outcome
                .message
                .as_ref()
                .is_none_or(|it| it.contains(advice)),
            "{:?} lacks {advice:?}",
            outcome.message
        );
    }

    /// The call must be refused for its parameters, with nothing sent.
    pub(super) async fn refused(&self, tool: &str, params: Value, cause: &str) {
        let newest = || self.get("transactions?limit=1");
        let before = newest();
        self.fails(tool, params, "INVALID_PARAMS", cause).await;
        assert_eq!(newest(), before);
    }

    pub(super) fn get(&self, path: &str) -> Value {
        mirror(&self.sandbox, path)
    }

    pub(super) fn account(&self, account: &str) -> Value {
        self.get(&format!("accounts/{account}"))
    }

    pub(super) fn tinybars(&self, account: &str) -> i64 {
        tinybars(&self.sandbox, account)
    }

    pub(super) fn token(&self, token: &str) -> Value {
        self.get(&format!("tokens/{token}"))
    }

    /// The account's relationship with the token; null if it has none.
    pub(super) fn holding(&self, account: &str, token: &str) -> Value {
        self.get(&format!("accounts/{account}/tokens?token.id={token}"))["tokens"][0].clone()
    }

    pub(super) fn units(&self, account: &str, token: &str) -> i64 {
        self.holding(account, token)["balance"]
            .as_i64()
            .unwrap_or(0)
    }

    pub(super) fn nft(&self, token: &str, serial: u64) -> Value {
        self.get(&format!("tokens/{token}/nfts/{serial}"))
    }

    /// `kind` is `crypto`, `tokens` or `nfts`.
    pub(super) fn allowances(&self, owner: &str, kind: &str) -> Value {
        self.get(&format!("accounts/{owner}/allowances/{kind}"))["allowances"].clone()
    }

    /// As the mirror node writes it.
    pub(super) fn public_key(&self) -> String {
        hex::encode(self.key.public_key().as_bytes())
    }

    /// 1,000.00 of a new token, with this user's key in each of `roles`.
    pub(super) async fn coin(&self, roles: &[&str]) -> String {
        let mut params = json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "decimals": 2, "initialSupply": 1000 });
        roles.iter().for_each(|role| params[role] = true.into());
        self.ok("create_token_tool", params).await
    }

    /// A new collection with serials 1 to 3.
    pub(super) async fn collection(&self) -> String {
        let params = json!({ "tokenName": "Art", "tokenSymbol": "ART", "tokenType": "nft", "supplyKey": true, "wipeKey": true });
        let token = self.ok("create_token_tool", params).await;
        self.ok(
            "mint_non_fungible_token_tool",
            json!({ "tokenId": token, "uris": ["a", "b", "c"] }),
        )
        .await;
        token
    }

    pub(super) async fn send(&self, token: &str, to: &str, amount: u64) {
        self.ok(
            "transfer_fungible_token_tool",
            json!({ "tokenId": token, "transfers": pay(to, amount) }),
        )
        .await;
    }

    /// Another user, who takes only the tokens that they associate.
    pub(super) async fn choosy(&self, account: &str) -> Self {
        let user = self.other(account);
        user.ok(
            "update_account_tool",
            json!({ "maxAutomaticTokenAssociations": 0 }),
        )
        .await;
        user
    }
}

pub(super) fn pay(account: &str, amount: impl Into<Value>) -> Value {
    json!([{ "accountId": account, "amount": amount.into() }])
}

pub(super) fn nft_to(account: &str, serial: u64) -> Value {
    json!([{ "recipientId": account, "serialNumber": serial }])
}

pub(super) fn fields<const N: usize>(record: &Value, keys: [&str; N]) -> Value {
    keys.iter().map(|key| record[key].clone()).collect()
}
