//! Reading a request's path and query.

use super::{Answer, Refusal};
use crate::ledger::account::{ACCOUNTS, Account};
use crate::ledger::address_book::Endpoint;
use crate::ledger::ids::{Address, Num, long_zero_num};
use crate::ledger::keys;
use crate::ledger::time::{Nanos, SECOND};
use crate::ledger::transaction::Transaction;
use crate::pb;
use crate::store::State;

const MAX_PARAMETERS: usize = 100;
/// Stands for a well-formed id that nothing here has, such as one in another shard.
const NO_ENTITY: Num = -1;

pub(super) struct Request<'a> {
    /// The ledger as the mirror has it. Whatever a route writes is undone.
    pub state: &'a mut State,
    /// The newest time that the mirror knows.
    pub now: Nanos,
    /// The oldest time whose transactions and blocks it has kept.
    pub history_start: Nanos,
    pub endpoints: &'a [Endpoint],
    pub path: &'a str,
    pub arguments: Vec<&'a str>,
    pub parameters: Vec<(String, String)>,
    pub body: &'a [u8],
}

pub(super) fn parameters(query: &str, known: &str) -> Answer<Vec<(String, String)>> {
    let mut parameters = Vec::new();
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        let name = name.to_lowercase();
        if !known.split_whitespace().any(|known| known == name) {
            return Err(Refusal::bad_request(format!(
                "Unknown query parameter: {name}"
            )));
        }
        if parameters.len() == MAX_PARAMETERS {
            return Err(Refusal::bad_request(format!(
                "At most {MAX_PARAMETERS} query parameters are allowed"
            )));
        }
        parameters.push((name, value.into_owned()));
    }
    Ok(parameters)
}

impl Request<'_> {
    /// The path's argument at `index`, which the error calls `name`.
    pub(super) fn argument<T>(
        &self,
        index: usize,
        name: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Answer<T> {
        self.arguments
            .get(index)
            .and_then(|text| parse(text))
            .ok_or_else(|| Refusal::invalid(name))
    }

    pub(super) fn has_kept(&self, transaction: &Transaction) -> bool {
        transaction.consensus_time() >= self.history_start
    }

    /// The account that the path's first argument names.
    pub(super) fn account(&self) -> Answer<Account> {
        self.state
            .get(ACCOUNTS, self.owner()?)
            .ok_or_else(Refusal::not_found)
    }

    /// The same for a list that, as on the mirror node, is empty for a number that no account has.
    pub(super) fn owner(&self) -> Answer<Num> {
        match self.argument(0, "idOrAliasOrEvmAddress", |text| self.account_num(text))? {
            NO_ENTITY => Err(Refusal::not_found()),
            num => Ok(num),
        }
    }

    /// Reads an id, an EVM address or a base32 alias.
    pub(super) fn account_num(&self, text: &str) -> Option<Num> {
        let bare = text
            .strip_prefix("0.0.")
            .or_else(|| text.strip_prefix("0."))
            .unwrap_or(text);
        let alias = match address(bare) {
            Some(address) => address.to_vec(),
            None if entity(text).is_some() => return entity(text),
            None => data_encoding::BASE32_NOPAD
                .decode(bare.as_bytes())
                .ok()
                .filter(|alias| alias.len() >= size_of::<Address>())?,
        };
        Some(
            self.state
                .account_by_alias(&alias)
                .map_or(NO_ENTITY, |account| account.num),
        )
    }

    pub(super) fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.parameters
            .iter()
            .filter(move |(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }

    /// A parameter's last value, if it is given.
    pub(super) fn parameter<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Answer<Option<T>> {
        self.values(name)
            .last()
            .map(|text| parse(text).ok_or_else(|| Refusal::invalid(name)))
            .transpose()
    }

    /// One of a few words, in any letter case.
    pub(super) fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Answer<Option<T>> {
        self.parameter(name, |text| {
            Some(
                choices
                    .iter()
                    .find(|(word, _)| word.eq_ignore_ascii_case(text))?
                    .1,
            )
        })
    }

    pub(super) fn flag(&self, name: &str) -> Answer<Option<bool>> {
        self.choice(name, &[("true", true), ("false", false)])
    }

    /// A test for the public key in a parameter, raw or DER. Every key passes if none is given.
    pub(super) fn key_filter(
        &self,
        name: &str,
    ) -> Answer<impl Fn(&Option<pb::Key>) -> bool + use<>> {
        let wanted = self.parameter(name, |text| {
            hex::decode(text.trim_start_matches("eq:").trim_start_matches("0x"))
                .ok()
                .filter(|key| key.len() >= 32)
        })?;
        Ok(move |key: &Option<pb::Key>| {
            let key = key.as_ref().and_then(keys::primitive);
            wanted
                .as_ref()
                .is_none_or(|wanted| key.is_some_and(|(_, key)| wanted.ends_with(key)))
        })
    }

    /// Refuses a `timestamp` where it would ask for a past state, which is not kept.
    pub(super) fn present_only(&self) -> Answer<()> {
        match self.values("timestamp").next() {
            Some(_) => {
                Err(Refusal::invalid("timestamp")
                    .with_detail("The sandbox does not keep past states"))
            }
            None => Ok(()),
        }
    }
}

pub(super) fn number(text: &str) -> Option<i64> {
    text.bytes()
        .all(|byte| byte.is_ascii_digit())
        .then(|| text.parse().ok())?
}

/// `shard.realm.num`, `realm.num`, `num` or a long-zero address.
pub(super) fn entity(text: &str) -> Option<Num> {
    if let Some(address) = address(text) {
        return Some(long_zero_num(&address).unwrap_or(NO_ENTITY));
    }
    match text.split('.').map(number).collect::<Option<Vec<_>>>()?[..] {
        [num] | [0, num] | [0, 0, num] => Some(num),
        [_, _] | [_, _, _] => Some(NO_ENTITY),
        _ => None,
    }
}

pub(super) fn address(text: &str) -> Option<Address> {
    hex::FromHex::from_hex(text.strip_prefix("0x").unwrap_or(text)).ok()
}

/// `seconds` or `seconds.fraction`.
pub(super) fn timestamp(text: &str) -> Option<Nanos> {
    let (seconds, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let scale = 10_i64.pow(9_u32.checked_sub(fraction.len().try_into().ok()?)?);
    Some(
        number(seconds)?
            .saturating_mul(SECOND)
            .saturating_add(number(fraction)? * scale),
    )
}

/// `0.0.5-seconds-nanos`, as a valid start and a payer.
pub(super) fn transaction_id(text: &str) -> Option<(Nanos, Num)> {
    let [payer, seconds, nanos] = text.split('-').collect::<Vec<_>>()[..] else {
        return None;
    };
    let nanos = number(nanos).filter(|nanos| *nanos < SECOND)?;
    Some((
        number(seconds)?
            .saturating_mul(SECOND)
            .saturating_add(nanos),
        entity(payer)?,
    ))
}
