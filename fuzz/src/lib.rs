//! What each fuzz target does with its input. A panic is a finding.

mod calls;
mod scene;
mod stored;

use std::fmt::{Debug, Display};
use std::str::FromStr;

use hedera_agent_kit::proto;
use hedera_agent_kit::{Address, Amount, Call, Effects, EntityId, PublicKey, TransactionId};
use prost::Message;

pub use self::calls::calls;
use self::scene::SCENE;
use self::stored::assert_stored_whole;

/// Inputs that reach deep into `target`, to start from.
pub fn corpus(target: &str) -> Vec<Vec<u8>> {
    let texts = |texts: &[&str]| texts.iter().map(|text| text.as_bytes().to_vec()).collect();
    let marked = |mark: u8, rest: &[u8]| [&[mark], rest].concat();
    match target {
        "amounts" => texts(&[
            "1.5",
            "0.00000001",
            "92233720368.54775807",
            "1e-8",
            " +1E3",
            "1,000",
        ]),
        "ids" => texts(&[
            "0.0.1002",
            "0.0.123-vfmkw",
            "0x00000000000000000000000000000000000003ea",
            "0.0.2@1700000000.000000001",
            "0.0.2-1700000000-5",
        ]),
        "parameters" => (0..)
            .zip(&SCENE.calls)
            .map(|(tool, params)| marked(tool, params.as_bytes()))
            .collect(),
        "effects" => SCENE.bodies.clone(),
        "calls" => calls::corpus(),
        _ => {
            let routes = [
                "accounts/0.0.1014/tokens?limit=2&order=desc",
                "transactions?account.id=gte:0.0.2&timestamp=lt:1800000000.5",
                "topics/0.0.1026/messages?sequencenumber=gt:0",
                "tokens/0.0.1025/nfts/1",
                "contracts/0.0.1012/results/logs?topic0=0x01",
                "blocks/1",
                "balances?account.balance=ne:3",
            ];
            let bodies = SCENE.bodies.iter().map(|body| marked(0, body));
            let others = [marked(1, &SCENE.signed(&SCENE.bodies[0])), marked(2, &[0x3a, 0x06, 0x0a, 0x00, 0x12, 0x02, 0x18, 0x02]), marked(4, br#"{"to":"0x00000000000000000000000000000000000003f4","data":"0x01020304","estimate":true}"#)];
            bodies
                .chain(routes.map(|route| marked(3, route.as_bytes())))
                .chain(others)
                .collect()
        }
    }
}

/// Puts [`corpus`] where cargo-fuzz looks for it.
pub fn write_corpus(target: &str) {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("corpus")
        .join(target);
    std::fs::create_dir_all(&folder).expect("a folder for the corpus");
    for (number, input) in corpus(target).iter().enumerate() {
        std::fs::write(folder.join(format!("start-{number}")), input)
            .expect("a file of the corpus");
    }
}

/// What is read must be written so that it reads the same again.
fn read<T: FromStr + Display + PartialEq + Debug>(data: &[u8]) -> Option<T> {
    let value = str::from_utf8(data).ok()?.parse::<T>().ok()?;
    assert_eq!(value.to_string().parse::<T>().ok().as_ref(), Some(&value));
    Some(value)
}

pub fn amounts(data: &[u8]) {
    let Some(amount) = read::<Amount>(data) else {
        return;
    };
    for decimals in [0, 2, 8, 18, 38, 255, u32::MAX] {
        assert!(Amount::from_units(amount.floor_units(decimals), decimals) <= amount);
        if let Ok(units) = amount.to_wide_units(decimals) {
            assert_eq!(Amount::from_units(units, decimals), amount);
        }
    }
}

pub fn ids(data: &[u8]) {
    read::<EntityId>(data);
    read::<Address>(data);
    read::<TransactionId>(data);
    read::<PublicKey>(data);
}

/// The first byte chooses the tool, and the rest is its JSON.
pub fn parameters(data: &[u8]) {
    let Some((tool, params)) = data.split_first() else {
        return;
    };
    let (Some(tool), Ok(params)) = (
        SCENE.kit.tools().nth((*tool).into()),
        str::from_utf8(params),
    ) else {
        return;
    };
    let result = SCENE.runtime.block_on(
        SCENE
            .kit
            .run(Call::new(tool.spec.method.as_str(), params).dry_run(true)),
    );
    assert!(
        !result.human_message().contains("tool crashed"),
        "{}",
        result.to_json()
    );
}

/// The input is a `TransactionBody`.
pub fn effects(data: &[u8]) {
    let Ok(body) = proto::TransactionBody::decode(data) else {
        return;
    };
    let Ok(effects) = SCENE
        .runtime
        .block_on(Effects::of(body, &SCENE.kit.context()))
    else {
        return;
    };
    assert_stored_whole(&effects);
}

/// The first byte chooses a body to be signed, a whole transaction, a query, a GET or a contract call.
pub fn sandbox(data: &[u8]) {
    let Some((kind, rest)) = data.split_first() else {
        return;
    };
    let (ledger, transact) = (SCENE.kit.sandbox(), "/proto.CryptoService/cryptoTransfer");
    let snapshot = SCENE.snapshot;
    let reply = match kind % 5 {
        0 => ledger
            .call(3, transact, &SCENE.signed(rest))
            .map(|_| ledger.rest("GET", "/api/v1/transactions?limit=3", &[]))
            .ok(),
        1 => ledger.call(3, transact, rest).ok().and(None),
        2 => ledger
            .call(3, "/proto.CryptoService/getAccountInfo", rest)
            .ok()
            .and(None),
        3 => Some(ledger.rest(
            "GET",
            &format!("/api/v1/{}", String::from_utf8_lossy(rest)),
            &[],
        )),
        _ => Some(ledger.rest("POST", "/api/v1/contracts/call", rest)),
    };
    assert_ne!(reply.map(|reply| reply.status), Some(500));
    ledger.restore(snapshot).expect("the scene again");
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    #[test]
    fn every_target_takes_its_corpus_and_damaged_copies_of_it() {
        let targets = [
            ("amounts", super::amounts as fn(&[u8])),
            ("ids", super::ids),
            ("parameters", super::parameters),
            ("effects", super::effects),
            ("calls", super::calls),
            ("sandbox", super::sandbox),
        ];
        let mut rng = StdRng::seed_from_u64(1);
        assert!(super::corpus("effects").len() > 30);
        for (name, target) in targets {
            for mut input in super::corpus(name) {
                for _ in 0..6 {
                    target(&input);
                    *input.choose_mut(&mut rng).unwrap() ^= 1 << rng.random_range(0..7);
                }
            }
        }
    }
}
