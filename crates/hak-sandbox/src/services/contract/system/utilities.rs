//! The exchange rate at 0x168 and the random seed at 0x169.

use alloy_primitives::U256;
use alloy_sol_types::{SolValue, sol};

use super::call::{Answer, Call, MALFORMED};
use crate::evm;
use crate::handling::{Child, Draft};
use crate::pb::{self, transaction_body::Data, transaction_record::Entropy};
use crate::pricing::{Tariff, operation_gas};

const EXCHANGE_GAS: u64 = 100;

sol! {
    interface Rates {
        function tinycentsToTinybars(uint256 tinycents);
        function tinybarsToTinycents(uint256 tinybars);
    }

    interface Random {
        function getPseudorandomSeed();
    }
}

pub(super) fn exchange(call: &mut Call) -> Answer {
    use Rates::RatesCalls as F;
    (call.gas_used, call.child) = (EXCHANGE_GAS, None);
    let cents = U256::from(Tariff::of(call.state).cents_per_hbar);
    let converted = match call.decode()? {
        F::tinycentsToTinybars(it) => it.tinycents.checked_div(cents),
        F::tinybarsToTinycents(it) => it.tinybars.checked_mul(cents),
    };
    Ok(converted.ok_or(MALFORMED)?.abi_encode())
}

/// As on Hedera, it is the same throughout a transaction, and is the EVM's `prevrandao`.
pub(super) fn random_seed(call: &mut Call) -> Answer {
    let Random::RandomCalls::getPseudorandomSeed(_) = call.decode()?;
    let seed = evm::random_seed(call.now);
    call.child = None;
    if !call.request.is_static {
        let data = Data::UtilPrng(pb::UtilPrngTransactionBody::default());
        let mut draft = Draft::default();
        draft.record.entropy = Some(Entropy::PrngBytes(seed.to_vec()));
        call.gas_used = operation_gas(&data, call.state);
        call.child = Some(Child { data, draft });
    }
    Ok(seed.to_vec())
}
