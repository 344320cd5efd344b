//! Random programs that move HBAR in every way that the EVM can.

use std::collections::BTreeSet;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use revm::bytecode::opcode::*;

use super::*;

const TOTAL_SUPPLY: i64 = 50_000_000_000 * HBAR;

/// Pushes an address: the program's own, an account's, a contract's, a reserved one or a new one.
fn push_address(rng: &mut StdRng) -> Vec<u8> {
    let address = match rng.random_range(0..6) {
        0 => return vec![ADDRESS],
        1 => return vec![CALLER],
        2 => alias(*[ALICE, 5000, 5001].choose(rng).unwrap()),
        3 => long_zero(*[0, 4, 98, ALICE, CAROL, NOBODY].choose(rng).unwrap()),
        _ => long_zero(rng.random_range(1024..1060)),
    };
    [&[PUSH20][..], address.as_slice()].concat()
}

/// Copies `code` to the start of memory.
fn in_memory(code: &[u8]) -> Vec<u8> {
    let words = code.chunks(32).zip((0_u16..).step_by(32));
    let store = |(word, offset): (&[u8], u16)| {
        [
            &[PUSH32][..],
            &alloy_primitives::B256::right_padding_from(word)[..],
            &[PUSH2],
            &offset.to_be_bytes(),
            &[MSTORE],
        ]
        .concat()
    };
    words.flat_map(store).collect()
}

fn program(rng: &mut StdRng, depth: u8) -> Vec<u8> {
    let mut code = Vec::new();
    for _ in 0..rng.random_range(0..3) {
        let value = [PUSH1, rng.random_range(0..4)];
        if depth > 0 && rng.random() {
            let child = program(rng, depth - 1);
            let [high, low] = (child.len() as u16).to_be_bytes();
            code.extend(in_memory(&child));
            code.extend([PUSH0, PUSH2, high, low, PUSH0].into_iter().chain(value));
            code.push(*[CREATE, CREATE2].choose(rng).unwrap());
        } else {
            code.extend([PUSH0; 4].into_iter().chain(value).chain(push_address(rng)));
            code.extend([PUSH3, 4, 0, 0, *[CALL, CALL, CALLCODE].choose(rng).unwrap()]);
        }
    }
    match rng.random_range(0..8) {
        0 => code.extend([PUSH0, PUSH0, REVERT]),
        1 | 2 => code.extend(push_address(rng).into_iter().chain([SELFDESTRUCT])),
        3 => code.extend(rng.random::<[u8; 8]>()),
        _ if depth > 0 => {
            let runtime = program(rng, depth - 1);
            let [high, low] = (runtime.len() as u16).to_be_bytes();
            code.extend(in_memory(&runtime));
            code.extend([PUSH2, high, low, PUSH0, RETURN]);
        }
        _ => code.push(STOP),
    }
    code
}

#[test]
fn no_program_makes_or_loses_hbar() {
    let (network, mut rng) = (Network::new(), StdRng::seed_from_u64(7));
    let mut statuses = BTreeSet::new();
    for _ in 0..400 {
        let value = rng.random_range(0..8);
        let data = if rng.random() {
            Data::ContractCreateInstance(Create {
                initial_balance: value,
                ..with_code(program(&mut rng, 2))
            })
        } else {
            call(rng.random_range(1024..1060), &spinCall {}, value)
        };
        let body = network.body(OPERATOR, data);
        let End::Receipt(status) = network.send(&body, &[]) else {
            panic!("{body:?}")
        };
        statuses.insert(status);
        let record = network
            .record(&body.transaction_id)
            .transaction_record
            .unwrap();
        let moves = record.transfer_list.unwrap().account_amounts;
        assert_eq!(
            moves.iter().map(|entry| entry.amount).sum::<i64>(),
            0,
            "{body:?}"
        );
    }
    assert!(
        statuses.len() >= 6
            && statuses.contains(&Status::Success)
            && !statuses.contains(&Status::FailInvalid),
        "{statuses:?}"
    );
    let last = deploy(&network, probe(1));
    assert_eq!(
        (1..=last).map(|num| network.balance(num)).sum::<i64>(),
        TOTAL_SUPPLY
    );
}
