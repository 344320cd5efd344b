//! The allowances that a transaction sets, by which a grant is known to have been replaced.

use std::collections::BTreeMap;

use super::{EffectKind, Effects, Subject};
use crate::wire::{Body, Data, schedule};

/// The setting of a call that adds to an allowance. Nothing replaces what it gave.
pub(crate) const INCREASED: &str = "more";
/// The setting of a call that uses an allowance, so that granting it again is no repeat.
pub(crate) const USED: &str = "used";
const REVOKED: &str = "none";
/// The selectors of `approve` and `increaseAllowance`, each of `(address,uint256)`.
const APPROVE: [u8; 4] = [0x09, 0x5e, 0xa7, 0xb3];
const INCREASE: [u8; 4] = [0x39, 0x50, 0x93, 0x51];

/// The name of each allowance that one transaction sets, with its setting. A collection's
/// allowances on single NFTs count as one.
pub(crate) fn settings(body: &Body, effects: &Effects) -> BTreeMap<String, String> {
    let mut settings = BTreeMap::new();
    for effect in effects.items() {
        let revoked = effect.is_revocation().then_some(effect.subject);
        settings.extend(
            match (revoked, effect.kind, effect.asset, effect.from, effect.to) {
                (Some(Some(Subject::Token(Some(token)))), ..) => {
                    Some((token.to_string(), REVOKED.to_owned()))
                }
                (Some(_), ..) => {
                    Some((effect.note.replace("revokes the ", ""), REVOKED.to_owned()))
                }
                (None, EffectKind::Allowance, Some(asset), Some(owner), Some(spender)) => {
                    let name = format!("allowance of {spender} for {asset} from {owner}");
                    Some(match (&effect.serials[..], effect.units()) {
                        ([], _) if calls(body, INCREASE) => (name, INCREASED.to_owned()),
                        ([], units) => (name, units.map_or("all".to_owned(), |it| it.to_string())),
                        (serials, _) => (asset.to_string(), format!("{spender} {serials:?}")),
                    })
                }
                (None, _, Some(asset), Some(owner), _) => effect.credit().map(|it| {
                    let name = format!("allowance of {} for {asset} from {owner}", it.contract);
                    (name, USED.to_owned())
                }),
                _ => None,
            },
        );
    }
    settings
}

/// Whether its number is an amount or an NFT, which only the contract can say.
pub(super) fn is_erc_approval(body: &Body) -> bool {
    calls(body, APPROVE)
}

fn calls(body: &Body, selector: [u8; 4]) -> bool {
    match &body.data {
        Some(Data::ContractCall(call)) => call.function_parameters.starts_with(&selector),
        Some(Data::ScheduleCreate(create)) => (create.scheduled_transaction_body.clone())
            .is_some_and(|inner| calls(&schedule::unwrap(inner), selector)),
        _ => false,
    }
}
