//! Naming NFTs, and sending those of one collection from one account.

use super::payment::airdrop;
use super::prelude::*;
use super::{check_recipient, distinct, recipient};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NftRecipient {
    /// 0.0.N or an EVM address.
    recipient_id: Address,
    /// The NFT to send.
    #[schemars(range(min = 1))]
    serial_number: i64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NftShipment {
    token_id: EntityId,
    source_account_id: EntityId,
    recipients: Vec<NftRecipient>,
    /// How many NFTs.
    amount: Amount,
    /// Whether it draws on an allowance.
    is_approval: bool,
    transaction_memo: Option<String>,
}

impl NftShipment {
    pub(crate) async fn resolve(
        token_id: EntityId,
        source: Option<Address>,
        mut recipients: Vec<NftRecipient>,
        transaction_memo: Option<String>,
        cx: &Context,
    ) -> Result<Self> {
        distinct(
            "recipients",
            recipients
                .iter()
                .map(|it| format!("serial {}", it.serial_number)),
        )?;
        let source_account_id = cx.account_or_default(source).await?;
        for it in &mut recipients {
            it.recipient_id = recipient(it.recipient_id, cx).await?;
            check_recipient(
                "recipients",
                it.recipient_id,
                Some(source_account_id.into()),
                Some(token_id),
            )?;
        }
        let amount = Amount::from(recipients.len() as u64);
        Ok(Self {
            token_id,
            source_account_id,
            recipients,
            amount,
            is_approval: false,
            transaction_memo,
        })
    }

    pub(crate) fn by_allowance(self) -> Self {
        Self {
            is_approval: true,
            ..self
        }
    }

    pub(crate) fn transfer(&self) -> Result<CoreAction> {
        let transfer = pb::CryptoTransferTransactionBody {
            transfers: Some(Default::default()),
            token_transfers: vec![self.list()],
        };
        propose(
            Data::CryptoTransfer(transfer),
            self.transaction_memo.as_deref(),
        )
    }

    pub(crate) fn airdrop(&self) -> Result<CoreAction> {
        airdrop([self.list()], self.transaction_memo.as_deref())
    }

    fn list(&self) -> pb::TokenTransferList {
        let entry = |it: &NftRecipient| pb::NftTransfer {
            is_approval: self.is_approval,
            ..nft_entry(self.source_account_id, it.recipient_id, it.serial_number)
        };
        nft_list(self.token_id, self.recipients.iter().map(entry).collect())
    }

    pub(crate) fn recipients(&self) -> Vec<Address> {
        self.recipients.iter().map(|it| it.recipient_id).collect()
    }

    /// Which NFT went where, after `verb`.
    pub(crate) fn report(&self, verb: &str) -> Output {
        let moves = listed(
            self.recipients
                .iter()
                .map(|it| format!("serial {} to {}", it.serial_number, it.recipient_id)),
        );
        Output::new(format!(
            "{verb} NFTs of {} from {}: {moves}.",
            self.token_id, self.source_account_id
        ))
    }
}

pub(crate) fn nft_entry(from: EntityId, to: Address, serial_number: i64) -> pb::NftTransfer {
    pb::NftTransfer {
        sender_account_id: Some(from.into()),
        receiver_account_id: Some(to.into()),
        serial_number,
        ..Default::default()
    }
}

pub(crate) fn nft_list(
    token: EntityId,
    nft_transfers: Vec<pb::NftTransfer>,
) -> pb::TokenTransferList {
    pb::TokenTransferList {
        token: Some(token.into()),
        nft_transfers,
        ..Default::default()
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TokenOrNft {
    /// A token or NFT collection.
    token_id: EntityId,
    /// Required for an NFT.
    #[schemars(range(min = 1))]
    serial_number: Option<i64>,
}

impl TokenOrNft {
    /// Checks the parameter `tokens`.
    pub(crate) async fn check(tokens: &[Self], cx: &Context) -> Result<()> {
        distinct("tokens", tokens)?;
        for (
            index,
            Self {
                token_id,
                serial_number,
            },
        ) in tokens.iter().enumerate()
        {
            let problem = match (cx.mirror().is_nft(*token_id).await?, serial_number) {
                (true, None) => format!("is required, since {token_id} is an NFT collection"),
                (false, Some(_)) => format!("{token_id} is fungible; leave it out"),
                _ => continue,
            };
            return Err(Error::invalid_param(
                &format!("tokens[{index}].serialNumber"),
                problem,
            ));
        }
        Ok(())
    }

    pub(crate) fn to_wire<T>(&self, fungible: fn(pb::TokenId) -> T, nft: fn(pb::NftId) -> T) -> T {
        match self.serial_number {
            Some(serial_number) => nft(pb::NftId {
                token_id: Some(self.token_id.into()),
                serial_number,
            }),
            None => fungible(self.token_id.into()),
        }
    }
}

impl std::fmt::Display for TokenOrNft {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.serial_number {
            Some(serial) => write!(f, "serial {serial} of {}", self.token_id),
            None => write!(f, "token {}", self.token_id),
        }
    }
}
