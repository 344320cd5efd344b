//! The key that a parameter means by `true`, which may take a look-up.

use serde_json::Value;

use crate::network::not_found;
use crate::wire::convert;
use crate::{AnyKey, Context, Error, KeyParam, PublicKey, Result};

impl KeyParam {
    /// The key that is meant.
    pub async fn resolve(self, cx: &Context) -> Result<Option<PublicKey>> {
        match self {
            Self::Unset => Ok(None),
            Self::Own => cx.default_key().await.map(Some),
            Self::Given(key) => Ok(Some(key)),
        }
    }
}

impl AnyKey {
    /// The user's key, as [`Context::default_key`] gives it, or else their account's list or threshold.
    pub async fn own(cx: &Context) -> Result<Self> {
        if let Some(key) = cx.known_key() {
            return Ok(key.into());
        }
        let account = cx.account()?;
        let path = format!("/api/v1/accounts/{account}?transactions=false");
        let record = cx.mirror().look_up::<Value>(&path).await?;
        Self::from_mirror(&record.ok_or_else(|| not_found("account", account))?["key"])
            .filter(|key| !convert::key_leaves(&key.into()).is_empty())
            .ok_or_else(|| {
                Error::invalid(format!(
                    "account {account} has no key to use; give a public key"
                ))
            })
    }

    /// The key that a parameter means, where `true` is [`own`](Self::own).
    pub async fn named(param: Option<KeyParam>, cx: &Context) -> Result<Option<Self>> {
        Ok(match param.unwrap_or_default() {
            KeyParam::Unset => None,
            KeyParam::Own => Some(Self::own(cx).await?),
            KeyParam::Given(key) => Some(key.into()),
        })
    }
}
