//! Letting a spender move an owner's HBAR, tokens or NFTs. Revoking is allowing none.

use super::check_recipient;
use super::prelude::*;

const SPENDER: &str = "spenderAccountId";

/// The two sides of an allowance.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Parties {
    pub(crate) owner_account_id: EntityId,
    pub(crate) spender_account_id: EntityId,
}

impl Parties {
    pub(crate) async fn resolve(
        owner: Option<Address>,
        spender: Address,
        cx: &Context,
    ) -> Result<Self> {
        let owner_account_id = cx.account_or_default(owner).await?;
        let spender_account_id = cx.existing_account(spender).await?;
        if owner_account_id == spender_account_id {
            return Err(Error::invalid_param(
                SPENDER,
                format!("{owner_account_id} is the owner, who needs no allowance"),
            ));
        }
        check_recipient(SPENDER, spender_account_id.into(), None, None)?;
        Ok(Self {
            owner_account_id,
            spender_account_id,
        })
    }

    pub(crate) fn allow_hbar(self, tinybars: i64, memo: Option<&str>) -> Result<CoreAction> {
        let allowance = pb::CryptoAllowance {
            owner: self.owner(),
            spender: self.spender(),
            amount: tinybars,
        };
        approve(
            pb::CryptoApproveAllowanceTransactionBody {
                crypto_allowances: vec![allowance],
                ..Default::default()
            },
            memo,
        )
    }

    /// Each token with its amount in base units.
    pub(crate) fn allow_tokens(
        self,
        tokens: impl IntoIterator<Item = (EntityId, i64)>,
        memo: Option<&str>,
    ) -> Result<CoreAction> {
        let allowance = |(token, amount): (EntityId, i64)| {
            check_recipient(SPENDER, self.spender_account_id.into(), None, Some(token))?;
            Ok(pb::TokenAllowance {
                token_id: Some(token.into()),
                owner: self.owner(),
                spender: self.spender(),
                amount,
            })
        };
        let token_allowances: Vec<_> = tokens.into_iter().map(allowance).collect::<Result<_>>()?;
        approve(
            pb::CryptoApproveAllowanceTransactionBody {
                token_allowances,
                ..Default::default()
            },
            memo,
        )
    }

    /// `approved_for_all` grants or revokes the whole collection.
    pub(crate) fn allow_nfts(
        self,
        token: EntityId,
        serials: &[i64],
        approved_for_all: Option<bool>,
        memo: Option<&str>,
    ) -> Result<CoreAction> {
        check_recipient(SPENDER, self.spender_account_id.into(), None, Some(token))?;
        let allowance = pb::NftAllowance {
            token_id: Some(token.into()),
            owner: self.owner(),
            spender: self.spender(),
            serial_numbers: serials.to_vec(),
            approved_for_all,
            delegating_spender: None,
        };
        let body = pb::CryptoApproveAllowanceTransactionBody {
            nft_allowances: vec![allowance],
            ..Default::default()
        };
        approve(body, memo)
    }

    pub(crate) fn granted(self, what: &str) -> Output {
        Output::new(format!(
            "{} may now spend {what} from {}.",
            self.spender_account_id, self.owner_account_id
        ))
    }

    pub(crate) fn revoked(self, what: &str) -> Output {
        Output::new(format!(
            "{} may no longer spend {what} from {}.",
            self.spender_account_id, self.owner_account_id
        ))
    }

    fn owner(self) -> Option<pb::AccountId> {
        Some(self.owner_account_id.into())
    }

    fn spender(self) -> Option<pb::AccountId> {
        Some(self.spender_account_id.into())
    }
}

fn approve(
    body: pb::CryptoApproveAllowanceTransactionBody,
    memo: Option<&str>,
) -> Result<CoreAction> {
    propose(Data::CryptoApproveAllowance(body), memo)
}
