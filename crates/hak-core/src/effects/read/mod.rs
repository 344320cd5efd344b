//! From a protobuf body to its Effects, with no look-up and no clock.
//!
//! A method that gives `None` has met an id that is missing or malformed. The network would refuse
//! the body, but that is not for us to rely on: it becomes opaque.

mod accounts;
mod contracts;
mod custom_fees;
mod described;
mod erc;
mod issuers;
mod network_fees;
mod nft_fees;
mod parties;
mod schedules;
#[cfg(test)]
mod tests;
mod tokens;
mod topics;
mod transfers;

use std::borrow::Cow;
use std::collections::HashSet;

use self::network_fees::Surcharges;
use super::facts::{Fact, Facts, Want};
use super::prices::Terms;
use super::{AdminAct, Asset, Effect, EffectKind, Effects, Party, Subject};
use crate::EntityId;
use crate::network::{Priced, records};
use crate::wire::convert::Numbered;
use crate::wire::{Body, Data};

/// A batch holds a schedule, which holds a transaction. The network nests no deeper.
const MAX_DEPTH: u8 = 2;

pub(super) struct Reading {
    pub(super) effects: Effects,
    /// The body's own, without gas or surcharges.
    pub(super) own_price: Option<Price>,
    /// The same of what it holds, if we pay for that.
    pub(super) inner_price: Option<Price>,
    /// What the mirror node has not been asked the price of, each with a body to show it.
    pub(super) unquoted: Vec<(Priced, Body)>,
}

/// In tinycents.
#[derive(Clone, Copy, Default)]
pub(super) struct Price {
    /// The higher of the kit's list and the mirror node's estimate.
    pub(super) likely: u128,
    /// By the list, and by the list if its size adds nothing.
    listed: u128,
    base: u128,
    quoted: Option<u128>,
}

struct Reader<'a> {
    facts: &'a Facts,
    wants: &'a mut HashSet<Want>,
    reading: Reading,
    frame: Frame,
}

/// The body being read, which may be inside another.
#[derive(Clone, Copy)]
struct Frame {
    /// Who pays for it, and so is the default owner and a contract's caller.
    payer: Party,
    depth: u8,
    /// Where its effects begin among the items.
    first_item: usize,
    gas: u128,
    /// What it may cost beyond its maximum fee and gas, in tinybars.
    allowance: u128,
    surcharges: Surcharges,
    /// Whether the effects now being read are entries in an ERC-20 or ERC-721 contract.
    is_in_contract: bool,
    /// Whether it is in a schedule, at any depth.
    is_scheduled: bool,
    terms: Terms,
}

/// Adds to `wants` each fact that would tell more. Without it the reading errs towards caution
/// where the body allows, and is silent on custom fees and a mint's treasury.
pub(super) fn read(body: &Body, facts: &Facts, wants: &mut HashSet<Want>) -> Reading {
    let mut effects = Effects {
        transactions: 1,
        ..Effects::default()
    };
    effects.fees.estimate = facts.rate.map(|_| 0);
    let reading = Reading {
        effects,
        own_price: None,
        inner_price: None,
        unquoted: Vec::new(),
    };
    let mut reader = Reader {
        facts,
        wants,
        reading,
        frame: Frame::new(facts.payer.into(), 0),
    };
    reader.body(body);
    reader.reading
}

impl Frame {
    fn new(payer: Party, depth: u8) -> Self {
        Self {
            payer,
            depth,
            first_item: 0,
            gas: 0,
            allowance: 0,
            surcharges: Surcharges::default(),
            is_in_contract: false,
            is_scheduled: false,
            terms: Terms::default(),
        }
    }
}

impl<'a> Reader<'a> {
    fn body(&mut self, body: &Body) {
        match &body.data {
            Some(data) if self.frame.depth <= MAX_DEPTH => {
                if self.data(data, body).is_none() {
                    self.unread("an id that is missing or malformed");
                }
            }
            _ => self.unread("a kind of transaction that the kit does not know"),
        }
        if !self.facts.is_sponsored && self.is_under_our_key(self.frame.payer) {
            self.count_fees(body);
        }
    }

    fn inner_body(&mut self, body: &Body, payer: Party) {
        let outer = self.frame;
        self.frame = Frame::new(payer, outer.depth + 1);
        self.frame.is_scheduled = !self.reading.effects.timings.is_empty();
        self.frame.first_item = self.reading.effects.items.len();
        self.body(body);
        self.frame = outer;
    }

    fn data(&mut self, data: &Data, body: &Body) -> Option<()> {
        match data {
            Data::CryptoTransfer(transfer) => self.transfer(transfer),
            Data::TokenAirdrop(airdrop) => self.airdrop(airdrop),
            Data::CryptoApproveAllowance(approve) => self.approve(approve),
            Data::CryptoDeleteAllowance(delete) => self.revoke_nft_allowances(delete),
            Data::CryptoCreateAccount(create) => self.create_account(create),
            Data::CryptoUpdateAccount(update) => self.update_account(update),
            Data::CryptoDelete(delete) => self.delete_account(delete),
            Data::TokenCreation(create) => self.create_token(create),
            Data::TokenUpdate(update) => self.update_token(update),
            Data::TokenFeeScheduleUpdate(update) => self.update_token_fees(update),
            Data::TokenDeletion(delete) => self.delete_token(delete),
            Data::TokenMint(mint) => self.mint(mint),
            Data::TokenBurn(burn) => self.burn(burn),
            Data::TokenWipe(wipe) => self.wipe(wipe),
            Data::TokenReject(reject) => self.reject(reject),
            Data::TokenFreeze(it) => {
                self.change_holding(Some(AdminAct::Freeze), "freezes", &it.account, &[it.token?])
            }
            Data::TokenUnfreeze(it) => self.change_holding(
                Some(AdminAct::Freeze),
                "unfreezes",
                &it.account,
                &[it.token?],
            ),
            Data::TokenGrantKyc(it) => self.change_holding(
                Some(AdminAct::Kyc),
                "grants KYC to",
                &it.account,
                &[it.token?],
            ),
            Data::TokenRevokeKyc(it) => self.change_holding(
                Some(AdminAct::Kyc),
                "revokes KYC from",
                &it.account,
                &[it.token?],
            ),
            Data::TokenAssociate(it) => {
                self.change_holding(None, "associates", &it.account, &it.tokens)
            }
            Data::TokenDissociate(it) => {
                self.change_holding(None, "dissociates", &it.account, &it.tokens)
            }
            Data::TokenPause(it) => self.change(
                [AdminAct::Pause],
                "pauses",
                Subject::Token(Some(it.token.entity()?)),
            ),
            Data::TokenUnpause(it) => self.change(
                [AdminAct::Pause],
                "unpauses",
                Subject::Token(Some(it.token.entity()?)),
            ),
            Data::TokenUpdateNfts(it) => self.change(
                [AdminAct::Update],
                "changes the metadata of NFTs of",
                Subject::Token(Some(it.token.entity()?)),
            ),
            Data::TokenClaimAirdrop(it) => {
                self.settle_airdrops("claims an airdrop of", &it.pending_airdrops)
            }
            Data::TokenCancelAirdrop(it) => {
                self.settle_airdrops("cancels an airdrop of", &it.pending_airdrops)
            }
            Data::ConsensusCreateTopic(create) => self.create_topic(create),
            Data::ConsensusUpdateTopic(update) => self.update_topic(update),
            Data::ConsensusDeleteTopic(it) => {
                self.delete(Subject::Topic(Some(it.topic_id.entity()?)))
            }
            Data::ConsensusSubmitMessage(submit) => {
                self.submit_message(submit, &body.max_custom_fees)
            }
            Data::ScheduleCreate(create) => self.create_schedule(create),
            Data::ScheduleSign(sign) => self.sign_schedule(sign),
            Data::ScheduleDelete(it) => {
                self.delete(Subject::Schedule(Some(it.schedule_id.entity()?)))
            }
            Data::AtomicBatch(batch) => self.batch(batch),
            Data::FileCreate(create) => self.write_file(None, create.keys.as_ref()),
            Data::FileUpdate(update) => {
                self.write_file(Some(update.file_id.entity()?), update.keys.as_ref())
            }
            Data::FileAppend(it) => self.change(
                [AdminAct::Update],
                "appends to",
                Subject::File(Some(it.file_id.entity()?)),
            ),
            Data::FileDelete(it) => self.delete(Subject::File(Some(it.file_id.entity()?))),
            Data::ContractCall(call) => self.call(call),
            Data::ContractCreateInstance(create) => self.create_contract(create),
            Data::ContractUpdateInstance(update) => self.update_contract(update),
            Data::ContractDeleteInstance(delete) => self.delete_contract(delete),
            Data::EthereumTransaction(ethereum) => self.ethereum(ethereum),
            Data::UtilPrng(_) => {
                self.push(Effect::new(EffectKind::Change).noting("draws a random number"));
                Some(())
            }
            _ => {
                self.unread("a kind of transaction that the kit does not know");
                Some(())
            }
        }
    }

    /// Records `effect`, having settled whether it reaches anyone but the user.
    fn push(&mut self, mut effect: Effect) {
        let payer = Some(self.facts.payer.into());
        effect.is_to_self = effect.to.is_some_and(|to| self.is_ours(to));
        match effect.kind {
            EffectKind::Transfer
            | EffectKind::Airdrop
            | EffectKind::Allowance
            | EffectKind::CustomFee
                if effect.to == payer =>
            {
                // What leaves an account of ours counts even if the payer receives it, because
                // fees can be taken out of it on the way.
                effect.gives_away &= effect.from.is_some_and(|from| self.is_under_our_key(from));
            }
            EffectKind::Mint => effect.gives_away &= effect.recipient().is_some(),
            _ => {}
        }
        if effect.kind == EffectKind::Allowance
            && effect.serials.is_empty()
            && !effect.is_unbounded()
        {
            effect.through = effect.to.and_then(|to| self.described(to));
        }
        let is_payment = matches!(
            effect.kind,
            EffectKind::Transfer | EffectKind::Airdrop | EffectKind::AllowanceSpend
        );
        let has_no_account =
            |to| matches!(self.facts.found.get(&Want::Alias(to)), Some(Fact::Absent));
        // A contract's own book of balances creates nothing on the ledger.
        effect.creates_account =
            is_payment && !self.frame.is_in_contract && effect.to.is_some_and(has_no_account);
        effect.acts.extend(match effect.kind {
            EffectKind::Mint if effect.asset != Some(Asset::NewToken) => Some(AdminAct::Mint),
            EffectKind::Wipe => Some(AdminAct::Wipe),
            EffectKind::Delete => Some(AdminAct::Delete),
            _ => None,
        });
        self.reading.effects.items.push(effect);
    }

    /// The id of `party`, if it is a contract that the owner has described.
    fn described(&self, party: Party) -> Option<EntityId> {
        let id = parties::address(party)?.id()?;
        self.facts.contracts.get(id).map(|it| it.id)
    }

    /// The effects so far of the body being read.
    fn frame_items(&self) -> impl Iterator<Item = &Effect> {
        self.reading
            .effects
            .items
            .iter()
            .skip(self.frame.first_item)
    }

    fn fact(&mut self, want: Want) -> Option<&'a Fact> {
        let fact = self.facts.found.get(&want);
        if fact.is_none() {
            self.wants.insert(want);
        }
        fact
    }

    /// The mirror's record of a Hedera token, whose decimals the Effects then know.
    fn token(&mut self, id: EntityId) -> Option<&'a records::Token> {
        let Fact::Token(token) = self.fact(Want::Token(id))? else {
            return None;
        };
        self.note_decimals(Asset::Token(id), token.decimals()?);
        Some(token)
    }

    /// A Hedera token as an asset, with its decimals asked for.
    fn asset(&mut self, id: EntityId) -> Asset {
        self.token(id);
        Asset::Token(id)
    }

    fn note_decimals(&mut self, asset: Asset, decimals: u32) {
        self.reading.effects.note_decimals(asset, decimals);
    }

    fn change(
        &mut self,
        acts: impl IntoIterator<Item = AdminAct>,
        verb: impl Into<Cow<'static, str>>,
        subject: Subject,
    ) -> Option<()> {
        let change = Effect::on(EffectKind::Change, subject);
        self.push(change.performing(acts).noting(verb));
        Some(())
    }

    fn delete(&mut self, subject: Subject) -> Option<()> {
        self.push(Effect::on(EffectKind::Delete, subject));
        Some(())
    }

    fn unread(&mut self, what: &'static str) {
        self.push(Effect::new(EffectKind::Unread).unbounded().noting(what));
    }

    fn code(&mut self, clause: &'static str) {
        self.push(Effect::new(EffectKind::Code).unbounded().noting(clause));
    }
}
