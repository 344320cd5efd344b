//! Giving a running guard orders, as a person with a passphrase.

use std::time::Duration;

use hedera_agent_kit::remote::{Failure, GuardClient};
use hedera_agent_kit::{Error, Result, codes};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::protocol::{
    CHALLENGE_PATH, Challenge, ORDER_PATH, Order, STATUS_PATH, SealedOrder, Status, order_purpose,
    reply_purpose,
};
use crate::seal::cipher::Credential;
use crate::seal::folder::Folder;
use crate::seal::prompt::{Prompt, Secret};
use crate::seal::state::OWNER;

const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) async fn status(folder: &Folder) -> Result<Status> {
    promptly(GuardClient::new(&folder.address_file())?.post(STATUS_PATH, &())).await
}

/// Waits for an answer that a guard gives at once.
pub(crate) async fn promptly<T>(answer: impl Future<Output = Result<T>>) -> Result<T> {
    let silent = |_| {
        Error::msg(
            "the guard does not answer. If it was suspended with Ctrl-Z, run `fg` in its terminal. Otherwise stop it, and start it again with `hak serve`",
        )
    };
    tokio::time::timeout(PATIENCE, answer)
        .await
        .map_err(silent)?
}

/// Someone at the command line, and the guard that they speak to.
pub(crate) struct Caller {
    client: GuardClient,
    by: String,
    /// The passphrase, stretched with each salt that the guard gave.
    credentials: Vec<Credential>,
    passphrase: Secret,
}

impl Caller {
    /// Asks for the passphrase of `by`, or the owner's, once the guard has answered.
    pub(crate) async fn new(folder: &Folder, by: Option<&str>, prompt: Prompt) -> Result<Self> {
        let (client, by) = (
            GuardClient::new(&folder.address_file())?,
            by.unwrap_or(OWNER).trim(),
        );
        let Challenge { salts, .. } = promptly(client.post(CHALLENGE_PATH, &by)).await?;
        let passphrase = match salts.len() {
            1 => prompt.passphrase()?,
            _ => prompt.secret(&format!("the passphrase of {by}"))?,
        };
        let credentials = salts
            .into_iter()
            .take(2)
            .map(|salt| Credential::stretch(&passphrase, salt));
        Ok(Self {
            client,
            by: by.to_owned(),
            credentials: credentials.collect::<Result<_>>()?,
            passphrase,
        })
    }

    /// The owner, unless no guard is running.
    pub(crate) async fn if_running(folder: &Folder, prompt: Prompt) -> Result<Option<Self>> {
        match Self::new(folder, None, prompt).await {
            Err(error) if error.code() == codes::GUARD_UNAVAILABLE => Ok(None),
            caller => caller.map(Some),
        }
    }

    pub(crate) fn has_passphrase(&self, passphrase: &str) -> bool {
        *self.passphrase == passphrase
    }

    pub(crate) async fn order<T: DeserializeOwned>(&self, order: Order) -> Result<T> {
        let Challenge { nonce, .. } = promptly(self.client.post(CHALLENGE_PATH, &self.by)).await?;
        let keys = || self.credentials.iter().map(|it| &it.key);
        let (purpose, of_reply) = (order_purpose(&nonce, &self.by), reply_purpose(&nonce));
        let copies = keys()
            .map(|key| key.encrypt(&purpose, &order))
            .collect::<Result<_>>()?;
        let sealed = SealedOrder {
            nonce,
            by: self.by.clone(),
            copies,
        };
        let reply: String = self.client.post(ORDER_PATH, &sealed).await?;
        let reply: Option<Result<Value, Failure>> =
            keys().find_map(|key| key.decrypt(&of_reply, &reply));
        let reply = reply.ok_or_else(|| Error::msg("the program that answered is not this folder's guard. It was given no secret. Check that nobody has edited hak.guard"))?;
        Ok(serde_json::from_value(reply?)?)
    }
}
