//! The digests and rows by which two calls are found to do the same thing. They are stored.

use std::collections::{BTreeMap, BTreeSet};

use hak_payment::Row;
use prost::Message;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::effects::{Effect, EffectKind, Effects, Party, allowances};
use crate::wire::{Body, Data, pb, schedule, split};
use crate::{Address, Asset, Exact};

/// Whom the row of an initial balance pays.
pub(crate) const NEW_ACCOUNT: &str = "a new account";

/// The same for two calls of one tool with the same parameters, in whatever order.
pub(crate) fn fingerprint(method: &str, params: &Value) -> String {
    let mut params = params.clone();
    params.sort_all_objects();
    let digest = Sha256::new_with_prefix(method).chain_update(params.to_string());
    hex::encode(digest.finalize())
}

/// Digests that two calls share if they would do the same thing, however they are spelled.
/// `accounts` replaces aliases, and the `skipped` rows count as if they were paid too. There is
/// none for a plan that says too little, such as one that only makes the file for a contract: its
/// normalised parameters must stand for it.
pub(crate) fn intents(
    bodies: &[Body],
    effects: &Effects,
    accounts: &BTreeMap<String, String>,
    skipped: &[Row],
) -> Vec<String> {
    if !gives_away(effects) {
        return Vec::new();
    }
    // A payroll in another order falls into other transactions, so transfers count as one set.
    let mut rests: Vec<_> = split::with_mints_joined(bodies)
        .iter()
        .map(rest_of)
        .collect();
    rests.dedup_by(|a, b| a.data.is_none() && a == b);
    let transfers = transfers(effects, accounts, skipped);
    let digest = |rests: &[Body], transfers: &str| {
        let rests = rests.iter().flat_map(Body::encode_length_delimited_to_vec);
        hex::encode(
            Sha256::new_with_prefix(rests.collect::<Vec<_>>())
                .chain_update(transfers)
                .finalize(),
        )
    };
    // A swap's limit, deadline and route move with prices, and it may need an allowance only the first time.
    let swapped = swaps(effects, accounts).map(|swaps| {
        let memo = bodies.last().map(|it| it.memo.clone()).unwrap_or_default();
        digest(
            &[Body {
                memo,
                ..Body::default()
            }],
            &swaps,
        )
    });
    let [rest] = &rests[..] else {
        return [digest(&rests, &transfers)]
            .into_iter()
            .chain(swapped)
            .collect();
    };
    // The same transfer or allowance of a token can be made natively or by a contract call.
    let plain = [Body {
        data: None,
        ..rest.clone()
    }];
    let granted = || -> String {
        let settings = allowances::settings(rest, effects).into_iter();
        let line = |(name, setting): (_, String)| {
            Some(format!("{name} {}\n", setting.parse::<u128>().ok()?))
        };
        // Only an amount says all that a call does to an allowance.
        settings
            .map(line)
            .collect::<Option<_>>()
            .unwrap_or_default()
    };
    let (own, act): (_, String) = match &rest.data {
        // How much of a contract call is decoded depends on the policies, so its body stands for it.
        Some(Data::ContractCall(call)) if call.amount != 0 => ("", String::new()),
        Some(Data::ContractCall(_)) => ("", transfers.clone() + &granted()),
        Some(Data::CryptoApproveAllowance(approve)) if approve.nft_allowances.is_empty() => {
            ("", granted())
        }
        _ => (&*transfers, String::new()),
    };
    let other = (!act.is_empty()).then(|| digest(&plain, &act));
    let all = [digest(&rests, own)].into_iter().chain(other);
    all.chain(swapped).collect()
}

/// The fixed side of each swap and who gets the output, if nothing else is given away.
fn swaps(effects: &Effects, accounts: &BTreeMap<String, String>) -> Option<String> {
    let is_other =
        |it: &Effect| it.gives_away && it.through.is_none() && it.kind != EffectKind::CustomFee;
    let calls = &effects.described_calls;
    if calls.is_empty()
        || calls.iter().any(|it| it.swaps.is_empty())
        || effects.items().iter().any(is_other)
    {
        return None;
    }
    let mut lines = Vec::new();
    for (swap, assets) in calls.iter().flat_map(|it| &it.swaps) {
        let (sold, bought) = (*assets)?;
        lines.push(match swap.exact {
            Exact::Input(units) => format!("swap {units} {sold} for {bought}\n"),
            Exact::Output(units) => format!("swap {sold} for {units} {bought}\n"),
        });
    }
    let proceeds = effects
        .items()
        .iter()
        .filter(|it| it.kind == EffectKind::Proceeds);
    let recipients: BTreeSet<_> = proceeds
        .filter_map(Effect::recipient)
        .map(name_of)
        .collect();
    lines.extend((recipients.iter()).map(|it| format!("to {}\n", accounts.get(it).unwrap_or(it))));
    lines.sort();
    Some(lines.concat())
}

/// What each party sends and gets of each asset, a line each.
fn transfers(effects: &Effects, accounts: &BTreeMap<String, String>, skipped: &[Row]) -> String {
    let name = |party: Option<Party>| party.map(name_of).unwrap_or_default();
    let mut transfers = Vec::new();
    for effect in effects.items().iter().filter(|it| is_payment(it)) {
        let transfer = |(asset, amount)| (asset, name(effect.from), name(effect.to), amount);
        transfers.extend(amounts(effect).into_iter().map(transfer));
    }
    // A list has one sender.
    let sender = transfers.first().map(|it| it.1.clone()).unwrap_or_default();
    let transfer = |row: &Row| {
        (
            row.asset.clone(),
            sender.clone(),
            row.to.clone(),
            row.amount,
        )
    };
    transfers.extend(skipped.iter().map(transfer));

    let mut balances = BTreeMap::<_, (u128, u128)>::new();
    let account = |name: String| accounts.get(&name).cloned().unwrap_or(name);
    for (asset, from, to, amount) in transfers {
        let (sent, _) = balances.entry((asset.clone(), account(from))).or_default();
        *sent = sent.saturating_add(amount);
        let (_, got) = balances.entry((asset, account(to))).or_default();
        *got = got.saturating_add(amount);
    }
    let line = |((asset, party), (sent, got))| format!("{asset} {party} {sent} {got}\n");
    balances.into_iter().map(line).collect()
}

/// Whether these Effects may give anything away or mint, and do not merely cost a fee.
pub(super) fn gives_away(effects: &Effects) -> bool {
    effects.items().iter().any(|it| match it.kind {
        EffectKind::Mint => true,
        EffectKind::Message => effects.look_up_failed,
        _ => it.gives_away || it.is_opaque(),
    })
}

/// `body` without its transfers, the order of its lists, or the bounds on its cost, which move with prices.
fn rest_of(body: &Body) -> Body {
    let mut data = body.data.clone();
    match &mut data {
        Some(Data::CryptoTransfer(_) | Data::TokenAirdrop(_)) => data = None,
        Some(Data::ContractCall(call)) => call.gas = 0,
        Some(Data::ContractCreateInstance(create)) => create.gas = 0,
        // A funded account is the same gift whatever its settings.
        Some(Data::CryptoCreateAccount(create)) => {
            create.key.iter_mut().for_each(sort_keys);
            *create = pb::CryptoCreateTransactionBody {
                key: create.key.take(),
                initial_balance: create.initial_balance,
                memo: create.memo.clone(),
                ..Default::default()
            };
        }
        Some(Data::TokenMint(mint)) => mint.metadata.sort(),
        Some(Data::TokenBurn(burn)) => burn.serial_numbers.sort_unstable(),
        Some(Data::TokenWipe(wipe)) => wipe.serial_numbers.sort_unstable(),
        Some(Data::CryptoApproveAllowance(approve)) => {
            (approve.nft_allowances.iter_mut()).for_each(|it| it.serial_numbers.sort_unstable());
            sort(&mut approve.crypto_allowances);
            sort(&mut approve.token_allowances);
            sort(&mut approve.nft_allowances);
        }
        // A schedule does what its transaction does. Only a date that it waits for makes it another.
        Some(Data::ScheduleCreate(create)) => {
            let inner = create.scheduled_transaction_body.take();
            let mut rest = rest_of(&inner.map(schedule::unwrap).unwrap_or_default());
            let mut memos = BTreeSet::from([&rest.memo, &body.memo, &create.memo]);
            memos.retain(|memo| !memo.is_empty());
            let date = create.expiration_time.filter(|_| create.wait_for_expiry);
            let parts = memos.into_iter().cloned();
            let parts: Vec<_> = parts
                .chain(date.map(|it| format!("\0{}", it.seconds)))
                .collect();
            rest.memo = parts.join("\0");
            return rest;
        }
        _ => {}
    }
    Body {
        memo: body.memo.clone(),
        data,
        ..Body::default()
    }
}

fn sort(list: &mut [impl Message]) {
    list.sort_by_cached_key(Message::encode_to_vec);
}

fn sort_keys(key: &mut pb::Key) {
    if let Some(
        pb::key::Key::KeyList(list)
        | pb::key::Key::ThresholdKey(pb::ThresholdKey {
            keys: Some(list), ..
        }),
    ) = &mut key.key
    {
        list.keys.iter_mut().for_each(sort_keys);
        sort(&mut list.keys);
    }
}

/// Whom one transaction pays, custom fees aside. New supply and a new account's balance count too.
pub(crate) fn rows(effects: &Effects) -> Vec<Row> {
    let mut rows = BTreeSet::new();
    let creates_contract =
        (effects.items().iter()).any(|it| it.subject == Some(crate::Subject::Contract(None)));
    for effect in effects.items() {
        let to = match (effect.kind, effect.to) {
            (EffectKind::Mint, _) => "new supply".to_owned(),
            (_, Some(to)) if is_payment(effect) => name_of(to),
            (_, None) if is_payment(effect) && creates_contract => "a new contract".to_owned(),
            (_, None) if is_payment(effect) => NEW_ACCOUNT.to_owned(),
            _ => continue,
        };
        let is_alias = to.parse::<Address>().is_ok_and(|it| it.id().is_none());
        let amounts = amounts(effect).into_iter();
        rows.extend(amounts.map(|(asset, amount)| Row {
            to: to.clone(),
            is_alias,
            asset,
            amount,
        }));
    }
    rows.into_iter().collect()
}

/// The row of a fungible payment.
pub(crate) fn row(to: Address, asset: Asset, amount: u128) -> Row {
    Row {
        to: name_of(Party::Account(to)),
        is_alias: to.id().is_none(),
        asset: asset.to_string(),
        amount,
    }
}

/// One spelling for each party. An ECDSA key and its EVM address are the same account.
pub(crate) fn name_of(party: Party) -> String {
    address_of(party).map_or_else(|| party.to_string(), |address| address.to_string())
}

fn address_of(party: Party) -> Option<Address> {
    match party {
        Party::Key(key) | Party::Account(Address::Key(key)) => {
            Some(key.to_evm_address().unwrap_or(Address::Key(key)))
        }
        Party::Account(address) => Some(address),
        Party::Nobody | Party::Unknown => None,
    }
}

fn is_payment(effect: &Effect) -> bool {
    use EffectKind::{Airdrop, AllowanceSpend, Transfer};
    // What a described contract takes does not tell two of its calls apart.
    matches!(effect.kind, Transfer | Airdrop | AllowanceSpend) && effect.through.is_none()
}

/// Each NFT is an asset of its own.
fn amounts(effect: &Effect) -> Vec<(String, u128)> {
    let nft = |asset, serial| (format!("{asset}#{serial}"), 1);
    match (effect.asset, effect.units(), effect.serials.as_slice()) {
        (Some(asset), Some(units @ 1..), []) => vec![(asset.to_string(), units)],
        (Some(asset), _, serials) => serials.iter().map(|serial| nft(asset, serial)).collect(),
        (None, ..) => Vec::new(),
    }
}
