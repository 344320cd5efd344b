//! What the lists of an account's tokens and of its NFTs share.

use hak_core::{Address, Context, EntityId, Result};
use serde::{Deserialize, Serialize};

use super::confirm_account;
use super::pages::{List, Page};
use super::size::Limit;
use crate::plugins::solidity::holding::token_number;

/// A query for what an account holds, of every token or of one.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Holdings {
    pub(crate) account_id: EntityId,
    pub(crate) token_id: Option<EntityId>,
    #[serde(flatten)]
    pub(crate) limit: Limit,
    cursor: Option<String>,
}

impl Holdings {
    pub(crate) async fn new(
        account: Option<Address>,
        token: Option<Address>,
        limit: Option<u16>,
        cursor: Option<String>,
        cx: &Context,
    ) -> Result<Self> {
        Ok(Self {
            account_id: cx.account_or_default(account).await?,
            token_id: match token {
                Some(token) => Some(token_number(cx, token).await?),
                None => None,
            },
            limit: Limit::new(limit, 50),
            cursor,
        })
    }

    /// A page of the account's `tokens` or `nfts`, which the filters in `keys` put in order.
    pub(crate) async fn read(
        &self,
        list: &'static str,
        keys: &[&str],
        limit: u16,
        cx: &Context,
    ) -> Result<Page> {
        let page = List::new(format!("/api/v1/accounts/{}/{list}", self.account_id), list)
            .filter("token.id", self.token_id)
            .resume(self.cursor.as_deref(), keys)?
            .read(cx.mirror(), limit)
            .await?;
        confirm_account(cx, self.account_id, &page.rows).await?;
        Ok(page)
    }
}
