//! Who an account id or a key is, and whether that is the user.

use prost::Message;

use super::Reader;
use crate::effects::facts::{Fact, Want};
use crate::effects::{Effect, EffectKind, Party, Role, Subject};
use crate::network::records;
use crate::wire::convert::{self, Numbered};
use crate::wire::pb;
use crate::{Address, EntityId, PublicKey};

impl<'a> Reader<'a> {
    pub(super) fn is_ours(&mut self, party: Party) -> bool {
        match (party, self.facts.key) {
            (Party::Account(Address::Id(id)), _) => {
                id == self.facts.payer || Some(id) == self.facts.account
            }
            (Party::Key(key), Some(own)) => key == own,
            (Party::Key(key), None) => {
                (self.key_of(self.facts.payer)).is_some_and(|own| own.members() == [key])
            }
            _ => false,
        }
    }

    /// Whether it is the user, or another account that the user's signature counts for.
    pub(super) fn is_under_our_key(&mut self, party: Party) -> bool {
        if self.is_ours(party) {
            return true;
        }
        let Some(account) = address(party).and_then(|it| self.record_of(it.id()?)) else {
            return false;
        };
        let members = account
            .key
            .iter()
            .flat_map(records::Key::members)
            .collect::<Vec<_>>();
        if members.is_empty() {
            // A hollow account has no key yet, and takes the one that its address comes from.
            let own = match self.facts.key {
                Some(key) => vec![key],
                None => self
                    .key_of(self.facts.payer)
                    .map(records::Key::members)
                    .unwrap_or_default(),
            };
            let mut addresses = own.iter().filter_map(|key| key.to_evm_address());
            return addresses.any(|it| Some(it) == account.evm_address);
        }
        members
            .into_iter()
            .any(|member| self.is_ours(Party::Key(member)))
            || account
                .key
                .as_ref()
                .is_some_and(|key| self.is_payers_key(key))
    }

    /// On a keyless server, a list or threshold key is the user's if it is their account's.
    pub(super) fn is_payers_key(&mut self, key: &records::Key) -> bool {
        self.facts.key.is_none() && self.key_of(self.facts.payer) == Some(key)
    }

    fn key_of(&mut self, account: EntityId) -> Option<&'a records::Key> {
        self.record_of(account)?.key.as_ref()
    }

    fn record_of(&mut self, account: EntityId) -> Option<&'a records::Account> {
        match self.fact(Want::Key(account))? {
            Fact::Key(record) => Some(record),
            _ => None,
        }
    }

    /// The account by its number, whichever way it is spelled, if the mirror knows it.
    pub(super) fn account(&mut self, id: &Option<pb::AccountId>) -> Option<Party> {
        self.spelled(id.as_ref()?)
    }

    /// An owner that is left out is the payer.
    pub(super) fn account_or_payer(&mut self, id: &Option<pb::AccountId>) -> Option<Party> {
        match id {
            Some(id) if id.account.is_some() && !is_zero(id) => self.spelled(id),
            _ => Some(self.frame.payer),
        }
    }

    fn spelled(&mut self, id: &pb::AccountId) -> Option<Party> {
        let pb::account_id::Account::Alias(alias) = id.account.as_ref()? else {
            return id.entity().map(Party::from);
        };
        let party = match convert::evm_address(alias) {
            Some(address) => Party::Account(address),
            None => Party::Key(plain_key(&pb::Key::decode(alias.as_slice()).ok()?)?),
        };
        Some(self.resolved(party))
    }

    pub(super) fn resolved(&mut self, party: Party) -> Party {
        if matches!(party, Party::Account(Address::Id(_))) {
            return party;
        }
        match self.fact(Want::Alias(party)) {
            Some(Fact::Account(id)) => Party::from(*id),
            _ => party,
        }
    }

    /// The contract by its number if the mirror knows it, and its EVM address.
    pub(super) fn contract(&mut self, id: &pb::ContractId) -> Option<(Address, Option<[u8; 20]>)> {
        let address = convert::contract_address(id)?;
        Some(match self.fact(Want::Contract(address)) {
            Some(Fact::Contract(contract)) => {
                (contract.contract_id.into(), Some(contract.evm_address()))
            }
            _ => (address, None),
        })
    }

    /// Gives `role` to everyone in `key`. On something that exists, a key that is not ours takes
    /// control from us, and so does no key.
    pub(super) fn grant_key(&mut self, role: Role, subject: Subject, key: &Option<pb::Key>) {
        let Some(key) = key else { return };
        let mut holders = Vec::new();
        self.holders(key, &mut holders);
        if holders.is_empty() && !subject.is_new() {
            holders.push(Party::Nobody);
        }
        for holder in holders {
            // An account that we share with others would be taken from them by our key alone.
            let is_rotation = role == Role::Key && matches!(subject, Subject::Account(_));
            let is_handover = !subject.is_new() && (is_rotation || !self.is_ours(holder));
            self.grant(role, subject, holder, is_handover);
        }
    }

    fn holders(&mut self, key: &pb::Key, holders: &mut Vec<Party>) {
        use pb::key::Key;
        match &key.key {
            None => {}
            Some(Key::KeyList(list)) => list.keys.iter().for_each(|key| self.holders(key, holders)),
            Some(Key::ThresholdKey(threshold)) => {
                threshold
                    .keys
                    .iter()
                    .flat_map(|list| &list.keys)
                    .for_each(|key| self.holders(key, holders));
            }
            Some(Key::ContractId(id) | Key::DelegatableContractId(id)) => {
                let contract = self
                    .contract(id)
                    .map(|(address, _)| Party::Account(address));
                // Our account's number as a contract key is no key of ours.
                holders.push(
                    contract
                        .filter(|contract| !self.is_ours(*contract))
                        .unwrap_or(Party::Unknown),
                );
            }
            Some(_) => holders.push(plain_key(key).map_or(Party::Unknown, Party::Key)),
        }
    }

    /// Gives `role` to an account. `0.0.0` clears the role.
    pub(super) fn grant_account(
        &mut self,
        role: Role,
        subject: Subject,
        account: Option<&pb::AccountId>,
    ) -> Option<()> {
        let Some(account) = account.filter(|id| id.account.is_some() && !is_zero(id)) else {
            return Some(());
        };
        let party = self.spelled(account)?;
        // A collector of new fees is paid before the mirror shows that there are any.
        let takes_value = matches!(role, Role::Treasury | Role::FeeCollector);
        let is_handover = takes_value && !subject.is_new() && !self.is_ours(party);
        self.grant(role, subject, party, is_handover);
        Some(())
    }

    pub(super) fn grant(&mut self, role: Role, subject: Subject, to: Party, is_handover: bool) {
        let effect = Effect {
            role: Some(role),
            to: Some(to),
            ..Effect::on(EffectKind::Authority, subject)
        };
        self.push(if is_handover {
            effect.unbounded()
        } else {
            effect
        });
    }

    pub(super) fn exempt_keys(&mut self, subject: Subject, keys: &[pb::Key]) {
        let mut holders = Vec::new();
        keys.iter().for_each(|key| self.holders(key, &mut holders));
        holders
            .into_iter()
            .for_each(|holder| self.grant(Role::FeeExemption, subject, holder, false));
    }
}

fn is_zero(id: &pb::AccountId) -> bool {
    id.entity() == Some(EntityId::from_num(0))
}

/// `None` unless the bytes are a key of the curve that they claim.
fn plain_key(key: &pb::Key) -> Option<PublicKey> {
    let (pb::key::Key::Ed25519(bytes) | pb::key::Key::EcdsaSecp256k1(bytes)) = key.key.as_ref()?
    else {
        return None;
    };
    PublicKey::from_bytes(bytes)
        .ok()
        .filter(|parsed| pb::Key::from(*parsed) == *key)
}

pub(super) fn address(party: Party) -> Option<Address> {
    match party {
        Party::Account(address) => Some(address),
        _ => None,
    }
}
