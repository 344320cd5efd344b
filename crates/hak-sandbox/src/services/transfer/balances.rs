//! The only code that changes a token balance or an NFT's owner, so the record always agrees.

use crate::handling::Tx;
use crate::ledger::ids::{Num, id};
use crate::ledger::token::{HOLDINGS, Holding, NFTS, Token};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::pricing::Surcharge;

impl Tx<'_> {
    /// Changes a fungible balance. The caller keeps the sum equal to the change in supply.
    pub(crate) fn adjust_token(
        &mut self,
        account: Num,
        token: Num,
        amount: i64,
        overdrawn: Status,
    ) -> Outcome {
        self.adjust_holding(account, token, amount, overdrawn)?;
        *self
            .draft
            .tokens
            .entry(token)
            .or_default()
            .amounts
            .entry(account)
            .or_default() += amount;
        Ok(())
    }

    /// Moves an NFT. It comes from `None` when minted, and goes to `None` when burnt or wiped.
    pub(crate) fn move_nft(
        &mut self,
        token: Num,
        serial: i64,
        from: Option<Num>,
        to: Option<Num>,
    ) -> Outcome {
        let nft = self
            .state
            .get(NFTS, (token, serial))
            .ok_or(Status::InvalidNftId)?;
        if let Some(to) = to {
            self.adjust_holding(to, token, 1, Status::FailInvalid)?;
        }
        if let Some(from) = from {
            self.adjust_holding(from, token, -1, Status::SenderDoesNotOwnNftSerialNo)?;
        }
        ensure(nft.owner == from, Status::SenderDoesNotOwnNftSerialNo)?;
        self.state.set_nft_owner(token, serial, nft, to, self.now);
        self.draft
            .tokens
            .entry(token)
            .or_default()
            .nfts
            .push(pb::NftTransfer {
                sender_account_id: id(from.unwrap_or_default()),
                receiver_account_id: id(to.unwrap_or_default()),
                serial_number: serial,
                ..Default::default()
            });
        Ok(())
    }

    /// Uses one of a receiver's automatic slots, at the payer's cost, unless it is associated.
    pub(crate) fn associate_automatically(&mut self, receiver: Num, token: &Token) -> Outcome {
        if self.state.holding(receiver, token.num).is_ok() {
            return Ok(());
        }
        let mut account = self.state.account(receiver)?;
        ensure(
            account.max_auto_associations != 0,
            Status::TokenNotAssociatedToAccount,
        )?;
        ensure(
            account.has_free_association(),
            Status::NoRemainingAutomaticAssociations,
        )?;
        account.used_auto_associations += 1;
        self.state.save_account(&account);
        self.add_association(
            receiver,
            token.num,
            &Holding {
                automatic: true,
                ..token.new_holding(self.now)
            },
        );
        self.surcharge(Surcharge::Association)
    }

    /// Makes an association that the account did not ask for, and lists it in the record.
    pub(crate) fn add_association(&mut self, account: Num, token: Num, holding: &Holding) {
        self.state.add_holding(account, token, holding);
        let association = pb::TokenAssociation {
            token_id: id(token),
            account_id: id(account),
        };
        self.draft
            .record
            .automatic_token_associations
            .push(association);
    }

    fn adjust_holding(
        &mut self,
        account: Num,
        token: Num,
        amount: i64,
        overdrawn: Status,
    ) -> Outcome {
        let mut holding = self.state.usable_holding(account, token)?;
        holding.balance = holding
            .balance
            .checked_add(amount)
            .filter(|balance| *balance >= 0)
            .ok_or(overdrawn)?;
        self.state.put(HOLDINGS, (account, token), &holding);
        Ok(())
    }
}
