//! The ledger as it starts, which is the same every time.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use crate::key_pair::{GenesisAccount, KeyPair, SYSTEM_KEY, X402_FEE_PAYER_KEY};
use crate::ledger::account::{Account, UNLIMITED_ASSOCIATIONS};
use crate::ledger::ids::Num;
use crate::ledger::keys::{self, Scheme};
use crate::ledger::time::Nanos;
use crate::ledger::{
    COUNTERS, Counters, TINYBARS_PER_HBAR, TOTAL_TINYBARS, TREASURY, X402_FEE_PAYER,
};
use crate::services::contract::install_factories;
use crate::store::State;

/// The treasury, the nodes and the fee account are among these.
const SYSTEM_ACCOUNTS: RangeInclusive<Num> = 1..=100;
const ECDSA_ACCOUNTS: RangeInclusive<Num> = 1002..=1011;
/// 0.0.1012 and 0.0.1013, before these, are the ERC-20 and ERC-721 factories.
const ED25519_ACCOUNTS: RangeInclusive<Num> = 1014..=1023;
/// The staking and node reward accounts, which have no key.
const REWARD_ACCOUNTS: [Num; 2] = [800, 801];
const BALANCE: i64 = 100_000_000 * TINYBARS_PER_HBAR;
pub(crate) const X402_FEE_PAYER_BALANCE: i64 = 1_000_000 * TINYBARS_PER_HBAR;

static FUNDED: LazyLock<Vec<(Num, KeyPair)>> = LazyLock::new(|| {
    let ecdsa = ECDSA_ACCOUNTS.map(|num| (num, KeyPair::well_known(Scheme::Ecdsa, num)));
    ecdsa
        .chain(ED25519_ACCOUNTS.map(|num| (num, KeyPair::well_known(Scheme::Ed25519, num))))
        .collect()
});

pub(crate) fn accounts() -> Vec<GenesisAccount> {
    FUNDED
        .iter()
        .map(|(num, pair)| pair.describe(*num))
        .collect()
}

/// The x402 facilitator's account, before it is funded.
pub(crate) fn x402_fee_payer(now: Nanos) -> Account {
    let key = Scheme::Ed25519.key(X402_FEE_PAYER_KEY.verifying_key().as_bytes());
    Account {
        memo: "x402 facilitator".into(),
        ..Account::new(X402_FEE_PAYER, Some(key), now)
    }
}

pub(crate) fn create(state: &mut State, now: Nanos) {
    state.put(
        COUNTERS,
        (),
        &Counters {
            last_entity: *ED25519_ACCOUNTS.end(),
            last_consensus: now,
            genesis: now,
        },
    );
    let system = |num| Account::new(num, Some(SYSTEM_KEY.clone()), now);
    state.add_account(&Account {
        balance: TOTAL_TINYBARS - BALANCE * FUNDED.len() as i64 - X402_FEE_PAYER_BALANCE,
        ..system(TREASURY)
    });
    for num in SYSTEM_ACCOUNTS.filter(|num| *num != TREASURY) {
        state.add_account(&system(num));
    }
    for num in REWARD_ACCOUNTS {
        state.add_account(&Account::new(num, Some(keys::all_of(Vec::new())), now));
    }
    state.add_account(&Account {
        balance: X402_FEE_PAYER_BALANCE,
        ..x402_fee_payer(now)
    });
    install_factories(state, now);
    for (num, pair) in FUNDED.iter() {
        state.add_account(&Account {
            balance: BALANCE,
            alias: pair.alias.clone(),
            max_auto_associations: UNLIMITED_ASSOCIATIONS,
            ..Account::new(*num, Some(pair.public.clone()), now)
        });
    }
}
