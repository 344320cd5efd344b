//! Naming NFTs, and sending those of one collection from one account.

use hak_core::{Blamed, Obstacle, Plan, StepOutcome};

use super::list::problems::Problems;
use super::list::roll::{self, Gift, Roll, Status};
use super::payment::airdrop_of;
use super::prelude::*;
use super::{body, check_recipient, distinct, list};

const NFTS_PER_TRANSFER: usize = 10;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct NftRecipient {
    /// @manual 0.0.N or an EVM address.
    recipient_id: Address,
    /// @manual The NFT to send.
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
    /// Whether an airdrop keeps apart the recipients who have no account. It is stored, as the
    /// journal knows only which group was sent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    separates_new_accounts: bool,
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
        let known = super::recipients(recipients.iter().map(|it| it.recipient_id), cx).await?;
        for it in &mut recipients {
            it.recipient_id = *known.get(&it.recipient_id).unwrap_or(&it.recipient_id);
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
            separates_new_accounts: known.values().filter(|it| it.id().is_none()).count() > 1,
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
            token_transfers: vec![self.list(&self.recipients)],
        };
        propose(
            Data::CryptoTransfer(transfer),
            self.transaction_memo.as_deref(),
        )
    }

    pub(crate) fn airdrop(&self) -> Result<CoreAction> {
        let memo = self.transaction_memo.as_deref();
        let plan = self.groups().try_fold(Plan::default(), |plan, group| {
            plan.then(body(airdrop_of(self.list(group)), memo))
        });
        CoreAction::transaction(plan?.independent())
    }

    /// The rows of each transaction of an airdrop.
    pub(crate) fn groups(&self) -> impl Iterator<Item = &[NftRecipient]> {
        let (rows, one_new) = (&self.recipients, self.separates_new_accounts);
        list::groups(rows, NFTS_PER_TRANSFER, one_new, |it| it.recipient_id)
    }

    pub(crate) fn refusal(&self, obstacles: &[Obstacle]) -> Error {
        let (mut problems, rows) = (Problems::default(), self.recipients.iter());
        let rows = rows.map(|it| Blamed::Serial(it.serial_number)).zip(1..);
        problems.blame(obstacles, rows);
        problems.into_error()
    }

    /// What became of each row of an airdrop.
    pub(crate) fn report_rows(&self, steps: &[StepOutcome], advice: &str) -> Output {
        if roll::is_deferred(steps) {
            return Output::default();
        }
        let (mut roll, mut row) = (Roll::default(), 0);
        for (step, group) in self.groups().enumerate() {
            for (place, it) in group.iter().enumerate() {
                row += 1;
                let (gift, outcome) = (
                    Gift::SerialNumber(it.serial_number),
                    roll::outcome_of(steps, step, place),
                );
                roll.add(row, it.recipient_id, gift, Some(outcome));
            }
        }
        let sent: Vec<_> = roll.with(Status::Paid).map(|it| it.account_id).collect();
        let lead = format!(
            "Airdropped {} of {row} NFTs of {}.",
            sent.len(),
            self.token_id
        );
        roll.report(lead, advice).with("paid", sent)
    }

    fn list(&self, rows: &[NftRecipient]) -> pb::TokenTransferList {
        let entry = |it: &NftRecipient| pb::NftTransfer {
            is_approval: self.is_approval,
            ..nft_entry(self.source_account_id, it.recipient_id, it.serial_number)
        };
        nft_list(self.token_id, rows.iter().map(entry).collect())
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
                (false, Some(_)) => format!("{token_id} is fungible; leave out serialNumber"),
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
